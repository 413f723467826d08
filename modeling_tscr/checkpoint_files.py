"""Which files make a checkpoint, and the checksums that tie them to each other."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any

from .migrations import RETIRED_MODULES

CONFIG = "config.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
RUN = "run.json"
JOURNAL = "changes.jsonl"
CHECKSUMS = "checksums"
"""The key under which each of the two configs lists the files that were saved with it."""

_WEIGHTS = re.compile(r"model(-\d{5}-of-\d{5})?\.safetensors(\.index\.json)?")


def outdated(old: Set[str], new: Set[str]) -> set[str]:
    """The names of an older checkpoint's files that must go when the `new` ones come. Nobody else's are among them."""
    has_weights, has_tokenizer = any(map(_WEIGHTS.fullmatch, new)), TOKENIZER_CONFIG in new
    gone = set(filter(_WEIGHTS.fullmatch, old)) if has_weights else set()
    if has_tokenizer and TOKENIZER_CONFIG in old:
        gone.add("words.json")
    if has_weights and has_tokenizer and TOKENIZER_CONFIG in old:
        gone.add(JOURNAL)
    if has_weights and has_tokenizer and "configuration_tscr.py" in old:
        gone |= {file.name for file in Path(__file__).parent.glob("[!_]*.py")}
        gone |= {f"{name}.py" for name in RETIRED_MODULES if "checkpoint_files.py" not in old}
    return (gone & old) - new


def read_json(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except ValueError as error:
        raise ValueError(f"{file} is damaged ({error}). Copy the checkpoint again.") from None


def read_run(folder: Path) -> dict[str, Any]:
    """The record of the training run. It is empty where a checkpoint has none, as after `save_pretrained`."""
    return read_json(folder / RUN) if (folder / RUN).is_file() else {}


def record_checksums(record: Path, files: Iterable[Path]) -> None:
    content = read_json(record) | {CHECKSUMS: {file.name: _checksum(file) for file in files}}
    record.write_text(json.dumps(content, indent=2, sort_keys=True) + "\n", encoding="utf-8")


def check_checksum(file: Path, checksums: Mapping[str, str], record: str) -> None:
    """Refuse a file that differs from the one that `record` was saved with."""
    if file.name in checksums and _checksum(file) != checksums[file.name]:
        raise ValueError(
            f"{file.parent}: {file.name} is damaged, or it and {record} do not belong together. Take all the files "
            f'from one checkpoint. If you changed it on purpose, delete "{CHECKSUMS}" from {record}.'
        )


def _checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
