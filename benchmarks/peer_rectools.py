"""RecTools' side of speed.py. It runs in its own environment, and answers each line of JSON on standard input."""

import json
import logging
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

import pandas as pd
import torch
from pytorch_lightning import Callback, Trainer, seed_everything
from rectools.dataset import Dataset
from rectools.models import BERT4RecModel, SASRecModel
from rectools.models.nn.item_net import IdEmbeddingsItemNet

Rows = list[list[int]]

# The cap favours the peer, which pads every sequence to it.
_SETTINGS = {"n_factors": 64, "n_blocks": 2, "n_heads": 2, "batch_size": 256, "session_max_len": 12, "loss": "softmax"}


def as_dataset(rows: Rows) -> Dataset:
    cells = [
        (user, item, 1, pd.Timestamp(step, unit="s")) for user, row in enumerate(rows) for step, item in enumerate(row)
    ]
    return Dataset.construct(pd.DataFrame(cells, columns=["user_id", "item_id", "weight", "datetime"]))


class _Clock(Callback):
    """Times each epoch's steps alone."""

    def __init__(self, after_epoch: Callable[[], None]) -> None:
        self.seconds: list[float] = []
        self._after_epoch = after_epoch

    def __deepcopy__(self, memo: object) -> "_Clock":
        """RecTools trains with a copy of its trainer."""
        return self

    def on_train_epoch_start(self, *unused: Any) -> None:
        self._start = time.perf_counter()

    def on_train_epoch_end(self, trainer: Any, module: Any) -> None:
        self.seconds.append(time.perf_counter() - self._start)
        self._after_epoch()
        module.train()


class Peer:
    def __init__(self, sequences: Rows, threads: int) -> None:
        torch.set_num_threads(threads)
        self._dataset = as_dataset(sequences)
        self._popular = Counter(item for row in sequences for item in row)

    def epochs(self, count: int) -> list[float]:
        return self._fit(BERT4RecModel, count, lambda: None, mask_prob=0.5)

    def learn(self, count: int, contexts: Rows, targets: Rows) -> dict[str, list[float]]:
        """SASRec's time and Recall@10 for each epoch. A context with no item that it knows gets the most popular."""
        ready, fallback, recalls = self._ready(contexts), [item for item, _ in self._popular.most_common(10)], []

        def validate() -> None:
            self._model.is_fitted = True
            lists = self._recommend(ready, 10).groupby("user_id")["item_id"].agg(list)
            hits = [item in lists.get(user, fallback) for user, items in enumerate(targets) for item in items]
            recalls.append(sum(hits) / len(hits))

        return {"seconds": self._fit(SASRecModel, count, validate), "recalls": recalls}

    def recommend(self, batches: list[Rows], top_k: int) -> list[float]:
        """The time for each batch, whose dataset is built beforehand."""
        seconds = []
        for ready in map(self._ready, batches):
            start = time.perf_counter()
            self._recommend(ready, top_k)
            seconds.append(time.perf_counter() - start)
        return seconds

    def _fit(self, kind: Any, count: int, after_epoch: Callable[[], None], **settings: Any) -> list[float]:
        seed_everything(0, verbose=False)
        clock = _Clock(after_epoch)
        quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
        self._model = kind(
            **_SETTINGS | settings,
            item_net_block_types=(IdEmbeddingsItemNet,),
            recommend_torch_device="cpu",
            get_trainer_func=lambda: Trainer(accelerator="cpu", max_epochs=count, callbacks=[clock], **quiet),
        )
        self._model.fit(self._dataset)
        return clock.seconds

    def _ready(self, contexts: Rows) -> Dataset:
        return as_dataset([[item for item in row if item in self._popular] for row in contexts])

    def _recommend(self, dataset: Dataset, top_k: int) -> pd.DataFrame:
        return self._model.recommend(dataset.user_id_map.external_ids, dataset, top_k, filter_viewed=False)


def main() -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    answers, sys.stdout = sys.stdout, sys.stderr
    peer = Peer(**json.loads(input()))
    for method, arguments in map(json.loads, sys.stdin):
        print(json.dumps(getattr(peer, method)(*arguments)), file=answers, flush=True)


if __name__ == "__main__":
    main()
