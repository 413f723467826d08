"""Merges ReDial's DBpedia subgraph and its film metadata into one graph."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from modeling_tscr.catalogue import Catalogue, Item
from modeling_tscr.catalogue_graph import Triple
from modeling_tscr.parsing_words import phrase_of, split_qualifier

from .files import DataError, read_json
from .numbered_graph import graph_ends, numbered_edges, read_item_numbers, read_numbering
from .redial_records import without_contradictions

SUBGRAPH_BLOB = "307d5f987fab1bbc9d3d3c07ffd117e2241336da"
# The subgraph only numbers its relations. These names are inferred from the edges it shares with UniCRS's graph.
RELATIONS = {
    19: "cinematography",
    25: "country",
    31: "editing",
    69: "starring",
    71: "musicComposer",
    114: "producer",
    122: "director",
    125: "writer",
    135: "genre",
    150: "language",
    183: "distributor",
}
_CREDITS = {"star": "starring", "director": "director", "writer": "writer"}


def read_catalogue(folder: Path, items: Sequence[Item]) -> Catalogue:
    """The films with their plots, and the graph."""
    dbpedia = list(dbpedia_triples(folder, items))
    metadata, dbpedia = without_contradictions(items, read_json(folder / "id2info.json"), dbpedia)
    items = [replace(item, description=metadata.get(item.id, {}).get("plot", "")) for item in items]
    return Catalogue.from_triples(items, [*dbpedia, *_metadata_triples(items, metadata, dbpedia)])


def dbpedia_triples(folder: Path, items: Sequence[Item]) -> Iterator[Triple]:
    films = read_item_numbers(folder / "movie_ids.json")
    if len(films) != len(items):
        problem = f"it has {len(films):,} ids for {len(items):,} films. Use the official, unedited catalogue."
        raise DataError(folder / "movie_ids.json", None, problem)
    ends = graph_ends(read_numbering(folder / "entity2id.json"), films)
    return numbered_edges(folder / "dbpedia_subkg.json", ends, RELATIONS)


def _metadata_triples(items: Sequence[Item], metadata: Mapping[str, Any], dbpedia: list[Triple]) -> Iterator[Triple]:
    """Genres, decades and credits. A person takes DBpedia's entity of that name, where there is one."""
    films: dict[str, set[int]] = defaultdict(set)
    for head, _, tail in dbpedia:
        if isinstance(head, int) and isinstance(tail, str):
            films[tail].add(head)
    namesakes: dict[str, list[str]] = defaultdict(list)
    for name in {end for head, _, tail in dbpedia for end in (head, tail) if isinstance(end, str)}:
        # "Common (rapper)" is the actor Common only because a film links to him; "Chicago (band)" is nobody.
        if name in films or not name.endswith(")"):
            namesakes[_person_key(name)].append(name)

    for node, item in enumerate(items):
        year = split_qualifier(item.title)[1]
        if len(year) == 4 and year.isdigit():
            yield node, "decade", f"{year[:3]}0s"
        facts = metadata.get(item.id, {})
        for genre in facts.get("genre", ()):
            yield node, "genre", genre
        for field, relation in _CREDITS.items():
            for person in filter(str.strip, facts.get(field, ())):
                known = namesakes.setdefault(_person_key(person), [person.strip()])
                yield node, relation, max(known, key=lambda name: (node in films[name], len(films[name]), name))


def _person_key(name: str) -> str:
    """The same for "J.K. Simmons" and "J. K. Simmons (actor)"."""
    return phrase_of(split_qualifier(name)[0]).replace(" ", "")
