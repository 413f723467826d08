"""The Cloze samples of the paper's models, with and without paths through the graph."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from datasets import Dataset

from datasets_scripts import ClozeMasker, PathFinder, add_paths, cloze_samples
from datasets_scripts.processors.sequences import Batch, sequence_features
from modeling_tscr import TSCRModel, TSCRTokenizer
from modeling_tscr.tokenization_padding import IGNORED
from tscr.models.cloze import ClozeRecipe
from tscr.models.samples import Samples, spoken_sequences, target_counts
from tscr.training.context import RunContext
from tscr.training.negatives import ItemSampler, item_sample
from tscr.training.storage import Arrays


def augmented_sequences(context: RunContext, recipe: ClozeRecipe) -> dict[str, Batch]:
    """The same after `add_paths`."""
    limits = (recipe.max_hops or None, recipe.max_degree or None)

    def augment() -> dict[str, Batch]:
        finder = PathFinder(context.corpus.graph, *limits)
        return {name: add_paths(_joined([part]), finder).to_dict() for name, part in spoken_sequences(context).items()}

    return context.cache.value("paths", augment, limits)


class ClozeSamples(Samples):
    """The `Samples` of some sequences. `row_of` gives the model's own number for each token."""

    def __init__(
        self, parts: Sequence[Batch], recipe: ClozeRecipe, tokenizer: TSCRTokenizer, row_of: np.ndarray
    ) -> None:
        # Picking rows out of lists is several times quicker than out of Arrow.
        self._columns, self._row_of = cloze_samples(_joined(parts)).to_dict(), row_of
        self._sampler = ItemSampler(target_counts(parts, len(tokenizer.item_ids)), recipe)
        self._masker = ClozeMasker(
            mask_token_id=tokenizer.mask_token_id,
            pad_token_id=tokenizer.pad_token_id,
            mask_proportion=recipe.mask_proportion,
            max_length=recipe.max_length,
            crop_proportion=recipe.crop_proportion,
            own_message=recipe.own_message,
            paths_beside_masks=recipe.paths_beside_masks,
        )

    def __len__(self) -> int:
        return len(self._columns["input_ids"])

    def batch(self, rows: np.ndarray, rng: np.random.Generator) -> Arrays:
        picked = {name: [column[row] for row in rows.tolist()] for name, column in self._columns.items()}
        masked = replace(self._masker, rng=rng)(picked)
        return masked | {"input_ids": self._row_of[masked["input_ids"]]} | self._sampler.draw(masked["labels"], rng)

    def loss(self, model: TSCRModel, batch: Mapping[str, torch.Tensor]) -> torch.Tensor:
        labels, sample = batch["labels"], item_sample(batch)
        if sample:
            labels = torch.where(labels == IGNORED, labels, torch.searchsorted(sample.columns, labels))
        return model(batch["input_ids"], batch["attention_mask"], labels, item_states=model.encode_items(sample)).loss


def _joined(parts: Sequence[Batch]) -> Dataset:
    features = sequence_features(with_customer=all("customer" in part for part in parts))
    return Dataset.from_dict(
        {name: [row for part in parts for row in part.get(name, ())] for name in features}, features
    )
