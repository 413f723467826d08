"""The scores that a model has to beat before it has learned anything."""

from collections.abc import Iterable

import numpy as np
from datasets import Dataset

from datasets_scripts.corpus import iter_dialogues
from datasets_scripts.sequences import labelled_items
from modeling_tscr import TSCRTokenizer

from .protocols import Case


def popularity(splits: Iterable[Dataset], tokenizer: TSCRTokenizer) -> np.ndarray:
    """`(items,)`: in how many of the assistants' messages each item occurs."""
    items = [
        item
        for split in splits
        for turns in iter_dialogues(split)
        for turn in turns
        if turn.message.role == "assistant" and turn.labels != []
        for item in labelled_items(
            turn, [] if turn.labels else [link.node for link in tokenizer.link(turn.message)], tokenizer
        )
    ]
    return np.bincount(np.array(items, dtype=np.int64), minlength=len(tokenizer.item_ids))


def copy_last(case: Case, num_items: int) -> np.ndarray:
    """`(items,)`: the items mentioned so far, newest first, with all the others tied behind them."""
    scores = np.zeros(num_items, dtype=np.int32)
    for age, item in enumerate(case.mentioned, start=1):
        scores[item] = age
    return scores
