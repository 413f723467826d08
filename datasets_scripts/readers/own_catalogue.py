"""Makes a catalogue and its graph from a table of items and an optional table of edges."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from modeling_tscr.catalogue import Catalogue
from modeling_tscr.catalogue_columns import Column
from modeling_tscr.catalogue_graph import Triple
from modeling_tscr.catalogue_rows import cell_text, column_name, read_items
from modeling_tscr.parsing_words import name_key

from .files import DataError, Records

logger = logging.getLogger(__name__)

ITEM_COLUMNS = ("id", "title")
EDGE_COLUMNS = ("head", "relation", "tail")
_USES = {Column.FLAGS: "a yes gives the item that feature", Column.PROSE: "it joins the description"}


def read_catalogue(table: Records, edges: Records | None = None) -> Catalogue:
    items, triples, columns = read_items(_by_column(table, ITEM_COLUMNS), partial(DataError, table.source))
    if not items:
        raise DataError(table.source, None, "there are no items. Add a row for each below the header.")
    for column, kind in columns.items():
        if kind != Column.ATTRIBUTES:
            use = _USES.get(kind, "it is not used")
            logger.info("%s: the column %r holds %s, so %s.", table.source, column, kind.value, use)
    if edges:
        triples += _read_edges(edges, {item.id: node for node, item in enumerate(items)})
    return Catalogue.from_triples(items, _merge_spellings(triples), columns)


def _by_column(table: Records, columns: Sequence[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, row in table.rows:
        if isinstance(row, list | tuple) and len(row) == len(columns):
            row = dict(zip(columns, row, strict=True))
        if not isinstance(row, Mapping):
            raise DataError(table.source, line, f"a row is a dict with {', '.join(columns)}, not {row!r:.40}.")
        yield line, {column_name(str(column)): cell for column, cell in row.items()}


def _read_edges(edges: Records, item_nodes: dict[str, int]) -> Iterator[Triple]:
    for line, row in _by_column(edges, EDGE_COLUMNS):
        head, relation, tail = (" ".join(cell_text(row.get(column)).split()) for column in EDGE_COLUMNS)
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
