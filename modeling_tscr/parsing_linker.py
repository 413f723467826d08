"""Finds the items and entities that one message mentions."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy
from typing import NamedTuple, Self

from .catalogue import Catalogue
from .catalogue_names import NameResolver, Rarity
from .catalogue_revision import Revision
from .parsing_lexicon import Lexicon
from .parsing_scanner import MISSPELT, Occurrence, Scanner
from .parsing_title_odds import SURE, Case, case_of, describe, shape_odds
from .parsing_words import MARKS, NO_NAME, WORD, Passage, Span, name_key, split_qualifier, year_of

_YEAR = re.compile(r"(?:\.?[》\"”*])?[^\S\n]{0,3}(?:[(（\[] ?(\d{4}) ?[)）\]]|(?:(?:from|in) )?(\d{4})(?![\dA-Za-z]))")
_OPENING_QUOTE = ('"', "“", "‘", "'", "«", "《", "〈", "「", "『", "*")
_CLOSING_QUOTE = re.compile(r"""[.,!?！？]?(?: ?[(（]\d{1,4}[)）])?["”’'»》〉」』*](?![A-Za-z])""")
BOOK_QUOTES = re.compile("《([^《》]{1,100})》")
_WORDS_END = re.compile(r" ?(?:[\w,.!?]|$)")
_CONTRACTION = re.compile(r"['’](?: {4,6})?([A-Za-z]+)")
# The most items with one phrase that are told apart by their exact titles.
_MOST_SPELLINGS = 50


class Link(NamedTuple):
    """A node, and where the text names it. A listed item that the text does not name has no span.

    Attributes:
        rivals: Where the message leaves open which item is meant, all that it may be, likeliest first.
        equals: How many of those the words fit equally well.
    """

    node: int
    start: int | None
    end: int | None
    rivals: tuple[int, ...] = ()
    equals: int = 0


class _Claim(NamedTuple):
    """Links that want the tokens from `first` up to `stop`. The least `rank` is served first."""

    rank: tuple[float, ...]
    first: int
    stop: int
    links: list[Link]


class Linker:
    """Links `@id` markers, titles and entity names. Where two overlap, the longer wins."""

    def __init__(self, catalogue: Catalogue, lexicon: Lexicon) -> None:
        self.catalogue, self.names = catalogue, NameResolver(catalogue, lexicon)
        self.scanner = Scanner(self.names)
        self.odds = lexicon.odds
        self._id_lengths = sorted(set(map(len, catalogue.node_of)) - {0}, reverse=True)

    def changed(self, revision: Revision) -> Self:
        new, added = copy(self), revision.new.items[len(revision.old) :]
        new.catalogue, new.names = revision.new, self.names.changed(revision)
        new.scanner = self.scanner.changed(new.names) if revision.reworded else self.scanner
        new._id_lengths = sorted({*self._id_lengths, *(len(item.id) for item in added)}, reverse=True)
        return new

    def link(self, passage: Passage, listed: Sequence[int] | None = None, amounts: Iterable[Span] = ()) -> list[Link]:
        """The links of one message, in the order spoken.

        With `listed`, its items are exactly those nodes; the ones that the text does not name come last. No title
        is looked for inside one of `amounts`, such as "under 300".
        """
        allowed = None if listed is None else dict.fromkeys(listed)
        claims = [
            _Claim((0,), passage.token_after(start), passage.token_after(end), [Link(node, start, end)])
            for node, start, end in self.markers(passage.text)
        ]
        item_ends = {claim.stop for claim in claims}
        # 《》 holds exactly one title, so a part of what it holds is no mention.
        enclosed = {
            token: (first, stop)
            for quoted in BOOK_QUOTES.finditer(passage.text)
            for first, stop in [(passage.token_after(quoted.start()), passage.token_after(quoted.end()))]
            for token in range(first, stop)
        }
        closed = [(span, True) for span in passage.nameless] + [(x, False) for x in amounts]
        inside = {
            token: (tokens, bars_all)
            for span, bars_all in closed
            for tokens in [passage.span(*span)]
            for token in tokens
        }
        for occurrence in self.scanner.scan(passage):
            tokens, bars_all = inside.get(occurrence.first, (range(0), False))
            # A title may start with a price or a time, as "3:10 to Yuma" does, or be one if it is in quotes.
            if tokens and (occurrence.first > tokens.start or occurrence.stop <= tokens.stop):
                is_set_off = is_quoted(passage.text, passage.start(occurrence.first), passage.end(occurrence.stop - 1))
                if not is_set_off and (bars_all or not occurrence.name.entities):
                    continue
            if claim := self._claim(passage, occurrence, allowed, item_ends, enclosed.get(occurrence.first)):
                claims.append(claim)

        taken: set[int] = set()
        named: set[int] = set()
        served = []
        for rank, first, stop, links in sorted(claims, key=lambda claim: claim.rank):
            # A listed title that reads as plain words ("it") takes one span, and only if it has no other.
            if taken.isdisjoint(range(first, stop)) and not (rank[0] == 2 and links[0].node in named):
                taken.update(range(first, stop))
                named.add(links[0].node)
                served += links
        served.sort(key=lambda link: link.start or 0)
        if allowed is None:
            return served
        served = [link for link in served if link.node in allowed or not self.catalogue.is_item(link.node)]
        return served + [Link(node, None, None) for node in allowed if node not in named]

    def markers(self, text: str) -> Iterator[tuple[int, int, int]]:
        """The item and span of each `@id`: the longest id after an `@` that ends where a word does."""
        start = text.find("@")
        closed = {text.find("@", *x.span()): x.end() for x in NO_NAME.finditer(text)} if start >= 0 else {}
        while start >= 0:
            for length in self._id_lengths:
                end = start + 1 + length
                node = self.catalogue.node_of.get(text[start + 1 : end]) if end <= len(text) else None
                if node is not None and end >= closed.get(start, 0) and not _inside_word(text, end):
                    yield node, start, end
                    break
            start = text.find("@", start + 1)

    def title_odds(self, passage: Passage, occurrence: Occurrence, item_ends: Collection[int]) -> float:
        """The log-odds that a phrase is used as a title, leaving aside quotes and years."""
        name, first, stop, slip = occurrence
        if slip <= MISSPELT and shape_odds(name) >= SURE:
            return SURE
        odds, features = describe(passage, occurrence, case_of(passage, first, stop), item_end(first, item_ends))
        return odds + sum(filter(None, map(self.odds.get, features)))

    def _claim(
        self,
        passage: Passage,
        occurrence: Occurrence,
        allowed: Collection[int] | None,
        item_ends: set[int],
        enclosure: tuple[int, int] | None,
    ) -> _Claim | None:
        name, first, stop, slip = occurrence
        text, start, end = passage.text, passage.start(first), passage.end(stop - 1)
        quoted = is_quoted(text, start, end)
        if enclosure and not quoted and not (enclosure[0] == first and name.items and shape_odds(name) >= SURE):
            return None
        # "Sandler's" still names Sandler, and "Alien's" Alien, but "It's" and "Don't" name nothing.
        contraction = _CONTRACTION.match(text, end)
        if contraction and (contraction[1] != "s" or (name.rarity <= Rarity.EVERYDAY and not name.entities)):
            return None
        rank = (1, first - stop, slip)

        items = name.items if allowed is None else tuple(node for node in name.items if node in allowed)
        if items:
            equals = name.equals if allowed is None else len(items)
            if exact := self._spelt_exactly(text, start, end, items[:equals]):
                items, end = exact
                stop, equals = max(stop, passage.token_after(end)), len(items)
                rank = (1, first - stop, slip)
            year = _YEAR.match(text, end)
            # "A comedy from 2012" is a genre and a year, even if there is such a film.
            year = None if year and year[2] and name.entities and not passage.has_capital(first) else year
            dated = [node for node in items if self.names.years[node] == int(year[1] or year[2])] if year else []
            odds = SURE if quoted or dated else self.title_odds(passage, occurrence, item_ends)
            if odds >= 0 or (allowed is not None and not name.entities):
                if year and year[1] and not dated:
                    # Sources differ by a year or so.
                    dated = sorted(items[:equals], key=lambda x: abs((self.names.years[x] or 0) - int(year[1])))
                stop = max(stop, passage.token_after(year.end())) if year and dated else stop
                end = year.end() if year and dated and not quoted else end
                rivals = items if len(items) > 1 and not dated else ()
                link = Link((dated or items)[0], start, end, rivals, equals)
                item_ends.add(stop)
                return _Claim(rank if odds >= 0 else (2, -odds), first, stop, [link])
        if name.entities and self._is_entity(passage, occurrence, quoted):
            return _Claim(rank, first, stop, [Link(node, start, end) for node in name.entities])
        return None

    def _spelt_exactly(
        self, text: str, start: int, end: int, items: Sequence[int]
    ) -> tuple[tuple[int, ...], int] | None:
        """The items whose titles the text spells furthest beyond their words, as with "C#", and where that ends."""
        if not 1 < len(items) <= _MOST_SPELLINGS or (_WORDS_END.match(text, end) and not self._has_signs(items)):
            return None
        lengths = {}
        for node in items:
            whole = self.catalogue.names[node]
            bare = split_qualifier(whole)[0]
            for title in (bare,) if year_of(whole) else (bare, whole):
                title = title.rstrip(".!?")
                if name_key(text[start : start + len(title)]) == name_key(title) and not _inside_word(
                    text, start + len(title)
                ):
                    lengths[node] = len(title)
        longest = max(lengths.values(), default=0)
        best = tuple(node for node, length in lengths.items() if length == longest)
        # Plain words do not tell "Spider Man" from "Spider-Man", but they do tell "Nova S24" from "Nova S24+".
        is_telling = start + longest > end or self._has_signs(items)
        return (best, max(end, start + longest)) if best and is_telling else None

    def _has_signs(self, items: Sequence[int]) -> bool:
        return any(self.catalogue.names[node].endswith(("+", "#")) for node in items)

    def _is_entity(self, passage: Passage, occurrence: Occurrence, quoted: bool) -> bool:
        name, first, stop, slip = occurrence
        if name.surname:
            # After another first name, it is somebody else.
            before = passage.tokens[first - 1] if first else "."
            is_lower = first and passage.typed[first - 1].islower() and passage.has_capital(first)
            plain = before in MARKS or self.names.rarity(before) != Rarity.RARE or is_lower
            return bool(plain) and not slip and not passage.has_capital(first - 1) and not passage.has_capital(stop)
        if slip and (slip > MISSPELT or (name.proper and stop == first + 1)):
            return stop > first + 1 and all(passage.typed[token][0].isupper() for token in range(first, stop))
        return not name.proper or quoted or case_of(passage, first, stop) != Case.PLAIN


def item_end(first: int, item_ends: Collection[int]) -> int:
    """The end of an item that stops within the two tokens before `first`, or -2."""
    return first if first in item_ends else first - 1 if first - 1 in item_ends else -2


def is_quoted(text: str, start: int, end: int) -> bool:
    return text.endswith(_OPENING_QUOTE, 0, start) and bool(_CLOSING_QUOTE.match(text, end))


def _inside_word(text: str, offset: int) -> bool:
    word = WORD.match(text, offset - 1, offset + 1)
    return word is not None and word.end() > offset
