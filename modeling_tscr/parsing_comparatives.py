"""Finds the words that compare by a column of numbers without giving a number: "cheaper", "too wide", "more memory"."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .parsing_indexes import Indexes
from .parsing_line import Line, overlaps
from .parsing_patterns_comparatives import ADJECTIVES, BETWEEN_NAME, DOWN, GRADED, PREPOSITIONS, SAYINGS, UP
from .parsing_pieces import Pieces, Senses
from .parsing_words import Span

_NAME_REACH = 4
_DIRECTIONS = {"<": False, ">": True, "lowest": False, "highest": True}


class Comparative(NamedTuple):
    """Words that ask for more or less of a column. A superlative asks for the most or the least."""

    span: Span
    column: str
    is_higher: bool
    is_superlative: bool = False


class Comparatives:
    """Reads one message. Of the columns that a word may mean, it takes the first that most `shown` items have."""

    def __init__(self, indexes: Indexes, line: Line, pieces: Pieces, shown: Sequence[int]) -> None:
        self._indexes, self._measures = indexes, indexes.facets.measures
        self._line, self._pieces, self._shown = line, pieces, list(shown)

    def find(self) -> list[Comparative]:
        found: list[Comparative] = []
        hidden = [(token.start, token.end) for token in self._line if token.word == "@"]
        for each in (*self._beside_name(), *self._graded(), *self._plain()) if self._pieces else ():
            is_known = any(other.column == each.column for other in found)
            if not is_known and not overlaps(each.span, (*hidden, *(other.span for other in found))):
                found.append(each)
        return sorted(found)

    def _beside_name(self) -> Iterator[Comparative]:
        """As in "more storage", "better rated" and "a battery that lasts longer"."""
        for wanted, is_higher in ((UP, True), (DOWN, False)):
            for match, places, span in self._line.find(wanted):
                if self._line.word(places.start - 1) in ("or", "and", "at"):
                    continue
                own = self._pieces.touching(*span)
                if names := self._names(own.stop, 1) or self._names(own.start - 1, -1):
                    weights: dict[str, float] = {}
                    for column, weight in (x for place in names for x in self._named(place).items()):
                        weights[column] = weights.get(column, 0) + weight
                    if column := self._column(sorted(weights, key=weights.__getitem__, reverse=True)):
                        start, end = self._pieces.span(min(own.start, *names), max(own[-1], *names))
                        is_cost = match[0] in ("better", "best", "worse") and self._measures[column].plain == "<="
                        is_most = match[0].endswith(("st", "top")) or self._line.word(places.start - 1) == "the"
                        yield Comparative((start, end), column, is_higher != is_cost, is_most)

    def _names(self, place: int, step: int) -> list[int]:
        found: list[int] = []
        for near in range(place, place + _NAME_REACH * step, step):
            word = self._pieces.at(near).word
            if self._named(near) and not self._pieces.has(near, "digits") and word not in ADJECTIVES:
                found.append(near)
            elif found or not (
                word in BETWEEN_NAME
                or (near == place and step > 0 and not self._pieces.has(near, "plain", "end", "stop", "things"))
            ):
                break
        return found

    def _named(self, place: int) -> dict[str, float]:
        senses, is_long = self._pieces.senses(place), len(self._pieces.at(place).word) > 2
        by_unit = {
            x: 1.0 for x, measure in self._measures.items() if is_long and measure.unit in senses.get("units", ())
        }
        # A name that is written as one word, such as "minstay", is known by its parts too.
        word = self._pieces.at(place).word
        inside = {x: 1.0 for x in self._measures if len(word) > 3 and "plain" not in senses and word in x}
        return {x: weight for x, weight in (inside | by_unit | senses.get("names", {})).items() if x in self._measures}

    def _graded(self) -> Iterator[Comparative]:
        for match, places, span in self._line.find(GRADED):
            more, less = ADJECTIVES[match[match.lastgroup or 0]]
            is_more = match.lastgroup in ("more", "enough")
            # "Not too expensive" only leans, and "too much violence" is no price.
            is_hedge = match[0].startswith("too") and self._line.word(places.start - 1) in (
                "not",
                "nothing",
                "t",
                "anything",
            )
            is_amount = match[0].endswith("much") and self._line.after(places.stop)[:3] not in ("", "for", "mon")
            if not is_hedge and not is_amount:
                start = self._line[places.start + match[0].startswith("#")].start
                senses = self._senses_of(more if is_more else less)
                yield from self._by((start, span[1]), senses, match[0].startswith(("most", "least")))
        for word, wanted in SAYINGS.items():
            for found in self._line.find(wanted):
                yield from self._by(found.span, self._senses_of(word))

    def _plain(self) -> Iterator[Comparative]:
        for place in self._pieces.having("by"):
            start, end, word, senses = self._pieces[place]
            is_led = self._line.word(self._line.within((start, end)).stop) == "#"
            # "Before" compares only with an item, and "2010 or newer" with a number.
            is_open = (
                word in PREPOSITIONS
                or self._pieces.has(place - 1, "or")
                and self._pieces.has(place - 2, "digits", "units")
            )
            if is_led or not (is_open or self._pieces.has(place + 1, "digits", "number")):
                yield from self._by((start, end), senses)

    def _senses_of(self, word: str) -> Senses:
        return self._indexes.vocabulary.pieces(word).senses(0)

    def _by(self, span: Span, senses: Senses, is_superlative: bool = False) -> Iterator[Comparative]:
        by = senses.get("by", {})
        for sense, is_higher in _DIRECTIONS.items():
            if column := self._column(by.get(sense, ())):
                yield Comparative(span, column, is_higher, is_superlative or sense.isalpha())

    def _column(self, columns: Sequence[str]) -> str | None:
        known = [column for column in columns if column in self._measures]
        filled = (x for x in known if 2 * np.isfinite(self._measures[x].lows[self._shown]).sum() > len(self._shown))
        return next(filled, known[0] if known else None)
