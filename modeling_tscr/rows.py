"""Turns rows like those of `items.csv` into items and graph edges."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .catalogue import Item, Triple


def column_name(cell: str) -> str:
    return "_".join(cell.casefold().split())


def name_key(name: str) -> str:
    """The same for names that differ only in letter case or Unicode form."""
    return unicodedata.normalize("NFKC", name).casefold()


def read_items(
    rows: Iterable[tuple[int, Mapping[Any, Any]]], fault: Callable[[int, str], Exception], first_node: int = 0
) -> tuple[list[Item], list[Triple]]:
    """Read numbered rows. Each column but id, title, aliases and description gives edges.

    Args:
        fault: Makes the error for a row's number and problem.
    """
    items: list[Item] = []
    triples: list[Triple] = []
    lines: dict[str, int] = {}
    for line, cells in rows:
        row = {column_name(str(column)): cell for column, cell in cells.items()}
        id_, title = _text(row.pop("id", None)), " ".join(_text(row.pop("title", None)).split())
        if not id_ or not title:
            raise fault(line, f"the item has no {'title' if id_ else 'id'}. Fill it in, or delete the row.")
        if id_ in lines:
            raise fault(line, f"the id {id_!r} is also on line {lines[id_]}. Give each item its own id.")
        lines[id_] = line
        aliases, description = tuple(_values(row.pop("aliases", None))), _text(row.pop("description", None))
        triples += [(first_node + len(items), column, value) for column, cell in row.items() for value in _values(cell)]
        items.append(Item(id_, title, aliases, description))
    return items, triples


def _text(cell: Any) -> str:
    """A data frame gives NaN for an empty cell, and 7.0 for 7 in a column that has one."""
    if cell is None or (isinstance(cell, float) and cell != cell):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _values(cell: Any) -> list[str]:
    parts = map(_text, cell) if isinstance(cell, Iterable) and not isinstance(cell, str) else _text(cell).split("|")
    return [" ".join(part.split()) for part in parts if part.strip()]
