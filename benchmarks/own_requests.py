"""Trains on a folder with default settings, and scores its requests: alone, and with generated chats added.

    python benchmarks/own_requests.py FOLDER [REQUESTS] [--chats 500]

The odd lines of a file of requests are for choosing settings, and the even lines are held out. The chats ask for a word
of a title and are offered that item, with some items far more popular than others. They teach nothing about the
requests, so they show what a poor log costs.
"""

import argparse
import contextlib
import json
import random
import sys
from pathlib import Path
from typing import Any

import tscr
from datasets_scripts import Corpus, corpus_of, load_corpus
from tscr.recipes import load_recipe
from tscr.training.hardware import start_accelerator
from tscr.training.run import run_training


def with_chats(corpus: Corpus, count: int) -> Corpus:
    draw, items = random.Random(0), list(corpus.catalogue)
    draw.shuffle(items)
    openers = ("I need a {}", "Do you have something with {}?", "Hi, I am looking for {}", "Any ideas?")
    chats = [
        [
            {"role": "user", "content": draw.choice(openers).format(draw.choice(item.title.lower().split()))},
            {"role": "assistant", "content": f"Try this, order {number}", "items": [item.id]},
        ]
        for number, item in enumerate(draw.choices(items, [1 / rank for rank in range(1, len(items) + 1)], k=count))
    ]
    dialogues = corpus_of(chats, [(item.id, item.title) for item in items]).dialogues
    return Corpus(corpus.name, dialogues, corpus.catalogue)


def row(name: str, result: dict[str, Any]) -> str:
    systems = (result, result["baselines"]["bm25"], result["baselines"]["encoder"])
    cells = (f"{each['hit@1']:.3f} / {each['ndcg@10']:.3f}" for each in systems)
    return f"| {name} | {result['cases']} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("requests", type=Path, nargs="?")
    parser.add_argument("--chats", type=int, default=0)
    args = parser.parse_args()
    corpus = load_corpus(data_dir=args.folder)
    cases = list(map(json.loads, (args.requests or args.folder / "requests.jsonl").read_text().splitlines()))
    print("| Requests | Cases | Model, hit@1 / NDCG@10 | BM25 | Encoder |\n| --- | --- | --- | --- | --- |")
    for label, each in {"": corpus, **({", with chats": with_chats(corpus, args.chats)} if args.chats else {})}.items():
        with contextlib.redirect_stdout(sys.stderr):
            recommend = run_training(each, load_recipe(), None, start_accelerator())
        for part, some in {"all": cases, "held out": cases[1::2]}.items():
            print(row(f"{corpus.name}{label}, {part}", tscr.evaluate(recommend, requests=some)), flush=True)


if __name__ == "__main__":
    main()
