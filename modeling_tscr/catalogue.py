"""The catalogue: the items that can be recommended, their columns, and the knowledge graph around them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from .catalogue_columns import Column, ColumnType, is_price_name
from .catalogue_graph import Graph, Triple
from .catalogue_links import Links
from .catalogue_lookups import Layered, patched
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

    @property
    def heads(self) -> list[int]:
        """The items whose edges change."""
        return sorted({int(head) for head, *_ in (*self.dropped, *self.triples)})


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
        first_prices: The prices that an item had before they changed. What kind of thing it is goes by those, so that
            a sofa does not become an accessory when it is on sale.
    """

    items: tuple[Item, ...]
    graph: Graph
    columns: Mapping[str, Column] = field(default_factory=dict)
    withdrawn: frozenset[int] = frozenset()
    first_prices: Layered[int, Mapping[str, Any]] = field(default_factory=Layered)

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
        edges = self.graph.edges
        return edges[self._is_named[edges[:, 1]] & self.is_item(np.minimum(edges[:, 0], edges[:, 2]))]

    @cached_property
    def entity_facts(self) -> np.ndarray:
        """The `facts` that lead from an item to an entity."""
        return self.facts_of(range(len(self)))

    def facts_of(self, items: Sequence[int]) -> np.ndarray:
        """The `entity_facts` of some items."""
        edges = self.graph.edges_from(items)
        return edges[self._is_named[edges[:, 1]] & ~self.is_item(edges[:, 2])]

    @cached_property
    def _is_named(self) -> np.ndarray:
        return np.array([not name.isdigit() for name in self.graph.relations], dtype=bool)

    @cached_property
    def links(self) -> Links:
        return Links().counted(self.facts, len(self))

    def per_item(self, read: Callable[..., np.ndarray], *arguments: Hashable) -> np.ndarray:
        """`read(items, columns, *arguments)`, an array whose last axis is the items. It is kept, so do not write to it.

        A changed catalogue reads only the changed items again, and has the very same array if they give the same.
        """
        if (key := (read, *arguments)) not in self._arrays:
            self._arrays[key] = read(self.items, self.columns, *arguments)
        return self._arrays[key]

    @cached_property
    def _arrays(self) -> dict[tuple[Any, ...], np.ndarray]:
        return {}

    @cached_property
    def years(self) -> list[int | None]:
        """Each item's year, from its title or else from the first column of years."""
        return _whole(self.per_item(years_of))

    @cached_property
    def in_stock(self) -> np.ndarray:
        """`(items,)`. Of several columns, `available` comes first and a count comes last. An empty cell is a yes."""
        return self.per_item(_in_stock) & self._is_listed

    @cached_property
    def _is_listed(self) -> np.ndarray:
        listed = np.ones(len(self), bool)
        listed[np.fromiter(self.withdrawn, np.int64)] = False
        return listed

    @cached_property
    def is_shop(self) -> bool:
        """Whether its items are for sale. Their titles then describe them, where those of films are only names."""
        return any(map(is_price_name, self.columns))

    def columns_of(self, *types: ColumnType) -> list[str]:
        return [name for name, column in self.columns.items() if column.type in types]

    def changed(self, change: Change) -> Self:
        """The catalogue after a change. It takes over what this one has worked out, as far as that still holds."""
        items = tuple(patched(self.items, change.items)) if change.items else self.items
        graph = self.graph.extended(len(items) - len(self), change.triples, change.dropped)
        new = type(self)(items, graph, change.columns, change.withdrawn, self._prices_before(change))
        known, kept, nodes = vars(self).copy(), vars(new), sorted(change.items)
        some, added = [items[node] for node in nodes], items[len(self) :]
        kept["_arrays"] = {
            key: _written(array, nodes, key[0](some, new.columns, *key[1:]), len(new)) if nodes else array
            for key, array in self._arrays.copy().items()
        }
        if graph is self.graph:
            kept |= {name: known[name] for name in ("facts", "entity_facts", "links") if name in known}
        elif "links" in known:
            links = self.links.counted(self.facts_of([x for x in change.heads if x < len(self)]), len(self), -1)
            kept["links"] = links.counted(new.facts_of(change.heads), len(new))
        kept["node_of"] = self.node_of | {x.id: n for n, x in enumerate(added, len(self))} if added else self.node_of
        if "names" in known:
            titles = {
                node: x.title for node, x in change.items.items() if node >= len(self) or x.title != self.names[node]
            }
            is_same = not titles and graph is self.graph
            kept["names"] = self.names if is_same else [*patched(self.names[: len(self)], titles), *graph.entities]
        if "years" in known:
            years = new.per_item(years_of)
            is_same = years is self.per_item(years_of)
            kept["years"] = (
                self.years if is_same else patched(self.years, dict(zip(nodes, _whole(years[nodes]), strict=True)))
            )
        if not added and new.withdrawn is self.withdrawn:
            kept["_is_listed"] = self._is_listed
        return new

    def _prices_before(self, change: Change) -> Layered[int, Mapping[str, Any]]:
        """The `first_prices` after a change. An item with a new title is judged afresh."""
        columns, prices = [*filter(is_price_name, change.columns)], dict[int, Any]()
        for node, item in change.items.items():
            old = self[node] if node < len(self) else item
            if item.title != old.title:
                prices[node] = None
            elif node not in self.first_prices and any(item.fields.get(x) != old.fields.get(x) for x in columns):
                prices[node] = {name: old.fields[name] for name in columns if name in old.fields}
        return self.first_prices.updated(prices)

    def to_json(self) -> dict[str, Any]:
        changes = {"withdrawn": sorted(self.withdrawn), "first_prices": sorted(self.first_prices.items())}
        return {
            "items": [[item.id, item.title, item.aliases, item.description, item.fields] for item in self.items],
            "columns": {name: vars(column) | {"type": column.type.name} for name, column in self.columns.items()},
            "entities": self.graph.entities,
            "relations": self.graph.relations,
            "edges": self.graph.edges.ravel().tolist(),
        } | {name: value for name, value in changes.items() if value}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        items = tuple(Item(id_, title, tuple(aliases), *rest) for id_, title, aliases, *rest in stored["items"])
        edges = np.array(stored["edges"], dtype=np.int64).reshape(-1, 3)
        graph = Graph(len(items), tuple(stored["entities"]), tuple(stored["relations"]), edges)
        columns = {name: Column(**x | {"type": ColumnType[x["type"]]}) for name, x in stored["columns"].items()}
        withdrawn, first_prices = frozenset(stored.get("withdrawn", ())), dict(stored.get("first_prices", ()))
        return cls(items, graph, columns, withdrawn, Layered(first_prices))


def years_of(items: Sequence[Item], columns: Mapping[str, Column]) -> np.ndarray:
    """For `per_item`: the `years`, with NaN for none."""
    column = next((name for name, column in columns.items() if column.type == ColumnType.YEAR), "")
    years = (year_of(item.title) or item.fields.get(column) for item in items)
    return np.array([min(year) if isinstance(year, list) else year for year in years], float)


def _whole(years: np.ndarray) -> list[int | None]:
    return [int(year) if year == year else None for year in years.tolist()]


def _in_stock(items: Sequence[Item], columns: Mapping[str, Column]) -> np.ndarray:
    names = sorted(named(STOCK, columns), key=lambda name: (columns[name].type == ColumnType.NUMBER, name != AVAILABLE))
    said = ((is_in_stock(name, item.fields[name]) for name in names if name in item.fields) for item in items)
    return np.array([next(answers, True) for answers in said], dtype=bool)


def _written(old: np.ndarray, nodes: list[int], values: np.ndarray, count: int) -> np.ndarray:
    if count == old.shape[-1] and np.array_equal(old[..., nodes], values, equal_nan=True):
        return old
    new = np.empty((*old.shape[:-1], count), old.dtype)
    new[..., : old.shape[-1]], new[..., nodes] = old, values
    return new
