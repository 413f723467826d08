"""Finds the items that are one product, such as the sizes of a hoodie, so that a list shows it once."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from itertools import chain

import numpy as np

from .catalogue import Catalogue, Item
from .catalogue_lookups import Groups, Layered
from .catalogue_revision import Revision
from .catalogue_roles import MAKER, PARENT, named
from .parsing_words import name_key, split_qualifier, year_of

# A size at the end of a title, after a comma or a dash.
_SIZE = re.compile(
    r"(?:,| [-–/]) (?:[\d.,/x×-]++ ?(?:[cm]?m|in|\"|[km]?g|m?l|oz|[gt]b)"
    r"|(?:size )?(?:x{0,3}[sl]|m|small|medium|large))$",
    re.IGNORECASE,
)
_LETTERS = re.compile(r"[^\W\d]+")
# The descriptions of two variants share at least this much of their words.
_LEAST_SHARED = 0.5
_MOST_COMPARED = 50

_Key = tuple[str, ...]


class Products(Mapping[int, list[int]]):
    """For each item that has variants, all the items of its product. It starts with none.

    Variants have one parent. Without one, they have one title, bar a size, and no other year, maker or description.

    Attributes:
        end_to_end: The items of each product that has several, and how many each product has.
    """

    def __init__(self) -> None:
        self._of, self._children, self._alike = Layered[int, list[int]](), Groups[str, int](), Groups[_Key, int]()
        self._firsts, self._roles = np.zeros(0, np.int64), (list[str](), list[str]())
        self.end_to_end = (self._firsts, self._firsts)

    @classmethod
    def of(cls, catalogue: Catalogue) -> Products:
        return cls().changed(Revision.whole(catalogue))

    def __getitem__(self, item: int) -> list[int]:
        return self._of[item]

    def __iter__(self) -> Iterator[int]:
        return iter(self._of)

    def __len__(self) -> int:
        return len(self._of)

    def changed(self, revision: Revision) -> Products:
        before, after = revision.old, revision.new
        roles = named(PARENT, after.columns), named(MAKER, after.columns)
        if len(before) and roles != self._roles:
            return self.of(after)

        def traits(catalogue: Catalogue, node: int) -> tuple[object, ...]:
            item = catalogue[node]
            return item.title, item.description, catalogue.years[node], *map(item.fields.get, chain(*roles))

        nodes = [x for x in revision.nodes if x >= len(before) or traits(before, x) != traits(after, x)]
        if not nodes:
            return self
        new = copy(self)
        new._roles = roles
        left, joined = (
            [(x, n) for n in nodes if n < len(side) and (x := new._parent(side[n]))] for side in (before, after)
        )
        new._children = self._children.changed(left, joined)
        # An item is a parent only while another names it.
        nodes = sorted({*nodes, *(after.node_of[id_] for id_, _ in (*left, *joined) if id_ in after.node_of)})
        gone = [(self._key(before[node]), node) for node in nodes if node < len(before)]
        come = [(new._key(after[node]), node) for node in nodes]
        new._alike = self._alike.changed(gone, come)
        new._regroup(after, dict.fromkeys(key for key, _ in (*gone, *come)))
        return new

    def _regroup(self, catalogue: Catalogue, keys: Iterable[_Key]) -> None:
        found: dict[int, list[int] | None] = {}
        for key in keys:
            nodes = list(self._alike.get(key, ()))
            for product in [nodes] if key[0] == "parent" or len(nodes) < 2 else _by_product(catalogue, nodes):
                found |= dict.fromkeys(product, product if len(product) > 1 else None)
        self._of = self._of.updated(found)
        self._firsts = np.pad(self._firsts, (0, len(catalogue) - len(self._firsts)))
        self._firsts[list(found)] = [product[0] if product else -1 for product in found.values()]
        items = np.flatnonzero(self._firsts >= 0)
        counts = np.bincount(self._firsts[items])
        self.end_to_end = np.sort(self._firsts[items] * len(catalogue) + items) % len(catalogue), counts[counts > 0]

    def _parent(self, item: Item) -> str | None:
        return next((str(item.fields[name]) for name in self._roles[0] if name in item.fields), None)

    def _key(self, item: Item) -> _Key:
        if (parent := self._parent(item)) or item.id in self._children:
            return "parent", parent or item.id
        title = name_key(split_qualifier(item.title)[0] if year_of(item.title) else item.title)
        return "title", without_size(title), *(name_key(str(item.fields.get(name))) for name in self._roles[1])


def without_size(title: str) -> str:
    return _SIZE.sub("", title)


def _by_product(catalogue: Catalogue, nodes: list[int]) -> list[list[int]]:
    """Divide some items with one title into products."""
    years = {catalogue.years[node] for node in nodes} - {None}
    seen: dict[int | None, list[tuple[list[int], set[str]]]] = defaultdict(list)
    for node in nodes:
        words = set(_LETTERS.findall(catalogue[node].description.casefold()))
        earlier = seen[catalogue.years[node] if len(years) > 1 else None]
        same = (x for x, theirs in earlier[:_MOST_COMPARED] if _are_alike(words, theirs))
        if product := next(same, None):
            product.append(node)
        else:
            earlier.append(([node], words))
    return [product for earlier in seen.values() for product, _ in earlier]


def _are_alike(words: set[str], others: set[str]) -> bool:
    return not words or not others or len(words & others) >= _LEAST_SHARED * len(words | others)
