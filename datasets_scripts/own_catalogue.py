"""Reads the catalogue and graph of an own-data folder: `items.csv` and an optional `graph.tsv`."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path

from modeling_tscr.catalogue import Catalogue, Graph, Item, Triple

from .files import DataError, read_table


def read_catalogue(folder: Path) -> tuple[Catalogue, Graph]:
    file = folder / "items.csv"
    if not file.is_file():
        raise DataError(folder, None, "there is no items.csv. Add one with the columns id and title.")
    items: list[Item] = []
    lines: dict[str, int] = {}
    triples: list[Triple] = []
    for line, row in read_table(file, ("id", "title")):
        id_, title = row.pop("id"), " ".join(row.pop("title").split())
        if not id_ or not title:
            raise DataError(file, line, f"the item has no {'title' if id_ else 'id'}. Fill it in, or delete the row.")
        if id_ in lines:
            raise DataError(file, line, f"the id {id_!r} is also on line {lines[id_]}. Give each item its own id.")
        lines[id_] = line
        aliases, description = tuple(_values(row.pop("aliases", ""))), row.pop("description", "")
        triples += [(len(items), column, value) for column, cell in row.items() for value in _values(cell)]
        items.append(Item(id_, title, aliases, description))
    if not items:
        raise DataError(file, None, "there are no items. Add a row for each below the header.")

    if (folder / "graph.tsv").is_file():
        triples += _read_edges(folder / "graph.tsv", {item.id: node for node, item in enumerate(items)})
    return tuple(items), Graph.from_triples(len(items), _merge_spellings(triples))


def _read_edges(file: Path, item_nodes: dict[str, int]) -> Iterator[Triple]:
    for line, row in read_table(file, ("head", "relation", "tail"), header_optional=True):
        head, relation, tail = (" ".join(row[column].split()) for column in ("head", "relation", "tail"))
        if not (head and relation and tail):
            raise DataError(file, line, "an edge needs a head, a relation and a tail, with a tab between them.")
        yield item_nodes.get(head, head), relation, item_nodes.get(tail, tail)


def _values(cell: str) -> list[str]:
    return [" ".join(value.split()) for value in cell.split("|") if value.strip()]


def _merge_spellings(triples: list[Triple]) -> Iterator[Triple]:
    """Names that differ only in letter case or Unicode form are one entity or relation, spelt as it first appears."""
    entities: dict[str, str] = {}
    relations: dict[str, str] = {}

    def spelt(end: int | str) -> int | str:
        return end if isinstance(end, int) else entities.setdefault(_key(end), end)

    for head, relation, tail in triples:
        yield spelt(head), relations.setdefault(_key(relation), relation), spelt(tail)


def _key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
