"""The knowledge graph, as numbered nodes and edges."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from .catalogue_lookups import Layered
from .catalogue_sparse import distinct, inserted, ranges

_BITS = 32
_SECOND = 2**_BITS - 1

Triple = tuple[int | str, str, int | str]
"""Head, relation and tail. An end is an item's index in the catalogue, or an entity's name."""


@dataclass(frozen=True, eq=False)
class Graph:
    """A knowledge graph whose nodes are the catalogue's items, in order, and then the other entities.

    A node's number is also its token id and, for an item, its column in the logits.

    Attributes:
        entities: The names of the nodes from `num_items` up.
        relations: Relation names. One that its source only numbers has that number as its name.
        edges: `(edges, 3)`: head node, relation, tail node. Sorted, with no repeats or self-loops.
    """

    num_items: int
    entities: tuple[str, ...]
    relations: tuple[str, ...]
    edges: np.ndarray

    @classmethod
    def from_triples(cls, num_items: int, triples: Iterable[Triple]) -> Self:
        """Build a graph that does not depend on the order of `triples`.

        >>> graph = Graph.from_triples(2, [(1, "genre", "horror"), (0, "genre", "horror"), (0, "sequel", 0)])
        >>> graph.entities, graph.relations, graph.edges.tolist()
        (('horror',), ('genre',), [[0, 0, 2], [1, 0, 2]])
        """
        kept = {triple for triple in triples if triple[0] != triple[2]}
        entities = sorted({end for head, _, tail in kept for end in (head, tail) if isinstance(end, str)})
        relations = sorted({relation for _, relation, _ in kept})
        nodes = {end: node for node, end in enumerate([*range(num_items), *entities])}
        kinds = {relation: kind for kind, relation in enumerate(relations)}
        rows = [(nodes[head], kinds[relation], nodes[tail]) for head, relation, tail in kept]
        edges = np.array(rows, dtype=np.int64).reshape(-1, 3)
        return cls(num_items, tuple(entities), tuple(relations), edges[np.lexsort(edges.T[::-1])])

    def extended(self, added: int, triples: Sequence[Triple], dropped: Sequence[tuple[int, str]] = ()) -> Self:
        """With `added` more items, and more edges from items to entities. New entities and relations come last.

        Args:
            dropped: Pairs of an item and a relation, whose old edges to entities are left out.
        """
        if not (added or triples or dropped):
            return self
        num_items, relations = self.num_items + added, {name: place for place, name in enumerate(self.relations)}
        names = dict.fromkeys(str(name) for _, _, name in triples if name not in self.places)
        places = self.places.updated({name: place for place, name in enumerate(names, len(self.entities))})
        rows = {(x, relations.setdefault(kind, len(relations)), num_items + places[str(y)]) for x, kind, y in triples}
        # The edges of the old items among the heads are taken out, and put back in order with the new ones.
        gone = {(item, relations[kind]) for item, kind in dropped}
        taken = self._places_from(sorted({x for x, *_ in (*triples, *dropped) if int(x) < self.num_items}))
        for item, kind, tail in self.edges[taken].tolist():
            if tail < self.num_items or (item, kind) not in gone:
                rows.add((item, kind, tail + added * (tail >= self.num_items)))
        edges = np.delete(self.edges, taken, axis=0) if len(taken) else self.edges
        come = np.array(sorted(rows), np.int64).reshape(-1, 3)
        before = np.searchsorted(edges[:, 0], come[:, 0].clip(max=self.num_items))
        edges = inserted(edges, before, come)
        for ends in (edges[:, 0], edges[:, 2]) if added else ():
            np.add(ends, added, out=ends, where=ends >= self.num_items)
        edges[before + np.arange(len(come))] = come
        graph = type(self)(num_items, (*self.entities, *names), tuple(relations), edges)
        vars(graph)["places"] = places
        if "_adjacency" in vars(self):
            vars(graph)["_adjacency"] = graph._adjacency if len(taken) else self._grown_adjacency(graph, come)
        return graph

    @property
    def num_nodes(self) -> int:
        return self.num_items + len(self.entities)

    @cached_property
    def places(self) -> Layered[str, int]:
        """The place of each name in `entities`."""
        return Layered({name: place for place, name in enumerate(self.entities)})

    def edges_from(self, heads: Sequence[int] | np.ndarray) -> np.ndarray:
        return self.edges[self._places_from(heads)]

    def neighbours(self, node: int) -> np.ndarray:
        """The distinct nodes that an edge of any relation joins to this one, in either direction, in order."""
        starts, pairs = self._adjacency
        return pairs[starts[node] : starts[node + 1]] & _SECOND

    def pairs(self, nodes: Sequence[int] | np.ndarray) -> np.ndarray:
        """`(pairs, 2)`: each of some nodes with each of its `neighbours`."""
        (starts, pairs), nodes = self._adjacency, np.asarray(nodes, np.int64)
        found = pairs[ranges(starts[nodes], starts[nodes + 1] - starts[nodes])]
        return np.stack([found >> _BITS, found & _SECOND], axis=1)

    def item_degrees(self, nodes: np.ndarray) -> np.ndarray:
        """How many of each node's `neighbours` are items."""
        starts, pairs = self._adjacency
        return np.searchsorted(pairs, nodes << _BITS | self.num_items) - starts[nodes]

    def both_ways(self) -> np.ndarray:
        """`(2 * edges, 2)`: the two ends of each edge, and then of each edge reversed."""
        return np.concatenate([self.edges[:, ::2], self.edges[:, ::-2]])

    def _places_from(self, heads: Any) -> np.ndarray:
        starts, stops = (np.searchsorted(self.edges[:, 0], np.asarray(heads, np.int64), x) for x in ("left", "right"))
        return ranges(starts, stops - starts)

    @cached_property
    def _adjacency(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each node's pairs start, and all the pairs of neighbours in order, each packed into one number."""
        pairs = _packed(self.edges)
        return np.r_[0, np.bincount(pairs >> _BITS, minlength=self.num_nodes).cumsum()], pairs

    def _grown_adjacency(self, graph: Self, come: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """That of a `graph` which is this one with new items and their edges."""
        (starts, pairs), new, added = self._adjacency, _packed(come), graph.num_items - self.num_items
        ends, sizes = pairs.view(np.int32), np.diff(starts)
        pairs = (ends + np.int32(added) * (ends >= self.num_items)).view(np.int64)
        grown = np.bincount(new >> _BITS, minlength=graph.num_nodes)
        grown[: self.num_items] += sizes[: self.num_items]
        grown[graph.num_items : self.num_nodes + added] += sizes[self.num_items :]
        return np.r_[0, grown.cumsum()], inserted(pairs, np.searchsorted(pairs, new), new)


def _packed(edges: np.ndarray) -> np.ndarray:
    heads, tails = edges[:, 0], edges[:, 2]
    return distinct(np.concatenate([heads << _BITS | tails, tails << _BITS | heads]))
