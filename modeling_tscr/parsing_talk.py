"""What a user's message does in a live chat: it may ask for items, for more, or about those that were shown."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from .catalogue_facets import Facets
from .parsing_limits import Limit, Said, Statement
from .parsing_line import Line, overlaps
from .parsing_linker import Link
from .parsing_polarity import Opinion, Verdict
from .parsing_words import Span


class Act(StrEnum):
    """Transformers loads a checkpoint's code once for the tokenizer and once for the pipeline.

    An enum that passes between the two is therefore a string, so that it equals the other's copy.
    """

    REQUEST = "asks for items, or changes what is wanted"
    MORE = "asks for other items than those shown"
    QUESTION = "asks about some items"
    CHOICE = "settles on an item"
    MISCOUNT = "gives a position that the list does not have"
    SERVICE = "is for a shop's staff"
    HELP = "asks what the assistant can do"
    GREETING = "only greets"
    THANKS = "only thanks, or takes leave"


class Topic(StrEnum):
    """What can be asked about an item, beside its columns."""

    OVERVIEW = "What is known of it?"
    TEXT = "What is its description?"
    LINK = "What is its link?"
    PICTURE = "What is its picture?"
    STOCK = "Is it in stock?"
    REASON = "Why was it offered?"
    BEST = "Which is the best?"


class View(NamedTuple):
    """What a user may point at.

    Attributes:
        shown, earlier: The items of the newest list, and those of the few before it, the newest first.
        focus, topics: The items that the last question was about, and what it asked.
        example: The last item that the user has spoken of.
    """

    shown: tuple[int, ...] = ()
    focus: tuple[int, ...] = ()
    topics: tuple[str, ...] = ()
    earlier: tuple[int, ...] = ()
    example: int | None = None


class Comparative(NamedTuple):
    """Words that ask for more or less of a column. A superlative asks for some `ranks`, which count from 0."""

    span: Span
    column: str
    is_higher: bool
    is_superlative: bool = False
    ranks: range = range(1)

    def furthest(self, nodes: Sequence[int], facets: Facets) -> tuple[tuple[int, ...], float]:
        """The items at its ranks among some, with those that tie, and the first one's value. None may have a value."""
        measure = facets.measures[self.column]
        values = (measure.highs if self.is_higher else measure.lows)[list(nodes)]
        order = np.argsort(-values if self.is_higher else values, kind="stable")
        wanted = values[order[self.ranks.start : self.ranks.stop]]
        return tuple(nodes[at] for at in order if values[at] in wanted), float(wanted[0] if len(wanted) else np.nan)


class Question(NamedTuple):
    """A question about some items.

    Attributes:
        limits: What it asks a yes or no to, as in "is it under 300?".
        pick: The column by which it wants one of the items, as in "which is cheaper?".
        winners: The items that it picks. Several may tie, and there is none if no item has a value.
        words: Its words that name no column.
        parts: Those of them that it is about, as "seat" is in "how wide is the seat on it?".
        is_closed: It asks for a yes or a no.
    """

    nodes: tuple[int, ...]
    topics: Sequence[str] = ()
    limits: Sequence[Limit] = ()
    pick: Comparative | None = None
    winners: tuple[int, ...] = ()
    words: Sequence[str] = ()
    parts: Sequence[str] = ()
    is_closed: bool = False


class Talk(NamedTuple):
    """What one message does.

    Attributes:
        line: Its words, with its references and titles masked.
        verdicts: What the user thinks of shown items, each with the words that point at it.
        bounds: The limits that it sets by the values of some items, as "cheaper" and "by the same author" do.
        taken: The stretches of its references and comparatives, in which no name and no other limit counts.
        spent: The further stretches that describe nothing that is wanted.
        rejects: It turns the whole list down.
        steers: It asks for more like some items, and so for no more like those of an earlier such message.
        refines: It wants the kind of thing that the last list was of, unless it names another.
    """

    act: Act
    line: Line
    question: Question | None = None
    verdicts: Sequence[tuple[Link, Verdict]] = ()
    bounds: Sequence[Statement] = ()
    taken: Sequence[Span] = ()
    spent: Sequence[Span] = ()
    rejects: bool = False
    steers: bool = False
    refines: bool = False

    @property
    def lists(self) -> bool:
        """Whether the answer to it is a list."""
        return self.act in (Act.REQUEST, Act.MORE)

    @property
    def goes_on(self) -> bool:
        """Whether it goes on from the last list."""
        return self.act == Act.MORE or bool(self.verdicts or self.bounds)

    def after(self, view: View) -> View:
        """What the user has in view once the message has been answered, unless with a list."""
        if not self.question:
            return view
        nodes = self.question.winners or self.question.nodes
        focus = () if nodes[1:] and nodes == view.shown else nodes
        return view._replace(focus=focus, topics=tuple(self.question.topics))

    def applied(self, pairs: Iterable[tuple[Link, Opinion]], said: Said) -> tuple[list[tuple[Link, Opinion]], Said]:
        """The names and limits of the message, once its references and comparatives have taken their words."""
        own = [(x, opinion) for x, opinion in pairs if not overlaps((x.start or 0, x.end or 0), self.taken)]
        pointed = [(link, Opinion(frozenset({link.node}), verdict)) for link, verdict in self.verdicts]
        return sorted(own + pointed, key=lambda pair: (pair[0].start is None, pair[0].start or 0)), said._replace(
            statements=[*(x for x in said.statements if not overlaps(x.span, self.taken)), *self.bounds],
            lifting=said.lifting.union(link for link, _ in pointed),
            asked=[*{link.node for link, _ in own}.intersection(said.asked)],
            spent=[*said.spent, *self.spent, *self.taken],
            assents=said.assents and not self.goes_on,
        )
