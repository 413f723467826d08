"""The columns that a user can limit, with the words that name each. They are learnt from the catalogue itself."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .catalogue import Catalogue, Item, years_of
from .catalogue_amounts import is_currency, quantity_of
from .catalogue_columns import Column, ColumnType, is_price_name
from .catalogue_measures import TITLES_FOR_UNIT, Measure, days_of, numbers_of, units_in_titles
from .catalogue_namings import Namer, Naming
from .catalogue_revision import Revision
from .catalogue_roles import FORMER_PRICE, PARENT, STOCK
from .catalogue_rows import FEATURE
from .parsing_words import UNSPACED

YEAR, ON_SALE = "year", "on_sale"


class Facets:
    """The columns of numbers, of yes or no, and of values. The last are the graph's relations.

    Args:
        facts: The `limits` of the files in `datasets_scripts/lexicon/words`.

    Attributes:
        price_column: The catalogue's column of what its items cost now, if it has one.
        price: The measure that a bare amount is about. Without that column, it may be a salary.
        answers: For each flag, `(2, items)` whether an item is to be had without that feature, and with it.
    """

    def __init__(self, catalogue: Catalogue, facts: Mapping[str, Any]) -> None:
        self._facts, self._namer, self.roles = facts, Namer(facts), facts.get("roles", {})
        self._counts: dict[str, tuple[np.ndarray, bool]] = {}
        self._read(catalogue)

    def changed(self, revision: Revision) -> Self:
        new = copy(self)
        if revision.new.graph is not revision.old.graph:
            new._counts = {}
        if revision.reworded and revision.reworded[0] < TITLES_FOR_UNIT:
            vars(new).pop("_title_units", None)
        new._read(revision.new, self.measures, revision.nodes)
        return new

    def _read(self, catalogue: Catalogue, earlier: Mapping[str, Measure] = {}, changed: Sequence[int] = ()) -> None:
        self.catalogue, words = catalogue, self._facts.get("words", {})
        kept = [name for name in catalogue.columns if not STOCK.fullmatch(name) and not PARENT.fullmatch(name)]
        self.flags = [name for name in catalogue.columns_of(ColumnType.FLAG) if name in kept and self._facts]
        self.answers = {name: catalogue.per_item(_answers, name) for name in self.flags}
        dated = catalogue.columns_of(ColumnType.YEAR) or catalogue.columns_of(ColumnType.DATE)[:1]
        numbers = [name for name in catalogue.columns_of(ColumnType.NUMBER) if name in kept]
        self.namings = self._namings(numbers)
        self.price_column = next(filter(is_price_name, self.with_role("price")), None)
        price, former = self.price_column, next(filter(FORMER_PRICE.fullmatch, numbers), None)
        if price and former and price != former and ON_SALE not in (*catalogue.columns, *catalogue.graph.relations):
            is_reduced = numbers_of(catalogue, price)[0] < numbers_of(catalogue, former)[0]
            self.flags.append(ON_SALE)
            self.answers[ON_SALE] = np.stack([~is_reduced, is_reduced])
        self.relations = [x for x in catalogue.graph.relations if not x.isdigit() and x not in (FEATURE, *dated)]
        self.namings |= self._namings([*dated, *self.flags, *self.relations])
        measures = {name: self._measure(name) for name in numbers}
        for name in dated:
            lows, highs = numbers_of(catalogue, name)
            measures[name] = Measure(lows, highs, is_year=True, days=days_of(catalogue, name))
        if ((years := catalogue.per_item(years_of)) > 0).any():
            # A year in the title counts too.
            dated = dated or [f"{YEAR} of title" if YEAR in self.namings else YEAR]
            measures[dated[0]] = Measure(years, years, is_year=True, days=days_of(catalogue, dated[0]))
        self.namings |= {x: Naming(self.namings.get(x, Naming([], [], "")).words, [YEAR], "") for x in dated}
        self.measures = {name: measure for name, measure in measures.items() if not np.isnan(measure.lows).all()}
        self._join_ranges(words.get("least", ()), words.get("most", ()))
        for name, measure in self.measures.items():
            if name in earlier:
                measure.take_values(earlier[name], changed)
            measure.values  # noqa: B018  # a change sorts them, so that no request has to
        self.price = next(
            filter(self.measures.__contains__, (*self.with_role("price"), *self.with_role("salary"))), None
        )

    @property
    def wording(self) -> tuple[Any, ...]:
        """All that decides which words name the columns."""
        return [*self.namings.items()], self.flags, [(name, x.unit, x.is_year) for name, x in self.measures.items()]

    def _namings(self, names: Sequence[str]) -> dict[str, Naming]:
        return {name: self._namer.naming(name, self.catalogue.columns.get(name)) for name in names}

    def with_role(self, role: str) -> list[str]:
        """The columns that have a role, the most plainly named first: "price" comes before "old_price"."""

        def doubt(name: str) -> tuple[int, ...]:
            money = (not is_price_name(name), bool(FORMER_PRICE.fullmatch(name))) if role == "price" else ()
            return *money, len(self.namings[name].roles), len(self.namings[name].words), len(name)

        return sorted((name for name, naming in self.namings.items() if role in naming.roles), key=doubt)

    def label(self, column: str) -> str:
        """A column's name as a person would say it, without its unit."""
        naming = self.namings.get(column)
        if naming and naming.words and column in self.measures:
            return ("" if UNSPACED.match(naming.words[0]) else " ").join(naming.words)
        return column.replace("_", " ")

    def column_of(self, entity: int) -> str | None:
        """The relation by which most items have an entity. Years and features are limited by their own columns."""
        names, links = self.catalogue.graph.relations, self.catalogue.links.of.get(entity - len(self.catalogue), ())
        kept = [
            (link.incoming, link.relation) for link in links if link.incoming and names[link.relation] in self.relations
        ]
        return names[max(kept)[1]] if kept else None

    def is_single(self, relation: str) -> bool:
        """Whether no item has two values of it, so that one value rules out the others."""
        return relation in self.relations and self._values_per_item(relation)[1]

    def known(self, relation: str) -> np.ndarray:
        """`(items,)` whether each item has any value of a relation."""
        return self._values_per_item(relation)[0]

    def holders(self, entity: int, relation: str) -> np.ndarray:
        """The items that have an entity by one relation."""
        edges = self._from_items()
        edges = edges[np.flatnonzero(edges[:, 2] == entity)]
        return edges[edges[:, 1] == self._number(relation), 0]

    def _values_per_item(self, relation: str) -> tuple[np.ndarray, bool]:
        if relation not in self._counts:
            edges, count = self._from_items(), len(self.catalogue)
            rows = np.flatnonzero(edges[:, 1] == self._number(relation))
            counts = np.bincount(edges[rows, 0][edges[rows, 2] >= count], minlength=count)
            self._counts[relation] = counts > 0, bool(counts.max() == 1)
        return self._counts[relation]

    def _from_items(self) -> np.ndarray:
        edges = self.catalogue.graph.edges
        return edges[: np.searchsorted(edges[:, 0], len(self.catalogue))]

    def _number(self, relation: str) -> int:
        relations = self.catalogue.graph.relations
        return relations.index(relation) if relation in relations and not relation.isdigit() else -1

    @cached_property
    def _title_units(self) -> list[str]:
        return units_in_titles(self.catalogue)

    def _join_ranges(self, least: Collection[str], most: Collection[str]) -> None:
        """Make one measure of two columns such as min_players and max_players, so that "for 5" lies between them."""
        named = {name: (x.words, self.measures[name].unit) for name, x in self.namings.items() if name in self.measures}
        uppers = {(*words[1:], unit): name for name, (words, unit) in named.items() if words[1:] and words[0] in most}
        for lower, (words, unit) in named.items():
            if not words[1:] or words[0] not in least:
                continue
            if (upper := uppers.pop((*words[1:], unit), None)) is None:
                self.measures[lower] = replace(self.measures[lower], plain="<=")
                continue
            both, low, highs = f"{lower} to {upper}", self.measures.pop(lower), self.measures.pop(upper).highs
            self.measures[both] = replace(
                low, lows=np.fmin(low.lows, highs), highs=np.fmax(low.lows, highs), plain="exactly"
            )
            self.namings[both] = self.namings.pop(lower)._replace(words=words[1:])
            del self.namings[upper]

    def _measure(self, column: str) -> Measure:
        naming, hints = self.namings[column], {"unit": "", "plain": ""}
        for role in reversed(naming.roles):
            hints |= {key: x for key, x in self.roles.get(role, {}).items() if key in ("unit", "plain")}
        written, likely = self.catalogue.columns[column].unit.casefold(), hints["unit"]
        unit = self._namer.units.get(written, written) or naming.unit
        if not unit and is_currency(likely):
            units = (
                *(x.unit.casefold() for x in self.catalogue.columns.values()),
                *(x.unit for x in self.namings.values()),
            )
            unit = next(filter(is_currency, units), "")
        elif not unit and likely == "%":
            unit = likely
        elif not unit and likely:
            unit = next((x for x in self._title_units if quantity_of(x) is quantity_of(likely) is not None), "")
        unit = "min" if (unit, likely) == ("m", "min") else unit
        lows, highs = numbers_of(self.catalogue, column)
        return Measure(lows, highs, unit, likely, hints["plain"])


def _answers(items: Sequence[Item], columns: Mapping[str, Column], column: str) -> np.ndarray:
    cells = [x if isinstance(x := item.fields.get(column), list) else [x] for item in items]
    return np.array([[answer in cell for cell in cells] for answer in (False, True)], bool)
