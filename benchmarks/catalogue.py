"""Times a catalogue alone, from an empty cache to its answers.

    python benchmarks/catalogue.py FOLDER [--items 10000]

The catalogue is made from that of FOLDER, by giving each item the title of one of its items and the fields of another.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from latency import report

from datasets_scripts import load_corpus
from tscr.checkpoints.folder import load_pipeline


def main(source: Path, count: int) -> None:
    items, draw = load_corpus(data_dir=source).catalogue.items, random.Random(0)
    rows = [{"id": n, "title": draw.choice(items).title, **draw.choice(items).fields} for n in range(count)]
    words = [word for item in items for word in (item.description or item.title).split()]

    def request(length: int) -> str:
        start = draw.randrange(len(words) - length)
        return " ".join(["I would like", *words[start : start + length]])

    with TemporaryDirectory() as scratch:
        file, output = Path(scratch, "items.jsonl"), Path(scratch, "run")
        file.write_text("\n".join(map(json.dumps, rows)))
        options = ["--data_dir", file, "--output_dir", output, "--cache_dir", Path(scratch, "cache")]
        start, process = (
            time.perf_counter(),
            subprocess.Popen([sys.executable, "-m", "tscr", "train", *map(str, options)], stdout=sys.stderr),
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("The run failed.")
        print(f"| `tscr train` | {time.perf_counter() - start:.0f} s, {usage.ru_maxrss / 1e6:.1f} GB |")
        recommend = load_pipeline(str(output))
    report("A request of 8 words", lambda _: recommend(request(5)), 200)
    report("A request of 50 words", lambda _: recommend(request(47)), 100)
    report("A liked title", lambda _: recommend(f"I loved {draw.choice(items).title}"), 200)
    chat = [*("user", "assistant") * 3, "user"]
    report(
        "The fourth turn, with a refusal",
        lambda _: recommend([{"role": x, "content": f"{request(5)}, not {draw.choice(words)}"} for x in chat]),
        100,
    )
    report("1,000 requests in one call", lambda _: recommend([request(5) for _ in range(1000)]), 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--items", type=int, default=10_000)
    main(*vars(parser.parse_args()).values())
