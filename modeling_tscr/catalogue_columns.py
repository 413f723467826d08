"""Tells a catalogue's attributes from its prices, links and codes, which would make entities that mean nothing."""

import re
from collections.abc import Callable, Sequence
from enum import Enum

YES = frozenset({"yes", "y", "true", "1"})
_NO = frozenset({"no", "n", "false", "0"})
_PLACEHOLDERS = frozenset({"n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "unknown", "-", "--", "–", "—", "?"})

_LINK = re.compile(
    r"\w+://.+|(?:www\.|data:|mailto:|=?hyperlink\(|/)\S+|[\w.+-]+@[\w-]+\.[\w.-]+"
    r"|[\w-]+(?:\.[\w-]+)*\.[a-z]{2,6}/\S*|[\w-]+(?:\.[\w-]+)*\.(?:com|org|net)|.+\.(?:jpe?g|png|gif|webp|svg|pdf|html?)",
    re.IGNORECASE,
)
# Where a text can be matched in two ways, a run of it takes exponential time. So a bare sign is matched only as a
# mark, and the runs in `_NUMBER` are possessive, since "kr$" is both one currency and a currency with a mark.
_CURRENCY = r"[A-Z]{1,2}[$€£¥₹]|USD|EUR|GBP|CHF|CAD|AUD|CNY|RMB|JPY|INR|SEK|NOK|DKK|PLN|BRL|Rs|kr|zł|Kč|元|円|원"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
# Digits among marks, with perhaps a currency; or an amount in hundredths, beside any short word; or a moment in time.
_NUMBER = re.compile(
    rf"(?:\W|{_CURRENCY})*+\d(?:[\d\W]|dollars?|euros?|pounds?|{_CURRENCY})*+"
    r"|\D{0,8}\d[\d ,.]*[.,]\d\d\D{0,8}"
    rf"|(?:\d\d?(?:st|nd|rd|th)?\W+)?{_MONTH}\W+\d[\d\W]*"
    r"|\d{4}-\d\d-\d\dT.+|\d[\d\W]{7,}(?:[ap]m|utc|gmt)|\d[\d.]*e[+-]?\d+",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?:1\d|20)\d\d")
_MONEY_COLUMN = re.compile("price|cost|msrp|amount|preis|prix|precio|价")
_LONGEST_NAME = 200
_LEAST_WORDS_IN_PROSE = 9
_DISTINCT_SHARE = 0.9


class Column(Enum):
    """What a column holds, as a note to the user puts it."""

    ATTRIBUTES = "attributes"
    FLAGS = "yes or no"
    PROSE = "prose"
    LINKS = "links"
    NUMBERS = "prices, dates or other numbers"
    CODES = "a code for each item"


def column_kind(name: str, values: Sequence[str]) -> Column:
    """Judge a column by most of its values, so that a "free" among the prices changes nothing.

    >>> [column_kind("a", values).name for values in (["$5", "7,50 €", "free"], ["1999", "2004"], ["PS5", "PS5"])]
    ['NUMBERS', 'ATTRIBUTES', 'ATTRIBUTES']
    """
    values = [value[:_LONGEST_NAME] for value in values]

    def mostly(test: Callable[[str], object]) -> bool:
        return 2 * sum(map(bool, map(test, values))) > len(values)

    def has_digit(value: str) -> bool:
        return any(map(str.isdigit, value))

    if _MONEY_COLUMN.search(name) and mostly(has_digit):
        return Column.NUMBERS
    if {value.casefold() for value in values} <= YES | _NO:
        return Column.FLAGS
    if mostly(_LINK.fullmatch):
        return Column.LINKS
    if mostly(_NUMBER.fullmatch):
        years = sum(map(bool, map(_YEAR.fullmatch, values)))
        return Column.ATTRIBUTES if years >= _DISTINCT_SHARE * len(values) else Column.NUMBERS
    if mostly(lambda value: len(value.split()) >= _LEAST_WORDS_IN_PROSE or "。" in value):
        return Column.PROSE
    if mostly(lambda value: has_digit(value) and " " not in value) and len(set(values)) > _DISTINCT_SHARE * len(values):
        return Column.CODES
    return Column.ATTRIBUTES


def is_placeholder(value: str) -> bool:
    """Whether a value stands for an empty cell."""
    return value.casefold() in _PLACEHOLDERS


def is_link(value: str) -> bool:
    return "://" in value
