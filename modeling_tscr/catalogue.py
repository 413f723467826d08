"""The catalogue: the items that can be recommended, their columns, and the knowledge graph around them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from .catalogue_columns import Column, ColumnType, is_price_name
from .catalogue_graph import Graph, Triple
from .catalogue_roles import AVAILABLE, STOCK, is_in_stock, named
from .parsing_words import year_of


@dataclass(frozen=True, slots=True)
class Item:
    """One row of the catalogue. `id` is the catalogue's own, and `fields` has the value of each further column."""

    id: str
    title: str
    aliases: tuple[str, ...] = ()
    description: str = ""
    fields: Mapping[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Change:
    """What becomes of a catalogue.

    Attributes:
        items: The new state of each item that changes, by its node. New items follow the old ones, in order.
        columns, withdrawn: All that the catalogue has afterwards.
        dropped: Pairs of an item and a relation, whose edges to entities go.
        triples: The edges from items to entities that come.
    """

    items: Mapping[int, Item]
    columns: Mapping[str, Column]
    dropped: Sequence[tuple[int, str]] = ()
    triples: Sequence[Triple] = ()
    withdrawn: frozenset[int] = frozenset()


@dataclass(frozen=True, eq=False, repr=False)
class Catalogue:
    """A sequence of items, with the graph that joins them to entities such as people and genres.

    Items and entities are both nodes, and the items are numbered first.

    >>> catalogue = Catalogue.from_triples([Item("a", "Alien")], [(0, "genre", "horror")])
    >>> catalogue.names, catalogue.is_item(0), catalogue.is_item(1)
    (['Alien', 'horror'], True, False)

    Attributes:
        columns: The type of each column of the table that the items were read from.
        withdrawn: The nodes of the items that have been removed. They are still understood, but never offered.
    """

    items: tuple[Item, ...]
    graph: Graph
    columns: Mapping[str, Column] = field(default_factory=dict)
    withdrawn: frozenset[int] = frozenset()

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

    @cached_property
    def entity_facts(self) -> np.ndarray:
        """The `facts` that lead from an item to an entity."""
        return self.facts[self.is_item(self.facts[:, 0]) & ~self.is_item(self.facts[:, 2])]

    @cached_property
    def years(self) -> list[int | None]:
        """Each item's year, from its title or else from the first column of years."""
        column = next(iter(self.columns_of(ColumnType.YEAR)), "")
        years = (year_of(item.title) or item.fields.get(column) for item in self.items)
        return [min(year) if isinstance(year, list) else year for year in years]

    @cached_property
    def in_stock(self) -> np.ndarray:
        """`(items,)`. Of several columns, `available` comes first and a count comes last. An empty cell is a yes."""
        columns = named(STOCK, self.columns)
        columns.sort(key=lambda name: (self.columns[name].type == ColumnType.NUMBER, name != AVAILABLE))
        said = (
            (is_in_stock(name, item.fields[name]) for name in columns if name in item.fields) for item in self.items
        )
        in_stock = np.array([next(answers, True) for answers in said], dtype=bool)
        in_stock[list(self.withdrawn)] = False
        return in_stock

    @cached_property
    def is_shop(self) -> bool:
        """Whether its items are for sale. Their titles then describe them, where those of films are only names."""
        return any(map(is_price_name, self.columns))

    def columns_of(self, *types: ColumnType) -> list[str]:
        return [name for name, column in self.columns.items() if column.type in types]

    def extended(
        self, items: Sequence[Item], triples: Sequence[Triple], columns: Mapping[str, Column] | None = None
    ) -> Self:
        """A catalogue with more items at the end, more edges from items to entities, and more columns."""
        graph = self.graph.extended(len(items), triples)
        return type(self)((*self.items, *items), graph, {**self.columns, **(columns or {})})

    def changed(self, change: Change) -> Self:
        items = [*self.items, *(item for node, item in change.items.items() if node >= len(self))]
        for node, item in change.items.items():
            items[node] = item
        graph = self.graph.extended(len(items) - len(self), change.triples, change.dropped)
        return type(self)(tuple(items), graph, change.columns, change.withdrawn)

    def to_json(self) -> dict[str, Any]:
        return {
            "items": [[item.id, item.title, item.aliases, item.description, item.fields] for item in self.items],
            "columns": {name: vars(column) | {"type": column.type.name} for name, column in self.columns.items()},
            "entities": self.graph.entities,
            "relations": self.graph.relations,
            "edges": self.graph.edges.ravel().tolist(),
        } | ({"withdrawn": sorted(self.withdrawn)} if self.withdrawn else {})

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        items = tuple(Item(id_, title, tuple(aliases), *rest) for id_, title, aliases, *rest in stored["items"])
        edges = np.array(stored["edges"], dtype=np.int64).reshape(-1, 3)
        graph = Graph(len(items), tuple(stored["entities"]), tuple(stored["relations"]), edges)
        columns = {name: Column(**x | {"type": ColumnType[x["type"]]}) for name, x in stored["columns"].items()}
        return cls(items, graph, columns, frozenset(stored.get("withdrawn", ())))
