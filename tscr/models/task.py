"""What the trainer needs to know about a kind of model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import torch
from accelerate import Accelerator
from torch import nn

from datasets_scripts import Corpus
from modeling_tscr import TSCRTokenizer
from tscr.evaluation.protocols import Case, build_cases
from tscr.recipes.settings import Recipe
from tscr.training.cache import Cache
from tscr.training.storage import Arrays
from tscr.training.warm_start import WarmStart


@dataclass(frozen=True)
class RunContext:
    """The givens of a run. Every message of `corpus` has labels, and `tokenizer` is fitted on its training split."""

    corpus: Corpus
    tokenizer: TSCRTokenizer
    accelerator: Accelerator
    seed: int
    cache: Cache
    start: WarmStart | None

    @cached_property
    def cases(self) -> list[Case]:
        """The validation split under the `standard` protocol."""
        return build_cases(self.corpus.dialogues["validation"], self.tokenizer, "standard")


class Samples(Protocol):
    def __len__(self) -> int: ...

    def batch(self, rows: np.ndarray, rng: np.random.Generator) -> Arrays:
        """The model's arguments, labels included."""


class Task[Model: nn.Module](Protocol):
    """Prepares a corpus once, then gives a fresh model and its samples for any choice of splits."""

    @property
    def tokenizer(self) -> TSCRTokenizer: ...

    @property
    def recipe(self) -> Recipe:
        """With whatever was left to the corpus decided."""

    @property
    def link_prediction(self) -> dict[str, float]: ...

    def new_model(self, splits: Sequence[str]) -> Model: ...

    def samples(self, splits: Sequence[str]) -> Samples: ...

    def fixed_rows(self, splits: Sequence[str]) -> dict[str, np.ndarray]:
        """By a weight's name, the rows that too few dialogues use, and that would therefore learn those by heart."""

    def validation_scores(self, model: Model) -> Iterator[np.ndarray]:
        """Each case's `(items,)` scores from a model in training."""

    def settle(self, model: Model) -> Iterator[np.ndarray]:
        """Fit whatever is fitted on validation, and give each case scores that are honest in spite of that."""

    def finish(self, model: Model) -> Model:
        """The model as it is saved."""


def shared_config(recipe: Recipe, tokenizer: TSCRTokenizer) -> dict[str, Any]:
    """The arguments that the config of every model takes."""
    return {
        "num_items": len(tokenizer.item_ids),
        "hidden_size": recipe.hidden_size,
        "num_hidden_layers": recipe.layers,
        "num_attention_heads": recipe.heads,
        "max_position_embeddings": recipe.max_length,
        "dropout": recipe.dropout,
        "vocabulary_hash": tokenizer.vocabulary_hash,
    }


@torch.no_grad()
def logits_of(model: nn.Module, batches: Iterable[Arrays]) -> Iterator[np.ndarray]:
    for batch in batches:
        yield from model(**batch).logits.cpu().numpy()
