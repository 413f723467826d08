"""Shows how a recipe's cost grows with the corpus, on generated shops, with one thread and an empty cache.

    python benchmarks/scale.py tscrkg-plus 10000x7000 100000x70000 [--save FOLDER]

Each size is dialogues x items, smallest first. A run has two epochs and no refit. Times are processor time.
"""

import argparse
import logging
import resource
import sys
import tempfile
import time
from contextlib import redirect_stdout
from itertools import islice
from pathlib import Path
from statistics import median

import torch
from shops import shop

import tscr
from tscr.checkpoints.markdown import table


class Moments(logging.Handler):
    """When each note of a run was made."""

    def __init__(self) -> None:
        super().__init__()
        self.at: dict[str, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        self.at[record.getMessage().partition(":")[0]] = time.process_time()


def measure(recipe: str, size: str, save: Path | None) -> list[str]:
    num_dialogues, num_items = map(int, size.split("x"))
    items, dialogues = shop("mixed", num_items, seed=1)
    splits, moments = {"train": list(islice(dialogues, num_dialogues))}, Moments()
    logging.getLogger("tscr").addHandler(moments)
    start = time.process_time()
    with redirect_stdout(sys.stderr), tempfile.TemporaryDirectory() as cache:
        folder = save and save / size
        recommend = tscr.train(
            splits, items, recipe=recipe, cache_dir=cache, output_dir=folder, max_epochs=2, refit=False
        )
    requests = []
    for item in items[:100]:
        asked = time.process_time()
        recommend(f"I liked {item['title'].lower()}, but no jazz")
        requests.append(time.process_time() - asked)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    seconds = (moments.at["Training"] - start, moments.at["Epoch 2"] - moments.at["Epoch 1"])
    return [size, *(f"{each:.1f} s" for each in seconds), f"{peak:.1f} GB", f"{1000 * median(requests):.1f} ms"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recipe")
    parser.add_argument("sizes", nargs="+")
    parser.add_argument("--save", type=Path, help="keep each size's checkpoint here")
    args = parser.parse_args()
    torch.set_num_threads(1)
    rows = [measure(args.recipe, size, args.save) for size in args.sizes]
    print(table(["Size", "Preparing", "An epoch", "Peak memory", "An explained request"], rows))


if __name__ == "__main__":
    main()
