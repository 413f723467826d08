"""The pipeline's calls that change its catalogue."""

import threading
from pathlib import Path
from typing import Any

from .pipeline_edition import Edition

# Held while a catalogue changes or is saved. Requests never wait for it. A lock in each pipeline would not copy.
_CHANGING = threading.Lock()


class Changing:
    """Goes first among the pipeline's bases."""

    _edition = Edition()

    def add_items(self, rows: Any) -> None:
        """Add items without retraining, from dicts, a `Dataset` or a DataFrame with the columns of `items.csv`.

        The pipeline gets a new `model` and `tokenizer`, which `save_pretrained` keeps. After an error it is unchanged.
        A request in another thread is answered from the old catalogue or from the new one.
        """
        with _CHANGING:
            self._edition = self._edition.with_items(rows)

    def _write(self, folder: Path, *args: Any, **kwargs: Any) -> None:
        with _CHANGING:
            super()._write(folder, *args, **kwargs)  # type: ignore[misc]
