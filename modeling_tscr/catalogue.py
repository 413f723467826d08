"""The catalogue: the items that can be recommended, their columns, and the knowledge graph around them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from .catalogue_columns import Column
from .catalogue_graph import Graph, Triple


@dataclass(frozen=True, slots=True)
class Item:
    """One row of the catalogue. `id` is the catalogue's own."""

    id: str
    title: str
    aliases: tuple[str, ...] = ()
    description: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Catalogue:
    """A sequence of items, with the graph that joins them to entities such as people and genres.

    Items and entities are both nodes, and the items are numbered first.

    >>> catalogue = Catalogue.from_triples([Item("a", "Alien")], [(0, "genre", "horror")])
    >>> catalogue.names, catalogue.is_item(0), catalogue.is_item(1)
    (['Alien', 'horror'], True, False)

    Attributes:
        columns: The type of each column of the table that the items were read from.
    """

    items: tuple[Item, ...]
    graph: Graph
    columns: Mapping[str, Column] = field(default_factory=dict)

    @classmethod
    def from_triples(
        cls, items: Sequence[Item], triples: Iterable[Triple] = (), columns: Mapping[str, Column] | None = None
    ) -> Self:
        return cls(tuple(items), Graph.from_triples(len(items), triples), columns or {})

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    def __getitem__(self, node: int) -> Item:
        return self.items[node]

    def is_item(self, node: Any) -> Any:
        """Whether a node is an item. It also takes an array of nodes."""
        return node < len(self.items)

    @cached_property
    def names(self) -> list[str]:
        """The name of each node: an item's title, or an entity's name."""
        return [*(item.title for item in self.items), *self.graph.entities]

    @cached_property
    def node_of(self) -> dict[str, int]:
        """The node of each item id."""
        return {item.id: node for node, item in enumerate(self.items)}

    def nodes_of(self, ids: Iterable[str]) -> list[int]:
        try:
            return [self.node_of[id_] for id_ in ids]
        except KeyError as error:
            raise ValueError(f"Unknown item id {error.args[0]!r:.80}: it is not in this model's catalogue.") from None

    @cached_property
    def facts(self) -> np.ndarray:
        """The `(edges, 3)` edges that touch an item and whose relation has a name that a person can read."""
        edges, named = self.graph.edges, np.array([not name.isdigit() for name in self.graph.relations], dtype=bool)
        return edges[named[edges[:, 1]] & self.is_item(edges[:, ::2].min(axis=1))]

    def extended(self, items: Sequence[Item], triples: Sequence[Triple]) -> Self:
        """A catalogue with more items at the end, and with more edges from items to entities."""
        return type(self)((*self.items, *items), self.graph.extended(len(items), triples), self.columns)

    def to_json(self) -> dict[str, Any]:
        return {
            "items": [[item.id, item.title, item.aliases, item.description] for item in self.items],
            "columns": {name: kind.name for name, kind in self.columns.items()},
            "entities": self.graph.entities,
            "relations": self.graph.relations,
            "edges": self.graph.edges.ravel().tolist(),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        items = tuple(Item(id_, title, tuple(aliases), text) for id_, title, aliases, text in stored["items"])
        edges = np.array(stored["edges"], dtype=np.int64).reshape(-1, 3)
        graph = Graph(len(items), tuple(stored["entities"]), tuple(stored["relations"]), edges)
        return cls(items, graph, {name: Column[kind] for name, kind in stored["columns"].items()})
