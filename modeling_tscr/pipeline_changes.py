"""The pipeline's calls that change its catalogue."""

import threading
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any

from .parsing_messages import read_ids
from .pipeline_edition import Edition

# Held while a catalogue changes or is saved. Requests never wait for it. A lock in each pipeline would not copy.
_CHANGING = threading.Lock()


class Changing:
    """Goes first among the pipeline's bases.

    Rows are dicts, a `Dataset` or a DataFrame with the columns of `items.csv`. No call trains anything. After one, the
    pipeline has a new `model` and `tokenizer`, which `save_pretrained` keeps. After an error it is unchanged. A request
    in another thread is answered wholly from the old catalogue or wholly from the new one.
    """

    _edition = Edition()

    def add_items(self, rows: Any) -> None:
        """Add items, each with a title and an id that is new or has been removed."""
        with _CHANGING:
            self._edition = self._edition.changed(rows, (), only_new=True)

    def update_items(self, rows: Any) -> None:
        """Change the given fields of some items. None clears a field.

        A row whose id is new is added if it has a title, and a row whose id has been removed brings that item back.
        """
        self.change_items(rows, ())

    def remove_items(self, ids: Any) -> None:
        """Stop offering some items. Chats and options may still name them."""
        self.change_items((), ids)

    def change_items(self, rows: Any, removed_ids: Any, before_commit: Callable[[], object] | None = None) -> None:
        """`update_items` and then `remove_items`, as one step.

        Args:
            before_commit: Called once the change is known to be good and before any request sees it, while no other
                change or save can run. If it raises an error, nothing changes.
        """
        removed = read_ids(removed_ids, "ids")
        with _CHANGING:
            edition = self._edition.changed(rows, removed)
            if before_commit:
                before_commit()
            self._edition = edition

    def item(self, id_: str | int, /) -> dict[str, Any]:
        """An item's `id`, `title`, `description` and `fields`, and whether it is `available`: in stock, not removed."""
        catalogue = self._edition.tokenizer.catalogue
        (node,) = catalogue.nodes_of(read_ids([id_], "id"))
        item = catalogue[node]
        described = {"id": item.id, "title": item.title, "description": item.description}
        return described | {"fields": deepcopy(dict(item.fields)), "available": bool(catalogue.in_stock[node])}

    def _write(self, folder: Path, *args: Any, **kwargs: Any) -> None:
        with _CHANGING:
            super()._write(folder, *args, **kwargs)  # type: ignore[misc]
