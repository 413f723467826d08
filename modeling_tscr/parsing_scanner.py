"""Finds every known phrase in a passage, before it is decided which of them are used as names."""

import re
from collections.abc import Iterable, Iterator
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple, Self

from .catalogue_names import Name, NameResolver, Rarity
from .catalogue_spellings import MOST_WORDS, Form
from .parsing_typos import Typos
from .parsing_words import MARKS, Passage

# What a slip takes from the log-odds. One that makes no real word is the surer.
MISSPELT, MISTAKEN = 1.0, 4.0
# Letters in a name before a slip is allowed in it. A genre is short, but there are few of them.
_LEAST_LETTERS = {MISSPELT: 7, MISTAKEN: 9}
_LEAST_LETTERS_IN_GENRE = 6
_LEAST_WORDS_ACROSS_COMMA = 3
_END = ""
# Korean joins a particle of one or two syllables to a name. A folded syllable starts with one of these letters.
_SYLLABLE = re.compile("(?=[\u1100-\u1112])")

Branch = dict[str, Any]
"""The branch after each next word, and under `_END` the phrase that ends here."""
_BARE: Branch = {}


class Occurrence(NamedTuple):
    """A phrase, from token `first` up to token `stop`, and the cost of the slip in it, if there is one."""

    name: Name
    first: int
    stop: int
    slip: float


class Scanner:
    """Walks a tree of the names' words, straying from the typed words at most once in a name."""

    def __init__(self, names: NameResolver) -> None:
        self._names, self._root = names, _regrown({}, (), names)

    def changed(self, names: NameResolver) -> Self:
        """The scanner for the resolver that `changed` made of this one's."""
        new = copy(self)
        new._names, new._root = names, _regrown(self._root, names.gone, names.come)
        if "_typos" in vars(new):
            new._typos = new._typos.changed(_words(names.gone), _words(names.come))
        return new

    @cached_property
    def _typos(self) -> Typos:
        return Typos(_words(self._names))

    def scan(self, passage: Passage) -> list[Occurrence]:
        """In the order of their starts. A stretch that is a phrase as typed is never also a slip."""
        tokens, root, rarities = passage.tokens, self._root, self._names.rarities
        found: list[Occurrence] = []
        for first, token in enumerate(tokens):
            count = len(found)
            if token in root:
                self._walk(root[token], tokens, first, first + 1, 0.0, found)
            if rarities.get(token, Rarity.RARE) > Rarity.EVERYDAY:
                self._stray(root, tokens, first, first, found)
            if len(found) > count + 1:
                exact = {each.stop for each in found[count:] if not each.slip}
                found[count:] = [each for each in found[count:] if not each.slip or each.stop not in exact]
        return found

    def _walk(
        self,
        branch: Branch,
        tokens: list[str],
        first: int,
        place: int,
        slip: float,
        found: list[Occurrence],
        crossed: str = "",
    ) -> None:
        """Go on from a branch that the tokens from `first` up to `place` have reached, across the marks `crossed`."""
        while True:
            if _END in branch:
                self._record(self._names[branch[_END]], tokens, first, place, slip, crossed, found)
            while place < len(tokens) and tokens[place] in MARKS:
                crossed += tokens[place]
                place += 1
            if place == len(tokens):
                return
            if tokens[place] not in branch:
                if not slip:
                    self._stray(branch, tokens, first, place, found, crossed)
                return
            branch, place = branch[tokens[place]], place + 1

    def _stray(
        self, branch: Branch, tokens: list[str], first: int, place: int, found: list[Occurrence], crossed: str = ""
    ) -> None:
        """Go on as if the token at `place` were a slip."""
        token = tokens[place]
        if _SYLLABLE.match(token):
            syllables = _SYLLABLE.split(token)[1:]
            for word in ("".join(syllables[:-size]) for size in (1, 2) if len(syllables) - size > (place == first)):
                if _END in branch.get(word, ()):
                    self._record(self._names[branch[word][_END]], tokens, first, place + 1, 0.0, crossed, found)
        elif near := self._typos.near(token):
            slip = MISTAKEN if token in self._names.rarities or token in self._root else MISSPELT
            for word in sorted(near.keys() & branch.keys()):
                rest = near[word]
                if not rest:
                    self._walk(branch[word], tokens, first, place + 1, slip, found, crossed)
                elif rest[0] in branch[word]:
                    self._walk(branch[word][rest[0]], tokens, first, place + 1, MISSPELT, found, crossed)
        if place + 1 < len(tokens) and (joined := token + tokens[place + 1]) in branch and joined.isalpha():
            # "Guest house" is as sure a way to type a kind of thing as "guesthouse" is.
            is_sure = place > first or (
                (name := self._names.get(branch[joined].get(_END, ""))) and name.entities and not name.proper
            )
            self._walk(branch[joined], tokens, first, place + 2, MISSPELT if is_sure else MISTAKEN, found, crossed)

    def _record(
        self, name: Name, tokens: list[str], first: int, stop: int, slip: float, crossed: str, found: list[Occurrence]
    ) -> None:
        if crossed and not name.punctuated:
            if slip or crossed != "," or name.length < _LEAST_WORDS_ACROSS_COMMA:
                return
            slip = MISTAKEN
        elif slip:
            letters = len(name.phrase) - name.phrase.count(" ")
            if letters < (_LEAST_LETTERS_IN_GENRE if name.entities and slip == MISSPELT else _LEAST_LETTERS[slip]):
                return
            # Everyday words are likelier meant as typed: "last night" is not "The Last Knight".
            everyday = all(self._names.rarity(token) <= Rarity.EVERYDAY for token in tokens[first:stop])
            if everyday and not (name.items and name.form == Form.WHOLE and stop - first > 2):
                return
            # A lone word has no neighbour to vouch for it, so it must be no real word, and start as the name does.
            if stop == first + 1 and (slip == MISTAKEN or tokens[first][0] != name.phrase[0]):
                return
        found.append(Occurrence(name, first, stop, slip))


def _words(phrases: Iterable[str]) -> Iterator[str]:
    return (word for phrase in phrases for word in phrase.split())


def _regrown(old: Branch, gone: Iterable[str], come: Iterable[str]) -> Branch:
    """A tree without some phrases and with others. It shares with the old one every branch that they do not pass."""
    root = old.copy()
    for is_gone, phrases in ((True, gone), (False, come)):
        for phrase in phrases:
            if len(words := phrase.split()) > MOST_WORDS:
                continue
            path, shared = [root], old
            for word in words:
                branch, shared = path[-1].get(word), shared.get(word, _BARE)
                if branch is None or branch is shared:
                    branch = path[-1][word] = dict(branch or ())
                path.append(branch)
            path[-1][_END] = phrase
            for branch, word in zip(path[::-1], [_END, *words[::-1]], strict=True) if is_gone else ():
                del branch[word]
                if branch:
                    break
    return root
