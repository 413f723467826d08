"""The scores that a model has to beat before it has learned anything."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from datasets import Dataset

from datasets_scripts.corpus import iter_dialogues
from datasets_scripts.sequences import labelled_items
from modeling_tscr import TSCRTokenizer
from modeling_tscr.chat import ROLES

from .protocols import Case


class MentionCounts(NamedTuple):
    """`(items,)`: in how many messages each item occurs. The popularity baseline ranks by `offered`."""

    offered: np.ndarray
    total: np.ndarray


def count_mentions(splits: Iterable[Dataset], tokenizer: TSCRTokenizer) -> MentionCounts:
    by_role: dict[str, list[int]] = {role: [] for role in ROLES}
    for turns in (turns for split in splits for turns in iter_dialogues(split)):
        for turn, items in zip(turns, labelled_items(turns, tokenizer), strict=True):
            by_role[turn.message.role] += items
    asked, offered = (np.bincount(np.array(by_role[role], int), minlength=len(tokenizer.item_ids)) for role in ROLES)
    return MentionCounts(offered, asked + offered)


def copy_last(case: Case, num_items: int) -> np.ndarray:
    """`(items,)`: the items mentioned so far, newest first, with all the others tied behind them."""
    scores = np.zeros(num_items, dtype=np.int32)
    for age, item in enumerate(case.mentioned, start=1):
        scores[item] = age
    return scores
