"""What a user's words can do to the limits of a chat, as data."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .parsing_linker import Link
from .parsing_words import Span

LOWER_BOUNDS, UPPER_BOUNDS = (">", ">="), ("<", "<=")
BOUNDS, INCLUSIVE = (*UPPER_BOUNDS, *LOWER_BOUNDS), {"<": "<=", ">": ">="}
MOVES = ("+", "-")
ORDERS, LEANINGS = ("lowest", "highest"), ("low", "high")
LEAST_EVIDENCE = 1.0
"""What an amount needs to be taken as about a column. The column's name gives 3 or 4."""
THING = ""
"""Stands in place of a column, for the kind of thing that is wanted."""


class Limit(NamedTuple):
    """One condition on a column, and the words of a message that set it.

    | `operator` | `value` |
    | --- | --- |
    | `<`, `<=`, `>`, `>=` | A number, in the column's unit |
    | `within`, `outside` | Pairs of a least and a greatest number |
    | `has` | Sets of entities. An item must have the whole of one set |
    | `lacks` | One such set. An item must not have the whole of it |
    | `is` | Yes or no |
    | `kind`, `not_kind` | `Thing`s, one of which an item must be, or none of which it may be |
    | `lowest`, `highest` | Words that describe the items which the order is about |
    | `low`, `high` | Nothing. The better part of the items comes first |

    Attributes:
        in_role: The entities count only in this column, as in "directed by", and not wherever an item has them.
    """

    column: str
    operator: str
    value: Any
    span: Span
    message: int = -1
    in_role: bool = False

    @property
    def sorts(self) -> bool:
        """Whether it is an order or a leaning, and so leaves no item out."""
        return self.operator in (*ORDERS, *LEANINGS)


class Amount(NamedTuple):
    """A number or a range whose column may depend on the earlier messages.

    Attributes:
        operator: A bound, `about`, `exactly`, `between`, `outside`, or nothing where the user gives none. With `+`
            or `-`, it moves a bound by so much.
        readings: For each column that it could be about, the evidence for that, and its two ends in that unit.
        is_explicit: It has a comparison, so that the user must be told if it cannot be read.
        is_bare: It has no unit, and no column is named beside it.
        is_lenient: It says what the user would put up with, as in "over two hours is fine".
        is_alternative: It follows "or".
        only_narrows: It comes from a complaint such as "1500 is too much", which must not loosen a bound.
    """

    span: Span
    operator: str
    readings: dict[str, tuple[float, float, float]]
    is_explicit: bool
    is_bare: bool = False
    is_lenient: bool = False
    is_alternative: bool = False
    only_narrows: bool = False

    @property
    def columns(self) -> list[str]:
        """Those that the message itself makes likely enough."""
        return [column for column, (evidence, _, _) in self.readings.items() if evidence >= LEAST_EVIDENCE]


class Change(NamedTuple):
    """Words that `drop` the limits on some columns, `undo` the last ones or `reset` them all, or that are `unread`.

    A drop with no columns is about those that the assistant has just asked about. One with an `entity` is about
    that value alone, and one with `things` about those.
    To `scale` the limits on some columns is to multiply their bounds by `factor`.
    """

    action: str
    span: Span
    columns: Sequence[str] = ()
    entity: int | None = None
    factor: float = 1
    things: Sequence[Any] = ()


class Proposal(NamedTuple):
    """A limit on a column of values, or on the kind of thing.

    Attributes:
        joins: How it meets an earlier limit on that column: `or`, `and`, or nothing if it replaces it.
        is_weak: It is a thing that is named in passing, and counts only if no other is wanted.
        only_widens: It allows a value beside those that are wanted, and so means nothing if none is.
    """

    limit: Limit
    joins: str = ""
    is_weak: bool = False
    only_widens: bool = False

    @property
    def span(self) -> Span:
        return self.limit.span


Statement = Amount | Change | Proposal
Placed = tuple[int, Statement]
"""A statement after the number of the piece where it stands."""


class Said(NamedTuple):
    """What a message says about limits.

    Attributes:
        lifting: The links that are meant firmly enough to lift a rule against them.
        covered: The links that a limit of another kind stands for, as a range of years does for "80s".
        compared: The links that are only the end of a range, as in "after 2010".
        waived: The links that the user no longer cares about.
        asked: The items whose titles name the thing that is wanted, as "Hoodie" does in "a red hoodie".
        spent: The stretches that describe no item, since they only set or lift a limit.
        columns: For the assistant's question, the columns that a short answer to it is about.
        avoids: It is the assistant's question about what the user does not want.
        corrects: It has a word such as "actually", or else it `is_short`, as "800" is.
        is_bare: It opens with a name, with no word of opinion.
        is_idle: It has only small words, as "hmm, ok" does, so there is nothing in it to take back.
        doubts: It is a question that asks for nothing, and so may only echo the assistant.
        keeps: It has a word such as "same", so that the limits go on for another thing.
        assents: It opens with a word such as "yes".
        asks_about: It is a question about what was offered, such as "is it in the centre?".
    """

    statements: Sequence[Statement] = ()
    lifting: frozenset[Link] = frozenset()
    covered: frozenset[Link] = frozenset()
    compared: frozenset[Link] = frozenset()
    waived: frozenset[Link] = frozenset()
    asked: Sequence[int] = ()
    spent: Sequence[Span] = ()
    columns: Sequence[str] = ()
    avoids: bool = False
    corrects: bool = False
    is_short: bool = False
    is_bare: bool = False
    is_idle: bool = False
    doubts: bool = False
    keeps: bool = False
    assents: bool = False
    asks_about: bool = False

    @property
    def needs_question(self) -> bool:
        """Whether its meaning may depend on the question that it answers."""
        is_open = (isinstance(x, Amount) or (isinstance(x, Change) and not x.columns) for x in self.statements)
        return self.assents or self.is_bare or any(is_open)
