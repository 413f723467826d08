"""Checks the rows and ids that a user gives to change a catalogue, and works out what they come to."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Number
from typing import Any

from .catalogue import Catalogue, Change, Item
from .catalogue_cells import cell_text
from .catalogue_columns import Column, ColumnType, filled_values, is_price_name
from .catalogue_graph import Triple
from .catalogue_roles import AVAILABLE
from .catalogue_rows import FEATURE, column_name, description_of, facts_of, read_items, relations_of, table_rows
from .parsing_words import name_key

Row = dict[str, Any]

# A single cell says little about the type of a new column: a stock of 0 looks like a "no".
_NUMBER = Column(ColumnType.NUMBER, decimal_mark="")
_TYPES_BY_NAME = dict.fromkeys(("price", "stock", "inventory", "qty", "quantity"), _NUMBER)
_TYPES_BY_NAME[AVAILABLE] = Column(ColumnType.FLAG)
_NOT_FINITE = re.compile(r"[+-]?(?:nan|inf|infinity)", re.IGNORECASE)
_NAMES = ("id", "title", "aliases")
_NESTED = Mapping | list | tuple | set | bytes


def read_change(
    catalogue: Catalogue,
    table: Any,
    removed: Sequence[str],
    entity: Callable[[str], int | None],
    only_new: bool = False,
) -> Change:
    """What some rows and removals do to a catalogue. Cells that say what it already says are left out.

    Args:
        entity: Gives the entity that a value stands for, if the catalogue has one.
        only_new: Each row is a whole item, and its id must be new or removed.
    """
    rows = [_differing(catalogue, number, row, only_new) for number, row in enumerate(_rows(table), 1)]
    read = read_items(enumerate(rows, 1), _fault, catalogue, _TYPES_BY_NAME)
    columns = {**catalogue.columns, **read.columns}
    items, emptied = dict[int, Item](), dict[int, set[str]]()
    node_of: dict[str, int] = {}
    for number, (row, given) in enumerate(zip(rows, read.items, strict=True), 1):
        for name in row.keys() & read.columns.keys():
            _check_cell(number, name, columns[name], row[name], given.fields.get(name))
        if (node := catalogue.node_of.get(given.id)) is None:
            items[node_of.setdefault(given.id, len(catalogue) + len(node_of))] = given
        else:
            items[node], emptied[node] = _merged(catalogue[node], given, row, columns), row.keys() - given.fields.keys()
    returned = {catalogue.node_of.get(item.id) for item in read.items}
    gone = [node_of[id_] if id_ in node_of else catalogue.nodes_of([id_])[0] for id_ in removed]
    dropped, triples = _edges(catalogue, columns, items, emptied, entity)
    items = {node: item for node, item in items.items() if node not in emptied or item != catalogue[node]}
    withdrawn = catalogue.withdrawn
    if not withdrawn.isdisjoint(returned) or not withdrawn.issuperset(gone):
        withdrawn = withdrawn.difference(returned).union(gone)
    return Change(items, columns, dropped, triples, withdrawn)


def _fault(number: int, why: str) -> ValueError:
    return ValueError(f"Row {number}: {why}")


def _rows(table: Any) -> Iterator[Row]:
    rows = table_rows(table)
    if rows is None or not all(isinstance(row, Mapping) for row in rows):
        raise ValueError("`rows` must be a list of dicts, each with an id and other columns of items.csv.")
    return ({column_name(str(name)): cell for name, cell in row.items()} for row in rows)


def _differing(catalogue: Catalogue, number: int, row: Row, only_new: bool) -> Row:
    """A row with its item's id and title, and only those other cells that are not the item's own values."""
    for name, cell in row.items():
        if name in ("id", "title") and isinstance(cell, bool | _NESTED):
            raise _fault(number, f"the {name} is {cell!r:.40}. Give text or a number.")
        if any(isinstance(part, _NESTED) for part in _parts(cell)):
            raise _fault(number, f"{name!r:.40} is {cell!r:.40}. Give text, a number, yes or no, or a list of those.")
    id_ = cell_text(row.get("id"))
    node = catalogue.node_of.get(id_)
    for name, cell in row.items():
        is_number = name in catalogue.columns and catalogue.columns[name].type == ColumnType.NUMBER
        # Among a new item's other numbers, NaN is how a table writes an empty cell.
        is_checked = is_price_name(name) or (is_number and node is not None)
        if is_checked and any(
            isinstance(x, Number | str) and _NOT_FINITE.fullmatch(str(x).strip()) for x in _parts(cell)
        ):
            raise _fault(number, f"{name!r:.40} is {cell!s:.40}. Give a number, or None to leave it empty.")
    if node is None:
        if id_ and "title" not in row:
            raise _fault(number, f"the item has no title, and its id {id_!r:.80} is not in the catalogue.")
        return row
    item = catalogue[node]
    if only_new:
        if node not in catalogue.withdrawn:
            raise _fault(number, f"the id {id_!r:.80} is already in the catalogue. Use `update_items` to change it.")
        row = dict.fromkeys(["title", "aliases", "description", *item.fields]) | row
    own = item.fields
    differing = {name: x for name, x in row.items() if not (type(x) is type(own.get(name, ...)) and x == own[name])}
    return {"title": item.title} | differing


def _parts(cell: Any) -> Iterable[Any]:
    return cell if isinstance(cell, list | tuple | set) else [cell]


def _check_cell(number: int, name: str, column: Column, cell: Any, value: Any) -> None:
    values = value if isinstance(value, list) else [] if value is None else [value]
    if column.type in (ColumnType.NUMBER, ColumnType.FLAG, ColumnType.YEAR) and len(values) < len(filled_values(cell)):
        held = column.type.value + f" in {column.unit}" * bool(column.unit)
        raise _fault(number, f"the column {name!r:.40} holds {held}, and {cell!r:.40} is something else.")
    if column.type == ColumnType.NUMBER and is_price_name(name) and min(values, default=0) < 0:
        raise _fault(number, f"{name!r:.40} is {cell!r:.40}, and a price cannot be negative.")


def _merged(old: Item, given: Item, row: Row, columns: Mapping[str, Column]) -> Item:
    fields = {name: x for name, x in {**old.fields, **given.fields}.items() if name in given.fields or name not in row}
    is_retold = any(columns[name].type == ColumnType.TEXT if name in columns else name == "description" for name in row)
    return replace(
        given,
        aliases=given.aliases if "aliases" in row else old.aliases,
        description=description_of(fields, columns) if is_retold else old.description,
        fields=fields,
    )


def _edges(
    catalogue: Catalogue,
    columns: Mapping[str, Column],
    items: Mapping[int, Item],
    emptied: Mapping[int, set[str]],
    entity: Callable[[str], int | None],
) -> tuple[list[tuple[int, str]], list[Triple]]:
    """The relations that are set afresh for each old item, and the edges of those and of the new items.

    A value becomes the catalogue's entity of that name, if there is one, as "science fiction" becomes "sci-fi".
    """
    relations, known = relations_of(columns), {column_name(name): name for name in catalogue.graph.relations}
    new: dict[str, str] = {}

    def spelt(value: str) -> str:
        return catalogue.names[node] if (node := entity(value)) else new.setdefault(name_key(value), value)

    def facts(item: Item) -> list[tuple[str, str]]:
        return [fact for name, value in item.fields.items() for fact in facts_of(relations[name], columns[name], value)]

    dropped, triples = [], list[Triple]()
    for node, item in items.items():
        own = facts(item)
        if node in emptied:
            before = facts(catalogue[node])
            afresh = {relation for relation, _ in {*own} ^ {*before}}
            # In a catalogue without columns, an item's values are only in the graph.
            afresh |= emptied[node] - columns.keys() - {*_NAMES, FEATURE}
            dropped += [(node, known[relation]) for relation in sorted(afresh) if relation in known]
            own = [fact for fact in own if fact[0] in afresh]
        triples += [(node, known.get(relation, relation), spelt(value)) for relation, value in own]
    return dropped, triples
