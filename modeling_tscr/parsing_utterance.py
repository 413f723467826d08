"""A user's message in a live chat, with its references, titles and comparatives found."""

from collections.abc import Sequence

from .catalogue_names import Rarity
from .parsing_comparatives import Comparatives
from .parsing_indexes import Indexes
from .parsing_limits import Proposal, Statement
from .parsing_line import Line, overlaps
from .parsing_linker import Link
from .parsing_patterns_requests import VAGUE
from .parsing_patterns_talk import KEY_WORDS
from .parsing_pieces import Pieces
from .parsing_references import How, Reference, References
from .parsing_talk import Comparative, View
from .parsing_typos import Typos
from .parsing_words import MARKS, Passage

_KEY_WORDS = Typos(KEY_WORDS)
_SHORTEST_SLIP = 5


class Utterance:
    """It is given the `links` and the `statements` that the message has without a list in `view`.

    Attributes:
        links, statements: Those that are no part of a reference.
        titles: The titles that are no reference.
        words: The message with those titles masked.
        line: The same with the references masked too.
    """

    def __init__(
        self,
        indexes: Indexes,
        view: View,
        passage: Passage,
        pieces: Pieces,
        links: Sequence[Link],
        statements: Sequence[Statement],
    ) -> None:
        self.indexes, self.view, self.passage, self.pieces = indexes, view, passage, pieces
        words = Line.of(passage, self._respelt)
        self.links = [link for link in links if link.start is not None and words and link.start >= words[0].start]
        self.statements, self.comparatives = statements, list[Comparative]()
        self.references = References(indexes, view, passage, words, pieces, self.links).find()
        sure = [reference.span for reference in self.references if reference.how != How.PRONOUN]
        self.links = [link for link in self.links if not overlaps((link.start or 0, link.end or 0), sure)]
        self.titles = [
            Reference((x.start or 0, x.end or 0), (x.node,)) for x in self.links if indexes.catalogue.is_item(x.node)
        ]
        self.words = words.masked((title.span, "@") for title in self.titles)
        self.refer(self.references)
        self.comparatives = Comparatives(indexes, self.line, pieces, view).find()

    def refer(self, references: Sequence[Reference]) -> None:
        """Take these as the references, so that their words mean nothing else."""
        self.references = sorted(references, key=lambda reference: reference.span)
        sure = [reference.span for reference in references if reference.how != How.PRONOUN]
        self.line = self.words.masked((reference.span, "#") for reference in references)
        self.statements = [x for x in self.statements if not overlaps(x.span, sure)]
        self.comparatives = [x for x in self.comparatives if not overlaps(x.span, sure)]

    def meant(self, *hows: How) -> tuple[int, ...]:
        """The items of the references of some kinds."""
        return tuple(dict.fromkeys(node for x in self.references if x.how in hows for node in x.nodes))

    @property
    def named(self) -> tuple[int, ...]:
        """The items that are singled out, in the list or by a title."""
        return tuple(dict.fromkeys([*self.meant(How.SINGLED), *(title.nodes[0] for title in self.titles)]))

    @property
    def wants_other_thing(self) -> bool:
        """Whether it asks for a kind of thing that none of the shown items is."""
        kinds = (
            x.limit for x in self.statements if isinstance(x, Proposal) and x.limit.operator == "kind" and not x.is_weak
        )
        members = [node for limit in kinds for thing in limit.value for node in self.indexes.things.items(thing)]
        return bool(members) and set(members).isdisjoint(self.view.shown)

    def is_small_talk(self, line: Line) -> bool:
        """Whether some words are all small ones, which describe nothing."""
        indexes = self.indexes
        small = indexes.terms.function if indexes.lexicon.requests else frozenset(indexes.lexicon.everyday)
        return all(token.word in small or token.word in VAGUE or token.word in (*MARKS, "#") for token in line)

    def _respelt(self, word: str) -> str:
        if len(word) < _SHORTEST_SLIP or word in KEY_WORDS or self.indexes.linker.names.rarity(word) != Rarity.RARE:
            return word
        near = (x for x, rest in _KEY_WORDS.near(word).items() if x[0] == word[0] and not rest and word != f"{x}s")
        return min(near, default=word)
