"""Training samples in general, and those that any model of entity sequences can be trained on."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from datasets_scripts import entity_sequences
from datasets_scripts.processors.sequences import Batch
from modeling_tscr import TSCRTokenizer
from modeling_tscr.tokenization_padding import pad_rows
from tscr.evaluation.protocols import Case
from tscr.training.context import RunContext
from tscr.training.storage import Arrays

# Added to each item's count, so that one never mentioned starts unlikely and not impossible.
_PSEUDO_COUNT = 0.5
_CASES_AT_ONCE = 256


class Samples(ABC):
    """The training samples of some splits."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def batch(self, rows: np.ndarray, rng: np.random.Generator) -> Arrays:
        """The inputs and labels of some samples."""

    def loss(self, model: Any, batch: Mapping[str, Tensor]) -> Tensor:
        """The loss of one batch, whose tensors are on the CPU."""
        return model(**batch).loss


class NextItemSamples(Samples):
    """Each item that a message names is a label, and the entities of the earlier messages are its input."""

    def __init__(self, parts: Sequence[Batch], tokenizer: TSCRTokenizer) -> None:
        limit, mask, self._pad = tokenizer.model_max_length, tokenizer.mask_token_id, tokenizer.pad_token_id
        self._rows = [
            {"input_ids": row, "attention_mask": [1] * len(row), "labels": node}
            for part in parts
            for nodes, targets, messages in zip(part["input_ids"], part["is_target"], part["message"], strict=True)
            for node, is_target, message in zip(nodes, targets, messages, strict=True)
            if is_target and (row := [*nodes[: messages.index(message)], mask][-limit:])
        ]

    def __len__(self) -> int:
        return len(self._rows)

    def batch(self, rows: np.ndarray, rng: np.random.Generator) -> Arrays:
        return pad_rows([self._rows[row] for row in rows], self._pad)


def tensors(arrays: Arrays) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def spoken_sequences(context: RunContext) -> dict[str, Batch]:
    """The columns of `entity_sequences` for the training and the validation split."""

    def link() -> dict[str, Batch]:
        splits = context.corpus.dialogues
        return {name: entity_sequences(splits[name], context.tokenizer).to_dict() for name in ("train", "validation")}

    return context.cache.value("sequences", link)


def log_popularity(counts: np.ndarray) -> torch.Tensor:
    """`(items,)` log counts, around zero."""
    prior = np.log(counts + _PSEUDO_COUNT)
    return torch.from_numpy(prior - prior.mean())


def target_counts(parts: Sequence[Batch], num_items: int) -> np.ndarray:
    nodes, is_target = (
        np.fromiter(chain.from_iterable(row for part in parts for row in part[column]), np.int64)
        for column in ("input_ids", "is_target")
    )
    return np.bincount(nodes[is_target == 1], minlength=num_items)


def context_batches(cases: Sequence[Case], tokenizer: TSCRTokenizer) -> Iterator[Arrays]:
    for start in range(0, len(cases), _CASES_AT_ONCE):
        contexts = [case.context for case in cases[start : start + _CASES_AT_ONCE]]
        yield pad_rows(tokenizer.encode_chats(contexts, tokenizer.model_max_length)[1], tokenizer.pad_token_id)
