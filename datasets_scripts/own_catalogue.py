"""Reads the catalogue and graph of an own-data folder: `items.csv` and an optional `graph.tsv`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from modeling_tscr.catalogue import Catalogue, Graph, Triple
from modeling_tscr.rows import name_key, read_items

from .files import DataError, read_table


def read_catalogue(folder: Path) -> tuple[Catalogue, Graph]:
    file = folder / "items.csv"
    if not file.is_file():
        raise DataError(folder, None, "there is no items.csv. Add one with the columns id and title.")
    items, triples = read_items(read_table(file, ("id", "title")), partial(DataError, file))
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


def _merge_spellings(triples: list[Triple]) -> Iterator[Triple]:
    """Names that differ only in letter case or Unicode form are one entity or relation, spelt as it first appears."""
    entities: dict[str, str] = {}
    relations: dict[str, str] = {}

    def spelt(end: int | str) -> int | str:
        return end if isinstance(end, int) else entities.setdefault(name_key(end), end)

    for head, relation, tail in triples:
        yield spelt(head), relations.setdefault(name_key(relation), relation), spelt(tail)
