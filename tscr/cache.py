"""Writes cache entries so that no reader ever sees half of one."""

import tempfile
from pathlib import Path

from safetensors.torch import save_file
from torch import Tensor


def store(file: Path, tensors: dict[str, Tensor], metadata: dict[str, str] | None = None) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        save_file(tensors, Path(scratch, file.name), metadata)
        Path(scratch, file.name).replace(file)
