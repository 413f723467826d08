"""Makes a corpus of your own data, from a folder or from tables in memory."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from datasets_scripts.corpus import Corpus, Dialogue, hold_out_newest, make_splits
from modeling_tscr.catalogue_rows import table_rows

from .choices import ColumnChoices, Pairs
from .files import DataError, Records
from .interactions import interaction_header, read_histories
from .item_ids import ItemIds
from .own_catalogue import EDGE_HEADER, item_header, read_catalogue
from .own_dialogues import LogReader, message_header
from .tables import SUFFIXES, read_table

logger = logging.getLogger(__name__)

# The dialogues of an undivided log.
_WHOLE = "dialogues"
_SPLITS = {"train": "train", "test": "test"} | dict.fromkeys(("validation", "valid", "val", "dev"), "validation")
_STEMS = _SPLITS | {"messages": _WHOLE} | {part: part for part in (_WHOLE, "items", "graph", "interactions")}
# The file that a folder's model is measured on.
_REQUESTS = "requests"


def read_own_data(
    path: Path, roles: Pairs = None, unknown: Counter[str] | None = None, columns: Pairs = None, events: Pairs = None
) -> Corpus:
    """Read an own-data folder, or one file of items. For `unknown`, see `LogReader`."""
    files, choices = _find_files(path) if path.is_dir() else {"items": path}, ColumnChoices(columns)
    headers = {"items": item_header(choices), "graph": EDGE_HEADER, "interactions": interaction_header(choices)}
    parts = {part: read_table(file, headers.get(part) or message_header(choices)) for part, file in files.items()}
    return _corpus(path.resolve().name, parts, roles, unknown, choices, events)


def corpus_of(
    dialogues: Any = None,
    items: Any = None,
    graph: Any = None,
    roles: Pairs = None,
    *,
    interactions: Any = None,
    columns: Pairs = None,
    events: Pairs = None,
) -> Corpus:
    """A corpus from tables with the columns of an own-data folder: DataFrames, `Dataset`s or lists of dicts.

    Args:
        dialogues: A row a dialogue or a row a message, oldest first; or a dict of such tables by split.
        items: The only table that is required.
    """
    tables = {"graph": graph, "interactions": interactions}
    if not isinstance(dialogues, Mapping):
        tables[_WHOLE] = dialogues
    elif (
        "train" in dialogues
        and set(dialogues) <= set(_SPLITS)
        and len({*map(_SPLITS.get, dialogues)}) == len(dialogues)
    ):
        tables |= {_SPLITS[name]: split for name, split in dialogues.items()}
    else:
        raise ValueError(
            f"`dialogues` has the splits {[*dialogues]!r:.80}. Use train, and perhaps validation and test."
        )
    tables = {"items": items} | {part: table for part, table in tables.items() if table is not None}
    parts = {part: _in_memory(part, table) for part, table in tables.items()}
    return _corpus("own", parts, roles, None, ColumnChoices(columns), events)


def _in_memory(part: str, table: Any) -> Records:
    # `load_dataset` calls any table "train".
    rows = table_rows(table["train"] if isinstance(table, Mapping) and set(table) == {"train"} else table)
    if rows is None:
        raise ValueError(f"`{part}` must be a DataFrame, a Dataset or a list of dicts, not {type(table).__name__}.")
    return Records(f"`{part}`", [(line, row) for line, row in enumerate(rows, start=1) if not _is_blank(row)])


def _is_blank(row: Any) -> bool:
    return isinstance(row, Mapping) and all(
        cell is None or (isinstance(cell, str) and not cell) for cell in row.values()
    )


def items_file(path: Path) -> Path:
    """The file itself, or the one of a folder that holds the items."""
    if path.is_dir():
        return _find_files(path)["items"]
    if not path.is_file():
        raise DataError(path, None, "there is no such file or folder.")
    if path.suffix.casefold() not in SUFFIXES:
        raise DataError(path, None, f"this is not a table. Pass a file whose name ends in {', '.join(SUFFIXES)}.")
    return path


def _find_files(folder: Path) -> dict[str, Path]:
    """The file for each part of a corpus, whatever its letter case. An export may keep the name that it came with."""
    files: dict[str, Path] = {}
    listed = sorted(file for file in folder.iterdir() if file.is_file() and not file.name.startswith((".", "~$")))
    tables = [file for file in listed if file.suffix.casefold() in SUFFIXES and file.stem.casefold() != _REQUESTS]
    others = [file for file in tables if file.stem.casefold() not in _STEMS]
    for file in (file for file in tables if file not in others):
        part = _STEMS[file.stem.casefold()]
        rivals = ("train", _WHOLE) if part in ("train", _WHOLE) else (part,)
        if other := next((files[rival] for rival in rivals if rival in files), None):
            # A workbook beside a text file of its name is what that was saved from.
            if ".xls" in file.suffix.casefold() and file.stem == other.stem:
                logger.info("%s is not read, since %s is.", file, other.name)
                continue
            raise DataError(
                folder, None, f"both {other.name} and {file.name} hold the same part. Keep one of them there."
            )
        files[part] = file
    if "items" not in files and len(others) == 1:
        files["items"] = others.pop()
    if "items" not in files:
        hint = " For ReDial's files, add --dataset redial." if (folder / "test_data.jsonl").exists() else ""
        raise DataError(folder, None, f"there is no items.csv. Save your catalogue there under that name.{hint}")
    for file in others:
        logger.info("%s is not read, since no file of a corpus has that name.", file)
    return files


def _corpus(
    name: str,
    parts: dict[str, Records],
    roles: Pairs,
    unknown: Counter[str] | None,
    choices: ColumnChoices,
    events: Pairs,
) -> Corpus:
    catalogue, other_ids, notes = read_catalogue(parts["items"], parts.get("graph"), choices)
    ids, readings = ItemIds(catalogue, other_ids), {"items": notes}
    splits = _chat_splits(parts, LogReader(ids, choices, roles, unknown))
    if "interactions" in parts:
        histories, readings["interactions"] = read_histories(parts["interactions"], ids.find, choices, events)
        splits |= {split: _interleaved(splits.get(split, ()), some) for split, some in histories.items()}
    choices.check_applied()
    log = parts.get("train") or parts.get(_WHOLE) or parts.get("interactions") or parts["items"]
    return Corpus(name, make_splits(splits), catalogue, source=str(log.source), readings=readings)


def _chat_splits(parts: dict[str, Records], reader: LogReader) -> dict[str, Sequence[Dialogue]]:
    log = parts.get("train") or parts.get(_WHOLE)
    if log is None:
        if held_out := parts.get("validation") or parts.get("test"):
            raise DataError(held_out.source, None, "there are no dialogues to train on beside these. Add train.jsonl.")
        return {}
    train: Sequence[Dialogue] = reader.read(log)
    splits: dict[str, Sequence[Dialogue]] = {}
    for split in ("test", "validation"):
        if split in parts:
            splits[split] = reader.read(parts[split])
            if not splits[split]:
                raise DataError(parts[split].source, None, "there are no dialogues. Add some, or leave this split out.")
        elif split == "validation" or _WHOLE in parts:
            train, splits[split] = hold_out_newest(train)
    if not train:
        problem = "too few dialogues are left to train on once the newest are held out. Add more, or leave them out."
        raise DataError(log.source, None, problem)
    return {"train": train} | dict(reversed(splits.items()))


def _interleaved(*sources: Sequence[Dialogue]) -> list[Dialogue]:
    """One list in which each source is spread evenly, so that the newest part of it has the newest of each."""
    placed = [((place + 1) / len(source), row) for source in sources for place, row in enumerate(source)]
    return [row for _, row in sorted(placed, key=lambda pair: pair[0])]
