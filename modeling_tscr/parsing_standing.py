"""The limits that stand in a chat, and how each further message changes them."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from .catalogue_facets import Facets
from .catalogue_things import Thing
from .parsing_bounds import LOWER, MOST_ALTERNATIVES, PLACES, UPPER, WANTED, column_meant, moved, new_bounds
from .parsing_limits import BOUNDS, LEANINGS, ORDERS, THING, Amount, Change, Limit, Proposal, Said
from .parsing_words import Span

# The one order of a chat is kept in a place of this name, under a column of this name. A leaning has its own column.
_ORDER = "\0"
_GREATEST = 1e18


class Standing:
    """Takes in a user's messages in order.

    Attributes:
        unread: The message and span of each limit that could not be read.
        withdrawn: The entities of rules that were lifted or taken back. The user neither wants nor refuses them.
        taken_back: The messages that no longer count.
        topic: The message at which the user last started afresh.
    """

    def __init__(self, facets: Facets) -> None:
        self._facets, self._message = facets, -1
        self._columns: dict[str, dict[Hashable, Limit]] = defaultdict(dict)
        self._column_of_rule: dict[frozenset[int], str] = {}
        self._rules_of: dict[int, set[frozenset[int]]] = defaultdict(set)
        # For each message that changed anything, what it replaced.
        self._journal: list[tuple[int, list[tuple[str, Hashable, Limit | None]]]] = []
        self.unread: list[tuple[int, Span]] = []
        self.withdrawn: set[int] = set()
        self.taken_back: set[int] = set()
        self._spoken: list[int] = []
        self.topic = 0

    def limits(self, goes_on: bool = False) -> tuple[list[Limit], Limit | None]:
        """The limits in the order spoken, and the thing that is wanted.

        Alone, "a sofa" only ranks. Beside "under 1000" it must choose, or covers would be all that is left. So it
        must in a chat that `goes_on` from a list, since the sofas run out.
        """
        limits = [limit for places in self._columns.values() for limit in places.values()]
        if not goes_on and all(limit.operator in ("kind", "not_kind") for limit in limits):
            limits = [limit for limit in limits if limit.operator != "kind"]
        return sorted(limits, key=lambda limit: (limit.message, limit.span)), self._columns[THING].get(WANTED)

    @property
    def changed(self) -> int:
        """The last message that changed a limit."""
        return self._journal[-1][0] if self._journal else -1

    def superseded(self) -> list[Limit]:
        """The limits on values, features and the kind of thing that later messages have ended or replaced."""

        def gist(limit: Limit | None) -> object:
            return limit and ({thing.head for thing in limit.value} if limit.operator == "kind" else limit[:3])

        olds = (old for _, made in self._journal for _, _, old in made if old and old.operator in ("has", "is", "kind"))
        return [old for old in olds if gist(old) != gist(self._columns[old.column].get(WANTED))]

    def refuses(self, nodes: frozenset[int]) -> bool:
        return nodes in self._columns.get(self._column_of_rule.get(nodes, _ORDER), ())

    def open(self, message: int, said: Said, asked: Sequence[str]) -> None:
        """Start on a message, with all that it takes back. `asked` has the columns of the question that it answers."""
        self._message, has_undone = message, False
        for statement in said.statements:
            match statement:
                case Change("reset"):
                    self._clear(keeps_refusals=False)
                case Change("undo") if not has_undone:
                    has_undone = True
                    self._undo(said)
                case Change("drop", things=[_, *_]):
                    self._give_up(statement, said.keeps)
                case Change("drop", _, [column], int(entity)):
                    self._unwant(column, frozenset({entity}))
                case Change("scale", span, columns, _, factor):
                    self._scale(columns, span, factor)
                case Change("drop", _, columns):
                    for column in columns or asked or (self._newest_bounded() if said.is_short else ()):
                        self._drop(column, lifts=bool(columns) and said.corrects and not said.is_short)
                case Proposal(Limit(_, "kind", things), _, False) if old := self._columns[THING].get(WANTED):
                    if {x.head for x in things}.isdisjoint(x.head for x in old.value) and not said.keeps:
                        self._change_topic(keeps=False)
        self._spoken += [] if said.is_idle else [message]

    def refuse(self, column: str, nodes: frozenset[int], span: Span) -> None:
        self._column_of_rule[nodes] = column
        for node in nodes:
            self._rules_of[node].add(nodes)
        self.withdrawn -= nodes
        self._put(column, nodes, Limit(column, "lacks", nodes, span))
        self._unwant(column, nodes)

    def _unwant(self, column: str, nodes: frozenset[int]) -> None:
        if (wanted := self._columns[column].get(WANTED)) and wanted.operator == "has":
            rest = tuple(filter(None, (x - nodes if nodes <= x else x for x in wanted.value)))
            self._put(column, WANTED, wanted._replace(value=rest) if rest else None)

    def lift(self, nodes: frozenset[int], is_wanted: bool) -> None:
        """End the rule against some entities, if there is one. "Horror is fine" does not ask for horror."""
        if self.refuses(nodes):
            self._put(self._column_of_rule[nodes], nodes, None)
            self.withdrawn |= nodes
        if is_wanted:
            self.withdrawn -= nodes

    def remove(self, column: str, operator: str) -> list[Limit]:
        """End the limits that a column has with one operator, and give them."""
        homes = [_ORDER] if operator in ORDERS else [column] if column in self._columns else []
        found = [
            (x, place, limit)
            for x in homes
            for place, limit in self._columns[x].items()
            if limit[:2] == (column, operator)
        ]
        for home, place, limit in found:
            self.withdrawn |= _entities(limit)
            self._put(home, place, None)
        return [limit for _, _, limit in found]

    def forget(self, node: int) -> list[Limit]:
        """End what the user has said for or against an item or an entity, and give the rules that this lifts."""
        lifted: list[Limit] = []
        for nodes in self._rules_of.pop(node, ()):
            lifted += filter(None, [self._columns[self._column_of_rule[nodes]].get(nodes)])
            self.lift(nodes, is_wanted=False)
        self.withdrawn.add(node)
        for column in self._facets.relations:
            self._unwant(column, frozenset({node}))
        return lifted

    def agree(self, offer: Said, said: Said, span: Span) -> None:
        """Take in what the assistant has proposed, as said by the user's "yes" at `span`."""
        own = {x.limit.column for x in said.statements if isinstance(x, Proposal)}
        for statement in offer.statements:
            match statement:
                case Amount():
                    self._take_amount(statement._replace(span=span, is_explicit=False), True, offer.columns)
                case Proposal(limit) if limit.column not in own:
                    self._take(statement._replace(limit=limit._replace(span=span)))
                case Change("drop", _, columns):
                    for column in columns:
                        self._drop(column, lifts=False)

    def close(self, said: Said, asked: Sequence[str] = ()) -> None:
        """Take in what a message asks for, once its opinions of names have been heard."""
        for statement in said.statements:
            match statement:
                case Amount():
                    self._take_amount(statement, said.corrects, asked)
                case Proposal():
                    self._take(statement)
                case Change("unread", span):
                    self.unread.append((self._message, span))

    def _put(self, column: str, place: Hashable, limit: Limit | None) -> None:
        old = self._columns[column].pop(place, None)
        if limit:
            self._columns[column][place] = limit if limit.message >= 0 else limit._replace(message=self._message)
        if (old and old[:3]) != (limit and limit[:3]):
            if not self._journal or self._journal[-1][0] != self._message:
                self._journal.append((self._message, []))
            self._journal[-1][1].append((column, place, old))

    def _undo(self, said: Said) -> None:
        """Take back the last message that said anything. Of the opening request, only its last limit goes."""
        if not self._spoken:
            return
        if not self._journal or self._journal[-1][0] != self._spoken[-1]:
            self.taken_back.add(self._spoken.pop())
            return
        changes, columns = self._journal[-1][1], {x.limit.column for x in said.statements if isinstance(x, Proposal)}
        columns.update(*(x.readings if x.is_bare else x.columns for x in said.statements if isinstance(x, Amount)))
        # "Scratch that, under 800" only corrects.
        if THING not in columns and any(column in columns for column, _, _ in changes):
            return
        if len(self._spoken) == 1 and 1 < len(changes) <= MOST_ALTERNATIVES:
            made = (self._columns[column].get(place) for column, place, _ in changes)
            spans = [limit.span if limit and limit.column != THING else (-1, -1) for limit in made]
            last = max(spans)
            undone = [change for change, span in zip(changes, spans, strict=True) if span == last]
            changes[:] = [change for change, span in zip(changes, spans, strict=True) if span != last]
        else:
            undone = self._journal.pop()[1]
            self.taken_back.add(self._spoken.pop())
        for column, place, old in reversed(undone):
            self.withdrawn |= _entities(self._columns[column].pop(place, None))
            if old:
                self._columns[column][place] = old
                self.withdrawn -= _entities(old)

    def _drop(self, column: str, lifts: bool) -> None:
        """After "any genre", the rule "no horror" stands, unless that is all there is to correct."""
        places = self._columns[column]
        is_open = places.keys().isdisjoint(PLACES)
        for place in [*places] if column in self._facets.measures or (lifts and is_open) else PLACES:
            self.withdrawn.update(place if isinstance(place, frozenset) else ())
            self._put(column, place, None)
        if is_open and (order := self._columns[_ORDER].get(_ORDER)) and order.column == column:
            self._put(_ORDER, _ORDER, None)

    def _scale(self, columns: Sequence[str], span: Span, factor: float) -> None:
        """Multiply the newest bound of some columns, or of any."""
        for column in self._newest_bounded(columns):
            for place, limit in moved(self._columns[column], span, lambda x: min(factor * x, _GREATEST)).items():
                self._put(column, place, limit)

    def _newest_bounded(self, columns: Sequence[str] = ()) -> list[str]:
        """Of some columns, or of all, the one that has the newest bound, if any has one."""
        places = (self._columns[column] for column in columns or self._facets.measures)
        bounds = [own[place] for own in places for place in (LOWER, UPPER) if place in own]
        return [max(bounds, key=lambda limit: (limit.message, limit.span)).column] if bounds else []

    def _give_up(self, change: Change, keeps: bool) -> None:
        """After "a sofa", "forget the sofa" ends the search, while "forget the covers" does not."""
        heads, wanted = {thing.head for thing in change.things}, self._columns[THING].get(WANTED)
        rest = tuple(thing for thing in wanted.value if thing.head not in heads) if wanted else ()
        if wanted and not rest:
            self._change_topic(keeps)
        elif wanted and len(rest) < len(wanted.value):
            self._put(THING, WANTED, wanted._replace(value=rest))

    def _change_topic(self, keeps: bool) -> None:
        self._put(THING, WANTED, None)
        if not keeps:
            self._clear(keeps_refusals=True)

    def _clear(self, keeps_refusals: bool) -> None:
        self.topic = self._message
        for column, places in self._columns.items():
            for place in (*PLACES, _ORDER) if keeps_refusals else [*places]:
                self.withdrawn.update(place if isinstance(place, frozenset) else ())
                self._put(column, place, None)

    def _take(self, proposal: Proposal) -> None:
        limit, joins, is_weak, _ = proposal
        column, operator, value = limit[:3]
        old = self._columns[column].get(WANTED)
        if operator in ORDERS:
            self._put(_ORDER, _ORDER, limit)
        elif operator in LEANINGS:
            self._put(column, _ORDER, limit)
        elif operator == "not_kind":
            self._put(column, value, limit)
        elif operator == "kind":
            # "A cheaper sofa" keeps the "corner sofa" of an earlier message.
            is_vaguer = old and {x._replace(modifiers=()) for x in old.value} == {*value}
            if not (old and is_weak) and not is_vaguer:
                self._end_categories_of(old, value)
                self._put(column, value, None)
                self._put(column, WANTED, limit)
        elif operator == "is":
            self._put(column, WANTED, limit)
        elif groups := [group for group in value if all(map(self._is_open, group))]:
            # "A comedy from the 90s" keeps the "romantic comedy" of an earlier message.
            is_part = old and len(groups) >= len(old.value) and all(any(x <= y for y in old.value) for x in groups)
            if not old and joins == "or" and proposal.only_widens:
                return  # "manual is fine too" asks for no manual
            if old and joins == "or":
                groups = [*old.value, *groups]
            elif old and (joins == "and" or is_part) and not self._facets.is_single(column):
                groups = [x | new for x in old.value for new in groups if len(x) < MOST_ALTERNATIVES] or groups
            elif old and (thing := self._columns[THING].get(WANTED)) and thing.message == old.message != self._message:
                # One word gave both the old value and the thing, as "rosé" may.
                self._put(THING, WANTED, None if thing.span[1] == old.span[1] else thing)
            self._put(column, WANTED, limit._replace(value=tuple(dict.fromkeys(groups[-MOST_ALTERNATIVES:]))))

    def _end_categories_of(self, old: Limit | None, things: Sequence[Thing]) -> None:
        """In "a cake", one word gives a thing and a category. After "what about a croissant?", neither is wanted."""
        if old and old.message != self._message and {x.head for x in things}.isdisjoint(x.head for x in old.value):
            for column in self._facets.relations:
                if (own := self._columns[column].get(WANTED)) and (own.message, own.span[1]) == (
                    old.message,
                    old.span[1],
                ):
                    self._put(column, WANTED, None)

    def _is_open(self, entity: int) -> bool:
        return entity not in self.withdrawn and not self.refuses(frozenset({entity}))

    def _take_amount(self, amount: Amount, corrects: bool, asked: Sequence[str]) -> None:
        if (
            column := column_meant(amount, self._facets.measures, self._columns, corrects, asked, self.changed)
        ) is None:
            self.unread += [(self._message, amount.span)] * amount.is_explicit
            return
        measure, standing = self._facets.measures[column], self._columns[column]
        if corrects and not amount.operator and not standing:
            amount = amount._replace(operator=self._comparison_of(amount.readings[column][1]))
        for place, limit in new_bounds(amount, column, measure, standing, self._message, corrects).items():
            self._put(column, place, limit)

    def _comparison_of(self, value: float) -> str:
        """How a value was last compared. After "at most 80 cm wide", "I meant 80 cm high" means at most."""
        dropped = (old for message, made in self._journal[-1:] if message == self._message for _, _, old in made)
        bounds = (self._columns[column].get(place) for column in self._newest_bounded() for place in (LOWER, UPPER))
        return next((x.operator for x in (*dropped, *bounds) if x and x.operator in BOUNDS and x.value == value), "")


def _entities(limit: Limit | None) -> set[int]:
    if limit and limit.operator in ("has", "lacks"):
        return set[int]().union(*(limit.value if limit.operator == "has" else [limit.value]))
    return set()
