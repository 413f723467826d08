"""Reads ReDial (Li et al., 2018): the official dialogues and catalogue, with a graph from `redial_graph`."""

import re
import zipfile
from collections.abc import Container, Iterator
from importlib.resources.abc import Traversable
from pathlib import Path

from datasets_scripts.corpus import Corpus, Dialogue, hold_out_newest, make_splits
from modeling_tscr.catalogue import Item

from .download import Source, require
from .files import DataError, read_records
from .redial_graph import SUBGRAPH_BLOB, read_catalogue
from .tables import header_with, read_table

_OFFICIAL = "https://raw.githubusercontent.com/ReDialData/website"
_VRICR = "https://raw.githubusercontent.com/zxd-octopus/VRICR/c7f7cc5dcda884c463140d5c1a928f332b563620/data/Redial_c2"
_IEVALM = "https://raw.githubusercontent.com/RUCAIBox/iEvaLM-CRS/162e2f442fb0799550af587dce0285a2d5ca897f/data/redial"
SOURCES = (
    Source(
        f"{_OFFICIAL}/27ae7ac0c212af62ca6b873cd5f08a469eda411e/redial_dataset.zip",
        "ea92d9c739ea95537fa6a193ae863ac86df62f63",
    ),
    Source(
        f"{_OFFICIAL}/849e9eb1bb60e312f8bf4daa82fc10a285e9318b/movies_with_mentions.csv",
        "d1a72b4f6caf152b15df9cb10fa06807b112697b",
    ),
    Source(f"{_VRICR}/entity2id.json", "46369170acf97875230b034aaeab26f34cdf36a6"),
    Source(f"{_VRICR}/dbpedia_subkg.json", SUBGRAPH_BLOB),
    Source(f"{_VRICR}/movie_ids.json", "fe46b9362d9d7601a1d78975bc873b75bc35f58b"),
    Source(f"{_IEVALM}/id2info.json", "ed97cdb34b2370636e78dcfc7d42a7bcdfce4033"),
)
_CREDITS = (
    "Dialogues and catalogue: ReDial (Li et al., 2018), CC BY 4.0",
    "Graph: DBpedia, through VRICR, CC BY-SA",
    "Genres, plots and credits: iEvaLM, MIT",
)
_MARKER = re.compile(r"@(\d+)")


def read_redial(folder: Path) -> Corpus:
    """Read a folder with the files of `SOURCES`, whose archive may be unpacked. Validation is the newest dialogues."""
    train_file, test_file = (_dialogue_file(folder, f"{split}_data.jsonl") for split in ("train", "test"))
    require(SOURCES[1:], folder)

    # The catalogue's nbMentions column counts test mentions too, so it is never read.
    table = read_table(folder / "movies_with_mentions.csv", header_with("movieid", "moviename"))
    items = [Item(row["movieid"], " ".join(row["moviename"].split())) for _, row in table.rows]
    ids = {item.id for item in items}
    older = list(_read_dialogues(train_file, ids))
    train, validation = hold_out_newest(older)
    splits = make_splits({"train": train, "validation": validation, "test": list(_read_dialogues(test_file, ids))})
    note = "Trained on a rebuilt copy of the training split." if any(row["rebuilt"] for row in older) else ""
    return Corpus("redial", splits, read_catalogue(folder, items), note, credits=_CREDITS)


def _dialogue_file(folder: Path, name: str) -> Traversable:
    if (folder / name).is_file():
        return folder / name
    archive = folder / SOURCES[0].name
    if zipfile.is_zipfile(archive):
        for member in zipfile.ZipFile(archive).namelist():
            if Path(member).name == name:
                return zipfile.Path(archive, member)
    raise DataError(folder, None, f"there is no {name}, nor an archive with it. Download {SOURCES[0].url}")


def _read_dialogues(file: Traversable, ids: Container[str]) -> Iterator[Dialogue]:
    for line, record in read_records(file):
        try:
            messages = [
                {
                    "role": "assistant" if message["senderWorkerId"] == record["respondentWorkerId"] else "user",
                    "content": message["text"],
                    "items": None,
                    "labels": [id_ for id_ in dict.fromkeys(_MARKER.findall(message["text"])) if id_ in ids],
                }
                for message in record["messages"]
            ]
            yield {"id": str(record["conversationId"]), "messages": messages, "rebuilt": "rebuilt" in record}
        except (KeyError, TypeError) as error:
            raise DataError(file, line, f"this is not a ReDial record ({error!r}). Use the official file.") from None
