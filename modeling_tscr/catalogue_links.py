"""How many items each entity has, by relation. A change counts only its own edges."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from .catalogue_lookups import Layered


class Link(NamedTuple):
    """The edges of one relation between an entity and items: those that lead to the entity, and all of them."""

    relation: int
    incoming: int
    edges: int


@dataclass(frozen=True)
class Links:
    """Counts of a catalogue's `facts`.

    An entity is known here by its place in `graph.entities`, which stays the same when items are added.

    Attributes:
        of: The links of each entity that has any.
        values, sizes: For each relation, how many entities it leads to from items, and by how many edges.
    """

    of: Layered[int, tuple[Link, ...]] = field(default_factory=Layered)
    values: Counter[int] = field(default_factory=Counter)
    sizes: Counter[int] = field(default_factory=Counter)

    def counted(self, facts: np.ndarray, num_items: int, sign: int = 1) -> Self:
        """The counts with some more facts, or with a `sign` of -1 without them."""
        facts = facts[facts[:, ::2].max(axis=1) >= num_items]
        width = int(facts[:, 1].max(initial=0)) + 1
        keys = (facts[:, ::2].max(axis=1) - num_items) * width + facts[:, 1]
        keys, rows, counts = np.unique(keys, return_inverse=True, return_counts=True)
        incoming = np.bincount(rows[facts[:, 0] < num_items], minlength=len(keys))
        values, sizes, changed = self.values.copy(), self.sizes.copy(), dict[int, dict[int, Link]]()
        for place, relation, inward, edges in np.c_[*np.divmod(keys, width), sign * incoming, sign * counts].tolist():
            if place not in changed:
                changed[place] = {link.relation: link for link in self.of.get(place, ())}
            _, old_inward, old_edges = changed[place].get(relation, (0, 0, 0))
            changed[place][relation] = Link(relation, old_inward + inward, old_edges + edges)
            values[relation] += bool(old_inward + inward) - bool(old_inward)
            sizes[relation] += inward
        links = {place: tuple(sorted(x for x in own.values() if x.edges)) or None for place, own in changed.items()}
        return type(self)(self.of.updated(links), values, sizes)

    def holders(self, places: np.ndarray) -> np.ndarray:
        """For each of some entities, how many facts lead to it from items."""
        distinct, rows = np.unique(places, return_inverse=True)
        return np.array([sum(link.incoming for link in self.of.get(x, ())) for x in distinct.tolist()], np.int64)[rows]
