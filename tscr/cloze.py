"""What is particular to training the paper's model: its sequences, starting weights and samples."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from datasets import Dataset, concatenate_datasets
from torch import nn

from datasets_scripts import ClozeMasker, PathFinder, add_paths, cloze_samples, entity_sequences
from datasets_scripts.sequences import Batch
from modeling_tscr import TSCRConfig, TSCRModel

from .graph_seeds import graph_seeds
from .matching import UNMATCHED
from .recipe import ClozeRecipe
from .task import Setting, logits_of, shared_config
from .warm_start import WarmStart, copy_layers, copy_rows

# Added to each item's count, so that one never mentioned starts unlikely and not impossible.
_PSEUDO_COUNT = 0.5


class ClozeTask:
    """The `Task` of the paper's model.

    Most of a graph is never mentioned, and its embeddings would only slow every step. So the model
    in training holds just the rows in use, and `finish` puts them back among the rest.
    """

    def __init__(self, setting: Setting, recipe: ClozeRecipe) -> None:
        corpus, tokenizer = setting.corpus, setting.tokenizer
        self.tokenizer, self._setting, self.recipe = tokenizer, setting, recipe
        self._spoken = {name: entity_sequences(corpus.dialogues[name], tokenizer) for name in ("train", "validation")}
        self._augmented: dict[str, Dataset] = {}
        if recipe.graph_paths:
            finder = PathFinder(corpus.graph, recipe.max_hops or None, recipe.max_degree or None)
            self._augmented = {name: add_paths(split, finder) for name, split in self._spoken.items()}

        noise = torch.randn(len(tokenizer), recipe.hidden_size, generator=torch.Generator().manual_seed(setting.seed))
        self._embeddings = TSCRConfig.initializer_range * noise
        self.link_prediction: dict[str, float] = {}
        if setting.start:
            self._start_embeddings(setting.start)
        elif recipe.graph_seeding:
            with setting.accelerator.main_process_first():
                seeds, self.link_prediction = graph_seeds(
                    corpus.graph, recipe, setting.seed, setting.accelerator.device, setting.cache / "rgcn"
                )
            reached = seeds.any(dim=1).nonzero().squeeze(1)
            self._embeddings[reached] = seeds[reached]

        always = [*range(len(corpus.catalogue)), tokenizer.pad_token_id, tokenizer.mask_token_id]
        used = [_column(split, "input_ids") for split in (*self._spoken.values(), *self._augmented.values())]
        self._rows = np.unique(np.concatenate([always, *used]))
        self._row_of = np.zeros(len(tokenizer), dtype=np.int64)
        self._row_of[self._rows] = np.arange(len(self._rows))

        contexts = [case.context for case in setting.cases]
        batches = (
            tokenizer.encode_chats(contexts[i : i + 256], recipe.max_length) for i in range(0, len(contexts), 256)
        )
        self._validation = [{"input_ids": self._row_of[arrays["input_ids"]]} for _, arrays in batches]

    def new_model(self, splits: Sequence[str]) -> TSCRModel:
        recipe, num_items = self.recipe, len(self.tokenizer.item_ids)
        config = TSCRConfig(
            **shared_config(recipe, self.tokenizer),
            vocab_size=len(self._rows),
            intermediate_size=4 * recipe.hidden_size,
        )
        model = TSCRModel(config)
        with torch.no_grad():
            model.entity_embeddings.weight.copy_(self._embeddings[self._rows])
            if recipe.popularity_prior:
                spoken = concatenate_datasets([self._spoken[name] for name in splits])
                counts = np.bincount(_column(spoken, "input_ids")[_column(spoken, "is_target")], minlength=num_items)
                prior = np.log(counts + _PSEUDO_COUNT)
                model.item_bias.copy_(torch.from_numpy(prior - prior.mean()))
        if start := self._setting.start:
            copy_layers(model, start.model, ("entity_embeddings.weight", "item_bias"))
        return model

    def _start_embeddings(self, start: WarmStart) -> None:
        """A matched node starts as it was, and any other amid its matched neighbours. R-GCN vectors would not fit."""
        graph, old = self.tokenizer.graph, start.model.entity_embeddings.weight
        specials = [start.tokenizer.pad_token_id, start.tokenizer.mask_token_id]
        copy_rows(self._embeddings, old, np.concatenate([start.nodes, specials]))
        ends = graph.both_ways()
        nodes, known = torch.from_numpy(ends[(start.nodes[ends] == UNMATCHED) @ [1, -1] == 1]).T
        places = nodes[:, None].expand(-1, old.shape[1])
        self._embeddings.scatter_reduce_(0, places, self._embeddings[known], "mean", include_self=False)

    def samples(self, splits: Sequence[str]) -> Dataset:
        recipe = self.recipe
        masker = ClozeMasker(
            mask_token_id=self.tokenizer.mask_token_id,
            pad_token_id=self.tokenizer.pad_token_id,
            mask_proportion=recipe.mask_proportion,
            max_length=recipe.max_length,
            crop_proportion=recipe.crop_proportion,
            own_message=recipe.own_message,
            paths_beside_masks=recipe.paths_beside_masks,
            rng=np.random.default_rng([self._setting.seed, 1 + self._setting.accelerator.process_index]),
        )
        row_of = self._row_of

        def mask(batch: Batch) -> dict[str, np.ndarray]:
            masked = masker(batch)
            return masked | {"input_ids": row_of[masked["input_ids"]]}

        parts = [part for form in (self._spoken, self._augmented) for name in splits if len(part := form.get(name, ()))]
        return cloze_samples(concatenate_datasets(parts)).with_transform(mask)

    def validation_scores(self, model: TSCRModel) -> Iterator[np.ndarray]:
        return logits_of(model, self._validation)

    def settle(self, model: TSCRModel) -> Iterator[np.ndarray]:
        return self.validation_scores(model)

    def finish(self, model: TSCRModel) -> TSCRModel:
        embeddings = self._embeddings.to(model.device, copy=True)
        embeddings[self._rows] = model.entity_embeddings.weight.detach()
        model.entity_embeddings = nn.Embedding.from_pretrained(embeddings, freeze=False)
        model.config.vocab_size = len(embeddings)
        return model


def _column(sequences: Dataset, name: str) -> np.ndarray:
    """A column's lists laid end to end."""
    return sequences.with_format("arrow")[:][name].combine_chunks().flatten().to_numpy(zero_copy_only=False)
