"""The entity sequences of a run, from the cache, and the batches that are drawn from them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import torch
from datasets import Dataset
from scipy import sparse

from datasets_scripts import ClozeMasker, PathFinder, add_paths, cloze_samples, entity_sequences
from datasets_scripts.processors.sequences import SEQUENCE_FEATURES, Batch
from modeling_tscr import TSCRTokenizer
from tscr.evaluation.protocols import Case
from tscr.models.plus.co_mention import ones_at
from tscr.models.task import RunContext
from tscr.recipes.settings import ClozeRecipe
from tscr.training.negatives import ItemSampler
from tscr.training.storage import Arrays

# Added to each item's count, so that one never mentioned starts unlikely and not impossible.
_PSEUDO_COUNT = 0.5
_CASES_AT_ONCE = 256


def spoken_sequences(context: RunContext) -> dict[str, Batch]:
    """The columns of `entity_sequences` for the training and the validation split."""

    def link() -> dict[str, Batch]:
        splits = context.corpus.dialogues
        return {name: entity_sequences(splits[name], context.tokenizer).to_dict() for name in ("train", "validation")}

    return context.cache.value("sequences", link)


def augmented_sequences(context: RunContext, recipe: ClozeRecipe) -> dict[str, Batch]:
    """The same after `add_paths`."""
    limits = (recipe.max_hops or None, recipe.max_degree or None)

    def augment() -> dict[str, Batch]:
        finder = PathFinder(context.corpus.graph, *limits)
        return {name: add_paths(_joined([part]), finder).to_dict() for name, part in spoken_sequences(context).items()}

    return context.cache.value("paths", augment, limits)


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


def tokens_by_dialogue(parts: Sequence[Batch], num_tokens: int) -> sparse.csr_array:
    """`(dialogues, tokens)` ones where a sequence has the token."""
    rows = [row for part in parts for row in part["input_ids"]]
    return ones_at(((n, token) for n, row in enumerate(rows) for token in row), (len(rows), num_tokens))


def context_batches(cases: Sequence[Case], tokenizer: TSCRTokenizer) -> Iterator[Arrays]:
    for start in range(0, len(cases), _CASES_AT_ONCE):
        contexts = [case.context for case in cases[start : start + _CASES_AT_ONCE]]
        yield tokenizer.encode_chats(contexts, tokenizer.model_max_length)[1]


class ClozeSamples:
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


def _joined(parts: Sequence[Batch]) -> Dataset:
    columns = {name: [row for part in parts for row in part.get(name, ())] for name in SEQUENCE_FEATURES}
    return Dataset.from_dict(columns, SEQUENCE_FEATURES)
