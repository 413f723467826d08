"""A task tells the training run what is particular to one kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import nn

from datasets_scripts.corpus import people
from datasets_scripts.privacy import rarely_used
from datasets_scripts.processors.sequences import Batch
from tscr.sparse import ones_at
from tscr.training.context import RunContext
from tscr.training.storage import Arrays

from .samples import NextItemSamples, Samples, context_batches, spoken_sequences, tensors


class Finished(NamedTuple):
    """A model as it is saved, its tokenizer, and what the record of the run says of how it was made."""

    model: Any
    tokenizer: Any
    record: dict[str, Any]


class Task[Model: nn.Module](ABC):
    """Prepares a corpus once, then gives a fresh model and its samples for any choice of splits.

    Only `new_model` must be written. The other methods suit a model that reads the entities of a chat.

    Attributes:
        recipe: The run's recipe, in which the task has settled whatever was left to the corpus.
        record: What the record of the run is to say beside the usual, such as the figures of any pre-training.
    """

    def __init__(self, context: RunContext, recipe: Any) -> None:
        self.context, self.recipe, self.tokenizer = context, recipe, context.tokenizer
        self.tokenizer.model_max_length = recipe.max_length
        self.record: dict[str, Any] = {"link_prediction": {}}

    @property
    def sizes(self) -> dict[str, Any]:
        """The entries of a config that the settings of every recipe decide."""
        return {
            "hidden_size": self.recipe.hidden_size,
            "num_hidden_layers": self.recipe.layers,
            "num_attention_heads": self.recipe.heads,
            "max_position_embeddings": self.recipe.max_length,
            "dropout": self.recipe.dropout,
        }

    @cached_property
    def sequences(self) -> dict[str, Batch]:
        return spoken_sequences(self.context)

    @cached_property
    def validation_batches(self) -> list[Arrays]:
        return list(context_batches(self.context.cases, self.tokenizer))

    @abstractmethod
    def new_model(self, splits: Sequence[str]) -> Model:
        """An untrained model. Whatever it counts must come from these splits alone."""

    def samples(self, splits: Sequence[str]) -> Samples:
        return NextItemSamples([self.sequences[name] for name in splits], self.tokenizer)

    def fixed_rows(self, model: Model, splits: Sequence[str]) -> dict[str, np.ndarray]:
        """For the privacy rule, the rows of each named weight that too few dialogues use to be trained."""
        embeddings = model.get_input_embeddings().weight  # type: ignore[operator]
        name = next(name for name, weight in model.named_parameters() if weight is embeddings)
        return {name: self.rare_tokens(self.sequences, splits)}

    def rare_tokens(self, sequences: dict[str, Batch], splits: Sequence[str]) -> np.ndarray:
        return np.setdiff1d(rarely_used(self.tokens_by_person(sequences, splits)), self.tokenizer.mask_token_id)

    def tokens_by_person(self, sequences: dict[str, Batch], splits: Sequence[str]) -> sparse.csr_array:
        """`(people, tokens)` ones where a chat, or any history of a customer, has the token."""
        parts = [sequences[name] for name in splits]
        owners = people([x for part in parts for x in part.get("customer") or [-1] * len(part["input_ids"])]).tolist()
        rows = zip(owners, (row for part in parts for row in part["input_ids"]), strict=True)
        return ones_at(((person, token) for person, row in rows for token in row), (len(owners), len(self.tokenizer)))

    def validation_scores(self, model: Model) -> Iterator[np.ndarray]:
        """Each validation case's `(items,)` scores."""
        return logits_of(model, self.validation_batches)

    def settle(self, model: Model) -> Iterator[np.ndarray]:
        """Fit whatever is fitted on validation, and give each case scores that are honest in spite of that."""
        return self.validation_scores(model)

    def finish(self, model: Model) -> Model:
        """The model as it is saved."""
        return model


@torch.no_grad()
def logits_of(model: nn.Module, batches: Iterable[Arrays]) -> Iterator[np.ndarray]:
    for batch in batches:
        yield from model(**tensors(batch)).logits.cpu().numpy()
