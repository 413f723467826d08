"""Trains the default recipe on generated shops, and prints it beside the best baseline on 600 further dialogues.

    python benchmarks/own_data.py 200x100 2000x500 [--rules mixed] [--seed 1]

Each size is dialogues x items.
"""

import argparse
import sys
import tempfile
from contextlib import redirect_stdout
from itertools import islice
from typing import Any

from shops import RULES, shop

import tscr

_METRICS = ("recall@10", "recall@50", "mrr")


def figures(result: dict[str, Any]) -> str:
    return " / ".join(f"{result[metric]:.3f}" for metric in _METRICS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sizes", nargs="+")
    parser.add_argument("--rules", nargs="+", choices=RULES, default=RULES)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    print(f"| Size | Rule | Model | Best baseline | Behind at p < .05 |\n|{' --- |' * 5}")
    for size in args.sizes:
        num_dialogues, num_items = map(int, size.split("x"))
        for rule in args.rules:
            items, dialogues = shop(rule, num_items, args.seed)
            splits = {"test": list(islice(dialogues, 600)), "train": list(islice(dialogues, num_dialogues))}
            with redirect_stdout(sys.stderr), tempfile.TemporaryDirectory() as cache:
                result = tscr.train(splits, items, seed=args.seed, cache_dir=cache).run["results"][1]
            baselines = result["baselines"]
            best = max(baselines, key=lambda name: sum(baselines[name][metric] for metric in _METRICS))
            behind = [
                f"{name} on {metric}"
                for name, theirs in baselines.items()
                for metric in _METRICS
                if theirs[metric] > result[metric] and theirs["p"][metric] < 0.05
            ]
            cells = [size, rule, figures(result), f"{figures(baselines[best])}, {best}", ", ".join(behind) or "none"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
