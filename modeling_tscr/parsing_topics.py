"""Reads what a question about some items asks for."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise

from .catalogue_roles import MAKER
from .parsing_comparatives import columns_named
from .parsing_limits import Limit
from .parsing_line import Line, overlaps
from .parsing_patterns_questions import (
    ALL_SIZES,
    ASIDE,
    ASKS_FOR,
    BEST,
    DENIAL,
    LINK,
    LOOSE_NAMES,
    MADE_OF,
    MAKERS,
    MATERIALS,
    OVERVIEW,
    PART,
    PICTURE,
    PLACES_OF_ORIGIN,
    STOCK_WORDS,
    TEXT,
    WHERE_FROM,
    WHO,
    WHO_MADE,
    WHY,
    YES_OR_NO,
)
from .parsing_talk import Question, Topic
from .parsing_utterance import Utterance
from .parsing_words import MARKS, Span, phrase_of

_SHARED_LETTERS, _LEAST_LETTERS = 6, 3
_Named = Iterator[tuple[Span, Sequence[str]]]
_FIXED = {Topic.TEXT: TEXT, Topic.LINK: LINK, Topic.PICTURE: PICTURE, Topic.STOCK: STOCK_WORDS, Topic.REASON: WHY}


class Topics:
    """Reads one message. In `line`, the items that it is about are masked."""

    def __init__(self, said: Utterance, line: Line) -> None:
        self._said, self._line, self._pieces, self._facets = said, line, said.pieces, said.indexes.facets
        self._masked = [token[1:] for token in line if token.word == "#"]
        indexes = said.indexes
        self._function = indexes.terms.function if indexes.lexicon.requests else indexes.lexicon.everyday
        self._columns = list(dict.fromkeys([*self._facets.namings, *said.indexes.catalogue.columns]))

    def read(self, nodes: tuple[int, ...]) -> Question:
        line, found = self._line, dict[Span, Sequence[str]]()
        for span, topics in (*self._by_pattern(), *self._by_sense(), *self._by_value(), *self._by_spelling()):
            if topics and not overlaps(span, (*found, *self._masked)):
                found[span] = topics
        found = found or dict(islice(self._implied(), 1))
        taken = [*self._masked, *found, *(x.span for each in (OVERVIEW, ASIDE, BEST) for x in line.find(each))]
        words = [
            x.word for x in line if x.word not in MARKS and x.word not in self._function and not overlaps(x[1:], taken)
        ]
        asked = [topic for span in sorted(found) for topic in found[span]]
        asked = asked or [Topic.OVERVIEW] * (line.has(OVERVIEW) or not words)
        parts = [found.match["part"] for found in line.find(PART) if found.match["part"] in words]
        return Question(nodes, [*dict.fromkeys(asked)], [*self._limits()], None, (), words, parts, line.has(YES_OR_NO))

    def _limits(self) -> Iterator[Limit]:
        """The values and features that it asks a yes or no to."""
        for span, (column,) in dict(self._by_value()).items():
            nodes, places = frozenset(x.node for x in self._said.links if x.start == span[0]), self._line.within(span)
            # "Is it nut free?" and "which have no nuts?" ask for its absence.
            is_denied = self._line.word(places.stop) == "free" or bool(DENIAL.search(self._line.before(places.start)))
            yield Limit(column, "lacks" if is_denied else "has", nodes if is_denied else (nodes,), span)
        for start, end, _, senses in self._pieces:
            if "flag" in senses and not overlaps((start, end), self._masked):
                is_denied = bool(DENIAL.search(self._line.before(self._line.within((start, end)).start)))
                yield Limit(senses["flag"][0], "is", senses["flag"][1] != is_denied, (start, end))

    def _by_pattern(self) -> _Named:
        for topic, wanted in _FIXED.items():
            yield from ((self._line.span(found.places[-1:]), [topic]) for found in self._line.find(wanted))

    def _by_sense(self) -> _Named:
        pieces, place = self._pieces, 0
        while place < len(pieces):
            # In "imdb rating" and "battery life", the words name one column together.
            stop, weights = place, dict[str, float]()
            while (names := self._names(stop)) and (stop == place or not weights.keys().isdisjoint(names)):
                weights |= {column: weight + weights.get(column, 0) for column, weight in names.items()}
                stop += 1
            _, _, word, senses = pieces[place]
            span = pieces.span(place, max(place, stop - 1))
            if "flag" in senses:
                yield span, senses["flag"][:1]
            elif weights:
                yield span, self._best(weights, word)
            elif "by" in senses and word not in LOOSE_NAMES:
                yield span, [column for some in senses["by"].values() for column in some][:1]
            place = max(stop, place + 1)

    def _names(self, place: int) -> Mapping[str, float]:
        piece = self._pieces.at(place)
        is_other = piece.word in LOOSE_NAMES or overlaps(piece[:2], self._masked)
        # The unit of "is it under 90 cm?" leaves the column to the amount.
        return {} if is_other or self._pieces.has(place - 1, "digits") else columns_named(piece, self._facets)

    def _best(self, weights: Mapping[str, float], word: str) -> list[str]:
        """The likeliest column. "Size" and "dimensions" ask for all of theirs."""
        ranked = sorted(weights, key=weights.__getitem__, reverse=True)
        if self._line.has(WHO):  # "who stars in it?" asks for no rating
            ranked = [column for column in ranked if column not in self._facets.measures]
        return ranked if word in ALL_SIZES else ranked[:1]

    def _by_value(self) -> _Named:
        """As in "is it a comedy?"."""
        for node, start, end, *_ in self._said.links:
            if (column := self._facets.column_of(node)) and not self._line.has(WHO):
                yield (start or 0, end or 0), [column]

    def _by_spelling(self) -> _Named:
        """A word that starts as one of a column's name does, as "designed" and "designer" do."""
        owns = ((x, name) for name in self._columns[::-1] for x in self._words_of(name) if len(x) >= _LEAST_LETTERS)
        starts = {own.removesuffix("s")[:_SHARED_LETTERS]: name for own, name in owns}
        for first, second in pairwise(self._line):  # "operating system" for "os"
            if (initials := first.word[0] + second.word[0]) in self._columns and first.word not in self._function:
                yield (first.start, second.end), [initials]
        for word, start, end in self._line:
            column = starts.get(word.removesuffix("s")[:_SHARED_LETTERS])
            # A publisher is no year of publication.
            if (
                column
                and word not in LOOSE_NAMES
                and word not in self._function
                and not (word.endswith("er") and column in self._facets.measures)
            ):
                yield (start, end), [column]

    def _words_of(self, column: str) -> list[str]:
        naming = self._facets.namings.get(column)
        return naming.words if naming else phrase_of(column).split()

    def _implied(self) -> _Named:
        """The columns of a question that names none, such as "how much is it?" and "who made it?"."""
        line, facets = self._line, self._facets
        for word, wanted in ASKS_FOR.items() if self._pieces else ():
            columns = self._best(self._said.indexes.vocabulary.pieces(word).senses(0).get("names", {}), word)
            yield from ((found.span, columns) for found in line.find(wanted) if columns)
        makers = [x for x in facets.relations if MAKER.search(x) or x.startswith(MAKERS)][:2]
        places = [column for column in self._columns if column.startswith(PLACES_OF_ORIGIN)][:2]
        materials = [column for column in self._columns if column.startswith(MATERIALS)] or [Topic.TEXT]
        for wanted, columns in ((WHO_MADE, makers), (MADE_OF, materials), (WHERE_FROM, places)):
            yield from ((found.span, columns) for found in line.find(wanted) if columns)
