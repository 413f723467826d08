"""Makes a corpus of your own data, from a folder or from tables in memory."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from datasets_scripts.corpus import Corpus, Dialogue, hold_out_newest, make_splits
from modeling_tscr.catalogue_rows import table_rows

from .files import DataError, Records, read_records, read_table
from .own_catalogue import EDGE_COLUMNS, ITEM_COLUMNS, read_catalogue
from .own_dialogues import MESSAGE_COLUMNS, LogReader, Roles

logger = logging.getLogger(__name__)

# The dialogues of an undivided log.
_WHOLE = "dialogues"
_SPLITS = {"train": "train", "test": "test"} | dict.fromkeys(("validation", "valid", "val", "dev"), "validation")
_STEMS = _SPLITS | {"dialogues": _WHOLE, "messages": _WHOLE, "items": "items", "graph": "graph"}
_TABLES, _RECORDS, _WORKBOOKS = (".csv", ".tsv"), (".jsonl", ".json"), (".xlsx", ".xls", ".ods", ".numbers")


def read_own_data(folder: Path, roles: Roles = None, unknown: Counter[str] | None = None) -> Corpus:
    """Read an own-data folder. For `unknown`, see `LogReader`."""
    files = _find_files(folder)
    for part, missing in {
        "train" if "train" in files else _WHOLE: "no dialogues. Add dialogues.jsonl, train.jsonl or messages.csv.",
        "items": "no items.csv. Add one with the columns id and title.",
    }.items():
        if part not in files:
            hint = " For ReDial's files, add --dataset redial." if (folder / "test_data.jsonl").exists() else ""
            raise DataError(folder, None, f"there {'is' if part == 'items' else 'are'} {missing}{hint}")

    def opened(part: str) -> Records:
        file, columns = files[part], {"items": ITEM_COLUMNS, "graph": EDGE_COLUMNS}.get(part, MESSAGE_COLUMNS)
        if file.suffix.casefold() in _TABLES:
            return Records(file, read_table(file, columns, header_optional=part == "graph"))
        return Records(file, read_records(file))

    return _corpus(folder.resolve().name, {part: opened(part) for part in files}, roles, unknown)


def corpus_of(dialogues: Any, items: Any, graph: Any = None, roles: Roles = None) -> Corpus:
    """A corpus from tables with the columns of an own-data folder: DataFrames, `Dataset`s or lists of dicts.

    Args:
        dialogues: A row a dialogue or a row a message, oldest first; or a dict of such tables by split.
    """
    tables = {"items": items} | ({} if graph is None else {"graph": graph})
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
    return _corpus("own", {part: _in_memory(part, table) for part, table in tables.items()}, roles, None)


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


def _find_files(folder: Path) -> dict[str, Path]:
    """The file for each part of a corpus, whatever its letter case."""
    files: dict[str, Path] = {}
    listed = sorted(file for file in folder.iterdir() if file.is_file() and not file.name.startswith("."))
    for file in (file for file in listed if file.suffix.casefold() in (*_TABLES, *_RECORDS)):
        part = _STEMS.get(file.stem.casefold())
        rivals = ("train", _WHOLE) if part in ("train", _WHOLE) else (part,)
        if other := next((files[rival] for rival in rivals if rival in files), None):
            raise DataError(
                folder, None, f"both {other.name} and {file.name} hold the same part. Keep one of them there."
            )
        if part:
            files[part] = file
        else:
            logger.info("%s is not read, since no file of a corpus has that name.", file)
    for file in listed:
        part = _STEMS.get(file.stem.casefold())
        if file.suffix.casefold() in _WORKBOOKS and part and part not in files and "train" not in (part, *files):
            raise DataError(file, None, f"a workbook is not read. Save the sheet as {file.stem}.csv, in UTF-8.")
    return files


def _corpus(name: str, parts: dict[str, Records], roles: Roles, unknown: Counter[str] | None) -> Corpus:
    catalogue = read_catalogue(parts["items"], parts.get("graph"))
    reader, log = LogReader(catalogue, roles, unknown), parts.get("train") or parts[_WHOLE]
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
        problem = "too few dialogues are left to train on once the newest are held out. Add more."
        raise DataError(log.source, None, problem)
    dialogues = make_splits({"train": train} | dict(reversed(splits.items())))
    return Corpus(name, dialogues, catalogue, source=str(log.source))
