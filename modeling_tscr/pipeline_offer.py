"""The items that are in stock, and the values that are commonest among them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .catalogue_amounts import is_currency
from .parsing_indexes import Indexes

_MOST_VALUES = 30


class Value(NamedTuple):
    """A value of a column, such as a genre, and how many items on offer have it."""

    column: str
    node: int
    name: str
    holders: int


class Offer:
    """One catalogue without the items that are out of stock. `nodes` are those that are left."""

    def __init__(self, indexes: Indexes) -> None:
        self.catalogue, self.facets = indexes.catalogue, indexes.facets
        # The oldest checkpoints have no facts about words.
        self.terms = indexes.terms if indexes.lexicon.requests else None
        self.popularity = indexes.lexicon.popularity
        self.nodes = np.flatnonzero(self.catalogue.in_stock)

    @cached_property
    def values(self) -> dict[str, list[Value]]:
        """The commonest values of each column of categories that has any, the commonest first."""
        catalogue, found = self.catalogue, {}
        items, relations, entities = catalogue.entity_facts.T
        offered, graph = catalogue.in_stock[items], catalogue.graph
        for column in self.facets.relations:
            counts = np.bincount(entities[offered & (relations == graph.relations.index(column))] - len(catalogue))
            places = np.flatnonzero(counts)
            if top := places[np.argsort(-counts[places], stable=True)[:_MOST_VALUES]].tolist():
                found[column] = [Value(column, len(catalogue) + x, graph.entities[x], int(counts[x])) for x in top]
        return found

    def holders(self, value: Value) -> np.ndarray:
        nodes = self.facets.holders(value.node, value.column)
        return nodes[self.catalogue.in_stock[nodes]]

    @cached_property
    def currency(self) -> str:
        """The unit of the prices, as it is written beside an amount, or nothing if the catalogue gives none."""
        unit = self.facets.measures[self.facets.price].unit if self.facets.price else ""
        if not is_currency(unit):
            return ""
        written = (column.unit for column in self.catalogue.columns.values() if column.unit.casefold() == unit)
        return next(written, unit.upper() if unit.isascii() and len(unit) == 3 else unit)
