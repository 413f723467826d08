"""Lets a pipeline write its changes to a journal, and start from those that its folder's journal has."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import groupby
from pathlib import Path
from typing import Any

from .catalogue_cells import cell_text
from .catalogue_changes import read_change
from .catalogue_rows import column_name
from .checkpoint_files import JOURNAL
from .checkpoint_journal import Entry, Journal, read_journal
from .pipeline_edition import Edition


class Replaying:
    """Goes among the pipeline's bases, so that it has the journal's changes however its folder was opened."""

    _edition: Edition

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        tokenizer = self._edition.tokenizer
        if tokenizer.name_or_path and not getattr(tokenizer, "has_replayed", False):
            self._edition = _with_journal(self._edition, Path(tokenizer.name_or_path))
            # Another pipeline that is made of these parts may have later changes, which a replay would undo.
            self._edition.tokenizer.has_replayed = True


def change_durably(recommend: Any, journal: Journal, rows: list[dict[str, Any]], removed: list[str]) -> None:
    """`change_items`, with the change on the disk before any request sees it."""

    def record() -> None:
        catalogue = recommend.tokenizer.catalogue
        columns = read_change(catalogue, rows, removed, lambda _: None).columns
        journal.append(Entry(rows, removed, columns != catalogue.columns))

    recommend.change_items(rows, removed, before_commit=record)


def _with_journal(edition: Edition, folder: Path) -> Edition:
    entries = read_journal(folder)
    try:
        return reduce(_replayed, _batches(entries), edition)
    except ValueError as error:
        raise ValueError(
            f"{folder / JOURNAL} does not fit its checkpoint. {error} Mend the file, or delete it to go back to the "
            "catalogue as it was last saved."
        ) from None


def _batches(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
    for is_alone, run in groupby(entries, lambda entry: entry.alters_columns):
        together = list(run)
        yield from ([entry] for entry in together) if is_alone else [together]


def _replayed(edition: Edition, entries: Sequence[Entry]) -> Edition:
    """One step for all the entries, unless their cells together would be read otherwise than they were apart."""
    if len(entries) == 1:
        return edition.changed(entries[0].rows, entries[0].removed)
    with suppress(ValueError):
        changed = edition.changed(*_merged(entries))
        if changed.tokenizer.catalogue.columns == edition.tokenizer.catalogue.columns:
            return changed
    half = len(entries) // 2
    return _replayed(_replayed(edition, entries[:half]), entries[half:])


def _merged(entries: Sequence[Entry]) -> tuple[list[dict[str, Any]], list[str]]:
    """The last value of each cell, and the ids that no later row has brought back.

    >>> _merged([Entry([{"id": 7, "Price": 1}], ["7", "8"]), Entry([{"id": "7", "price": 2}], [])])
    ([{'id': '7', 'price': 2}], ['8'])
    """
    rows: dict[str, dict[str, Any]] = {}
    removed: dict[str, None] = {}
    for entry in entries:
        for written in entry.rows:
            row = {column_name(name): cell for name, cell in written.items()}
            id_ = cell_text(row.get("id"))
            rows.setdefault(id_, {}).update(row)
            removed.pop(id_, None)
        removed |= dict.fromkeys(entry.removed)
    return list(rows.values()), list(removed)
