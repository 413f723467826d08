"""Files of arrays that are written whole or not at all, and whose damage is noticed."""

import json
import os
import tempfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

Arrays = dict[str, np.ndarray]

HALF_WRITTEN = ".writing-"
"""How the name starts of a folder that a killed `write_whole` has left."""


def make_private(folder: Path) -> None:
    """Make sure of a folder that only its owner can look into, for files that hold chats."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)


def write_whole(file: Path, content: bytes, private: bool = False) -> None:
    """After a kill or a full disk, `file` is as it was."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=HALF_WRITTEN) as scratch:
        Path(scratch, file.name).touch(0o600 if private else 0o666)
        with Path(scratch, file.name).open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        Path(scratch, file.name).replace(file)


def write_json(file: Path, value: Any, indent: int | None = 2) -> None:
    write_whole(file, (json.dumps(value, indent=indent) + "\n").encode())


def store(file: Path, arrays: Arrays) -> None:
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    write_whole(file, save(arrays | {"checksum": np.array(_checksum(arrays))}), private=True)


def load(file: Path) -> Arrays | None:
    """What `store` wrote, or None if the file is missing or damaged."""
    try:
        arrays = load_file(file)
    except OSError, SafetensorError:
        return None
    return arrays if np.array_equal(arrays.pop("checksum", ()), _checksum(arrays)) else None


def packed(value: Any) -> np.ndarray:
    """Any JSON value as an array."""
    return np.frombuffer(json.dumps(value, separators=(",", ":")).encode(), np.uint8)


def unpacked(array: np.ndarray) -> Any:
    return json.loads(array.tobytes())


def ungrouped(groups: Mapping[str, Arrays]) -> Arrays:
    """Groups of arrays in a form that can be stored."""
    return {f"{group}/{name}": array for group, arrays in groups.items() for name, array in arrays.items()}


def grouped(arrays: Arrays) -> dict[str, Arrays]:
    groups: dict[str, Arrays] = {}
    for key, array in arrays.items():
        group, name = key.split("/")
        groups.setdefault(group, {})[name] = array
    return groups


def _checksum(arrays: Arrays) -> int:
    total = 0
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(array.ravel().data, zlib.crc32(f"{name}{array.dtype}{array.shape}".encode(), total))
    return total
