"""Makes a catalogue and its graph from a table of items and an optional table of edges."""

import logging
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from modeling_tscr.catalogue import Catalogue
from modeling_tscr.catalogue_cells import cell_text
from modeling_tscr.catalogue_columns import Column, ColumnType
from modeling_tscr.catalogue_graph import Triple
from modeling_tscr.catalogue_roles import PARENT, POPULARITY, RATING, STOCK
from modeling_tscr.catalogue_rows import ItemRows, read_items
from modeling_tscr.parsing_words import name_key

from .choices import ITEM_USES, ColumnChoices
from .files import DataError, Origin, Records
from .item_table import NO_TITLE, itemised, title_columns
from .shop_exports import Products, Row, as_products
from .tables import Header, by_column, columns_in, header_with

logger = logging.getLogger(__name__)

_EDGE_COLUMNS = ("head", "relation", "tail")
EDGE_HEADER = header_with(*_EDGE_COLUMNS)._replace(implied=_EDGE_COLUMNS)
_USES = {
    ColumnType.CATEGORY: "links in the graph",
    ColumnType.YEAR: "links in the graph",
    ColumnType.FLAG: "a yes gives the item that feature",
    ColumnType.TEXT: "part of the description",
    ColumnType.CODE: "matched exactly",
}


class ReadCatalogue(NamedTuple):
    """A catalogue, the item behind each id or SKU of a variant, and how each column was read."""

    catalogue: Catalogue
    other_ids: dict[str, str]
    notes: dict[str, str]


class ItemTable(NamedTuple):
    """A row for each item, whose cells are still to be read.

    Attributes:
        has_ids: A column gave the ids.
        given: The types that the user has set.
        names: The name in `rows` of each column of `products`, unless it is ignored.
        notes: On the columns that gave the ids and the titles.
    """

    rows: list[Row]
    has_ids: bool
    given: dict[str, Column]
    names: dict[str, str]
    notes: dict[str, str]
    products: Products


def item_header(choices: ColumnChoices) -> Header:
    return Header(lambda names: bool(title_columns(choices.new_names(ITEM_USES, names).values())), "a title", NO_TITLE)


def item_rows(table: Records, choices: ColumnChoices, known: Catalogue | None = None) -> ItemTable:
    """For `known`, see `itemised`."""
    source, rows = table.source, list(by_column(table, ("id", "title")))
    if not rows:
        raise DataError(source, None, "there are no items. Add a row for each below the header.")
    written = columns_in(rows)
    choices.chosen(["ignore"], written)
    products = as_products(source, rows, written)
    names = choices.new_names(ITEM_USES, columns_in(products.rows))
    rows = [(line, {names[name]: cell for name, cell in row.items() if name in names}) for line, row in products.rows]
    rows, notes, has_ids = itemised(source, rows, list(names.values()), known)
    given = {names[column]: kind for column, kind in choices.types(names).items()}
    return ItemTable(rows, has_ids, given, names, notes, products)


def log_unread(source: Origin, read: ItemRows) -> None:
    for name in read.unread:
        logger.info("%s: the column %r holds %s.", source, name, _note(name, read.columns[name], read))


def read_catalogue(table: Records, edges: Records | None, choices: ColumnChoices) -> ReadCatalogue:
    rows, _, given, names, notes, (products, other_ids, format_) = item_rows(table, choices)
    source, columns = table.source, columns_in(products)
    read = read_items(rows, partial(DataError, source), given=given)

    notes |= {name: _note(name, column, read) for name, column in read.columns.items() if name not in notes}
    notes |= {"aliases": "other titles"} if "aliases" in names.values() else {}
    notes = {column: notes.pop(names[column], "empty") if column in names else "ignored" for column in columns} | notes
    log_unread(source, read)
    if format_:
        notes = {"(format)": f"a {format_} export, read as a row for each product with the columns below"} | notes
    triples = read.triples + (list(_read_edges(edges, {x.id: n for n, x in enumerate(read.items)})) if edges else [])
    catalogue = Catalogue.from_triples(read.items, _merge_spellings(triples), read.columns)
    if not catalogue.in_stock.any():
        raise DataError(source, None, "no item is in stock. If a column says so wrongly, pass --columns ignore=NAME.")
    if missing := len(catalogue) - catalogue.in_stock.sum():
        logger.info("%s: %d items are out of stock or hidden, and will not be offered.", source, missing)
    return ReadCatalogue(catalogue, other_ids, notes)


def _note(name: str, column: Column, read: ItemRows) -> str:
    is_number, use = column.type == ColumnType.NUMBER, _USES.get(column.type, "shown in the results")
    if STOCK.fullmatch(name) or PARENT.fullmatch(name):
        use = "whether the item is offered" if STOCK.fullmatch(name) else "joins variants"
    elif is_number and (POPULARITY.fullmatch(name) or RATING.fullmatch(name)):
        use = "a higher one ranks the item higher"
    note = column.type.value + f" in {column.unit}" * bool(column.unit)
    note += " with a decimal comma" * (column.decimal_mark == ",") + f", split at {column.separators!r}" * bool(
        column.separators
    )
    if unread := read.unread.get(name):
        line, text = unread[0]
        use += f"; {len(unread):,} cells are something else and count as empty, such as {text!r:.40} in line {line}"
    return f"{note} ({use})"


def _read_edges(edges: Records, item_nodes: dict[str, int]) -> Iterator[Triple]:
    for line, row in by_column(edges, _EDGE_COLUMNS):
        head, relation, tail = (" ".join(cell_text(row.get(column)).split()) for column in _EDGE_COLUMNS)
        if not (head and relation and tail):
            raise DataError(edges.source, line, "an edge needs a head, a relation and a tail. Fill in all three.")
        yield item_nodes.get(head, head), relation, item_nodes.get(tail, tail)


def _merge_spellings(triples: list[Triple]) -> Iterator[Triple]:
    """Names that differ only in letter case or Unicode form are one entity or relation, spelt as it first appears."""
    entities: dict[str, str] = {}
    relations: dict[str, str] = {}

    def spelt(end: int | str) -> int | str:
        return end if isinstance(end, int) else entities.setdefault(name_key(end), end)

    for head, relation, tail in triples:
        yield spelt(head), relations.setdefault(name_key(relation), relation), spelt(tail)
