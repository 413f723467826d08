"""Keeps what is slow to prepare, under a name made of all that it depends on."""

import hashlib
import json
import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from .storage import Arrays, load, make_private, packed, store, unpacked

logger = logging.getLogger(__name__)

_MOST_BYTES = 4_000_000_000
_PACKAGES = ("modeling_tscr", "datasets_scripts", "tscr")


@dataclass(frozen=True)
class Cache:
    """A folder of entries. `key` stands for the data that all of them come from."""

    folder: Path
    key: str

    def arrays(self, name: str, make: Callable[[], Arrays], *settings: Any) -> Arrays:
        """What `make` gives. While one process makes an entry, any other that wants it waits."""
        file = self.folder / f"{name}-{digest([self.key, _code(), settings])}.safetensors"
        with ExitStack() as held:
            with suppress(OSError):
                make_private(self.folder)
                held.enter_context(FileLock(file.with_suffix(".lock")))
            if (arrays := load(file)) is not None:
                with suppress(OSError):
                    file.touch()
                return arrays
            logger.info("Preparing the %s", name.replace("-", " "))
            arrays = make()
            try:
                store(file, arrays)
            except OSError as error:
                logger.info("%s cannot be written (%s), so this is not cached.", self.folder, error.strerror)
            with suppress(OSError):  # another run may be deleting too
                self._shrink()
            return arrays

    def value(self, name: str, make: Callable[[], Any], *settings: Any) -> Any:
        """The same for a JSON value."""
        return unpacked(self.arrays(name, lambda: {"value": packed(make())}, *settings)["value"])

    def _shrink(self) -> None:
        """Past `_MOST_BYTES`, delete the entries that have gone unused for longest."""
        entries, total = {file: file.stat() for file in self.folder.glob("*.safetensors")}, 0
        for file in sorted(entries, key=lambda file: -entries[file].st_mtime_ns):
            total += entries[file].st_size
            if total > _MOST_BYTES:
                file.unlink(missing_ok=True)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


@cache
def _code() -> str:
    """Stands for the installed code and word lists, so that no entry outlives a change to them."""
    root, found = Path(__file__).parents[2], hashlib.sha256()
    for file in sorted(file for name in _PACKAGES for file in (root / name).rglob("*")):
        if file.suffix in (".py", ".json", ".toml", ".txt", ".tsv"):
            found.update(file.read_bytes())
    return found.hexdigest()
