"""Turns rows like those of `items.csv` into items and graph edges."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from .catalogue import Catalogue, Item
from .catalogue_columns import YES, Column, column_kind, is_link, is_placeholder
from .catalogue_graph import Triple

FEATURE = "feature"


class ItemRows(NamedTuple):
    """What some rows hold. `columns` says how each was read, bar id, title, aliases and description."""

    items: list[Item]
    triples: list[Triple]
    columns: dict[str, Column]


def column_name(cell: str) -> str:
    return "_".join(cell.casefold().split())


def read_items(
    rows: Iterable[tuple[int, Mapping[Any, Any]]],
    fault: Callable[[int, str], Exception],
    known: Catalogue | None = None,
) -> ItemRows:
    """Read numbered rows. Attributes give edges, a "yes" gives its column as a feature, and prose is description.

    Args:
        fault: Makes the error for a row's number and problem.
        known: The catalogue that the rows are added to. Its columns keep their types.
    """
    items: list[Item] = []
    others: dict[str, list[tuple[int, str]]] = defaultdict(list)
    lines: dict[str, int] = {}
    for line, cells in rows:
        row = {column_name(str(column)): cell for column, cell in cells.items()}
        id_, title = cell_text(row.pop("id", None)), " ".join(cell_text(row.pop("title", None)).split())
        if not id_ or not title:
            raise fault(line, f"the item has no {'title' if id_ else 'id'}. Fill it in, or delete the row.")
        if id_ in lines:
            raise fault(line, f"the id {id_!r} is also on line {lines[id_]}. Give each item its own id.")
        lines[id_] = line
        aliases, description = tuple(cell_values(row.pop("aliases", None))), cell_text(row.pop("description", None))
        for column, cell in row.items():
            others[column] += [(len(items), value) for value in cell_values(cell) if not is_placeholder(value)]
        items.append(Item(id_, title, aliases, description))

    read, first_node = ItemRows(items, [], {}), len(known or ())
    kinds = dict.fromkeys(map(column_name, known.graph.relations if known else ()), Column.ATTRIBUTES)
    kinds |= known.columns if known else {}
    prose: dict[int, list[str]] = defaultdict(list)
    for column, found in filter(lambda pair: pair[1], others.items()):
        kind = read.columns[column] = kinds.get(column) or column_kind(column, [value for _, value in found])
        for item, value in found:
            if kind == Column.ATTRIBUTES and not is_link(value):
                read.triples.append((first_node + item, column, value))
            elif kind == Column.FLAGS and value.casefold() in YES:
                read.triples.append((first_node + item, FEATURE, column.removeprefix("is_").replace("_", " ")))
            elif kind == Column.PROSE:
                prose[item].append(value)
    for item, values in prose.items():
        items[item] = replace(items[item], description=" ".join([items[item].description, *values]).strip())
    return read


def table_rows(table: Any) -> list[Any] | None:
    """The rows of a DataFrame, a `Dataset` or any iterable of them, or None for anything else."""
    if hasattr(table, "iterrows"):
        # An index with a name is a column that its owner has put aside. Every kind of missing value becomes None.
        table = table.reset_index(drop=not all(table.index.names) or table.index.name in table.columns)
        return table.astype(object).where(table.notna(), None).to_dict("records")
    if hasattr(table, "with_format") and not isinstance(table, Mapping):
        return list(table.with_format(None))
    return list(table) if isinstance(table, Iterable) and not isinstance(table, str | Mapping) else None


def cell_text(cell: Any) -> str:
    """A data frame gives NaN for an empty cell, and 7.0 for 7 in a column that has one."""
    if cell is None or (isinstance(cell, float) and cell != cell):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def cell_values(cell: Any) -> list[str]:
    """The values of a list, or of a text that separates them by vertical bars."""
    many = isinstance(cell, Iterable) and not isinstance(cell, str)
    return [
        " ".join(part.split())
        for part in (map(cell_text, cell) if many else cell_text(cell).split("|"))
        if part.strip()
    ]
