"""A column of numbers or years, as a limit sees it: its values, its unit, and how far an amount is from them."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from .catalogue import Catalogue, Item
from .catalogue_amounts import MILLION, is_currency, unit_factor
from .catalogue_columns import Column, ColumnType
from .catalogue_sparse import distinct, inserted

_YEAR = re.compile(r"(?<!\d)(?:1\d|20)\d\d(?!\d)")
_MONTH_AND_DAY = re.compile(r"\d{4}[-./](\d\d?)[-./](\d\d?)")
_UNIT_IN_TEXT = re.compile(r"\d ?([a-z]{2,6})\b")
TITLES_FOR_UNIT = 5000
# "About" is this share of the amount, but no more than the second share of all that the column spans.
_ABOUT, _ABOUT_OF_SPAN, _ABOUT_YEARS = 0.15, 0.125, 2
_MOST_WHOLE_VALUES = 12
_MOST_DISTANCE = 4.0
_OTHER_UNITS = {"km": ["m"], "kg": ["g"], "cm": ["mm"], "min": ["h"]}


@dataclass(frozen=True, eq=False)
class Measure:
    """The numbers of one column.

    Attributes:
        lows, highs: `(items,)` each item's least and greatest value, or NaN if it has none.
        unit: The unit that the catalogue gives, if any.
        likely_unit: That of most such columns, such as centimetres for a width.
        plain: The comparison that an amount stands for when the user gives none.
        days: For dates, `(items,)` shares of a year, by which the items of one year are put in order.
    """

    lows: np.ndarray
    highs: np.ndarray
    unit: str = ""
    likely_unit: str = ""
    plain: str = ""
    is_year: bool = False
    days: np.ndarray | None = None

    @cached_property
    def values(self) -> np.ndarray:
        """The distinct values, in order."""
        return self._values_of(slice(None))

    def take_values(self, earlier: Measure, nodes: Sequence[int]) -> None:
        """Get `values` without a sort, if they only add to those of a measure that differs from this in some items."""
        places = np.array(nodes, np.int64)
        old, new = earlier._values_of(places[places < len(earlier.lows)]), self._values_of(places)
        if {*old.tolist()} <= {*new.tolist()}:
            first, stop = (np.searchsorted(earlier.values, new, side) for side in ("left", "right"))
            fresh = first == stop
            vars(self)["values"] = inserted(earlier.values, first[fresh], new[fresh]) if fresh.any() else earlier.values

    def _values_of(self, items: slice | np.ndarray) -> np.ndarray:
        lows, highs = self.lows[items], self.highs[items]
        both = np.concatenate([lows, highs[highs > lows]])
        return distinct(both[~np.isnan(both)])

    @cached_property
    def _ends(self) -> tuple[float, float]:
        return float(self.values[0]), float(self.values[-1])

    @cached_property
    def _median(self) -> float:
        return float(np.median(np.abs(self.values))) or 1.0

    @cached_property
    def is_graded(self) -> bool:
        """Whether it has a few whole values, as a hotel's stars do."""
        return len(self.values) <= _MOST_WHOLE_VALUES and not (self.values % 1).any()

    def factor(self, value: float, units: Collection[str], is_named: bool) -> float | None:
        """What turns an amount in any of some `units` into this column's, or None if it is another quantity."""
        if not units:
            return 1
        for unit in units:
            # With no unit in the catalogue, the amount is taken in the one that brings it nearest the values.
            wanted = [self.unit] if self.unit else [self.likely_unit, unit, *_OTHER_UNITS.get(self.likely_unit, ())]
            if unit_factor(unit, wanted[0]) is not None:
                factors = (unit_factor(unit, other) or 1 for other in wanted)
                return min(factors, key=lambda factor: abs(math.log(abs(value) * factor / self._median + 1e-9)))
        if MILLION in units and self._ends[1] >= 1e6:
            return 1e6
        is_money = is_currency(self.likely_unit) and any(map(is_currency, units))
        is_open = is_named and not self.likely_unit and not self.plain and not any(map(is_currency, units))
        return 1 if not self.unit and (is_money or is_open) else None

    def gap(self, value: float, other: float) -> float:
        """How far apart two values are, as the logarithm of their ratio, or in centuries."""
        return abs(value - other) / 100 if self.is_year else abs(math.log((abs(value) + 1) / (abs(other) + 1)))

    def distance(self, value: float) -> float:
        """The `gap` by which a value lies outside the column's."""
        least, most = self._ends
        if least <= value <= most:
            return 0.0
        return min(_MOST_DISTANCE, self.gap(value, min(max(value, least), most)))

    def about(self, value: float) -> tuple[float, float]:
        least, most = self._ends
        margin = _ABOUT_YEARS if self.is_year else min(_ABOUT * abs(value), _ABOUT_OF_SPAN * (most - least))
        return value - margin, value + margin

    def exactly(self, value: float) -> tuple[float, float]:
        """The value itself, or else what people call by it: a "13 inch" screen has 13.3, and "1 TB" is 1,024 GB."""
        if self.is_year or self.is_graded or value in self.values:
            return value, value
        low, high = (value - 0.5, value + 0.99) if value % 1 == 0 else (value, value)
        return min(low, value * 0.975), max(high, value * 1.025)


def numbers_of(catalogue: Catalogue, column: str) -> np.ndarray:
    """`(2, items)`: each item's least and greatest number in a column. For dates, those are years."""
    return catalogue.per_item(_numbers, column)


def _numbers(items: Sequence[Item], columns: Mapping[str, Column], column: str) -> np.ndarray:
    cells = [item.fields.get(column, math.nan) for item in items]
    if columns[column].type == ColumnType.DATE:
        cells = [int(year[0]) if (year := _YEAR.search(str(cell))) else math.nan for cell in cells]
    return np.array([[pick(x) if isinstance(x, list) else x for x in cells] for pick in (min, max)], float)


def days_of(catalogue: Catalogue, column: str) -> np.ndarray:
    """How far into its year each date is. Only a date that starts with its year tells the month from the day."""
    return catalogue.per_item(_days, column)


def _days(items: Sequence[Item], columns: Mapping[str, Column], column: str) -> np.ndarray:
    dates = (_MONTH_AND_DAY.match(str(item.fields.get(column, ""))) for item in items)
    return np.array([(32 * int(date[1]) + int(date[2])) / 3300 if date else 0 for date in dates], float)


def units_in_titles(catalogue: Catalogue) -> list[str]:
    """What follows numbers in the first titles, as "cm" does in "Table, 120x60 cm", commonest first."""
    titles = (item.title.casefold() for item in islice(catalogue, TITLES_FOR_UNIT))
    units = Counter(unit for title in titles for unit in _UNIT_IN_TEXT.findall(title) if unit != "in")
    return [unit for unit, _ in units.most_common()]
