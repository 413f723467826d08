"""The changes to a checkpoint's catalogue since it was saved, in a file of JSON lines beside it.

The first line names the save that they belong to, and each further line is one `Entry`.
"""

import hashlib
import json
import logging
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from .checkpoint_files import CHECKSUMS, CONFIG, JOURNAL, TOKENIZER_CONFIG, read_json
from .checkpoint_swapping import held

logger = logging.getLogger(__name__)


class Entry(NamedTuple):
    """The arguments of one `change_items`.

    Attributes:
        alters_columns: It adds a column or alters how one is read. That is judged from the rows of one call, so this
            entry is never merged with others.
    """

    rows: list[dict[str, Any]]
    removed: list[str]
    alters_columns: bool = False


def read_journal(folder: Path) -> list[Entry]:
    """The changes to the checkpoint that is in `folder` now."""
    owner, entries, _ = _read(folder / JOURNAL)
    if entries and owner != _identity(folder):
        logger.warning("%s is not applied, since it belongs to a checkpoint that has been replaced.", folder / JOURNAL)
        return []
    return entries


class Journal:
    """Appends to the journal of a folder that this process holds. `open_journal` makes one."""

    def __init__(self, folder: Path) -> None:
        self._file, self._owner = folder / JOURNAL, _identity(folder)
        owner, _, self._size = _read(self._file)
        if self._size and owner != self._owner:
            aside = self._file.replace(self._file.with_suffix(f".{owner}.jsonl"))
            logger.warning("%s holds the changes to a checkpoint that has been replaced. They are not applied.", aside)
            self._size = 0
        elif self._file.exists():
            os.truncate(self._file, self._size)

    def append(self, entry: Entry) -> None:
        """Returns once the entry is on the disk. After an `OSError`, it is not there."""
        folder, is_first = self._file.parent, not self._size
        if _identity(folder) != self._owner or (self._file.stat().st_size if self._file.exists() else 0) != self._size:
            raise OSError("the checkpoint or its journal has been replaced since it was opened. Restart the server")
        lines = [*[{"checkpoint": self._owner}] * is_first, entry._asdict()]
        text = "".join(f"{json.dumps(line, separators=(',', ':'))}\n" for line in lines).encode()
        mode = stat.S_IMODE((folder / CONFIG).stat().st_mode) & 0o666 | 0o600
        try:
            with open(self._file, "ab", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
                stream.write(text)
                stream.flush()
                os.fsync(stream.fileno())
            if is_first:
                _sync_names(folder)
        except OSError:
            with suppress(OSError):
                os.truncate(self._file, self._size)
            raise
        self._size += len(text)


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    """Hold a checkpoint's folder, so that no other process writes there. Load the checkpoint only after this."""
    with held(folder):
        yield Journal(folder)


def _read(file: Path) -> tuple[str, list[Entry], int]:
    """The save that a journal belongs to, its entries, and how many bytes those take.

    A kill can leave the last line without its end. That change was never acknowledged, and is left out.
    """
    try:
        *lines, _ = file.read_bytes().split(b"\n")
    except FileNotFoundError, NotADirectoryError:
        lines = []
    # A power cut can leave zeros where the first part of that line should be.
    if lines and b"\0" in lines[-1]:
        lines.pop()
    owner, entries = "", list[Entry]()
    for number, line in enumerate(lines, 1):
        try:
            stored = json.loads(line)
            if number == 1:
                owner = bytes.fromhex(stored["checkpoint"]).hex()
            else:
                entries.append(_checked(Entry(**stored)))
        except ValueError, TypeError, KeyError:
            raise ValueError(
                f"{file}, line {number}: this line is damaged. Mend it, or delete the file to go back to the catalogue "
                "as it was last saved."
            ) from None
    return owner, entries, sum(map(len, lines)) + len(lines)


def _checked(entry: Entry) -> Entry:
    if not all(isinstance(row, dict) for row in entry.rows) or not all(isinstance(x, str) for x in entry.removed):
        raise TypeError
    return entry


def _identity(folder: Path) -> str:
    """Stands for the weights and the catalogue. Where the configs have checksums, their settings may be edited."""
    configs = (read_json(folder / name) for name in (CONFIG, TOKENIZER_CONFIG))
    return hashlib.sha256(json.dumps([x.get(CHECKSUMS, x) for x in configs], sort_keys=True).encode()).hexdigest()[:16]


def _sync_names(folder: Path) -> None:
    with suppress(OSError):  # Windows and some mounts cannot do this for a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
