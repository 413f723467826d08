"""Reads a newer export of a catalogue in the way that the catalogue was first read."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from modeling_tscr.catalogue import Catalogue, Item
from modeling_tscr.catalogue_cells import cell_values
from modeling_tscr.catalogue_columns import Column, ColumnType, amounts_of, filled_values
from modeling_tscr.catalogue_rows import column_name, read_items

from .choices import ColumnChoices
from .files import DataError
from .item_matching import known_ids
from .own_catalogue import item_header, item_rows, log_unread
from .own_data import items_file
from .shop_exports import Row
from .tables import columns_in, read_table

logger = logging.getLogger(__name__)

_NAMES = ("id", "title", "aliases")


class NewerExport(NamedTuple):
    """An export as rows for `update_items`, each with its line in `source`, and the types of its columns."""

    source: Path
    lines: list[int]
    rows: list[dict[str, Any]]
    columns: Mapping[str, Column]


def read_newer_export(path: Path, known: Catalogue, choices: ColumnChoices, takes_new_columns: bool) -> NewerExport:
    """A column that the export lacks is in no row, and an empty cell is None."""
    source = items_file(path)
    table = item_rows(read_table(source, item_header(choices)), choices, known)
    choices.check_applied()
    held = {*known.columns, *map(column_name, known.graph.relations)}
    filled = {name for _, row in table.rows for name, cell in row.items() if name in held or filled_values(cell)}
    new = [name for name in columns_in(table.rows) if name in filled - held - {*_NAMES}]
    if new and not takes_new_columns:
        logger.info(
            "These columns are left out, since they may have been ignored in training: %s. To add them, pass "
            "--new_columns.",
            ", ".join(new),
        )
    names = [x for x in columns_in(table.rows) if x in held or x in _NAMES or (x in new and takes_new_columns)]
    if missing := [name for name in known.columns if name not in names]:
        logger.info("The export lacks these columns, which keep their values: %s.", ", ".join(missing))

    whole = set(known.columns_of(ColumnType.YEAR, ColumnType.FLAG))
    rows = [(line, {x: _whole(row.get(x)) if x in whole else row.get(x) for x in names}) for line, row in table.rows]
    columns = {name: _as_written(name, x, table.given.get(name), rows) for name, x in known.columns.items()}
    read = read_items(rows, partial(DataError, source), replace(known, columns=columns), table.given)
    log_unread(source, read)
    changes = []
    for id_, item, (_, row) in zip(known_ids(read.items, known, table.has_ids), read.items, rows, strict=True):
        old = known[known.node_of[id_]].fields if id_ in known.node_of else {}
        cells = {x: _cell(x, row[x], read.columns.get(x), item, old, known.columns) for x in names if x not in _NAMES}
        aliases = {"aliases": list(item.aliases)} if "aliases" in names else {}
        changes.append({"id": id_, "title": row["title"], **aliases, **cells})
    return NewerExport(source, [line for line, _ in rows], changes, read.columns)


def _whole(cell: Any) -> Any:
    """A data frame saves 1994 as 1994.0 as soon as its column has a gap."""
    return cell.removesuffix(".0") if isinstance(cell, str) else cell


def _as_written(name: str, column: Column, given: Column | None, rows: list[Row]) -> Column:
    """A column keeps its type and unit. Its decimal mark is the export's own, if that can be told."""
    if given and given.type != column.type and name != "description":
        raise ValueError(f"The column {name!r} holds {column.type.value}. To give it another type, train again.")
    if column.type != ColumnType.NUMBER:
        return column
    amounts = amounts_of([x for _, row in rows if isinstance(row.get(name), str) for x in filled_values(row[name])])
    marks = [mark for mark in {amount.decimal_mark for amount in amounts} if mark]
    stated = given.decimal_mark if given else ""
    return replace(column, decimal_mark=stated or (marks[0] if len(marks) == 1 else column.decimal_mark))


def _cell(
    name: str, cell: Any, column: Column | None, item: Item, old: Mapping[str, Any], known: Collection[str]
) -> Any:
    """What makes `update_items` store the value that was read. As in training, a cell of another type is empty."""
    if column is None or (value := item.fields.get(name)) is None:
        return None
    before = old.get(name)
    if isinstance(value, list) and isinstance(before, list) and value != before and {*value} == {*before}:
        # The rows of an item that is listed once for each category may come in any order.
        return before
    if column.type == ColumnType.NUMBER and name not in known:
        return [f"{number:f} {column.unit}" for number in (value if isinstance(value, list) else [value])]
    if column.type in (ColumnType.NUMBER, ColumnType.FLAG, ColumnType.YEAR):
        return value
    # Unchanged cells go too, since the marks that separate values are judged from the whole column.
    return cell if isinstance(cell, str) else cell_values(cell)
