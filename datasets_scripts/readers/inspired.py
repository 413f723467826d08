"""Reads INSPIRED (Hayati et al., 2020), in the files that UniCRS linked to DBpedia."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from datasets_scripts.corpus import Corpus, Dialogue, make_splits
from modeling_tscr.catalogue import Catalogue, Item

from .dbpedia import page_title
from .download import Source, require
from .files import DataError, read_records
from .numbered_graph import graph_ends, numbered_edges, read_item_numbers, read_numbering, read_relation_names

_UNICRS = "https://raw.githubusercontent.com/ShupeiLi/UniCRS/26469402746aeb06e7865b824a65818846c31161"
SOURCES = (
    Source(f"{_UNICRS}/data/inspired/train_data_dbpedia.jsonl", "ad25631328d2c5ca6c9cab063b2f85269803494f"),
    Source(f"{_UNICRS}/data/inspired/valid_data_dbpedia.jsonl", "b4eab67cf5ad03c7cfe7944957c14937fe305796"),
    Source(f"{_UNICRS}/data/inspired/test_data_dbpedia.jsonl", "0ca4a654b980ab2fd834a4583ffe4099d439f4f9"),
    Source(f"{_UNICRS}/data/inspired/entity2id.json", "0fcdccb9439bffe11bd8f8196cab54d399371629"),
    Source(f"{_UNICRS}/data/inspired/dbpedia_subkg.json", "b082d2dbde9930dd5182a6bf03a3b9635360b466"),
    Source(f"{_UNICRS}/data/inspired/relation2id.json", "798b171d568b94f588b9667570a7962936a40fae"),
    Source(f"{_UNICRS}/src/data/inspired/item_ids.json", "df06cdf5415132f923f071addb7f05218caf001a"),
)
_CREDITS = (
    "Dialogues: INSPIRED (Hayati et al., 2020), for which no licence is stated",
    "Links to DBpedia: UniCRS, MIT",
    "Graph: DBpedia, CC BY-SA",
)
_NOTE = "The catalogue is just the films that the three splits mention, so figures for unseen items are optimistic."
_FILES = {"train": "train", "validation": "valid", "test": "test"}
_ROLES = {"SEEKER": "user", "RECOMMENDER": "assistant"}


def read_inspired(folder: Path) -> Corpus:
    """Read a folder with the files of `SOURCES`. An item's id is its entity's number, and labels are `movie_link`."""
    require(SOURCES, folder)
    entities, films = read_numbering(folder / "entity2id.json"), read_item_numbers(folder / "item_ids.json")
    uris = {number: uri for uri, number in entities.items()}
    items = [Item(str(number), page_title(uris[number])) for number in films]
    relations = read_relation_names(folder / "relation2id.json")
    triples = numbered_edges(folder / "dbpedia_subkg.json", graph_ends(entities, films), relations)
    ids = {uris[number]: str(number) for number in films}
    splits = {name: list(_read_dialogues(folder / f"{x}_data_dbpedia.jsonl", ids)) for name, x in _FILES.items()}
    return Corpus("inspired", make_splits(splits), Catalogue.from_triples(items, triples), _NOTE, credits=_CREDITS)


def _read_dialogues(file: Path, ids: Mapping[str, str]) -> Iterator[Dialogue]:
    for line, record in read_records(file, array_to_a_line=True):
        try:
            messages = [
                {
                    "role": _ROLES[message["role"]],
                    "content": message["text"],
                    "items": None,
                    "labels": [ids[uri] for uri in dict.fromkeys(message["movie_link"]) if uri in ids],
                }
                for message in record
            ]
        except (KeyError, TypeError) as error:
            raise DataError(file, line, f"this is not an INSPIRED record ({error!r}). Use UniCRS's file.") from None
        yield {"id": f"{file.stem}-{line}", "messages": messages}
