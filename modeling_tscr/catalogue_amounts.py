"""Reads numbers as tables write them, with separators, a currency or a unit."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

_CURRENCY = (
    r"[A-Z]{0,2}[$€£¥￥₹₽₩₺₪]|USD|EUR|GBP|CHF|CAD|AUD|NZD|CNY|RMB|JPY|INR|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|SAR|AED|SR|Rs\.?"
    r"|kr\.?|zł|Kč|元|円|원|dollars?|euros?"
)
_AMOUNT = re.compile(
    rf"(?P<sign>[-−])?(?:(?P<before>{_CURRENCY}) ?)?"
    r"(?P<digits>\d{1,3}(?:[ '’]\d{3}){1,6}+(?:[.,]\d{1,9}+)?|[.,]?\d[\d.,]{0,30}+)"
    r"""(?:e(?P<power>[+-]?\d\d?))?-? ?(?P<after>[^\W\d_]{1,12}+[.²³]?|[A-Z]{0,2}[^\w\s.,:/-]|/ ?(?:5|10|100))?""",
    re.IGNORECASE,
)
_IS_CURRENCY = re.compile(_CURRENCY, re.IGNORECASE)
_HOURS_AND_MINUTES = re.compile(r"(\d\d?) ?h(?:ou)?r?s? ?(\d\d?) ?m[a-z]{0,6}", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,])\d{2,3}(?:\1\d{2,3})*)?(?<=\d{3})|\d*")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
# Units of one quantity, each with its size.
_QUANTITIES: tuple[Mapping[str, float], ...] = (
    {"mm": 1, "cm": 10, "m": 1000, "km": 1e6, "ft": 304.8, "yd": 914.4, "mi": 1_609_344}
    | dict.fromkeys(("in", "inch", "inches", '"'), 25.4),
    {"sqm": 1, "m2": 1, "m²": 1, "sqft": 0.09290304},
    {"mg": 0.001, "g": 1, "jin": 500, "kg": 1000, "oz": 28.349523125, "lb": 453.59237, "lbs": 453.59237},
    {"ml": 1, "cl": 10, "l": 1000},
    dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 1)
    | dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 60)
    | {"day": 1440, "days": 1440, "week": 10_080, "fortnight": 20_160},
    {"w": 1, "kw": 1000, "hp": 745.7},
    {"hz": 1, "ghz": 1e9},
    {"kcal": 4.184, "kj": 1},
    {"mb": 0.001, "gb": 1, "tb": 1000},
    *(
        dict.fromkeys(x.split(), 1)
        for x in (
            "$ us$ usd dollar dollars",
            "€ eur euro euros",
            "£ gbp",
            "¥ ￥ 元 円 cny rmb jpy",
            "sar sr",
            "₹ inr rs",
        )
    ),
)
_COUNTS = {"": 1, "k": 1000, "m": 1_000_000}
UNITS = [unit for sizes in _QUANTITIES for unit in sizes]
MILLION = "million"
"""What "m" stands for where it is neither metres nor minutes."""


class Amount(NamedTuple):
    """A number as it is written. `digits` may have separators, and the value is `factor` times what they say."""

    digits: str
    unit: str = ""
    factor: float = 1

    @property
    def decimal_mark(self) -> str | None:
        """The decimal mark that this spelling implies. "1,234" and "12" could go with either."""
        marks = [letter for letter in self.digits if letter in ".,"]
        if not marks or _EITHER_WAY.fullmatch(self.digits):
            return None
        return marks[-1] if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], "")

    @property
    def is_ambiguous(self) -> bool:
        return bool(_EITHER_WAY.fullmatch(self.digits))

    def value(self, decimal_mark: str = ".", unit: str | None = None) -> int | float | None:
        """The number in `unit`, or None if its separators make no sense or its own unit is of another quantity.

        >>> [read_amount(text).value() for text in ("$1,299.00", "1.299,50 €", "28,341,469", "2h 22min", "1.2.3")]
        [1299, 1299.5, 28341469, 142, None]
        >>> read_amount("1,250 kg").value(",", "g")
        1250
        """
        whole, _, fraction = self.digits.partition(self.decimal_mark or decimal_mark)
        size = 1 if unit is None else conversion(self.unit, unit)
        if size is None or not _GROUPED.fullmatch(whole) or (fraction and not fraction.isdecimal()):
            return None
        number = float(f"{re.sub('[.,]', '', whole) or 0}.{fraction}") * self.factor * size
        number = number if self.factor == size == 1 else float(f"{number:.12g}")
        return int(number) if number.is_integer() else number


def read_amount(text: str) -> Amount | None:
    text = text if text.isascii() else text.translate(FULL_WIDTH)
    if found := _HOURS_AND_MINUTES.fullmatch(text):
        return Amount(str(60 * int(found[1]) + int(found[2])), "min")
    if not (found := _AMOUNT.fullmatch(text)):
        return None
    factor = (-1 if found["sign"] else 1) * 10 ** int(found["power"] or 0)
    return Amount(re.sub("[ '’]", "", found["digits"]), (found["before"] or found["after"] or "").rstrip("."), factor)


def is_currency(unit: str) -> bool:
    return bool(_IS_CURRENCY.fullmatch(unit))


def conversion(unit: str, wanted: str) -> float | None:
    """What to multiply by to go from one unit to another. A bare number is taken to be in the wanted one."""
    unit, wanted = unit.casefold(), wanted.casefold()
    if not unit or unit.removesuffix("s") == wanted.removesuffix("s"):
        return 1
    factors = (sizes[unit] / sizes[wanted] for sizes in (*_QUANTITIES, _COUNTS) if unit in sizes and wanted in sizes)
    return next(factors, 1 if not wanted and is_currency(unit) else None)


def quantity_of(unit: str) -> Mapping[str, float] | None:
    """The units of the same quantity, with their sizes. "M" is taken for metres."""
    return next((sizes for sizes in _QUANTITIES if unit in sizes), None)


@lru_cache(4096)
def unit_factor(unit: str, wanted: str) -> float | None:
    """As `conversion`, for two units that are each known to be of their first quantity."""
    return conversion(unit, wanted) if unit == wanted or quantity_of(unit) is quantity_of(wanted) is not None else None
