"""Trains a recipe on generated shops, and prints it beside the best baseline on 600 further dialogues.

    python benchmarks/own_data.py 200x100 2000x500 [--rules mixed] [--seed 1] [--recipe tscrkg] [--threads 1]

Each size is dialogues x items. Every run starts with an empty cache.
"""

import argparse
import resource
import sys
import tempfile
import time
from contextlib import redirect_stdout
from itertools import islice
from statistics import median
from typing import Any

import torch
from shops import RULES, Row, shop

import tscr
from tscr.markdown import table

_METRICS = ("recall@10", "recall@50", "mrr")
_COLUMNS = (
    "Size",
    "Rule",
    "Model",
    "Best baseline",
    "Behind at p < .05",
    "Epochs",
    "Processor time",
    "Peak memory so far",
    "Request",
)


def figures(result: dict[str, Any]) -> str:
    return " / ".join(f"{result[metric]:.3f}" for metric in _METRICS)


def request(recommend: Any, items: list[Row]) -> float:
    """The median processor time for one explained sentence."""
    times = []
    for item in items[:100]:
        start = time.process_time()
        recommend(f"I liked {item['title'].lower()}, but no jazz")
        times.append(time.process_time() - start)
    return median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sizes", nargs="+")
    parser.add_argument("--rules", nargs="+", choices=RULES, default=RULES)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--recipe")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    print(table(_COLUMNS, []))
    for size in args.sizes:
        num_dialogues, num_items = map(int, size.split("x"))
        for rule in args.rules:
            items, dialogues = shop(rule, num_items, args.seed)
            splits = {"test": list(islice(dialogues, 600)), "train": list(islice(dialogues, num_dialogues))}
            start = time.process_time()
            with redirect_stdout(sys.stderr), tempfile.TemporaryDirectory() as cache:
                recommend = tscr.train(splits, items, recipe=args.recipe, seed=args.seed, cache_dir=cache)
            seconds, run = time.process_time() - start, recommend.run
            result = run["results"][1]
            baselines, epochs = result["baselines"], len(run["history"]) + run["epochs"]
            best = max(baselines, key=lambda name: sum(baselines[name][metric] for metric in _METRICS))
            behind = [
                f"{name} on {metric}"
                for name, theirs in baselines.items()
                for metric in _METRICS
                if theirs[metric] > result[metric] and theirs["p"][metric] < 0.05
            ]
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
            cells = [size, rule, figures(result), f"{figures(baselines[best])}, {best}", ", ".join(behind) or "none"]
            cells += [str(epochs), f"{seconds:.0f} s", f"{peak:.1f} GB", f"{1000 * request(recommend, items):.1f} ms"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
