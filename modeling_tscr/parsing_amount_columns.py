"""Weighs which column an amount is about: by the words beside it, by its unit, and by the column's own values."""

from collections.abc import Sequence
from typing import NamedTuple

from .catalogue_amounts import is_currency
from .catalogue_facets import Facets
from .catalogue_measures import Measure
from .parsing_figures import Figure
from .parsing_limits import BOUNDS, MOVES
from .parsing_pieces import Pieces

Readings = dict[str, tuple[float, float, float]]
"""For each column that an amount could be about, the evidence for that, and its two ends in the column's unit."""

# These are on the scale of `LEAST_EVIDENCE`. An amount loses 1 for each e-fold that it lies outside a column's values.
_BY_COMPARISON, _BY_UNIT, _BY_FORM_OF_YEAR, _PRICE_BY_DEFAULT, _ONLY_FIT = 6.0, 3.0, 2.5, 2.0, 1.2
_NAME_FOLLOWS, _NAME_FADES, _LATER_ROLE, _OTHER_MONEY = 1.0, 0.1, 0.001, 1.0
# However far a price is from the catalogue's, it stays a price, so that the user hears that nothing costs so little.
_MOST_DOUBT_OF_PRICE = 0.9
_MOST_COUNTED = 20
_ROUND_PRICE = 50


class Comparison(NamedTuple):
    """An operator as in `Amount`, and its columns if it is one like "wider". Those may be none at all."""

    operator: str = ""
    columns: Sequence[str] | None = None


class AmountColumns:
    def __init__(self, facets: Facets) -> None:
        self._measures, self._capacities = facets.measures, facets.with_role("capacity")
        self._price = facets.price
        ranked = [*(column for role in facets.roles for column in facets.with_role(role)), *facets.measures]
        # Money is about the price, and not about an old price or a film's takings, unless they are named.
        self._doubts = {
            column: _LATER_ROLE * ranked.index(column)
            + _OTHER_MONEY * (is_currency(measure.likely_unit) and self._price not in (None, column))
            for column, measure in facets.measures.items()
        }

    def readings(
        self, pieces: Pieces, figure: Figure, comparison: Comparison, before: list[int], after: list[int]
    ) -> Readings:
        """`before` and `after` are the pieces beside the figure that name columns."""
        named = _named(pieces, figure, before, after)
        factors = {x: _factor(measure, figure, x in named) for x, measure in self._measures.items()}
        # "Shorter than 2 m" is about the comparison's columns. "Shorter than 300 MB" can only go by its unit.
        compared = [column for column in comparison.columns or () if factors[column] is not None]
        is_open = comparison.columns is None or (bool(figure.units) and bool(comparison.columns) and not compared)
        is_elsewhere = _is_elsewhere(pieces, figure, before, after)
        readings = {}
        for column, factor in factors.items():
            evidence = named.get(column, 0) + _BY_COMPARISON * (column in compared)
            if factor is None or not (is_open or column in compared) or (is_elsewhere and not evidence):
                continue
            measure = self._measures[column]
            low, high = (x if factor == 1 else float(f"{x * factor:.6g}") for x in (figure.low, figure.high))
            distance = 0 if comparison.operator in MOVES else min(measure.distance(low), measure.distance(high))
            evidence += self._by_form(pieces, figure, comparison.operator, column, distance)
            distance = min(distance, _MOST_DOUBT_OF_PRICE) if column == self._price else distance
            readings[column] = (evidence - distance - self._doubts[column], low, high)
        # With no comparison and no name, "120 cm" could be any of several columns, and so only describes.
        best = sorted((reading[0] for reading in readings.values()), reverse=True)[:2]
        if not (comparison.operator or named) and len(best) > 1 and best[0] - best[1] < _NAME_FADES:
            return {column: (min(0, evidence), low, high) for column, (evidence, low, high) in readings.items()}
        return readings

    def _by_form(self, pieces: Pieces, figure: Figure, operator: str, column: str, distance: float) -> float:
        """The evidence for a column from how the amount is written."""
        measure = self._measures[column]
        if figure.out_of:
            if measure.unit == "%":
                return 2 * _BY_UNIT * pieces.has(figure.stop - 1, "percent")
            is_its_scale = column != self._price and figure.out_of / 2 < measure.values[-1] <= figure.out_of
            return _BY_UNIT if is_its_scale else -_BY_UNIT
        if figure.is_date or figure.units:
            return _BY_UNIT
        if measure.is_year:
            # In a shop, "under 2000" is a price, and "from 2000" a year.
            is_dated = pieces.has(figure.first - 1, "in_year") or pieces.has(figure.stop, "things")
            is_price = self._price and operator and not is_dated and figure.low % _ROUND_PRICE == 0
            return 0 if is_price or figure.scale > 1 else _BY_FORM_OF_YEAR
        is_a_sum = figure.scale >= 100 and pieces.has(figure.stop, "end", "stop", "filler", "plain")
        # A table "for 300" costs that much, and a table "for 6" seats so many.
        is_for, is_few = pieces.has(figure.first - 1, "spent_on") and not operator, figure.low < _MOST_COUNTED
        if is_for and is_few:
            return _PRICE_BY_DEFAULT * (column in self._capacities)
        # In "over 90 points", the noun shows that this is no price.
        if figure.stop < len(pieces) and not pieces[figure.stop].senses and pieces.is_plural(figure.stop):
            return _ONLY_FIT * (column != self._price and bool(operator) and not distance)
        if column == self._price and (operator or is_a_sum or is_for):
            return _PRICE_BY_DEFAULT
        return _ONLY_FIT * (operator in BOUNDS and not distance and (not self._price or figure.low % 1 > 0))


def _factor(measure: Measure, figure: Figure, is_named: bool) -> float | None:
    if measure.is_year or figure.is_date:
        return 1 if measure.is_year and figure.could_be_year else None
    return measure.factor(figure.low, figure.units, is_named)


def _named(pieces: Pieces, figure: Figure, before: list[int], after: list[int]) -> dict[str, float]:
    named: dict[str, float] = {}
    for place in (*before, *after):
        nearness = _NAME_FOLLOWS if place in after else -_NAME_FADES * (figure.first - place)
        nearness -= _NAME_FOLLOWS * pieces.has(place, "room")  # a wall says less than "sticks out" does
        for column, weight in pieces[place].senses["names"].items():
            # Two words of one name, as in "imdb rating", say more than either does.
            named[column] = max(named.get(column, 0), weight + nearness) + _NAME_FOLLOWS * (column in named)
    return named


def _is_elsewhere(pieces: Pieces, figure: Figure, before: list[int], after: list[int]) -> bool:
    """Whether a bare number is about something that has no column, as in "4 nights" or "a rating above 8"."""
    if figure.units or figure.could_be_year:
        return False
    near = [*(place for place in before[:1] if figure.first - place <= 3), *after]
    if any(not pieces[place].senses["names"] and not pieces.has(place, "filler", "plain", "vague") for place in near):
        return True
    is_noun = pieces.senses(after[-1] + 1 if after else figure.stop).keys() <= {"things", "spelt", "years"}
    return is_noun and (bool(after) or figure.low < _MOST_COUNTED)
