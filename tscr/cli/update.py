"""`tscr update`: shows what a newer export does to a checkpoint, asks if that is much, and saves it."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import Any

from datasets_scripts.readers.choices import ColumnChoices
from datasets_scripts.readers.newer_export import read_newer_export
from modeling_tscr import Item
from modeling_tscr.checkpoint_files import read_run
from modeling_tscr.checkpoint_swapping import held
from tscr.checkpoints.folder import COLUMNS, changeable_folder, load_pipeline
from tscr.checkpoints.updating import Update, apply_export
from tscr.reports import show

_MOST_LISTED = 20
_MOST_LETTERS = 40


def update(args: argparse.Namespace) -> str:
    folder = changeable_folder(args.checkpoint, is_written=not args.dry_run)
    with nullcontext() if args.dry_run else held(folder):
        trained_with = read_run(folder).get(COLUMNS)
        choices = ColumnChoices(args.columns, earlier=trained_with)
        recommend = load_pipeline(args.checkpoint, args.device)
        takes_new_columns = args.new_columns or trained_with is not None
        export = read_newer_export(args.export, recommend.tokenizer.catalogue, choices, takes_new_columns)
        done = apply_export(recommend, export)
        show("\n".join(_described(done, None if args.all else _MOST_LISTED)))
        if done.is_empty:
            return "The checkpoint is up to date."
        if args.dry_run:
            return f"{done.doubt and f'This export {done.doubt}. '}Nothing was saved, since this is a dry run."
        if done.doubt and not args.yes:
            _confirm(f"This export {done.doubt}.")
        recommend.save_pretrained(folder)
    return f"Saved: {folder}"


def _confirm(doubt: str) -> None:
    if not (sys.stdin and sys.stdin.isatty()):
        raise ValueError(f"{doubt} Nothing was changed. If the export is whole and right, pass --yes.")
    print(f"{doubt} Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().casefold() not in ("y", "yes"):
        raise ValueError("Nothing was changed.")


def _described(done: Update, most: int | None) -> Iterator[str]:
    def section(verb: str, sign: str, items: Sequence[tuple[Item, dict[str, Any]]]) -> Iterator[str]:
        counts = Counter(name for _, changes in items for name in changes).most_common()
        columns = f" ({', '.join(f'{name}: {count:,}' for name, count in counts)})" if counts else ""
        yield f"{verb}: {len(items):,}{columns}"
        for item, changes in items[:most]:
            said = "; ".join(f"{name} {_short(old)} -> {_short(new)}" for name, (old, new) in changes.items())
            yield f"  {sign} {item.title:.80} [{item.id:.80}]{said and f': {said}'}"
        if most and len(items) > most:
            yield f"  and {len(items) - most:,} more, which --all lists"

    yield from section("Add", "+", [(item, {}) for item in done.added])
    yield from section("Change", "~", done.changed)
    yield from section("Withdraw", "-", [(item, {}) for item in done.withdrawn])
    yield f"Unchanged: {done.unchanged:,}"
    if done.new_columns:
        yield f"New columns, which every client will see: {', '.join(done.new_columns)}"


def _short(value: Any) -> str:
    text = "(empty)" if value is None else "|".join(map(str, value)) if isinstance(value, list) else str(value)
    return text if len(text) <= _MOST_LETTERS else f"{text[: _MOST_LETTERS - 3]}..."
