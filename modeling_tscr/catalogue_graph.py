"""The knowledge graph, as numbered nodes and edges."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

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
        distinct = {triple for triple in triples if triple[0] != triple[2]}
        entities = sorted({end for head, _, tail in distinct for end in (head, tail) if isinstance(end, str)})
        relations = sorted({relation for _, relation, _ in distinct})
        nodes = {end: node for node, end in enumerate([*range(num_items), *entities])}
        kinds = {relation: kind for kind, relation in enumerate(relations)}
        rows = [(nodes[head], kinds[relation], nodes[tail]) for head, relation, tail in distinct]
        edges = np.array(rows, dtype=np.int64).reshape(-1, 3)
        return cls(num_items, tuple(entities), tuple(relations), edges[np.lexsort(edges.T[::-1])])

    def extended(self, added: int, triples: Sequence[Triple], dropped: Sequence[tuple[int, str]] = ()) -> Self:
        """With `added` more items, and edges from them to entities. New entities and relations come last."""
        num_items = self.num_items + added
        entities = {name: num_items + place for place, name in enumerate(self.entities)}
        relations = {name: place for place, name in enumerate(self.relations)}
        rows = {
            (
                item,
                relations.setdefault(kind, len(relations)),
                entities.setdefault(str(name), num_items + len(entities)),
            )
            for item, kind, name in triples
        }
        edges = self.edges + added * (self.edges >= self.num_items) * [1, 0, 1]
        gone = [item * len(relations) + relations[kind] for item, kind in dropped]
        edges = edges[~np.isin(edges[:, 0] * len(relations) + edges[:, 1], gone) | (edges[:, 2] < num_items)]
        edges = np.concatenate([edges, np.array(list(rows), np.int64).reshape(-1, 3)])
        return type(self)(num_items, tuple(entities), tuple(relations), edges[np.lexsort(edges.T[::-1])])

    @property
    def num_nodes(self) -> int:
        return self.num_items + len(self.entities)

    def neighbours(self, node: int) -> np.ndarray:
        """The distinct nodes that an edge of any relation joins to this one, in either direction."""
        starts, others = self._adjacency
        return others[starts[node] : starts[node + 1]]

    def both_ways(self) -> np.ndarray:
        """`(2 * edges, 2)`: the two ends of each edge, and then of each edge reversed."""
        return np.concatenate([self.edges[:, ::2], self.edges[:, ::-2]])

    @cached_property
    def _adjacency(self) -> tuple[np.ndarray, np.ndarray]:
        ends = self.both_ways()
        nodes, others = np.divmod(np.unique(ends[:, 0] * self.num_nodes + ends[:, 1]), self.num_nodes)
        return np.searchsorted(nodes, np.arange(self.num_nodes + 1)), others
