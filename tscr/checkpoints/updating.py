"""Brings a pipeline's catalogue into line with a newer export, and says what that has changed."""

import re
from dataclasses import dataclass
from typing import Any

from datasets_scripts.readers.files import DataError
from datasets_scripts.readers.newer_export import NewerExport
from modeling_tscr import Catalogue, Item, RecommendationPipeline

_MUCH = 0.25


@dataclass(frozen=True)
class Update:
    """What an export does to a catalogue.

    Attributes:
        added: New items, and withdrawn ones that come back.
        changed: Each item that stays, with the old and the new value of whatever differs in it.
        doubt: Why the export may be cut short or misread, or nothing.
    """

    added: list[Item]
    changed: list[tuple[Item, dict[str, tuple[Any, Any]]]]
    withdrawn: list[Item]
    unchanged: int
    new_columns: list[str]
    doubt: str

    @property
    def is_empty(self) -> bool:
        return not (self.added or self.changed or self.withdrawn)


def apply_export(recommend: RecommendationPipeline, export: NewerExport) -> Update:
    """Change the pipeline, in memory. The update is read from the two catalogues, so it is just what a save keeps."""
    old, price = recommend.tokenizer.catalogue, recommend.tokenizer.reader.facets.price
    listed = {row["id"] for row in export.rows}
    try:
        recommend.change_items(export.rows, [item.id for item in old if item.id not in listed])
    except ValueError as error:
        if found := re.match(r"Row (\d+): (.*)", str(error), re.S):
            raise DataError(export.source, export.lines[int(found[1]) - 1], found[2]) from None
        raise
    new = recommend.tokenizer.catalogue
    for name, column in export.columns.items():
        if name in new.columns and new.columns[name].type != column.type:
            raise ValueError(
                f"The new column {name!r} would hold {new.columns[name].type.value}, and not {column.type.value}. Only "
                f"training can set that. Train again, or leave it out with --columns ignore={name}."
            )
    return _between(old, new, price)


def _between(old: Catalogue, new: Catalogue, price: str | None) -> Update:
    before, after = ({*range(len(each))} - each.withdrawn for each in (old, new))
    kept, gone = sorted(before & after), sorted(before - after)
    changed = [(new[node], _differences(old[node], new[node])) for node in kept if old[node] != new[node]]
    priced = [node for node in kept if price in old[node].fields]
    unpriced = [node for node in priced if price not in new[node].fields]
    doubts = [
        f"{verb} {len(some):,} of the {len(whole):,} items"
        for verb, some, whole in (("withdraws", gone, before), ("clears the price of", unpriced, priced))
        if len(some) > max(1, _MUCH * len(whole))
    ]
    return Update(
        added=[new[node] for node in sorted(after - before)],
        changed=changed,
        withdrawn=[old[node] for node in gone],
        unchanged=len(kept) - len(changed),
        new_columns=[name for name in new.columns if name not in old.columns],
        doubt=" and ".join(doubts),
    )


def _differences(old: Item, new: Item) -> dict[str, tuple[Any, Any]]:
    before, after = ({"title": x.title, "aliases": list(x.aliases) or None, **x.fields} for x in (old, new))
    pairs = {name: (before.get(name), after.get(name)) for name in before | after}
    differing = {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
    return differing or {"description": (old.description, new.description)}
