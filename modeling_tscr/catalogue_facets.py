"""The columns that a user can limit, with the words that name each. They are learnt from the catalogue itself."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .catalogue import Catalogue
from .catalogue_amounts import UNITS, is_currency
from .catalogue_columns import ColumnType, is_price_name
from .catalogue_measures import Measure, days_of, numbers_of, unit_in_titles
from .catalogue_roles import FORMER_PRICE, PARENT, POPULARITY, RATING, STOCK
from .catalogue_rows import FEATURE
from .parsing_words import UNSPACED, fold

YEAR, ON_SALE = "year", "on_sale"
_PART = re.compile(r"[^\W_]+|[$€£¥%]")
_LEAST_LETTERS = 3
_LEAST_TO_MATCH_INSIDE = 4
# Words that end many others by chance: "protein" is no "prote" in inches.
_COMMON_ENDINGS = ("in", "age", "old", "no", "to", "is", "rs", "sr", "ft")


class Naming(NamedTuple):
    """What a column's name says: its own words, the roles that it has, and perhaps a unit."""

    words: list[str]
    roles: list[str]
    unit: str


class Facets:
    """The columns of numbers, of yes or no, and of values. The last are the graph's relations.

    Args:
        facts: The `limits` of the files in `datasets_scripts/lexicon/words`.
    """

    def __init__(self, catalogue: Catalogue, facts: Mapping[str, Any]) -> None:
        self.catalogue, self.roles, words = catalogue, facts.get("roles", {}), facts.get("words", {})
        self._silent, self._per = frozenset(words.get("in_name", ())), frozenset(words.get("per", ()))
        self._units = {word: unit for unit, some in facts.get("units", {}).items() for word in some}
        self._units |= {f"{word}s": unit for word, unit in self._units.items()} | {
            x: x for x in (*UNITS, *facts.get("units", ()))
        }
        self._units |= dict.fromkeys(words.get("percent", ()), "%")
        named = (word for role in self.roles.values() for key in ("columns", "names") for word in role.get(key, ()))
        self._parts = {
            x
            for x in (*self._silent, *self._per, *words.get("least", ()), *words.get("most", ()), *self._units, *named)
            if len(x) > 1 or not x.isascii()
        }

        kept = [name for name in catalogue.columns if not STOCK.fullmatch(name) and not PARENT.fullmatch(name)]
        self.flags = [name for name in catalogue.columns_of(ColumnType.FLAG) if name in kept and facts]
        dated = catalogue.columns_of(ColumnType.YEAR) or catalogue.columns_of(ColumnType.DATE)[:1]
        numbers = [name for name in catalogue.columns_of(ColumnType.NUMBER) if name in kept]
        former = next(filter(FORMER_PRICE.fullmatch, numbers), None)
        price = next((name for name in numbers if is_price_name(name) and name != former), None)
        self._prices = (
            (price, former)
            if price and former and ON_SALE not in (*catalogue.columns, *catalogue.graph.relations)
            else None
        )
        self.flags += [ON_SALE] * bool(self._prices)
        self.relations = [x for x in catalogue.graph.relations if not x.isdigit() and x not in (FEATURE, *dated)]
        self.namings = {name: self._naming(name) for name in (*numbers, *dated, *self.flags, *self.relations)}
        measures = {name: self._measure(name) for name in numbers}
        measures |= {x: Measure(*numbers_of(catalogue, x), is_year=True, days=days_of(catalogue, x)) for x in dated}
        if any(catalogue.years):
            # A year in the title counts too.
            years, dated = (
                np.array(catalogue.years, float),
                dated or [f"{YEAR} of title" if YEAR in self.namings else YEAR],
            )
            measures[dated[0]] = Measure(years, years, is_year=True, days=days_of(catalogue, dated[0]))
        self.namings |= {x: Naming(self.namings.get(x, Naming([], [], "")).words, [YEAR], "") for x in dated}
        self.measures = {name: measure for name, measure in measures.items() if len(measure.values)}
        self._join_ranges(words.get("least", ()), words.get("most", ()))
        self._known: dict[str, np.ndarray] = {}

    def with_role(self, role: str) -> list[str]:
        """The columns that have a role, the most plainly named first: "price" comes before "old_price"."""

        def doubt(name: str) -> tuple[int, ...]:
            money = (not is_price_name(name), bool(FORMER_PRICE.fullmatch(name))) if role == "price" else ()
            return *money, len(self.namings[name].roles), len(self.namings[name].words), len(name)

        return sorted((name for name, naming in self.namings.items() if role in naming.roles), key=doubt)

    @cached_property
    def price(self) -> str | None:
        """The column that a bare amount is about."""
        return next(filter(self.measures.__contains__, (*self.with_role("price"), *self.with_role("salary"))), None)

    def label(self, column: str) -> str:
        """A column's name as a person would say it, without its unit."""
        naming = self.namings.get(column)
        if naming and naming.words and column in self.measures:
            return ("" if UNSPACED.match(naming.words[0]) else " ").join(naming.words)
        return column.replace("_", " ")

    def column_of(self, entity: int) -> str | None:
        """The relation by which most items have an entity. Years and features are limited by their own columns."""
        return self._columns.get(entity)

    def is_single(self, relation: str) -> bool:
        """Whether no item has two values of it, so that one value rules out the others."""
        return relation in self._single

    def known(self, relation: str) -> np.ndarray:
        """`(items,)` whether each item has any value of a relation."""
        if relation not in self._known:
            self._known[relation] = np.bincount(self._edges(relation)[:, 0], minlength=len(self.catalogue)) > 0
        return self._known[relation]

    def holders(self, entity: int, relation: str) -> np.ndarray:
        """The items that have an entity by one relation."""
        edges = self._edges(relation)
        return edges[edges[:, 2] == entity, 0]

    @cached_property
    def answers(self) -> dict[str, np.ndarray]:
        """For each flag, `(2, items)` whether an item is to be had without that feature, and with it."""

        def of(column: str) -> np.ndarray:
            if column == ON_SALE and self._prices:
                price, former = (numbers_of(self.catalogue, name)[0] for name in self._prices)
                return np.stack([~(price < former), price < former])
            cells = [x if isinstance(x := item.fields.get(column), list) else [x] for item in self.catalogue]
            return np.array([[answer in cell for cell in cells] for answer in (False, True)])

        return {column: of(column) for column in self.flags}

    def _edges(self, relation: str) -> np.ndarray:
        facts, relations = self.catalogue.entity_facts, self.catalogue.graph.relations
        return facts[facts[:, 1] == (relations.index(relation) if relation in relations else -1)]

    @cached_property
    def _columns(self) -> dict[int, str]:
        pairs, counts = np.unique(self.catalogue.entity_facts[:, 1:], axis=0, return_counts=True)
        names, kept = self.catalogue.graph.relations, set(self.relations)
        return {entity: names[x] for x, entity in pairs[counts.argsort(stable=True)].tolist() if names[x] in kept}

    @cached_property
    def _single(self) -> set[str]:
        return {name for name in self.relations if np.bincount(self._edges(name)[:, 0], minlength=1).max() == 1}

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
        unit = self._units.get(written, written) or naming.unit
        if not unit and is_currency(likely):
            units = (
                *(x.unit.casefold() for x in self.catalogue.columns.values()),
                *(x.unit for x in self.namings.values()),
            )
            unit = next(filter(is_currency, units), "")
        elif not unit and likely == "%":
            unit = likely
        elif not unit and likely:
            unit = unit_in_titles(self.catalogue, likely)
        unit = "min" if (unit, likely) == ("m", "min") else unit
        return Measure(*numbers_of(self.catalogue, column), unit, likely, hints["plain"])

    def _naming(self, column: str) -> Naming:
        parts = list(map(fold, _PART.findall(column)))
        if len(parts) == 1 or UNSPACED.search(column) or (len(parts) == 2 and "(" in column):
            parts = [piece for part in parts for piece in self._split(part)]
        is_number = column in self.catalogue.columns_of(ColumnType.NUMBER)
        unit = self._units.get(parts[-1], "") if is_number and len(parts) > 1 else ""
        own = parts[: len(parts) - bool(unit)]
        own = own[: next((place for place, part in enumerate(own) if place and part in self._per), None)]
        whole = "_".join(own)
        is_count = bool(POPULARITY.fullmatch(column))
        roles = ["price"] * is_price_name(column) + ["popularity"] * is_count
        roles += ["rating"] * bool(RATING.fullmatch(column) and not is_count)
        for role, facts in self.roles.items():
            if any(
                x in (*own, unit) or f"{x}s" in own or (_is_telling(x) and x in whole) for x in facts.get("columns", ())
            ):
                roles.append(role)
        if not roles and is_number and is_currency(unit or self.catalogue.columns[column].unit):
            roles = ["price"]
        return Naming([part for part in own if part not in self._silent], list(dict.fromkeys(roles)), unit)

    def _split(self, word: str, is_first: bool = True) -> Iterator[str]:
        """The parts of a name that is written as one word, such as "pricepernight", as far as they are known."""
        least = 1 if UNSPACED.search(word) else _LEAST_LETTERS
        if word not in self._parts and word.removesuffix("s") not in self._parts:
            if cut := next((n for n in range(1, len(word)) if {word[:n], word[n:]} <= self._parts), None):
                yield from (word[:cut], word[cut:])
                return
            for size in range(min(len(word) - least, 12), 0, -1):
                if word[:size] in self._parts and (
                    size > 2 or least == 1 or word[:size] == ("is" if is_first else "to")
                ):
                    yield from (word[:size], *self._split(word[size:], is_first=False))
                    return
                if word[-size:] in self._parts and word[-size:] not in _COMMON_ENDINGS:
                    yield from (*self._split(word[:-size], is_first), word[-size:])
                    return
        yield word


def _is_telling(word: str) -> bool:
    return len(word) > _LEAST_TO_MATCH_INSIDE or not word.isascii()
