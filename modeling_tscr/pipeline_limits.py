"""Applies a chat's limits to the catalogue: which items they allow, and which of those come first."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import ge, gt, le, lt
from typing import NamedTuple

import numpy as np

from .parsing_indexes import Indexes
from .parsing_limits import LEANINGS, Limit
from .parsing_state import ChatState

_COMPARISONS = {"<": lt, "<=": le, ">": gt, ">=": ge}
_REFUSALS = ("lacks", "outside", "not_kind")
# The share of the allowed items that a leaning such as "cheap" puts first.
_LEANING_SHARE = 0.35


class Test(NamedTuple):
    """`(items,)` which items are known to meet a limit, and which to break it. The others have no value."""

    limit: Limit
    passes: np.ndarray
    fails: np.ndarray


class Choice(NamedTuple):
    """What the limits leave.

    Attributes:
        allowed: `(items,)`.
        tiers: `(items,)` whole numbers, or None. An item of a lower tier comes first, whatever its score.
        blocking: If nothing is left, the limits without any one of which something would be.
        near: If nothing is left, `(items,)` those that break only one limit.
        sunk: `(items,)` those that have a word which the user refuses, or None.
    """

    allowed: np.ndarray
    tiers: np.ndarray | None = None
    tests: Sequence[Test] = ()
    blocking: Sequence[Limit] = ()
    near: np.ndarray | None = None
    sunk: np.ndarray | None = None

    def unknown(self, item: int) -> list[str]:
        """The limited columns in which an item has no value."""
        return list(dict.fromkeys(x.limit.column for x in self.tests if not (x.passes[item] or x.fails[item])))


class Chooser:
    """Applies limits to one catalogue. `sunk` gives the items that have a word which a chat refuses."""

    def __init__(self, indexes: Indexes, sunk: Callable[[ChatState], np.ndarray | None]) -> None:
        self._indexes, self._facets, self._catalogue, self._sunk = indexes, indexes.facets, indexes.catalogue, sunk

    def choose(self, state: ChatState, offered: np.ndarray) -> Choice:
        """Of the `offered` items, those that break no limit."""
        limits, sunk, stale = state.limits, self._sunk(state), self._stale(state)
        if not limits and sunk is None and not stale:
            return Choice(offered)
        tests = [self.test(x, state) for x in limits if not x.sorts]
        broken = sum((test.fails for test in tests), np.zeros(len(offered), np.int32))
        allowed = offered & (broken == 0)
        # Items with no value do not make up for a limit that all the others break.
        unmet = [x for x in tests if x.limit.operator not in _REFUSALS and not (allowed & x.passes).any()]
        near = offered & (broken == 1)
        if not allowed.any() or any((near & test.fails).any() for test in unmet):
            alone = [x for x in (unmet if allowed.any() else tests) if (near & x.fails).any()]
            blocking = [x.limit for x in alone if x.limit.operator != "kind"] or [x.limit for x in alone or tests]
            return Choice(np.zeros_like(allowed), None, tests, blocking if offered.any() else (), near)

        items = np.flatnonzero(allowed)
        keys = [np.sum([~(x.passes[items] | x.fails[items]) for x in tests], axis=0)] if tests else []
        keys += [] if sunk is None else [sunk[items]]
        keys += [self._marked(stale)[items]] if stale else []
        for limit in sorted((x for x in limits if x.sorts), key=lambda x: x.operator in LEANINGS):
            keys += self._keys(limit, items)
        if not (keys := [key for key in keys if key.min() != key.max()]):
            return Choice(allowed, None, tests)
        tiers = np.zeros(len(allowed), np.int64)
        tiers[items] = reduce(lambda higher, key: _ranks(higher * len(items) + _ranks(key)), keys[1:], _ranks(keys[0]))
        return Choice(allowed, tiers, tests, sunk=sunk)

    def _stale(self, state: ChatState) -> list[int]:
        """The shown items that come last. "Under 300" and "in green" may well ask for one that was shown."""
        if not state.repeatable or state.is_new_search:
            return []
        words = state.request.newest.words if state.request.message > max(state.shown.values()) else []

        def has_words(node: int) -> bool:
            item = self._catalogue[node]
            own = self._indexes.terms.of(f"{item.title} {item.description}")
            return all(own.get(word.terms[0]) for word in words)

        return [node for node in state.repeatable if not (words and has_words(node))]

    def test(self, limit: Limit, state: ChatState) -> Test:
        column, operator, value = limit[:3]
        known = np.ones(len(self._catalogue), bool)
        if operator == "is":
            answers = self._facets.answers[column]
            has, known = answers[int(value)], answers.any(axis=0)
        elif operator in ("kind", "not_kind"):
            has = self._marked([node for thing in value for node in self._indexes.things.items(thing)])
        elif operator in ("has", "lacks"):
            groups = value if operator == "has" else [value]
            has = np.any([np.all([self._holders(x, limit, state) for x in group], axis=0) for group in groups], axis=0)
            known = self._facets.known(column) if column in self._facets.relations else known
        else:
            measure = self._facets.measures[column]
            known = ~np.isnan(measure.lows)
            if operator in _COMPARISONS:
                has = _COMPARISONS[operator](measure.lows if operator[0] == "<" else measure.highs, value)
            else:
                has = np.any([(measure.highs >= low) & (measure.lows <= high) for low, high in value], axis=0)
        return Test(limit, known & ~has, has) if operator in _REFUSALS else Test(limit, has, known & ~has)

    def _holders(self, entity: int, limit: Limit, state: ChatState) -> np.ndarray:
        entities, graph = {entity, *state.names.duplicates.get(entity, ())}, self._catalogue.graph
        nodes = np.concatenate(
            [self._facets.holders(x, limit.column) if limit.in_role else graph.neighbours(x) for x in entities]
        )
        return self._marked(nodes[self._catalogue.is_item(nodes)])

    def _marked(self, items: Sequence[int] | np.ndarray) -> np.ndarray:
        marked = np.zeros(len(self._catalogue), bool)
        marked[items] = True
        return marked

    def _keys(self, limit: Limit, items: np.ndarray) -> list[np.ndarray]:
        """What an order sorts some items by. Those that have its words come first, and those with no value last."""
        measure = self._facets.measures[limit.column]
        days = 0 if measure.days is None else measure.days[items]
        values = measure.lows[items] + days if limit.operator in ("lowest", "low") else -measure.highs[items] - days
        values = np.nan_to_num(values, nan=np.inf)
        if limit.operator in LEANINGS:
            return [values > np.quantile(values, _LEANING_SHARE, method="lower")]
        texts = [
            f"{x.title} {x.description}".casefold()
            for x in map(self._catalogue.__getitem__, items.tolist() if limit.value else ())
        ]
        return [*(np.array([word not in text for text in texts]) for word in limit.value), values]


def _ranks(values: np.ndarray) -> np.ndarray:
    """Whole numbers below the count of the values, in their order. Small counts need no sorting."""
    is_small = values.dtype.kind in "bi" and 0 <= values.min() <= values.max() < len(values)
    return values.astype(np.int64) if is_small else np.unique(values, return_inverse=True)[1]
