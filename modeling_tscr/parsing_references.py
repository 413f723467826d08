"""Finds the words that point at items which the assistant has shown: "the second one", "those", "the oak one"."""

from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import takewhile
from typing import NamedTuple

from .catalogue_names import Rarity
from .catalogue_roles import KINDS
from .parsing_indexes import Indexes
from .parsing_line import Line, overlaps
from .parsing_linker import Link
from .parsing_patterns_questions import QUESTION
from .parsing_patterns_references import (
    AFTER_NUMBER,
    DESCRIBED,
    IT,
    NONE_OF,
    ONE,
    TAKING,
    THEM,
    TWO_ITEMS,
    WHOLE_LIST,
)
from .parsing_patterns_talk import HELP, MORE, REQUEST, SIMILAR, THANKS
from .parsing_pieces import Pieces
from .parsing_positions import Positions
from .parsing_talk import View
from .parsing_words import MARKS, Passage, Span, capitals_of, phrase_of, split_qualifier

_MOST_WORDS_OF_TITLE, _MOST_OF_RANGE = 30, 5
_GROUPS = ("range", "series", "collection", "line", "brand")
_KNOWN_SENSES = ("things", "names", "units", "flag", "plain", "digits", "number", "by")


class How(Enum):
    SINGLED = "by position, name or description"
    PRONOUN = "as in 'it'"
    ALL = "as in 'those'"


class Reference(NamedTuple):
    """Words that stand for items. They stand for none if they give a position that the list does not have."""

    span: Span
    nodes: tuple[int, ...]
    how: How = How.SINGLED


class References:
    """Finds the references of one message. `links` are its names, as the linker reads them without the list."""

    def __init__(
        self, indexes: Indexes, view: View, passage: Passage, line: Line, pieces: Pieces, links: Sequence[Link]
    ) -> None:
        self._indexes, self._catalogue, self._names = indexes, indexes.catalogue, indexes.linker.names
        self._view, self._shown, self._passage, self._line, self._pieces = view, view.shown, passage, line, pieces
        self._links = [(link, (link.start or 0, link.end or 0)) for link in links]
        self._titles = [span for link, span in self._links if self._catalogue.is_item(link.node)]
        self._entities = [span for link, span in self._links if not self._catalogue.is_item(link.node)]
        # The "that" of "is that all?" points at nothing.
        self._sayings = [found.span for each in (MORE, THANKS, HELP, SIMILAR) for found in line.find(each)]

    def find(self) -> list[Reference]:
        """In the order spoken. Where two overlap, the surer kind wins."""
        found: list[Reference] = []
        kinds = (self._by_name, self._by_range, self._by_position, self._by_description, self._by_pronoun)
        for reference in (reference for kind in kinds for reference in kind()):
            # "The Third Man" is a title, while "the third" is no longer short for one.
            inside = (x for x in self._titles if x[0] < reference.span[0] or x[1] > reference.span[1])
            sayings = self._sayings if reference.how != How.SINGLED else ()
            if not overlaps(reference.span, (*(x.span for x in found), *inside, *sayings)):
                found.append(reference)
        if any(reference.how == How.SINGLED for reference in found):
            # Beside "the first two", "it" and "those" only repeat it, while "none of those" does not.
            is_denied = self._line.has(NONE_OF)
            others = [x for x in found if x.how == How.PRONOUN and self._view.focus and self._line.has(TWO_ITEMS)]
            found = [*(x._replace(how=How.SINGLED) for x in others[:1]), *found]
            found = [x for x in found if x.how == How.SINGLED or (x.how == How.ALL and is_denied)]
        return sorted(found, key=lambda reference: reference.span)

    def _by_name(self) -> Iterator[Reference]:
        """The whole title of a shown item, or a part of it with a word that no ordinary sentence has."""
        line, best = self._line, dict[Span, list[int]]()
        places = [place for place, token in enumerate(line) if token.word not in MARKS]
        words = [line[place].word for place in places]
        for node in dict.fromkeys([*self._shown, *self._view.earlier]):
            title = phrase_of(self._catalogue.names[node]).split()[:_MOST_WORDS_OF_TITLE]
            bare = len(phrase_of(split_qualifier(self._catalogue.names[node])[0]).split())
            for first, word in enumerate(words):
                for start in (at for at, own in enumerate(title) if own == word):
                    pairs = zip(words[first:], title[start:], strict=False)
                    size = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
                    if self._is_name(node, places[first : first + size], is_whole=not start and size >= bare):
                        best.setdefault(line.span(places[first : first + size]), []).append(node)
        for link, span in self._links:
            meant = self._names.variants([link.node, *link.rivals]) if self._catalogue.is_item(link.node) else ()
            is_kind = line.word(line.within(span).start - 1) in ("a", "an", "any", "another")
            if not is_kind and (nodes := [node for node in self._shown if node in meant]):
                best.setdefault(span, nodes[:1])
        for span in sorted(best, key=lambda span: span[0] - span[1]):
            # A name means an item of an earlier list only if the newest has none of that name.
            named = tuple(dict.fromkeys([node for node in best[span] if node in self._shown] or best[span][:1]))
            if len(named) < max(2, len(self._shown)):
                yield Reference(self._with_frame(span), named)

    def _by_range(self) -> Iterator[Reference]:
        """In a question, "the Markus" is the few items whose titles start with that name."""
        line, catalogue = self._line, self._catalogue
        if not self._entities or not line.has(QUESTION) or line.has(SIMILAR) or line.has(REQUEST):
            return
        for link, span in self._links:
            if not catalogue.is_item(link.node) and line.word(line.within(span).start - 1) == "the":
                nodes, name = catalogue.graph.neighbours(link.node), catalogue.names[link.node]
                is_few = 0 < len(nodes) <= _MOST_OF_RANGE and catalogue.is_item(nodes).all()
                if is_few and all(catalogue.names[node].startswith(f"{name} ") for node in nodes):
                    yield Reference(self._with_frame(span), tuple(dict.fromkeys(nodes.tolist())))

    def _is_name(self, node: int, places: Sequence[int], is_whole: bool) -> bool:
        line, span = self._line, self._line.span(places)
        before, typed = line.word(places[0] - 1), self._passage.text[slice(*span)]
        if before in ("a", "an", "any", "another", "some") or line.word(places[-1] + 1) in _GROUPS:
            return False
        if is_whole and len(places) > 1 and self._catalogue.names[node].startswith(typed[:2]):
            return True
        is_rare = not capitals_of(self._catalogue.names[node]).isdisjoint(line[place].word for place in places) or any(
            self._names.rarity(line[place].word) == Rarity.RARE
            and not self._pieces.any_has(self._pieces.touching(*line.span([place])), *_KNOWN_SENSES)
            for place in places
        )
        # "Anything by Nolan" is about him, and "the Lenovo" about an item.
        has_capital = typed.isupper() or (typed[0].isupper() and before not in (".", "?"))
        return is_rare and (
            before in ("the", "that") or is_whole or (has_capital and not overlaps(span, self._entities))
        )

    def _with_frame(self, span: Span) -> Span:
        """With the "the" and the "one" of "the Markus one", and a bracket that the title closes."""
        places = self._line.within(span)
        first = places.start - (self._line.word(places.start - 1) in ("the", "that"))
        start, end = self._line.span([first, places[-1] + (self._line.word(places.stop) == "one")])
        return start, max(end, span[1]) + (self._passage.text[max(end, span[1]) :][:1] == ")")

    def _by_position(self) -> Iterator[Reference]:
        count = len(self._shown)
        positions = Positions(self._passage.text, self._line, self._pieces, count, self._is_thing)
        for span, places in positions.find() if count else ():
            yield Reference(span, tuple(self._shown[place] for place in places if -count <= place < count))

    def _is_thing(self, place: int) -> bool:
        """Whether a token is a noun for what was shown, as "sofa" is in "the second sofa"."""
        if place >= len(self._line) or self._line[place].word in MARKS:
            return False
        span = self._line.span([place])
        kinds = (own for link, own in self._links if KINDS.search(self._indexes.facets.column_of(link.node) or ""))
        return overlaps(span, kinds) or self._pieces.any_has(self._pieces.touching(*span), "things")

    def _by_description(self) -> Iterator[Reference]:
        for match, _, span in self._line.find(DESCRIBED) if len(self._shown) > 1 else ():
            stem = self._indexes.terms.stem if self._indexes.lexicon.requests else str
            if match["noun"] and not self._line.has(TAKING):  # "I'll buy the cap"
                continue
            wanted = {stem(word) for word in (match["before"] or match["after"] or match["noun"]).split()}
            nodes = tuple(node for node in self._shown if wanted <= set(map(stem, self._words_about(node))))
            if 0 < len(nodes) < len(self._shown):
                yield Reference(span, nodes)

    def _words_about(self, node: int) -> list[str]:
        item, around = self._catalogue[node], self._catalogue.graph.neighbours(node).tolist()
        values = (str(value) for value in item.fields.values() if isinstance(value, int | float))
        texts = (item.title, item.description, *values, *(self._catalogue.names[other] for other in around))
        return phrase_of(" ".join(texts)).split()

    def _by_pronoun(self) -> Iterator[Reference]:
        shown, focus = self._view[:2]
        for found in self._line.find(THEM) if shown else ():
            is_pair = len(focus) > 1 and not WHOLE_LIST.search(found.match[0])
            if not found.match["size"] or AFTER_NUMBER.match(self._line.after(found.places.stop)):
                yield Reference(found.span, focus if is_pair else shown, How.SINGLED if is_pair else How.ALL)
        for wanted, how in ((ONE, How.SINGLED), (IT, How.PRONOUN)):
            for _, places, _ in self._line.find(wanted) if shown or focus else ():
                has_noun = how == How.PRONOUN and self._line[places.start].word != "it" and self._is_thing(places.stop)
                span = self._line.span([places.start, places[-1] + has_noun])
                # With nothing singled out, a question about "that one" is answered for them all.
                yield Reference(span, focus or shown, how if focus else How.PRONOUN)
