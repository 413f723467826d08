"""Trains recipes on a dataset, one run after another, and prints the tables of docs/results.md.

    python benchmarks/recipes.py redial tscrkg "tscrkg-plus --no-refit --no-blend" --data_dir DIR --seeds 0 1 2

Each variant is a recipe's name and any options of `train.py`. Its first seed starts with an empty
cache, and gives the time and memory. A run that `--runs` already holds is not repeated.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

_TRAIN = Path(__file__).parent.parent / "train.py"
_RECALLS = ("recall@1", "recall@10", "recall@50")


def run_once(dataset: str, variant: str, seed: int, data_dir: Path, runs: Path) -> dict[str, Any]:
    """The run's record, with the whole command's `seconds` and `gigabytes`."""
    folder = runs / dataset / re.sub(r"\W+", "-", variant)
    output, cost = folder / f"seed-{seed}", folder / f"seed-{seed}.json"
    if not cost.exists():
        command = [sys.executable, "-m", "accelerate.commands.launch", str(_TRAIN), "--dataset", dataset]
        command += ["--data_dir", str(data_dir), "--cache_dir", str(folder / "cache"), "--seed", str(seed)]
        command += ["--output_dir", str(output), "--overwrite", "--recipe", *shlex.split(variant)]
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
        if status:
            sys.exit(f"{shlex.join(command)} failed")
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        cost.write_text(json.dumps({"seconds": time.perf_counter() - start, "gigabytes": peak_bytes / 1e9}))
    return json.loads((output / "run.json").read_text()) | json.loads(cost.read_text())


def row(name: str, results: Sequence[dict[str, Any]]) -> str:
    """Means over the seeds, also of the 95% intervals' ends, and the range of Recall@10."""
    tens = [result["recall@10"] for result in results]
    cells = [f"{mean(result[metric] for result in results):.3f}" for metric in (*_RECALLS, "mrr", "ndcg@10")]
    for metric in _RECALLS[1:]:
        ends = zip(*(result["intervals"][metric] for result in results if "intervals" in result), strict=True)
        cells.append(" to ".join(f"{mean(end):.3f}" for end in ends))
    return f"| {name} | {' | '.join(cells)} | {min(tens):.3f} to {max(tens):.3f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset")
    parser.add_argument("variants", nargs="+")
    parser.add_argument("--data_dir", type=Path, required=True)
    parser.add_argument("--runs", type=Path, default=Path("runs/benchmark"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    args = parser.parse_args()

    tables: dict[str, dict[str, list[dict[str, Any]]]] = {}
    costs = []
    for variant in args.variants:
        runs = [run_once(args.dataset, variant, seed, args.data_dir, args.runs) for seed in args.seeds]
        costs.append("| {} | {seconds:.0f} s | {gigabytes:.1f} GB | {epochs} |".format(variant, **runs[0]))
        for result in (result for run in runs for result in run["results"]):
            title = "{split}, {protocol}".format(**result)
            table = tables.setdefault(f"{title}, {result['targets']:,} targets", {})
            table |= {name: [baseline] for name, baseline in result["baselines"].items()}
            table.setdefault(variant, []).append(result)
            if title == "test, standard" and (rare := result["rare"]):
                tables.setdefault(f"{title}, {rare['targets']:,} rare targets", {}).setdefault(variant, []).append(rare)

    for title, table in tables.items():
        print(
            f"{title}\n\n| | R@1 | R@10 | R@50 | MRR | NDCG@10 | R@10, 95% | R@50, 95% | R@10, seeds |\n|{' --- |' * 9}"
        )
        print(*(row(name, results) for name, results in table.items()), "", sep="\n")
    print(f"| | Whole run | Peak memory | Epochs |\n|{' --- |' * 4}", *costs, sep="\n")


if __name__ == "__main__":
    main()
