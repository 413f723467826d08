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
_MARGIN = 32


class Pieces(list[Piece]):
    """The pieces of a message, by their places. For `_MARGIN` places beyond either end lies the end of a sentence.

    Attributes:
        present: All the senses that the pieces have.
    """

    def __init__(self, pieces: Iterable[Piece]) -> None:
        super().__init__(pieces)
        # A place before the first wraps round into the margin.
        self._padded = self + [_OUTSIDE] * _MARGIN
        self._senses = [piece.senses.keys() for piece in self] + [_OUTSIDE.senses.keys()] * _MARGIN
        self.present = set[str]().union(*self._senses[: len(self)])

    def at(self, place: int) -> Piece:
        return self._padded[place]

    def senses(self, place: int) -> Senses:
        return self._padded[place].senses

    def has(self, place: int, *senses: str) -> bool:
        """Whether a piece has any of some senses."""
        return not self._senses[place].isdisjoint(senses)

    def having(self, *senses: str) -> list[int]:
        """The places of the pieces that have any of some senses."""
        if self.present.isdisjoint(senses):
            return []
        return [place for place in range(len(self)) if not self._senses[place].isdisjoint(senses)]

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
