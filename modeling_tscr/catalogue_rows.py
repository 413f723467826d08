"""Turns rows like those of `items.csv` into items and graph edges."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from .catalogue import Catalogue, Item
from .catalogue_amounts import is_currency, read_amount
from .catalogue_cells import cell_text, cell_values, plain_text
from .catalogue_columns import (
    Column,
    ColumnType,
    amounts_of,
    column_type,
    commonest_unit,
    filled_values,
    is_price_name,
    list_separators,
)
from .catalogue_graph import Triple
from .catalogue_roles import PARENT, STOCK
from .parsing_words import name_key

FEATURE = "feature"
Fault = Callable[[int, str], Exception]
"""Makes the error for a row's number and its problem."""

_NUMBERED = re.compile(r"(.*?)_?\d\d?")


class ItemRows(NamedTuple):
    """What some rows hold.

    Attributes:
        columns: How each column was read, bar the id, the title and the aliases.
        unread: For each column, the row and the text of every cell that is not of the column's type.
    """

    items: list[Item]
    triples: list[Triple]
    columns: dict[str, Column]
    unread: dict[str, list[tuple[int, str]]]


def column_name(cell: str) -> str:
    return "_".join(name_key(cell).split())


def read_items(
    rows: Iterable[tuple[int, Mapping[Any, Any]]],
    fault: Fault,
    known: Catalogue | None = None,
    given: Mapping[str, Column] | None = None,
) -> ItemRows:
    """Read numbered rows. Every cell becomes a field, categories also give edges, and text joins the description.

    Args:
        known: The catalogue that the rows are added to. Its columns keep their types.
        given: The types that the user has set for some columns. A decimal mark may be left empty.
    """
    items: list[Item] = []
    cells: dict[str, list[tuple[int, int, Any]]] = defaultdict(list, description=[])
    lines: dict[str, int] = {}
    for line, written in rows:
        row = {column_name(str(column)): cell for column, cell in written.items()}
        id_, title = cell_text(row.pop("id", None)), plain_text(cell_text(row.pop("title", None)))
        if not id_ or not title:
            raise fault(line, f"the item has no {'title' if id_ else 'id'}. Fill it in, or delete the row.")
        if id_ in lines:
            raise fault(line, f"the id {id_!r} is also on line {lines[id_]}. Give each item its own id.")
        lines[id_] = line
        aliases = tuple(filter(None, map(plain_text, cell_values(row.pop("aliases", None)))))
        for name, cell in row.items():
            if filled_values(cell):
                cells[name].append((len(items), line, cell))
        items.append(Item(id_, title, aliases))

    cells = {name: column for name, column in cells.items() if column}
    kept = dict.fromkeys(map(column_name, known.graph.relations if known else ()), Column(ColumnType.CATEGORY))
    columns = _columns(cells, kept | dict(known.columns if known else {}), given or {}, fault)
    read, first_node, relations = (
        ItemRows(items, [], columns, defaultdict(list)),
        len(known or ()),
        relations_of({*columns, *(known.columns if known else ())}),
    )
    fields: list[dict[str, Any]] = [{} for _ in items]
    for name, column in columns.items():
        for item, line, cell in cells[name]:
            if (value := column.read(cell)) is None:
                read.unread[name].append((line, cell_text(cell)))
            else:
                fields[item][name] = value
                read.triples.extend((first_node + item, *fact) for fact in facts_of(relations[name], column, value))
    for node, own in enumerate(fields):
        items[node] = replace(items[node], description=description_of(own, columns), fields=own)
    return read


def description_of(fields: Mapping[str, Any], columns: Mapping[str, Column]) -> str:
    texts = (fields[name] for name, column in columns.items() if column.type == ColumnType.TEXT and name in fields)
    return " ".join(dict.fromkeys(texts))


def _columns(
    cells: Mapping[str, list[tuple[int, int, Any]]],
    kept: Mapping[str, Column],
    given: Mapping[str, Column],
    fault: Fault,
) -> dict[str, Column]:
    values = {name: [x for _, _, cell in some for x in filled_values(cell)] for name, some in cells.items()}
    columns = {
        name: kept.get(name) or given.get(name) or Column(column_type(name, values[name]), decimal_mark="")
        for name in cells
    }
    if "description" in columns:
        columns["description"] = Column(ColumnType.TEXT)
    amounts = {name: amounts_of(values[name]) for name, column in columns.items() if column.type == ColumnType.NUMBER}
    marks = {name: {amount.decimal_mark for amount in some} - {None} for name, some in amounts.items()}
    in_table = set().union(*marks.values())
    for name, column in columns.items():
        if column.type == ColumnType.CATEGORY:
            separators = dict.fromkeys(column.separators + list_separators(name, values[name]))
            columns[name] = Column(column.type, separators="".join(separators))
        elif name in kept:
            continue
        elif column.type != ColumnType.NUMBER:
            columns[name] = Column(column.type)
        else:
            unit = commonest_unit(amounts[name])
            is_money = is_price_name(name) or is_currency(unit)
            mark = column.decimal_mark or _decimal_mark(name, cells[name], marks[name], in_table, is_money, fault)
            columns[name] = Column(column.type, unit, mark)
    return columns


def _decimal_mark(
    name: str, cells: list[tuple[int, int, Any]], own: set[Any], in_table: set[Any], is_money: bool, fault: Fault
) -> str:
    """Settle what "1.299" means in a column, by the decimal marks of its `own` other cells, or else the table's."""
    texts = ((line, cell, read_amount(cell_text(cell))) for _, line, cell in cells if isinstance(cell, str))
    doubtful = [(line, cell, amount) for line, cell, amount in texts if amount and amount.is_ambiguous]
    marks = {amount.digits[-4] for _, _, amount in doubtful}
    seen = own or (in_table - marks if is_money else in_table)
    if not doubtful or len(seen) == 1:
        return max(seen, default=".")
    # Few currencies have thousandths, and a decimal comma with three digits after it is rare anywhere.
    if marks == {","} and not seen:
        return "."
    if marks == {"."} and not seen and not (is_money and doubtful[0][2].unit in ("", "$")):
        return "," if is_money else "."
    line, cell, _ = doubtful[0]
    raise fault(
        line,
        f"{cell!r} in the column {name!r} may or may not have a decimal mark. Say which mark the column uses, with "
        f"--columns decimal_point={name} or --columns decimal_comma={name}.",
    )


def relations_of(columns: Iterable[str]) -> dict[str, str]:
    """The relation of each column. Numbered columns, such as star1 and star2, share one."""
    stems = {name: found[1] if (found := _NUMBERED.fullmatch(name)) else name for name in columns}
    counts = Counter(stems.values())
    return {name: stem if stem and counts[stem] > 1 else name for name, stem in stems.items()}


def facts_of(relation: str, column: Column, value: Any) -> list[tuple[str, str]]:
    """Stock changes without the weights, and a parent's id means nothing to a customer, so they give no edges."""
    if STOCK.fullmatch(relation) or PARENT.fullmatch(relation):
        return []
    if column.type == ColumnType.FLAG and value is True:
        return [(FEATURE, relation.removeprefix("is_").replace("_", " "))]
    if column.type in (ColumnType.CATEGORY, ColumnType.YEAR):
        return [(relation, str(x)) for x in (value if isinstance(value, list) else [value]) if "://" not in str(x)]
    return []


def table_rows(table: Any) -> list[Any] | None:
    """The rows of a DataFrame, a `Dataset` or any iterable of them, or None for anything else."""
    if hasattr(table, "iterrows"):
        # An index with a name is a column that its owner has put aside. Every kind of missing value becomes None.
        table = table.reset_index(drop=not all(table.index.names) or table.index.name in table.columns)
        return table.astype(object).where(table.notna(), None).to_dict("records")
    if hasattr(table, "with_format") and not isinstance(table, Mapping):
        return list(table.with_format(None))
    return list(table) if isinstance(table, Iterable) and not isinstance(table, str | Mapping) else None
