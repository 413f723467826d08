"""The ways in which people type a title."""

import re
from collections.abc import Iterator
from enum import IntEnum

from .parsing_lexicon import Lexicon
from .parsing_words import phrase_of, split_qualifier

# Nobody types a longer name. Each word of a name adds to the cost of respelling it, and of looking for it.
MOST_WORDS = 100

_JOINER = re.compile(r"(?<=\w)['’.-](?=\w)")
_SUBTITLE = r"(?<!\d)[:：]|[:：](?!\d)| [-–—]{1,2} "
_BESIDE_DIGIT = re.compile(r"(?<=[a-z])(?=\d)|(?<=\d)(?=[a-z]{2})(?!(?:st|nd|rd|th)\b)")
_SPACES_AT_DIGIT = (re.compile(r"(?<=[a-z]) (?=\d)"), re.compile(r"(?<=\d) (?=[a-z]{1,3}\b)"))


class Form(IntEnum):
    """How far a spelling is from the title."""

    WHOLE = 0
    RESPELT = 1
    SHORTENED = 2
    SUBTITLE = 3


class Speller:
    """Spells titles by the rules of a lexicon.

    >>> speller = Speller(Lexicon(articles=["the"], parts=["part"], alternatives=[["2", "two"]]))
    >>> sorted({phrase for phrase, _ in speller.spellings("Godfather Part II (1974)")})
    ['godfather 2', 'godfather part 2', 'godfather part two', 'godfather two']
    """

    def __init__(self, lexicon: Lexicon) -> None:
        self._articles, self._parts = frozenset(lexicon.articles), frozenset(lexicon.parts)
        self._alternatives: dict[str, list[str]] = {}
        for group in lexicon.alternatives:
            for word in group:
                self._alternatives.setdefault(word, []).extend(other for other in group if other != word)
        self._opener = re.compile("|".join([*(f" {re.escape(x)} " for x in lexicon.subtitle_openers), "$"]), re.I)

    def spellings(self, title: str) -> Iterator[tuple[str, Form]]:
        """Each phrase for a title, perhaps more than once. No phrase has the year."""
        for text, form in self._stretches(split_qualifier(title)[0]):
            for phrase in written_and_joined(text):
                words = phrase.split()
                variants = [(words, form), *((other, max(form, Form.RESPELT)) for other in self._respelt(words))]
                for variant, kind in variants:
                    yield " ".join(variant), kind
                    if len(variant) > 1 and variant[0] in self._articles:
                        yield " ".join(variant[1:]), max(kind, Form.SHORTENED)

    def _stretches(self, title: str) -> Iterator[tuple[str, Form]]:
        """The title, and the parts of it that can stand alone."""
        yield title, Form.WHOLE
        # "Seven (Se7en)" and "Matrix, The" are how catalogues write what people call "Seven" and "The Matrix".
        name = split_qualifier(title)[0]
        rest, _, last = name.rpartition(", ")
        if rest and last.casefold() in self._articles:
            name = f"{last} {rest}"
        if name != title:
            yield name, Form.WHOLE

        head, *subtitles = re.split(_SUBTITLE, name)
        series, *episode = self._opener.split(head, maxsplit=1)
        if any(episode) and " " in series.strip():
            head, subtitles = series, episode + subtitles
        if subtitles:
            yield head, Form.SHORTENED
            yield subtitles[-1], Form.SUBTITLE
        if len(subtitles) > 1:
            yield f"{head} {subtitles[0]}", Form.SHORTENED
            yield f"{head} {subtitles[-1]}", Form.SHORTENED

    def _respelt(self, words: list[str]) -> Iterator[list[str]]:
        """With one word swapped for its like, and without the "part" before a number."""
        if not 1 < len(words) <= MOST_WORDS:
            return
        numbers = [word.isdigit() or word in self._alternatives for word in words[1:]] + [False]
        bare = [word for word, number in zip(words, numbers, strict=True) if not (number and word in self._parts)]
        for variant in [words, bare] if 1 < len(bare) < len(words) else [words]:
            if variant is bare:
                yield bare
            for place, word in enumerate(variant):
                for other in self._alternatives.get(word, ()):
                    yield [*variant[:place], other, *variant[place + 1 :]]


def written_and_joined(name: str) -> list[str]:
    """The phrases for a name as written, as run together, and with other spaces beside its numbers.

    >>> written_and_joined("Spider-Man"), written_and_joined("Card 128GB")
    (['spider man', 'spiderman'], ['card 128gb', 'card 128 gb', 'card128gb'])
    """
    phrases = [phrase for text in dict.fromkeys([name, _JOINER.sub("", name)]) if (phrase := phrase_of(text))]
    for phrase in phrases[:1] if any(map(str.isdigit, name)) else ():
        phrases += [_BESIDE_DIGIT.sub(" ", phrase), *(space.sub("", phrase) for space in _SPACES_AT_DIGIT)]
    return list(dict.fromkeys(phrases))
