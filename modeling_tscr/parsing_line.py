"""A message as one line of folded words, in which the patterns of the `parsing_patterns` modules are looked for."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, islice, pairwise
from typing import NamedTuple, Self

from .parsing_words import MARKS, Passage, Span

MOST_WORDS = 200
"""Only the end of a longer message is searched."""
# Each match may cost a pass over the line, and nobody points at more things than this in one message.
_MOST_MATCHES = 12


class Token(NamedTuple):
    word: str
    start: int
    end: int


class Found(NamedTuple):
    """A match, with its tokens and its stretch of the message."""

    match: re.Match[str]
    places: range
    span: Span


def pattern(*choices: str) -> re.Pattern[str]:
    """Matches any of some regular expressions, from the start of a word to the end of one."""
    return re.compile(rf"(?<!\S)(?:{'|'.join(choices)})(?!\S)")


class Line(list[Token]):
    """The words and marks of a message, joined by spaces. An apostrophe parts two words.

    >>> line = Line.of(Passage("What's Alien about?"), str).masked([((7, 12), "#")])
    >>> line.text, next(line.find(pattern("# about"))).span
    ('what s # about ?', (7, 18))
    """

    def __init__(self, tokens: Iterable[Token]) -> None:
        super().__init__(tokens)
        self.text = " ".join(token.word for token in self)
        self._has: dict[re.Pattern[str], bool] = {}
        self._offsets = [0, *accumulate(len(token.word) + 1 for token in self)]

    @classmethod
    def of(cls, passage: Passage, respell: Callable[[str], str]) -> Self:
        places = range(max(0, len(passage.tokens) - MOST_WORDS), len(passage.tokens))
        return cls(Token(respell(passage.tokens[x]), passage.start(x), passage.end(x)) for x in places)

    def masked(self, symbols: Iterable[tuple[Span, str]]) -> Self:
        """The same, with one symbol in place of the words of each of some stretches."""
        tokens, done = list[Token](), 0
        for span, symbol in sorted(symbols):
            if (places := self.within(span)) and places.start >= done:
                tokens += [*self[done : places.start], Token(symbol, *span)]
                done = places.stop
        return type(self)([*tokens, *self[done:]])

    def find(self, wanted: re.Pattern[str]) -> Iterator[Found]:
        for match in islice(wanted.finditer(self.text), _MOST_MATCHES):
            places = range(bisect_right(self._offsets, match.start()) - 1, bisect_right(self._offsets, match.end() - 1))
            yield Found(match, places, self.span(places))

    def has(self, wanted: re.Pattern[str]) -> bool:
        if wanted not in self._has:
            self._has[wanted] = bool(wanted.search(self.text))
        return self._has[wanted]

    def word(self, place: int) -> str:
        """Beyond either end lies a stop."""
        return self[place].word if 0 <= place < len(self) else "."

    def span(self, places: Sequence[int]) -> Span:
        return self[places[0]].start, self[places[-1]].end

    def within(self, span: Span) -> range:
        """The tokens that overlap a stretch of the message."""
        first = bisect_right(self, span[0], key=lambda token: token.end)
        return range(first, bisect_right(self, span[1] - 1, key=lambda token: token.start))

    def before(self, place: int) -> str:
        """The words of a token's clause that come before it."""
        return " ".join(x.word for x in self[self._clause(place).start : place])

    def after(self, place: int) -> str:
        """The words from a token to the end of its clause."""
        return " ".join(x.word for x in self[place : self._clause(place - 1).stop])

    def clauses(self) -> list[Self]:
        found, start = [], 0
        while start < len(self):
            stop = self._clause(start).stop
            # A question mark stays with its clause.
            stop += self.word(stop) == "?"
            found += [type(self)(self[start:stop])] if self.word(start) not in MARKS else []
            start = max(stop, start + 1) if self.word(start) not in MARKS else start + 1
        return found

    def sentences(self) -> list[Self]:
        stops = [place + 1 for place, token in enumerate(self) if token.word in (".", "?")]
        return [type(self)(self[start:stop]) for start, stop in pairwise([0, *stops, len(self)]) if start < stop]

    def _clause(self, place: int) -> range:
        starts = (x + (self[x].word != "but") for x in range(place, -1, -1) if self._parts(x))
        stop = next((x for x in range(place + 1, len(self)) if self._parts(x)), len(self))
        return range(next(starts, 0), stop)

    def _parts(self, place: int) -> bool:
        is_exception = self.word(place - 1) in ("anything", "everything", "all")
        return self.word(place) in MARKS or (self.word(place) == "but" and not is_exception)


def overlaps(span: Span, others: Iterable[Span]) -> bool:
    return any(span[0] < end and start < span[1] for start, end in others)
