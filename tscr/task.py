"""What the trainer needs to know about a kind of model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import torch
from accelerate import Accelerator

from datasets_scripts import Corpus
from modeling_tscr import TSCRTokenizer
from modeling_tscr.base_model import TSCRPreTrainedModel

from .protocols import Case
from .recipe import Recipe
from .warm_start import WarmStart

Model = TypeVar("Model", bound=TSCRPreTrainedModel)
Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Setting:
    """The givens of a run.

    Attributes:
        tokenizer: The entity tokenizer, fitted on the training split.
        cases: The validation split under the `standard` protocol.
    """

    corpus: Corpus
    tokenizer: TSCRTokenizer
    cases: Sequence[Case]
    accelerator: Accelerator
    seed: int
    cache: Path
    start: WarmStart | None


class Samples(Protocol):
    """Gives the model's arguments, labels included, for a list of rows."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: list[int]) -> Arrays: ...


class Task(Protocol, Generic[Model]):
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


def as_tensors(arrays: Arrays, device: torch.device) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}


@torch.no_grad()
def logits_of(model: TSCRPreTrainedModel, batches: Sequence[Arrays]) -> Iterator[np.ndarray]:
    for batch in batches:
        yield from model(**as_tensors(batch, model.device)).logits.cpu().numpy()
