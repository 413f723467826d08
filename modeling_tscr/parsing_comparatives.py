"""Finds the words that compare by a column of numbers without giving a number: "cheaper", "too wide", "more memory"."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from .catalogue_amounts import unit_factor
from .catalogue_facets import Facets
from .parsing_indexes import Indexes
from .parsing_limits import BOUNDS
from .parsing_line import Line, overlaps
from .parsing_patterns_comparatives import ADJECTIVES, BARE, BETWEEN_NAME, DOWN, GRADED, PREPOSITIONS, SAYINGS, UP
from .parsing_pieces import Piece, Pieces, Senses
from .parsing_talk import Comparative, View
from .parsing_words import Span

_NAME_REACH, _LEAST_INSIDE = 4, 3
_DIRECTIONS = {"<": False, ">": True, "lowest": False, "highest": True}


def columns_named(piece: Piece, facets: Facets) -> dict[str, float]:
    """The columns that a word names, each with how surely. Its unit or a part of its name will do, if nothing else."""
    if (names := piece.senses.get("names")) or len(piece.word) < 2 or "plain" in piece.senses:
        return names or {}
    units, measures = piece.senses.get("units", ()), facets.measures
    same = [column for column, x in measures.items() if x.unit in units]
    alike = [column for column, x in measures.items() if x.unit and any(unit_factor(unit, x.unit) for unit in units)]
    inside = [
        x
        for x in (*measures, *facets.flags)
        if len(piece.word) > _LEAST_INSIDE and piece.word in x and not piece.senses
    ]
    return dict.fromkeys((same or alike or inside)[:1], 1.0)


class Comparatives:
    """Reads one message. Of the columns that a word may mean, it takes the first that most `shown` items have."""

    def __init__(self, indexes: Indexes, line: Line, pieces: Pieces, view: View) -> None:
        self._indexes, self._measures = indexes, indexes.facets.measures
        self._line, self._pieces, self._shown = line, pieces, list(view.shown)
        self._topics = [topic for topic in view.topics if topic in self._measures]

    def find(self) -> list[Comparative]:
        found: list[Comparative] = []
        hidden = [(token.start, token.end) for token in self._line if token.word == "@"]
        for each in (*self._beside_name(), *self._graded(), *self._plain(), *self._of_topic()) if self._pieces else ():
            is_known = any(other.column == each.column for other in found)
            if not is_known and not overlaps(each.span, (*hidden, *(other.span for other in found))):
                found.append(each)
        return sorted(found)

    def _beside_name(self) -> Iterator[Comparative]:
        """As in "more storage", "better rated" and "a battery that lasts longer"."""
        for wanted, is_higher in ((UP, True), (DOWN, False)):
            for match, places, span in self._line.find(wanted):
                if not (own := self._pieces.touching(*span)) or self._line.word(places.start - 1) in ("or", "at"):
                    continue
                names = self._names(own.stop, 1) or self._names(own.start - 1, -1) or list(filter(self._named, own))
                weights: Counter[str] = Counter()
                for place in names:
                    weights.update(self._named(place))
                if column := self._column([name for name, _ in weights.most_common()]):
                    span = self._pieces.span(min(own.start, *names), max(own[-1], *names))
                    # A better price is a lower one.
                    is_cost = match[0] in ("better", "best", "worse") and self._measures[column].plain == "<="
                    is_most = match[0].endswith(("st", "top")) or self._line.word(places.start - 1) == "the"
                    yield Comparative(span, column, is_higher != is_cost, is_most)

    def _names(self, place: int, step: int) -> list[int]:
        """The names that come next. One other word may come first, as in "more floor area"."""
        pieces, found = self._pieces, list[int]()
        for near in range(place, place + _NAME_REACH * step, step):
            word = pieces.at(near).word
            is_first = near == place and step > 0 and not pieces.has(near, "plain", "end", "stop", "things")
            if self._named(near) and word not in ADJECTIVES:
                found.append(near)
            elif found or not (is_first or word in BETWEEN_NAME):
                break
        return found

    def _named(self, place: int) -> dict[str, float]:
        named = columns_named(self._pieces.at(place), self._indexes.facets)
        return {column: weight for column, weight in named.items() if column in self._measures}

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
                for word in (more if is_more else less).split():
                    yield from self._by((start, span[1]), self._senses_of(word), match[0].startswith(("most", "least")))
        for word, wanted in SAYINGS.items():
            for found in self._line.find(wanted):
                yield from self._by(found.span, self._senses_of(word))

    def _plain(self) -> Iterator[Comparative]:
        for place in self._pieces.having("by"):
            start, end, word, senses = self._pieces[place]
            is_led = self._line.word(self._line.within((start, end)).stop) == "#"
            # "Before" compares only with an item, and "2010 or newer" with a number.
            is_open = word in PREPOSITIONS or (
                self._pieces.has(place - 1, "or") and self._pieces.has(place - 2, "digits", "units")
            )
            is_counted = self._pieces.has(place + 1, "digits", "number") and self._pieces.at(place + 1).word != "one"
            # "Cheaper than 2" gives a bound, and "the cheapest 2" does not.
            if is_led or not (is_open or (is_counted and self._pieces.has(place, *BOUNDS))):
                yield from self._by((start, end), senses)

    def _of_topic(self) -> Iterator[Comparative]:
        """After a question about one column, "higher than that" is about that column."""
        for match, _, span in self._line.find(BARE) if len(self._topics) == 1 else ():
            is_cost = match["better"] and self._measures[self._topics[0]].plain == "<="
            yield Comparative(span, self._topics[0], not (match["less"] or is_cost))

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
