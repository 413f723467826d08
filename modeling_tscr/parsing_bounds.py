"""How an amount meets the limits that stand: which column it is about, and which bounds it replaces."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence

from .catalogue_measures import Measure
from .parsing_limits import BOUNDS, INCLUSIVE, LEAST_EVIDENCE, LOWER_BOUNDS, MOVES, Amount, Limit
from .parsing_words import Span

# A column has these places for limits. Each refusal of a value has a further place of its own, so refusals add up.
LOWER, UPPER, WANTED = PLACES = "lower", "upper", "wanted"
_OUTSIDE = "outside"
MOST_ALTERNATIVES = 24
Places = Mapping[Hashable, Limit]

# The evidence that an amount is about the column of the assistant's question, or that it corrects a limit: any one,
# the newest, or one that is within a factor of it.
_ASKED_ABOUT, _CORRECTS, _CORRECTS_NEWEST, _CORRECTS_NEAR, _NEAR_FACTOR = 2.5, 1.2, 0.5, 3.0, 3.0
_MOST_STARS = 5
_MOST_DOUBT = 0.95


def column_meant(
    amount: Amount,
    measures: Mapping[str, Measure],
    standing: Mapping[str, Places],
    corrects: bool,
    asked: Sequence[str],
    newest: int,
) -> str | None:
    """The likeliest column, if any is likely enough. `newest` is the last message that changed a limit."""
    # An answer is about the question's column, unless it lies far outside that column's values.
    asked = [x for x in asked if x in amount.readings and amount.readings[x][0] > -_MOST_DOUBT]
    best = max((reading[0] for reading in amount.readings.values()), default=0)

    def evidence(column: str) -> float:
        own, value, _ = amount.readings[column]
        own += _ASKED_ABOUT * (column in asked)
        limits = _limits(standing.get(column, {}), (LOWER, UPPER) if amount.operator in MOVES else PLACES)
        if amount.operator in MOVES:
            return own + _CORRECTS + _CORRECTS_NEWEST * any(x.message == newest for x in limits) if limits else 0
        # What the amount's own words say of its column comes first, and then the assistant's question.
        is_elsewhere = (not amount.is_bare and own < best - _CORRECTS) or (bool(asked) and column not in asked)
        if not limits or not corrects or is_elsewhere:
            return own
        nearness = max(0.0, 1 - min(_gap(measures[column], value, x) for x in limits) / math.log(_NEAR_FACTOR))
        own += _CORRECTS + _CORRECTS_NEWEST * any(limit.message == newest for limit in limits)
        return own + _CORRECTS_NEAR * bool(nearness) + nearness

    column = max(amount.readings, key=evidence, default=None)
    return column if column and evidence(column) >= LEAST_EVIDENCE else None


def new_bounds(
    amount: Amount, column: str, measure: Measure, standing: Places, message: int, corrects: bool
) -> dict[Hashable, Limit | None]:
    """What each of a column's places holds after an amount. Those that are left out stay as they are."""
    _, low, high = amount.readings[column]
    if not amount.operator and any(limit.value == low == high for limit in _limits(standing, (LOWER, UPPER))):
        return {}  # "two hours is a long time" only speaks of the limit
    operator = amount.operator or ("" if low < high else _unstated(amount, measure, standing, message, corrects, low))

    def limit(operator: str, value: object) -> Limit:
        return Limit(column, operator, value, amount.span)

    if operator in MOVES:
        return moved(standing, amount.span, lambda value: value + (low if operator == "+" else -low))
    if operator == "between":
        return {LOWER: limit(">=", low), UPPER: limit("<=", high), WANTED: None}
    if operator in BOUNDS:
        return _with_bound(limit(operator, low if operator in ("<", ">=") else high), amount, standing, message)
    ends = (low, high) if low < high else measure.about(low) if operator == "about" else measure.exactly(low)
    if operator == "outside":
        gaps = standing[_OUTSIDE].value[-MOST_ALTERNATIVES:] if _OUTSIDE in standing else ()
        return {_OUTSIDE: limit("outside", (*gaps, ends))}
    old = standing.get(WANTED)
    others = old.value if old and (amount.is_alternative or (old.message == message and not corrects)) else ()
    return {LOWER: None, UPPER: None, WANTED: limit("within", (*others[-MOST_ALTERNATIVES:], ends))}


def moved(standing: Places, span: Span, move: Callable[[float], float]) -> dict[Hashable, Limit | None]:
    """The upper bound of a column, or else its lower one, at a new value."""
    place = UPPER if UPPER in standing else LOWER
    old = standing[place]
    return {place: Limit(old.column, INCLUSIVE.get(old.operator, old.operator), move(old.value), span)}


def _unstated(amount: Amount, measure: Measure, standing: Places, message: int, corrects: bool, value: float) -> str:
    """The comparison of an amount that has none. "Make it 800" moves the nearest bound, and allows 800 itself."""
    earlier = [limit for limit in _limits(standing, (LOWER, UPPER)) if limit.message != message]
    if earlier and (amount.is_bare or (corrects and not measure.is_graded)):
        operator = min(earlier, key=lambda limit: _gap(measure, value, limit)).operator
        return INCLUSIVE.get(operator, operator)
    # A "3 star hotel" has three stars, while a film "rated 8" has eight or more.
    return (
        "exactly"
        if measure.is_graded and measure.values[-1] <= _MOST_STARS and measure.plain == ">="
        else measure.plain
    )


def _with_bound(limit: Limit, amount: Amount, standing: Places, message: int) -> dict[Hashable, Limit | None]:
    """A bound replaces the one on its side, and one on the other side that it leaves no room for."""
    is_lower = limit.operator in LOWER_BOUNDS
    own, opposite = (LOWER, UPPER) if is_lower else (UPPER, LOWER)
    other, old = standing.get(opposite), standing.get(own)
    if amount.only_narrows and old and (limit.value <= old.value if is_lower else limit.value >= old.value):
        return {}
    if not other or (limit.value < other.value if is_lower else limit.value > other.value):
        return {WANTED: None, own: limit}
    if other.message == message and amount.is_alternative:  # "before 1960 or after 2010"
        gap = tuple(sorted((limit.value, other.value)))
        return {opposite: None, _OUTSIDE: limit._replace(operator="outside", value=(gap,))}
    # "Over two hours is fine after all" only ends the limit.
    return {opposite: None} if amount.is_lenient else {opposite: None, WANTED: None, own: limit}


def _limits(standing: Places, places: Sequence[str]) -> list[Limit]:
    return [standing[place] for place in places if place in standing]


def _gap(measure: Measure, value: float, limit: Limit) -> float:
    """How far a value is from a limit's."""
    return measure.gap(value, limit.value[0][0] if limit.operator == "within" else limit.value)
