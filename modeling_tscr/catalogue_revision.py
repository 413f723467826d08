"""A catalogue before and after a change. Whatever is worked out from a catalogue follows a revision to the new one.

Most indexes are built in the first place by following `Revision.whole`, so building and changing are the same code.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from .catalogue import Catalogue, Change, Item
from .catalogue_columns import ColumnType
from .catalogue_lookups import Groups

# All the items are weighed afresh if they are this few, or if this share of them is new or reworded.
_FEW_ITEMS, _LARGE_SHARE = 100, 0.2


@dataclass(frozen=True)
class Revision:
    """How one catalogue differs from another.

    Attributes:
        nodes: The items that are new or differ in any way, in order.
        reworded: Those that are new, or differ in more than their numbers, their stock and what is only shown.
    """

    old: Catalogue
    new: Catalogue
    nodes: Sequence[int]
    reworded: Sequence[int]

    @classmethod
    def of(cls, old: Catalogue, change: Change) -> Self:
        new = old.changed(change)
        codes = new.columns_of(ColumnType.CODE)

        def words(item: Item) -> tuple[object, ...]:
            return item.title, item.aliases, item.description, *map(item.fields.get, codes)

        reworded = {node for node, item in change.items.items() if node >= len(old) or words(item) != words(old[node])}
        reworded.update(change.heads)
        return cls(old, new, sorted(reworded.union(change.items)), sorted(reworded))

    @classmethod
    def whole(cls, catalogue: Catalogue) -> Self:
        """From no items to those of a catalogue."""
        return cls(Catalogue.from_triples([]), catalogue, range(len(catalogue)), range(len(catalogue)))

    @property
    def replaced(self) -> list[int]:
        """The reworded items that the old catalogue has too."""
        return [node for node in self.reworded if node < len(self.old)]

    @property
    def reweighed(self) -> Sequence[int]:
        """The items whose terms are weighed afresh. The others keep the weights that they had by their rarity."""
        count = len(self.new)
        return range(count) if count <= _FEW_ITEMS or len(self.reworded) >= _LARGE_SHARE * count else self.reworded

    @cached_property
    def relinked(self) -> list[int]:
        """The places among the entities of those whose links to items may differ."""
        if not len(self.old):
            return list(self.new.links.of)
        sides = ((self.old, self.replaced), (self.new, self.reworded))
        return sorted({end - len(x) for x, nodes in sides for end in x.facts_of(nodes)[:, 2].tolist()})

    @cached_property
    def new_ids(self) -> np.ndarray:
        """The new id of each old token: of each node, and of the two tokens after them."""
        ids = np.arange(self.old.graph.num_nodes + 2)
        ids[len(self.old) :] += len(self.new) - len(self.old)
        ids[-2:] = self.new.graph.num_nodes + np.arange(2)
        return ids

    def entities_by(self, keys: Callable[[str], Iterable[str]], old: Groups[str, int]) -> Groups[str, int]:
        """Extend an index from the `keys` of entities' names to their places. No entity ever leaves a graph."""
        first = len(self.old.graph.entities)
        added = enumerate(self.new.graph.entities[first:], first)
        return old.changed((), ((key, place) for place, name in added for key in keys(name) if key))

    def items_by[Key](self, keys: Callable[[Item], Iterable[Key]], old: Groups[Key, int]) -> Groups[Key, int]:
        """Renew an index from the distinct `keys` of items' words to their nodes."""
        sides = ((self.old, self.replaced), (self.new, self.reworded))
        return old.changed(*([(key, node) for node in nodes for key in keys(x[node])] for x, nodes in sides))
