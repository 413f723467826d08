"""Works out from a column's cells what it holds, and then reads each cell as that type."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from .catalogue_amounts import Amount, conversion, is_currency, read_amount
from .catalogue_cells import SEPARATORS, cell_text, cell_values, is_placeholder, plain_text, split_levels, split_list

_FLAGS = dict.fromkeys(("yes", "y", "true", "1", "是", "有", "支持", "ja", "oui", "sí"), True)
_FLAGS |= dict.fromkeys(("no", "n", "false", "0", "否", "无", "不支持", "nein", "non"), False)
_LINK = re.compile(
    r"\w+://.+|(?:www\.|data:|mailto:|=?hyperlink\(|/)\S+|[\w.+-]+@[\w-]+\.[\w.-]+"
    r"|[\w-]+(?:\.[\w-]+)*\.[a-z]{2,6}/\S*|[\w-]+(?:\.[\w-]+)*\.(?:com|org|net)|.+\.(?:jpe?g|png|gif|webp|svg|pdf|html?)",
    re.IGNORECASE,
)
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATE = re.compile(
    rf"(?:\d\d?(?:st|nd|rd|th)?\W+)?{_MONTH}\W+\d[\d\W]*|(?:\d{{4}}|\d\d?)([-./])\d\d?\1\d{{1,4}}(?:[T ]\d.*)?",
    re.IGNORECASE,
)
_DIGITS_AMONG_MARKS = re.compile(r"\W*+\d[\d\W]*+")
_YEAR = re.compile(r"(?:1\d|20)\d\d")
# Without a telling name, a column of numbers such as 1200 is likelier to hold widths.
_MODERN_YEAR, _YEAR_NAME = re.compile(r"(?:19|20)\d\d"), re.compile("year|date|publi|releas|年")
_LONG_NUMBER = re.compile(r"0\d+|\d{12,}")
_PRICE = re.compile("price|cost|msrp|rrp|preis|prix|precio|价")
_PROSE_NAME = re.compile(r"(?:^|_)(?:description|overview|summary|synopsis|plot|blurb|body)(?:$|_)")
_CODE_NAME = re.compile(r"(?:^|_)(?:id|sku|isbn\d*|ean|upc|gtin|mpn|asin|barcode|zip|postcode|parent)$")
_LIST_NAME = re.compile("genre|tag|categor|keyword|ingredient|colou?r|size|feature|material|topic|cuisine|language")
_LONGEST_NAME = 200
_LEAST_WORDS_IN_PROSE = 9
_MOST_WORDS_IN_VALUE = 3
_NEARLY_ALL = 0.9
# In a list, this share of the values also stand alone or in another place. In "Smith, John" hardly any do.
_MOVABLE_SHARE = 0.3


class ColumnType(StrEnum):
    """What a column holds, as a note to the user puts it. It is a string, so that copies of this module agree on it."""

    CATEGORY = "categories"
    YEAR = "years"
    FLAG = "yes or no"
    NUMBER = "numbers"
    DATE = "dates"
    TEXT = "text"
    CODE = "codes"
    DISPLAY = "links or other values to show"


@dataclass(frozen=True)
class Column:
    """How the cells of one column are read.

    Attributes:
        unit, decimal_mark: Those of a column of numbers.
        separators: The marks, beside the vertical bar, that stand between the values of a list.
    """

    type: ColumnType
    unit: str = ""
    decimal_mark: str = "."
    separators: str = ""

    def read(self, cell: Any) -> Any:
        """A cell's value, or None if it is empty or not of this type. Categories are always a list.

        >>> Column(ColumnType.CATEGORY, separators=",").read("Films > Horror, Drama")
        ['Films', 'Horror', 'Drama']
        """
        values = filled_values(cell)
        found: list[Any]
        match self.type:
            case ColumnType.CATEGORY:
                parts = list(map(plain_text, values))
                for separator in self.separators:
                    parts = [each for part in parts for each in split_list(part, separator)]
                levels = (level for part in parts for level in split_levels(part))
                return [*dict.fromkeys(level for level in levels if level and not is_placeholder(level))] or None
            case ColumnType.TEXT:
                return plain_text(cell_text(cell) if isinstance(cell, str) and values else " ".join(values)) or None
            case ColumnType.FLAG:
                found = [_FLAGS.get(value.casefold()) for value in values]
            case ColumnType.YEAR:
                found = [int(value) for value in values if _YEAR.fullmatch(value)]
            case ColumnType.NUMBER:
                found = [self._number(value, "." if isinstance(cell, float) else self.decimal_mark) for value in values]
            case _:
                found = values
        found = [value for value in found if value is not None]
        return found[0] if len(found) == 1 else found or None

    def _number(self, value: str, decimal_mark: str) -> int | float | None:
        if value.casefold() == "free":
            return 0
        return (
            amount.value(decimal_mark, self.unit)
            if (amount := read_amount(value.removeprefix("From ").removeprefix("from ")))
            else None
        )


def filled_values(cell: Any) -> list[str]:
    return [value for value in cell_values(cell) if not is_placeholder(value)]


def is_prose_name(name: str) -> bool:
    return bool(_PROSE_NAME.search(name))


def is_price_name(name: str) -> bool:
    return bool(_PRICE.search(name))


def column_type(name: str, values: Sequence[str]) -> ColumnType:
    """Judge a column by most of its values, so that a "call us" among the prices changes nothing.

    >>> [column_type("a", values).name for values in (["$5", "$7.50", "ask"], ["1999", "2004"], ["PS5", "PS5"])]
    ['NUMBER', 'YEAR', 'CATEGORY']
    """
    values = [value[:_LONGEST_NAME] for value in values]

    def mostly(test: Callable[[str], object], share: float = 0.5) -> bool:
        return sum(map(bool, map(test, values))) > share * len(values)

    is_few_words = 2 * len(set(values)) < len(values) and mostly(lambda value: value.count(" ") < 2, _NEARLY_ALL)
    if is_prose_name(name) and not is_few_words and not mostly(_LINK.fullmatch) and not mostly(read_amount):
        return ColumnType.TEXT
    if is_price_name(name) and mostly(read_amount, share=0.1):
        return ColumnType.NUMBER
    if _CODE_NAME.search(name):
        return ColumnType.CODE
    if {value.casefold() for value in values} <= _FLAGS.keys():
        return ColumnType.FLAG
    if mostly(_LINK.fullmatch):
        return ColumnType.DISPLAY
    if mostly(_LONG_NUMBER.fullmatch):
        return ColumnType.CODE
    if mostly((_YEAR if _YEAR_NAME.search(name) else _MODERN_YEAR).fullmatch, _NEARLY_ALL):
        return ColumnType.YEAR
    if mostly(_DATE.fullmatch):
        return ColumnType.DATE
    amounts = amounts_of(values)
    unit = commonest_unit(amounts)
    # "1980s", "4K" and "1080p" are names, and so is "3D" beside "2D" or "PG".
    numbers = [x for x in amounts if (is_currency(x.unit) or conversion(x.unit, unit)) and x.unit not in (*"sDKp",)]
    if 2 * len(numbers) > len(values):
        return ColumnType.NUMBER
    if mostly(_DIGITS_AMONG_MARKS.fullmatch):
        return ColumnType.DISPLAY
    if mostly(_is_prose):
        return ColumnType.TEXT
    coded = mostly(lambda value: any(map(str.isdigit, value)) and " " not in value)
    return ColumnType.CODE if coded and len(set(values)) > _NEARLY_ALL * len(values) else ColumnType.CATEGORY


def _is_prose(value: str) -> bool:
    words, parts = len(value.split()), 1 + value.count(",") + value.count(";") + value.count(">")
    return "。" in value or (words >= _LEAST_WORDS_IN_PROSE and (words > _MOST_WORDS_IN_VALUE * parts or "</" in value))


def amounts_of(values: Sequence[str]) -> list[Amount]:
    return list(filter(None, map(read_amount, values)))


def commonest_unit(amounts: Sequence[Amount]) -> str:
    """A count such as "1.2k" has no unit."""
    units = Counter(amount.unit for amount in amounts)
    if {unit.casefold() for unit in units} <= {"", "k", "m"} and units.keys() & {"k", "K", "M"}:
        return ""
    return min(filter(None, units), key=lambda unit: (-units[unit], unit), default="")


def list_separators(name: str, values: Sequence[str]) -> str:
    """The marks that separate the values of a column of categories, as against those inside a name.

    >>> list_separators("a", ["crime, drama", "drama"]), list_separators("a", ["Austen, Jane", "Eyre, Jane"])
    (',', '')
    """
    distinct, found = {plain_text(value).casefold() for value in values}, ""
    for separator in SEPARATORS:
        rows = [split_list(value, separator) for value in distinct]
        lists, places = [row for row in rows if len(row) > 1], defaultdict(set)
        for row in rows:
            for place, part in enumerate(row):
                places[part].add(place if len(row) > 1 else -1)
        parts = [part for row in lists for part in row]
        if not parts:
            continue
        # The last value of "Sideboards, buffets & tables" shows that it is one name.
        open_ended = [row for row in lists if not re.search(" (?:&|and) ", row[-1])] if separator != "/" else []
        plain = [
            row
            for row in open_ended
            if separator != "," or _LIST_NAME.search(name) or len(row) > 2 or all(" " in part for part in row)
        ]
        if 2 * len(plain) > len(lists) or sum(len(places[part]) > 1 for part in parts) >= _MOVABLE_SHARE * len(parts):
            found += separator
    return found
