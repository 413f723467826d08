"""Finds the numbers of a message as people type them, with their units: "1k", "two and a half hours", "the 90s"."""

from collections.abc import Collection, Iterator
from datetime import date
from typing import NamedTuple

from .catalogue_amounts import MILLION, is_currency, unit_factor
from .parsing_pieces import Pieces

# The years of a decade that are early, in the middle and late.
_PARTS = {"early": (0, 4), "middle": (3, 7), "late": (5, 9)}
_SMALLER_UNITS = {"h": "min", "ft": "in", "lb": "oz"}
_MOST_PIECES = 12
_NUMBERS = ("digits", "number", "scale", "one", "half")
_OPENERS = (*_NUMBERS, "decade_of", "this_year", "last_year", "this_century", "last_century", "last_decade")


class Figure(NamedTuple):
    """The pieces from `first` up to `stop`, which give a number, or a period from `low` to `high`.

    Attributes:
        is_date: It can only be about years.
        is_age: It was given as so many years ago, so a greater amount is an earlier year.
        is_range: The user gave both ends, as in "100 to 200".
        is_spelt: It is in words, which are less often meant as an amount than digits are.
        scale: The last word of size in it, such as 1,000 for "2k".
        out_of: The top of its scale, as in "8/10" and "80%".
    """

    first: int
    stop: int
    low: float
    high: float
    units: Collection[str] = ()
    is_date: bool = False
    is_age: bool = False
    is_range: bool = False
    is_spelt: bool = False
    scale: float = 1
    out_of: float = 0

    @property
    def could_be_year(self) -> bool:
        return self.is_date or (not self.units and self.low % 1 == 0 and 1000 <= self.low <= self.high <= 2100)


def figures(pieces: Pieces) -> Iterator[Figure]:
    """In the order spoken, with the two ends of a range as one."""
    last = None
    for place in pieces.having(*_OPENERS):
        if (last and place < last.stop) or not (found := _figure(pieces, place)):
            continue
        if last and not last.is_range and (both := _range(pieces, last, found)):
            found = both
        elif last:
            yield last
        last = found
    if last:
        yield last


def _range(pieces: Pieces, low: Figure, high: Figure) -> Figure | None:
    gap = [x for x in range(low.stop, min(high.first, low.stop + 4)) if not pieces.has(x, "definite", "year")]
    if len(gap) != 1 or high.first - low.stop > 3:
        return None
    opener = next((x for x in range(low.first - 1, low.first - 4, -1) if pieces.has(x, "between")), None)
    is_next = pieces.has(gap[0], "or") and not low.units and not low.is_date and high.low == low.low + 1  # "2 or 3"
    if not (pieces.has(gap[0], "to") or is_next or (opener is not None and pieces.has(gap[0], "and"))):
        return None
    start, end = low.low, high.high
    if low.scale == 1 and start * high.scale <= end:
        start *= high.scale  # "1 to 2k"
    if low.could_be_year and end < 100 and not high.units:
        end += start - start % 100  # "1990-95"
    start *= next(filter(None, (unit_factor(own, other) for own in low.units for other in high.units)), 1)
    return high._replace(
        first=low.first if opener is None else opener,
        low=min(start, end),
        high=max(start, end),
        units=high.units or low.units,
        is_date=low.is_date or high.is_date,
        is_range=True,
    )


def _figure(pieces: Pieces, first: int) -> Figure | None:
    if not pieces.has(first, *_NUMBERS):
        return _named_period(pieces, first)
    value, stop, scale = _number(pieces, first)
    is_spelt = not pieces.has(first, "digits")
    if value is None or (not is_spelt and _is_in_code(pieces, first, stop)):
        return None
    # The dash of "below -10" is a sign, and those of "10-20" and "sub-500" are not.
    is_sign = pieces.has(first - 1, "minus") and (
        pieces[first - 1].word.isalpha() or (pieces.is_joined(first) and not pieces.is_joined(first - 1))
    )
    if is_sign and not pieces.has(first - 2, *_NUMBERS, "units"):
        first, value = first - 1, -value
    figure = Figure(first, stop, value, value, is_spelt=is_spelt, scale=scale)
    return _period(pieces, figure) or _with_unit(pieces, figure)


def _is_in_code(pieces: Pieces, first: int, stop: int) -> bool:
    """Whether some digits are part of a code, a marker or a time, as in "S24", "@12" and "10:30"."""
    before = pieces.at(first - 1)
    if pieces.is_joined(first) and before.word.isascii() and before.senses.keys() <= {"things"}:
        return True
    colons = (x for x in (first - 1, stop) if pieces.at(x).word == ":" and pieces.is_joined(x + 1))
    return any(pieces.has(colon - 1, "digits") and pieces.has(colon + 1, "digits") for colon in colons)


def _number(pieces: Pieces, first: int) -> tuple[float | None, int, float]:
    """The value of the digits and number words from `first` on, where they stop, and their last scale."""
    terms: list[float] = []
    last: float | None = None  # a number that no scale has followed yet
    place, scale = first, 1.0
    while place < first + _MOST_PIECES:
        senses, is_first = pieces.senses(place), place == first
        if "scale" in senses and (not is_first or senses["scale"] <= 100 or not pieces[place].word.isascii()):
            scale, smaller = senses["scale"], last or 0
            while terms and terms[-1] < scale:
                smaller += terms.pop()
            terms.append((smaller or 1) * scale)
            last = None
        elif is_first and "one" in senses and pieces.has(place + 1, "scale"):
            last = 1
        elif (value := senses.get("number", senses.get("digits"))) is not None:
            if last is not None and "number" in senses and value < 10 and last >= 20 and last % 10 == 0:
                last += value  # "twenty five"
            elif last is None and (is_first or "number" in senses or pieces.is_joined(place)):
                # "三千五" is 3,500, and "2k5" is 2,500.
                is_short = scale > 10 and value < 10 and pieces.is_joined(place) and not pieces.has(place + 1, "scale")
                last = value * scale / 10 if is_short else value
            elif last == 0:
                last, scale = value, 1  # "一百零五"
            else:
                break
        elif "point" in senses and last is not None and (tenths := pieces.senses(place + 1).get("number")) is not None:
            last, place = last + tenths / 10, place + 1
        elif pieces.has(place, "and_a_half", "and_a_quarter") and last is not None:
            last += 0.5 if "and_a_half" in senses else 0.25
        elif "half" in senses and is_first:
            last = 0.5
        elif not ("and" in senses and terms and last is None and _is_remainder(pieces, first, place + 1)):
            break
        place += 1
    if place == first:
        # "An hour" is one hour.
        is_one = pieces.has(first, "one") and bool(_units(pieces, first + 1)) and len(pieces[first + 1].word) > 3
        return (1 if is_one else None), first + 1, 1
    return sum(terms) + (last or 0), place, scale


def _is_remainder(pieces: Pieces, first: int, place: int) -> bool:
    """Whether a number after "and" goes on with the one before, as in "a hundred and ten"."""
    return pieces.has(place, "number") and not pieces.has(place + 1, "scale") and not pieces.has(first, "digits")


def _units(pieces: Pieces, place: int) -> Collection[str]:
    """The units that a piece stands for after a number. The "in" of "500 in blue" is none."""
    units = pieces.senses(place).get("units", ())
    is_clear = MILLION in units or pieces.is_joined(place) or pieces.has(place + 1, "end", "stop", "names", "or")
    return units if is_clear or not pieces.has(place, "plain") else ()


def _with_unit(pieces: Pieces, figure: Figure) -> Figure:
    first, stop, value = figure.first, figure.stop, figure.low
    money = [unit for unit in pieces.senses(first - 1).get("units", ()) if is_currency(unit)]
    stop += pieces.has(stop, "classifier")
    top = pieces.senses(stop + 1).get("digits", pieces.senses(stop + 1).get("number"))
    if pieces.has(stop, "out_of") and top in (5, 10, 100) and value <= top:
        return figure._replace(stop=stop + 2, out_of=top)
    if pieces.has(stop, "percent"):
        return figure._replace(stop=stop + 1, out_of=100)
    if money and not pieces.has(first - 2, "digits"):
        value *= 1e6 if MILLION in _units(pieces, stop) else 1
        stop += any(unit == MILLION or is_currency(unit) for unit in _units(pieces, stop))
        return figure._replace(first=first - 1, stop=stop, low=value, high=value, units=money)
    if pieces.has(stop, "or_more") and pieces.is_joined(stop) and (units := _units(pieces, stop + 1)):
        return figure._replace(units=units)  # "2000+ sq ft"
    if not (units := _units(pieces, stop)):
        return figure
    if (exact := pieces.senses(stop - 1).get("measured")) and not any(map(is_currency, units)):
        value = exact  # "1.500 kg"
    stop += 1
    if pieces.has(stop, "and_a_half", "and_a_quarter"):
        value, stop = value + (0.5 if pieces.has(stop, "and_a_half") else 0.25), stop + 1
    # "2h 15", "an hour and forty minutes" and "5 ft 6" go on in the next smaller unit.
    for larger, smaller in _SMALLER_UNITS.items():
        if any(unit_factor(unit, larger) == 1 for unit in units):
            rest, after, _ = _number(pieces, stop + pieces.has(stop, "and"))
            has_unit = any(unit_factor(unit, smaller) == 1 for unit in _units(pieces, after))
            part = (rest or 0) * (unit_factor(smaller, larger) or 0)
            is_other = pieces.has(stop, "and") or pieces.has(after, "units", "names", "out_of")
            if 0 < part < 1 and (has_unit or not is_other):
                value, stop = value + part, after + has_unit
    return figure._replace(stop=stop, low=value, high=value, units=units)


def _named_period(pieces: Pieces, first: int) -> Figure | None:
    senses = pieces.senses(first)
    if "decade_of" in senses:
        return _decade(pieces, first, first + 1, senses["decade_of"])
    if pieces.has(first + 1, "digits", "number"):
        return None  # "上世纪90年代" is that decade
    now = date.today().year
    century = now - now % 100
    periods = {
        "this_year": (now, now),
        "last_year": (now - 1, now - 1),
        "last_decade": (now - 10, now),
        "this_century": (century, century + 99),
        "last_century": (century - 100, century - 1),
    }
    return next(Figure(first, first + 1, *years, is_date=True) for sense, years in periods.items() if sense in senses)


def _period(pieces: Pieces, figure: Figure) -> Figure | None:
    """The years that a number stands for, by what follows it."""
    first, stop, value = figure.first, figure.stop, figure.low
    if pieces.has(noun := stop + pieces.has(stop, "ordinal"), "century") and 1 <= value <= 22:
        return Figure(first, noun + 1, 100 * (value - 1), 100 * value - 1, is_date=True)
    if pieces.has(stop, "decade") and value % 10 == 0 and (value < 100 or 1000 <= value < 2100):
        if pieces.any_has((first - 1, first - 2), "owner"):
            return None  # "in my 30s"
        start = value if value >= 100 else value + (2000 if value < 30 else 1900)
        if start % 100 == 0 and start < 2000:
            return Figure(first, stop + 1, start, start + 99, is_date=True)
        return _decade(pieces, first, stop + 1, start)
    if pieces.has(stop, "years") and value < 100:
        if pieces.any_has(range(first - 6, stop + 3), "child"):
            return None
        year = date.today().year - value
        if pieces.has(first - 1, "recent"):
            return Figure(first - 1, stop + 1, year, year + value, is_date=True)
        # In "20年以后", the number is short for a year.
        if pieces.has(stop, "year") and not figure.is_spelt and value >= 10:
            year = value + (2000 if value < 40 else 1900)
            return Figure(first, stop, year, year)
        return Figure(first, stop + 1, year, year, is_date=True, is_age=True)
    return None


def _decade(pieces: Pieces, first: int, stop: int, start: float) -> Figure:
    before = first - 1 - pieces.has(first - 1, "to")
    part = next((years for sense, years in _PARTS.items() if pieces.has(before, sense)), None)
    low, high = part or (0, 9)
    return Figure(before if part else first, stop, start + low, start + high, is_date=True)
