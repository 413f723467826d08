"""Times this package and its peers in turn, on the same ReDial work and threads, and prints the ratios.

    python benchmarks/speed.py [--data_dir DIR] [--checkpoint PLUS]

RecTools needs Python 3.13 and an older NumPy, so uv gives it its own environment, in --runs. Without --checkpoint, the
default recipe is first trained there. Run this on a quiet machine.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
from peer_networkx import PeerPaths
from uv import find_uv_bin

from datasets_scripts import PathFinder, load_corpus
from datasets_scripts.corpus import iter_dialogues
from datasets_scripts.processors.sequences import labelled_items
from modeling_tscr import RecommendationPipeline, TSCRConfig, TSCRModel
from modeling_tscr.pipeline_top_items import top_items
from modeling_tscr.tokenization_padding import pad_rows
from tscr.checkpoints.folder import load_pipeline
from tscr.checkpoints.output import Output
from tscr.evaluation.metrics import summarise
from tscr.evaluation.protocols import Case, build_cases
from tscr.evaluation.ranks import rank_cases
from tscr.models.cloze.samples import ClozeSamples
from tscr.models.samples import log_popularity, spoken_sequences, target_counts, tensors
from tscr.models.task import logits_of
from tscr.recipes import load_recipe
from tscr.training.context import RunContext, prepare
from tscr.training.hardware import start_accelerator
from tscr.training.run import run_training
from tscr.training.storage import Arrays
from tscr.training.trainer import Trainer

Row = tuple[str, float, float]
"""The work, the peer's seconds, and ours."""

_PEER, _PEER_PYTHON = "rectools[torch]==0.19.0", "3.13"
_TIMED_EPOCHS, _MOST_EPOCHS = 3, 15
_REQUESTS, _ROUNDS = 100, 3


def timed(work: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def medians(pairs: Sequence[tuple[float, float]]) -> tuple[float, float]:
    return median(pair[0] for pair in pairs), median(pair[1] for pair in pairs)


class Peer:
    """RecTools in its own process, which is idle while we are timed."""

    def __init__(self, folder: Path, sequences: list[list[int]]) -> None:
        python, uv = folder / "bin" / "python", [find_uv_bin(), "--quiet"]
        subprocess.run([*uv, "venv", "--allow-existing", "--python", _PEER_PYTHON, folder], check=True)
        torch_too = f"torch=={version('torch').partition('+')[0]}"
        subprocess.run([*uv, "pip", "install", "--python", python, _PEER, torch_too], check=True)
        script = Path(__file__).with_name("peer_rectools.py")
        self.process = subprocess.Popen([python, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._send({"sequences": sequences, "threads": torch.get_num_threads()})

    def ask(self, method: str, *arguments: Any) -> Any:
        assert self.process.stdout
        self._send([method, arguments])
        return json.loads(self.process.stdout.readline())

    def _send(self, value: Any) -> None:
        print(json.dumps(value), file=self.process.stdin, flush=True)


class Ours:
    """The `tscr` recipe on item ids alone, which is all that the peer gets."""

    def __init__(self, context: RunContext, sequences: list[list[int]]) -> None:
        self._context, self._items = context, len(context.tokenizer.item_ids)
        self._part: dict[str, list[Any]] = {
            "input_ids": sequences,
            "is_target": [[True] * len(row) for row in sequences],
            "message": [list(range(len(row))) for row in sequences],
        }
        self._row_of = np.arange(len(context.tokenizer))
        self._row_of[-2:] = self._items, self._items + 1

    def trainer(self, like_bert4rec: bool) -> Trainer:
        recipe: Any = load_recipe("tscr", **{"mask_proportion": 0.5, "crop_proportion": 0} if like_bert4rec else {})
        tokenizer = self._context.tokenizer
        torch.manual_seed(0)
        model = TSCRModel.from_catalogue(
            tokenizer,
            TSCRConfig.initializer_range * torch.randn(self._items + 2, recipe.hidden_size),
            log_popularity(target_counts([self._part], self._items)),
            dropout=recipe.dropout,
        ).eval()
        samples = ClozeSamples([self._part], recipe, tokenizer, self._row_of)
        # BERT4Rec has one sample for each sequence, so it is spared our second half, whose last items are masked.
        size = len(samples) // 2 if like_bert4rec else None
        return Trainer(model, samples, recipe, self._context.accelerator, 0, size=size)

    def batches(self, cases: Sequence[Case]) -> Iterator[Arrays]:
        tokenizer = self._context.tokenizer
        mask, pad = tokenizer.mask_token_id, tokenizer.pad_token_id
        rows = [{"input_ids": [*case.mentioned[-99:], mask]} for case in cases]
        for start in range(0, len(rows), 256):
            yield {"input_ids": self._row_of[pad_rows(rows[start : start + 256], pad)["input_ids"]]}

    @torch.inference_mode()
    def best(self, model: torch.nn.Module, cases: Sequence[Case], top_k: int) -> np.ndarray:
        return np.concatenate([top_items(model(**tensors(batch)).logits, top_k)[1] for batch in self.batches(cases)])


def against_rectools(context: RunContext, recommend: RecommendationPipeline, runs: Path) -> Iterator[Row]:
    tokenizer, splits, validation = context.tokenizer, context.corpus.dialogues, context.cases
    every = (
        [item for items in labelled_items(x, tokenizer) for item in items] for x in iter_dialogues(splits["train"])
    )
    sequences = [row for row in every if len(row) > 1]
    peer, ours = Peer(runs / "rectools", sequences), Ours(context, sequences)
    with peer.process:
        theirs, trainer = peer.ask("epochs", _TIMED_EPOCHS), ours.trainer(like_bert4rec=True)
        yield "One Cloze epoch", median(theirs), median(timed(trainer.epoch) for _ in range(_TIMED_EPOCHS))

        curve = peer.ask("learn", _MOST_EPOCHS, [x.mentioned for x in validation], [x.targets for x in validation])
        best, trainer, seconds, recall = int(np.argmax(curve["recalls"])), ours.trainer(like_bert4rec=False), 0.0, 0.0
        while recall < curve["recalls"][best]:
            if trainer.epochs > 2 * _MOST_EPOCHS:
                sys.exit(f"Recall@10 is {recall:.3f}, and has not reached the peer's {curve['recalls'][best]:.3f}.")
            seconds += timed(trainer.epoch)
            recall = summarise(rank_cases(validation, logits_of(trainer.model, ours.batches(validation))).ranks)[
                "recall@10"
            ]
        epochs = f"{best + 1} and {trainer.epochs} epochs"
        work = f"Training to SASRec's best Recall@10, {curve['recalls'][best]:.3f} ({epochs})"
        yield work, sum(curve["seconds"][: best + 1]), seconds

        test = build_cases(splits["test"], tokenizer, "standard")
        known = {item for row in sequences for item in row}
        liked = list(dict.fromkeys(item for case in test for item in case.targets if item in known))
        requests: list[tuple[float, float]] = []
        whole = []
        for items in np.reshape(liked[: _ROUNDS * _REQUESTS], (_ROUNDS, -1)).tolist():
            texts = [f"I loved {tokenizer.catalogue.names[item].lower()}, but nothing too scary" for item in items]
            theirs = peer.ask("recommend", [[[item]] for item in items], 10)
            requests += zip(theirs, [timed(recommend, text, explain=False) for text in texts], strict=True)
            (theirs,) = peer.ask("recommend", [[case.mentioned for case in test]], 50)
            whole.append((theirs, timed(ours.best, trainer.model, test, 50)))
        yield "One request: typed text for us, an id for the peer", *medians(requests)
        yield f"Top 50 for {len(test):,} contexts", *medians(whole)


def against_networkx(context: RunContext) -> Iterator[Row]:
    rows = (row for split in spoken_sequences(context).values() for row in split["input_ids"])
    pairs = list(dict.fromkeys(pair for row in rows for pair in pairwise(row) if pair[0] != pair[1]))
    for name in ("tscrkg", "tscrkg-paper"):
        recipe: Any = load_recipe(name)
        seconds, lengths = [], []
        for kind in (PeerPaths, PathFinder):
            finder = kind(context.corpus.graph, recipe.max_hops or None, recipe.max_degree or None)
            start = time.perf_counter()
            lengths.append([len(finder.find(*pair) or ()) for pair in pairs])
            seconds.append(time.perf_counter() - start)
        if lengths[0] != lengths[1]:
            sys.exit("The two searches disagree about the length of a path.")
        yield f"Paths for {len(pairs):,} pairs, with the limits of `{name}`", seconds[0], seconds[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data_dir", type=Path, help="ReDial's files (default: download them)")
    parser.add_argument("--checkpoint", help="the default recipe, trained on ReDial")
    parser.add_argument("--runs", type=Path, default=Path("runs/speed"))
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()

    corpus, accelerator = load_corpus("redial", args.data_dir), start_accelerator(args.threads)
    if accelerator.device.type != "cpu":
        sys.exit("The peers are timed on the CPU. Set ACCELERATE_USE_CPU=true.")
    if not args.checkpoint:
        run_training(corpus, load_recipe(), Output(args.runs / "default", resume=True), accelerator)
    context = prepare(corpus, accelerator, 0, None)
    recommend = load_pipeline(args.checkpoint or str(args.runs / "default"))
    print("| Work | Peer | TSCR | Ratio |\n| --- | --- | --- | --- |")
    for rows in (against_rectools(context, recommend, args.runs), against_networkx(context)):
        for work, theirs, ours in rows:
            times = (f"{x:.2f} s" if x >= 0.1 else f"{1000 * x:.1f} ms" for x in (theirs, ours))
            print(f"| {work} | {' | '.join(times)} | {theirs / ours:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
