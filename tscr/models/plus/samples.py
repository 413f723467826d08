"""The training samples of TSCRKG+ as flat arrays, which can be cached, and the batches that are drawn from them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from datasets_scripts.processors.chat_samples import ReadTurn, chat_samples
from modeling_tscr import TSCRPlusModel, TSCRPlusTokenizer
from modeling_tscr.catalogue_sparse import ranges
from modeling_tscr.modeling_batch import ChatBatch
from modeling_tscr.modeling_indices import moved
from modeling_tscr.modeling_network import ItemStates
from modeling_tscr.modeling_scores import Scores
from modeling_tscr.tokenization_padding import ABSENT, left_padded
from modeling_tscr.tokenization_plus import TOKEN_COLUMNS, Kind, token_columns
from tscr.models.samples import Samples
from tscr.training.negatives import ItemSampler, item_sample
from tscr.training.storage import Arrays

# What each column is divided among: the samples' tokens, words and targets.
_SIZES = dict.fromkeys(TOKEN_COLUMNS, "lengths") | {"word_ids": "words"}
_SIZES |= dict.fromkeys(("queries", "items", "weights"), "targets")
_DIALOGUES_AT_ONCE = 2000


def pack_samples(
    dialogues: Sequence[list[ReadTurn]],
    tokenizer: TSCRPlusTokenizer,
    user_weight: float,
    later_weight: float,
    first_dialogue: int,
    first_turn: int,
) -> Arrays:
    """The columns of `_SIZES` end to end, and for each sample its sizes, its `dialogue` and that one's `first_turn`.

    The dialogues are numbered from `first_dialogue` on, and their messages from `first_turn` on.
    """
    first_turns = np.cumsum([first_turn, *map(len, dialogues)])

    def pack(rows: range) -> Arrays:
        made = [(row, x) for row in rows for x in chat_samples(dialogues[row], tokenizer, user_weight, later_weight)]
        targets = np.array([target for _, sample in made for target in sample.targets]).reshape(-1, 3)
        columns = {
            **token_columns([token for _, sample in made for token in sample.tokens]),
            "lengths": [len(sample.tokens) for _, sample in made],
            "dialogue": [first_dialogue + row for row, _ in made],
            "first_turn": [first_turns[row] for row, _ in made],
            "words": [sum(len(token.words) for token in sample.tokens) for _, sample in made],
            "targets": [len(sample.targets) for _, sample in made],
            "queries": targets[:, 0],
            "items": targets[:, 1],
        }
        return {name: np.asarray(x, np.int32) for name, x in columns.items()} | {"weights": targets[:, 2].astype("f")}

    every = range(len(dialogues))
    return end_to_end([pack(every[start : start + _DIALOGUES_AT_ONCE]) for start in every[::_DIALOGUES_AT_ONCE]])


def end_to_end(parts: Sequence[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@dataclass(frozen=True)
class TurnVectors:
    """`(sentences, size)` vectors, and for each turn of some dialogues its row among them."""

    vectors: np.ndarray
    rows: np.ndarray


class PlusSamples(Samples):
    """The `Samples` in what `pack_samples` gave. `folds` has the fold of the evidence that leaves out each dialogue."""

    def __init__(
        self, packed: Arrays, folds: np.ndarray, pad: int, text: TurnVectors | None, sampler: ItemSampler
    ) -> None:
        self._packed, self._folds, self._pad, self._text, self._sampler = packed, folds, pad, text, sampler
        self._starts = {size: packed[size].cumsum() - packed[size] for size in set(_SIZES.values())}

    def __len__(self) -> int:
        return len(self._packed["lengths"])

    def batch(self, rows: np.ndarray, rng: np.random.Generator) -> Arrays:
        columns = self._columns(rows)
        inputs = self._inputs(rows, columns)
        asked = (inputs["token_type_ids"] // 2 == Kind.QUERY).sum(axis=1)
        queries = columns["queries"] + np.repeat(asked.cumsum() - asked, self._packed["targets"][rows])
        return {
            **inputs,
            **self._sampler.draw(np.concatenate([columns["items"], columns["input_ids"]]), rng),
            "folds": self._folds[self._packed["dialogue"][rows]],
            "label_queries": queries,
            "labels": columns["items"],
            "label_weights": columns["weights"],
        }

    def loss(self, model: TSCRPlusModel, batch: Mapping[str, Tensor]) -> Tensor:
        """The weighted log-likelihood of the labels. Each network learns on its own, so that their errors differ."""
        sample, device = item_sample(batch), model.device
        members = score_batch(model, batch, model.encode_items(sample))
        items = torch.searchsorted(sample.columns, batch["labels"]) if sample else batch["labels"]
        queries, items, weights = (moved(x, device) for x in (batch["label_queries"], items, batch["label_weights"]))
        losses = -torch.stack([scores.of(queries, items) for scores in members]).mean(dim=0)
        return (losses * weights).sum() / weights.sum()

    def in_order(self, size: int) -> Iterator[Arrays]:
        """Batches of the inputs alone."""
        for start in range(0, len(self), size):
            rows = np.arange(start, min(start + size, len(self)))
            yield self._inputs(rows, self._columns(rows))

    def _columns(self, rows: np.ndarray) -> Arrays:
        places = {size: ranges(starts[rows], self._packed[size][rows]) for size, starts in self._starts.items()}
        columns = {name: self._packed[name][places[size]] for name, size in _SIZES.items()}
        return {name: x if name == "weights" else x.astype(np.int64) for name, x in columns.items()}

    def _inputs(self, rows: np.ndarray, columns: Arrays) -> Arrays:
        lengths = self._packed["lengths"][rows]
        inputs = {
            name: left_padded(columns[name], lengths, self._pad * (name == "input_ids")) for name in TOKEN_COLUMNS
        }
        inputs["attention_mask"] = inputs["input_ids"] != self._pad
        inputs["word_ids"] = left_padded(columns["word_ids"], self._packed["words"][rows], ABSENT)
        if self._text:
            turns = np.repeat(self._packed["first_turn"][rows], lengths) + columns["message_ids"]
            messages = turns[columns["token_type_ids"] // 2 == Kind.MESSAGE]
            inputs["sentence_vectors"] = self._text.vectors[self._text.rows[messages]]
        return inputs


def score_batch(model: TSCRPlusModel, batch: Mapping[str, Tensor], items: Sequence[ItemStates]) -> list[Scores]:
    """The model's stages up to the reranker, with the folds and the sentence vectors that training has prepared."""
    chats = ChatBatch(batch, model.config.num_items, model.device, batch.get("columns"))
    sentences = moved(batch["sentence_vectors"], model.device) if "sentence_vectors" in batch else None
    return model.score(chats, model.encode_chat(chats, items, sentences), items, batch.get("folds"))
