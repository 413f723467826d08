"""Reads one cell of a table as plain text, or as a list of values."""

import html
import re
from collections.abc import Iterable
from html.parser import HTMLParser
from typing import Any

_PLACEHOLDERS = frozenset({"n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "unknown", "-", "--", "–", "—", "?"})
_INLINE_TAGS = ("a", "b", "i", "u", "em", "strong", "span", "sup", "sub", "font")
# Angle brackets without one of these tags are text, as in "Vector<T>".
_MARKUP = re.compile(
    rf"</(?:{'|'.join(_INLINE_TAGS)})>|</?(?:p|div|br|hr|ul|ol|li|h\d|table|meta)[\s/>]", re.IGNORECASE
)
_REFERENCE = re.compile(r"&#?\w{1,30};")
_QUOTED = re.compile(r"""\s*+(?:'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)")\s*+,?""")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))")
# What follows a comma and still belongs to the name before it.
_SUFFIX = r"(?! ?(?:[js]r|i{2,3}|inc|ltd|llc|co|ph\.?d|m\.?d|the)\.?\s*+(?:[,;]|$))"
_SPLITTERS = {
    ",": re.compile(rf"(?<!\\),(?!\d{{3}}){_SUFFIX}", re.IGNORECASE),
    ";": re.compile(";"),
    "/": re.compile("/"),
}
_SPLITTERS |= {mark: re.compile(mark) for mark in "，、"}
SEPARATORS = tuple(_SPLITTERS)
_LEVEL = re.compile(r"(?<=[^\s<>=-]) ?[>›»] ?(?=[^\s>=])")


def cell_text(cell: Any) -> str:
    """A data frame gives NaN for an empty cell, and 7.0 for 7 in a column that has one."""
    if cell is None or (isinstance(cell, float) and cell != cell):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def cell_values(cell: Any) -> list[str]:
    """The values of a list, of a list that is written out, or of a text that has vertical bars between them.

    >>> cell_values("a|b"), cell_values("['a', \\"it's\\"]"), cell_values("[REC]")
    (['a', 'b'], ['a', "it's"], ['[REC]'])
    """
    if isinstance(cell, Iterable) and not isinstance(cell, str):
        parts = list(map(cell_text, cell))
    elif (
        (text := cell_text(cell))[:1] == "[" and text[-1] == "]" and (quoted := _quoted_values(text[1:-1])) is not None
    ):
        parts = quoted
    else:
        parts = text.split("|")
    return [" ".join(part.split()) for part in parts if part.strip()]


def _quoted_values(text: str) -> list[str] | None:
    values, done = [], 0
    while match := _QUOTED.match(text, done):
        values.append(_ESCAPE.sub(lambda escape: escape[2] or chr(int(escape[1], 16)), match[1] or match[2] or ""))
        done = match.end()
    return None if text[done:].strip() else values


def split_list(value: str, separator: str) -> list[str]:
    """The parts of a value between one of `SEPARATORS`.

    >>> split_list("Sam Smith, Jr., Ann Lee", ",")
    ['Sam Smith, Jr.', 'Ann Lee']
    """
    return [part.strip().replace("\\,", ",") for part in _SPLITTERS[separator].split(value) if part.strip()]


def split_levels(value: str) -> list[str]:
    """Each level of a hierarchy.

    >>> split_levels("Films > Horror"), split_levels("> 5 years")
    (['Films', 'Horror'], ['> 5 years'])
    """
    return [value] if "<" in value else _LEVEL.split(value)


def is_placeholder(value: str) -> bool:
    """Whether a value stands for an empty cell."""
    return value.casefold() in _PLACEHOLDERS


def plain_text(text: str) -> str:
    """Text without HTML, on one line.

    >>> plain_text("<p>Salt &amp; <b>pep</b>per</p><p>R&D</p>"), plain_text("Vector<T> &amp; co")
    ('Salt & pepper R&D', 'Vector<T> & co')
    """
    if "&" in text:
        text = _REFERENCE.sub(lambda reference: html.unescape(reference[0]), text)
    if "<" in text and _MARKUP.search(text):
        reader = _TextOfMarkup()
        reader.feed(text)
        reader.close()
        text = "".join(reader.parts)
    return " ".join(text.split())


class _TextOfMarkup(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: Any = None) -> None:
        self.parts.append("" if tag in _INLINE_TAGS else " ")

    def handle_endtag(self, tag: str) -> None:
        self.handle_starttag(tag)

    def handle_data(self, data: str) -> None:
        if not self.cdata_elem:  # the inside of a script or a style sheet
            self.parts.append(data)
