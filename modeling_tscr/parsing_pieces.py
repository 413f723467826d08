"""A message as a row of pieces, each with its senses as a word of limits."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .parsing_words import Span

Senses = Mapping[str, Any]


class Piece(NamedTuple):
    """A word, a phrase, a mark or a number in digits. A word that means nothing for limits has no `senses`."""

    start: int
    end: int
    word: str
    senses: Senses


_OUTSIDE = Piece(-1, -1, "", {"end": True})


class Pieces(list[Piece]):
    """The pieces of a message, by their places. Beyond either end lies the end of a sentence."""

    def at(self, place: int) -> Piece:
        return self[place] if 0 <= place < len(self) else _OUTSIDE

    def senses(self, place: int) -> Senses:
        return self[place].senses if 0 <= place < len(self) else _OUTSIDE.senses

    def has(self, place: int, *senses: str) -> bool:
        """Whether a piece has any of some senses."""
        return not (self[place] if 0 <= place < len(self) else _OUTSIDE).senses.keys().isdisjoint(senses)

    def any_has(self, places: Iterable[int], *senses: str) -> bool:
        return any(self.has(place, *senses) for place in places)

    def is_joined(self, place: int) -> bool:
        """Whether a piece follows the one before it with no space."""
        return 0 < place < len(self) and self[place - 1].end == self[place].start

    def is_plural(self, place: int) -> bool:
        return self[place].word.endswith("s")

    def span(self, first: int, last: int) -> Span:
        return self[first].start, self[last].end

    def touching(self, start: int, end: int) -> range:
        """The pieces that overlap a stretch of the text."""
        first = bisect_left(self, start + 1, key=lambda piece: piece.end)
        return range(first, bisect_left(self, end, key=lambda piece: piece.start))
