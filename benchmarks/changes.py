"""Times changes to the catalogue of a checkpoint, each with the request that follows it, on one thread.

    python benchmarks/changes.py CHECKPOINT [--repeats 30] [--in_a_row 500] [--enlarge OTHER]

New items are made from the checkpoint's own, each with a new word at the start of its title. The checkpoint needs a
column of prices, and is not written to. Times are processor time, with the wall time of the median beside them.

With `--enlarge`, CHECKPOINT is first trained on 70,000 items that are made from those of a shop's OTHER checkpoint.
"""

import argparse
import random
import resource
import string
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import count, product
from statistics import median
from typing import Any

import torch
from shops import _SYLLABLES

import tscr
from tscr.checkpoints.folder import load_pipeline
from tscr.checkpoints.markdown import table


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Milliseconds of processor time and of wall time."""
    processor, wall = time.process_time(), time.perf_counter()
    work()
    return 1000 * (time.process_time() - processor), 1000 * (time.perf_counter() - wall)


def peak_memory() -> str:
    return (
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == 'darwin' else 1024) / 1e9:.2f} GB"
    )


def enlarged(checkpoint: str, size: int = 70_000) -> list[dict[str, Any]]:
    """Rows like a shop's own, each with a made-up name at the start of its title, another price, and a rating."""
    items, draw = load_pipeline(checkpoint).tokenizer.catalogue.items, random.Random(0)
    names, rows = ["".join(parts).upper() for parts in product(_SYLLABLES, repeat=3)], []
    for number in range(size):
        item, name = draw.choice(items), draw.choice(names)
        row = {"id": f"i{number}", "title": f"{name} {item.title.split(' ', 1)[-1]}", **item.fields, "name": [name]}
        row["price"] = round(item.fields["price"] * draw.uniform(0.8, 1.2), 2)
        rows.append(row | {"rating": round(draw.uniform(2, 5), 1), "reviews": draw.randrange(500), "available": True})
    return rows


class Trial:
    """A pipeline, with random rows and requests for it."""

    def __init__(self, checkpoint: str) -> None:
        self.recommend = load_pipeline(checkpoint, "cpu")
        self._draw, self._numbers = random.Random(0), count()
        self.price = self.recommend.tokenizer.reader.facets.price_column or sys.exit("The catalogue has no prices.")
        self._items = [item for item in self.recommend.tokenizer.catalogue if self.price in item.fields]

    def request(self) -> None:
        liked, other = self._draw.sample(self._items, 2)
        wish = next((x[0] for x in other.fields.values() if isinstance(x, list)), "something")
        self.recommend(f"I liked {liked.title}. Now {wish} under {other.fields[self.price]}")

    def id(self) -> str:
        return self._draw.choice(self._items).id

    def title(self) -> str:
        word = "".join(self._draw.choices(string.ascii_lowercase, k=8)).capitalize()
        return f"{word} {self._draw.choice(self._items).title.split(maxsplit=1)[-1]}"

    def set(self, column: str, value: Callable[[], Any], rows: int = 1) -> None:
        self.recommend.update_items([{"id": x.id, column: value()} for x in self._draw.sample(self._items, rows)])

    def add(self, rows: int = 1) -> None:
        like = self._draw.choices(self._items, k=rows)
        self.recommend.add_items(
            [{**x.fields, "id": f"new-{next(self._numbers)}", "title": self.title()} for x in like]
        )

    def measure(self, name: str, change: Callable[[], object], repeats: int) -> list[str]:
        changes, requests = zip(*((timed(change), timed(self.request)) for _ in range(repeats)), strict=True)
        processor, wall = zip(*changes, strict=True)
        times = (processor[0], median(processor), median(wall), max(processor), median(x for x, _ in requests))
        return [name, *(f"{each:,.1f} ms" for each in times), peak_memory()]


def main(checkpoint: str, repeats: int, in_a_row: int, enlarge: str | None) -> None:
    torch.set_num_threads(1)
    if enlarge:
        tscr.train(items=enlarged(enlarge), output_dir=checkpoint)
    trial, draw = Trial(checkpoint), random.Random(1)
    for _ in range(repeats):
        trial.request()
    reprice = partial(trial.set, trial.price, lambda: draw.randrange(500, 3000) / 100)
    cases: list[tuple[str, Callable[[], object], int]] = [
        ("None", lambda: None, repeats),
        ("A price", reprice, repeats),
        ("Out of stock", partial(trial.set, "available", lambda: False), repeats),
        ("A rating", partial(trial.set, "rating", lambda: draw.randrange(20, 50) / 10), repeats),
        ("A removal", lambda: trial.recommend.remove_items([trial.id()]), repeats),
        ("An addition", trial.add, repeats),
        (f"{in_a_row:,} more, one by one", trial.add, in_a_row),
        ("An addition after those", trial.add, repeats),
        ("A title", partial(trial.set, "title", trial.title), repeats),
        *((f"{rows:,} prices", partial(reprice, rows), 1) for rows in (100, 1000)),
        *((f"{rows:,} additions", partial(trial.add, rows), 1) for rows in (100, 1000)),
    ]
    header = ["Change", "First", "Median", "Median, wall time", "Slowest", "Next request", "Peak memory"]
    print(table(header, [trial.measure(*case) for case in cases]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkpoint")
    parser.add_argument("--repeats", type=int, default=30)
    parser.add_argument("--in_a_row", type=int, default=500)
    parser.add_argument("--enlarge", metavar="OTHER")
    main(**vars(parser.parse_args()))
