"""Works out what kind of thing each item of a shop is, from its title and from what each kind usually costs.

One more item moves a usual price, and so may change the kind of any other. The rules are therefore applied to arrays,
in which each stem has a number, and that takes milliseconds for a whole catalogue.
"""

import re
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from .catalogue import Catalogue
from .catalogue_lookups import Groups, Layered, patched
from .catalogue_revision import Revision
from .catalogue_sparse import distinct
from .parsing_terms import Terms
from .parsing_words import phrase_of

LEAST_OF_KIND = 2
ACCESSORY_PRICE = 0.4
_HYPHENATED = re.compile(r"\b[^\W\d]{3,}+-[^\W\d]{3,}+")
_BITS = 32
_NO_ROWS = np.zeros((0, 3), np.int64)


class Title(NamedTuple):
    """A title's stems between spaces, its words, and the stems of each of its words that has a hyphen."""

    stems: str
    words: tuple[str, ...]
    hyphenated: tuple[tuple[str, ...], ...]


class Kinds:
    """The kinds of the items, by their `first_prices` in one column. It starts with no items.

    Attributes:
        numbers, stems: The number of each stem, and the stem of each number. The empty stem has 0.
        of_items, prices: `(items,)` each item's kind, and the price by which it is judged.
        usual, counts: `(stems,)` each kind's median price, or NaN if it has too few items, and its number of items.
        joined: The items whose titles have a hyphen between two stems, by what those spell without it.
    """

    def __init__(self, terms: Terms, column: str | None) -> None:
        self._terms, self._column = terms, column
        self.numbers, self.stems, self.titles = Layered({"": 0}), [""], list[Title]()
        self.joined, self.prices, self._written = Groups[str, int](), np.zeros(0), np.zeros(0, np.int64)
        # These rows hold an item, a stem, and whether the title has the two stems side by side as kind and purpose.
        # The stems are the other things that a title names, and those well before its kind.
        self._others, self._earlier = _NO_ROWS, _NO_ROWS
        self._pairs, self._medians = np.zeros(0, np.int64), np.zeros(0)
        self._judge()

    def changed(self, revision: Revision) -> Self:
        if not (self._column and revision.reworded):
            return self
        new, replaced = copy(self), revision.replaced
        new._read(revision.new, revision.reworded, replaced)
        new.joined = revision.items_by(lambda item: self._joins(item.title), self.joined)
        new._reprice(np.r_[self._written[replaced], new._written[revision.reworded]])
        new._judge()
        return new

    def stems_of(self, text: str) -> str:
        return f" {' '.join(map(self._terms.stem, phrase_of(text).split()))} "

    def members(self, kind: str) -> np.ndarray:
        """The items of a kind, in order."""
        first, stop = np.searchsorted(self._members, (self.numbers.get(kind, -1) + np.arange(2)) << _BITS)
        return self._members[first:stop] & (2**_BITS - 1)

    def holding(self, node: int | None = None) -> list[str]:
        """The kinds that have an item as a member, or that have any, in the order of their first members."""
        kinds, items = np.divmod(self._members, 2**_BITS)
        firsts = np.flatnonzero(np.diff(kinds, prepend=-1) if node is None else items == node)
        found = zip(items[firsts].tolist(), map(self.stems.__getitem__, kinds[firsts].tolist()), strict=True)
        return [kind for _, kind in sorted(found)]

    def usual_price(self, kind: str) -> float:
        """That of a kind, or 0 if it has none."""
        return float(np.nan_to_num(self.usual[self.numbers.get(kind, 0)]))

    def weights(self, nodes: Sequence[int]) -> list[dict[str, float]]:
        """For each of some items, the kinds that it is, with a positive weight, and those that it only goes with."""
        found: dict[int, dict[str, float]] = {node: {} for node in nodes}
        if self._column:
            rows = np.isin(self._named[:, 0], nodes)
            for (node, other, _), is_one in zip(self._named[rows].tolist(), self._is_one[rows].tolist(), strict=True):
                found[node][self.stems[other]] = 0.5 if is_one else -1.0
            for node, kind in zip(nodes, self.of_items[nodes].tolist(), strict=True):
                found[node] |= {self.stems[kind]: 1.0} if self.usual[kind] > 0 else {}
        return list(found.values())

    def _hyphenated(self, title: str) -> tuple[tuple[str, ...], ...]:
        return tuple(tuple(self.stems_of(x).split()) for x in _HYPHENATED.findall(title)) if "-" in title else ()

    def _joins(self, title: str) -> set[str]:
        return {"".join(pair) for pair in self._hyphenated(title) if len(pair) == 2}

    def _read(self, catalogue: Catalogue, nodes: Sequence[int], replaced: list[int]) -> None:
        """Take in the titles and prices of some items."""
        fresh: dict[str, int] = {}

        def number(stem: str) -> int:
            known = self.numbers.get(stem)
            return fresh.setdefault(stem, len(self.stems) + len(fresh)) if known is None else known

        titles, kinds, prices, others, earlier = {}, [], [], [], []
        for node in nodes:
            item = catalogue[node]
            (kind, named), words = self._terms.kind_of(item.title), tuple(phrase_of(item.title).split())
            stems = [*map(self._terms.stem, words)]
            title = titles[node] = Title(f" {' '.join(stems)} ", words, self._hyphenated(item.title))
            kinds.append(number(kind))
            others += [(node, number(x), f" {x} {kind} " in title.stems) for x in named]
            before = stems[: max(0, stems.index(kind) - 1)] if kind in stems else []
            earlier += [(node, number(x), f" {kind} {x} " in title.stems) for x in before]
            price = catalogue.first_prices.get(node, item.fields).get(self._column, np.nan)
            prices.append(min(price) if isinstance(price, list) else price)
        self.numbers, self.stems = self.numbers.updated(fresh), [*self.stems, *fresh]
        self.titles, room = patched(self.titles, titles), (0, len(catalogue) - len(self.titles))
        self._written, self.prices = np.pad(self._written, room), np.pad(self.prices, room)
        self._written[nodes], self.prices[nodes] = kinds, prices
        self._others, self._earlier = (
            np.concatenate([old[~np.isin(old[:, 0], replaced)] if replaced else old, new or _NO_ROWS])
            for old, new in ((self._others, others), (self._earlier, earlier))
        )

    def _reprice(self, kinds: np.ndarray) -> None:
        """Find the median price of some kinds: of all their items, and of those that name each other thing."""
        is_touched = np.bincount(kinds, minlength=len(self.stems)) > 0
        is_counted = is_touched[self._written] & (self._written > 0) & (self.prices > 0)
        alone, beside = np.flatnonzero(is_counted), self._others[np.flatnonzero(is_counted[self._others[:, 0]])]
        items = np.r_[alone, beside[:, 0]]
        pairs, prices = self._written[items] << _BITS | np.r_[0 * alone, beside[:, 1]], self.prices[items]
        prices = prices[np.lexsort((prices, pairs))]
        pairs, counts = np.unique(pairs, return_counts=True)
        starts = counts.cumsum() - counts
        medians = (prices[starts + (counts - 1) // 2] + prices[starts + counts // 2]) / 2
        is_usual, is_kept = (counts >= LEAST_OF_KIND) | (pairs % 2**_BITS > 0), ~is_touched[self._pairs >> _BITS]
        pairs, medians = np.r_[self._pairs[is_kept], pairs[is_usual]], np.r_[self._medians[is_kept], medians[is_usual]]
        order = np.argsort(pairs, stable=True)
        self._pairs, self._medians = pairs[order], medians[order]

    def _median(self, kinds: np.ndarray, others: np.ndarray | int, otherwise: float) -> np.ndarray:
        pairs = kinds << _BITS | others
        places = np.searchsorted(self._pairs, pairs)
        return np.where(np.r_[self._pairs, -1][places] == pairs, np.r_[self._medians, 0][places], otherwise)

    def _judge(self) -> None:
        usual = self.usual = self._median(np.arange(len(self.stems)), 0, np.nan)
        # A "Cover three-seat sofa" ends as a sofa's title does, but it costs what a cover does.
        least = (ACCESSORY_PRICE * usual)[self._written]
        cheaper = self._earlier[np.flatnonzero((self.prices < least)[self._earlier[:, 0]])]
        cheaper = cheaper[usual[cheaper[:, 1]] < least[cheaper[:, 0]]]
        cheaper = cheaper[np.diff(cheaper[:, 0], prepend=-1) != 0]
        kinds = self.of_items = self._written.copy()
        kinds[cheaper[:, 0]], cheaper[:, 1] = cheaper[:, 1], kinds[cheaper[:, 0]]
        is_corrected = np.bincount(cheaper[:, 0], minlength=len(kinds)) > 0
        named = np.concatenate([self._others.compress(~is_corrected[self._others[:, 0]], axis=0), cheaper])
        self.counts = np.bincount(kinds, minlength=len(usual))
        # The only belt of a shop is a belt, unless "belt" is what other titles say of other things.
        is_kind = (usual > 0) | (np.bincount(named[:, 1], minlength=len(usual)) == 0)
        own = np.flatnonzero(is_kind[kinds] & (kinds > 0))
        # A "bed frame" costs what a bed does, and so is one. A "sofa cover" costs far less than a sofa, and so is not.
        self._named = named.compress(usual[named[:, 1]] > 0, axis=0)
        items, others, is_adjacent = self._named.T
        self._is_one = ~(self._median(kinds[items], others, 0) < ACCESSORY_PRICE * usual[others])
        also = np.flatnonzero(self._is_one & (is_adjacent > 0))
        self._members = distinct(np.r_[kinds[own] << _BITS | own, others[also] << _BITS | items[also]])
