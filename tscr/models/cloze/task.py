"""What is particular to training the paper's model: its sequences, starting weights and samples."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import torch

from datasets_scripts.privacy import storable
from modeling_tscr import TSCRConfig, TSCRModel
from modeling_tscr.modeling_base import UNMATCHED, copy_layers, copy_rows
from tscr.models.samples import context_batches, log_popularity, target_counts
from tscr.models.task import Task
from tscr.training.context import RunContext
from tscr.training.storage import Arrays
from tscr.training.warm_start import WarmStart

from . import ClozeRecipe
from .graph_seeds import graph_seeds
from .samples import ClozeSamples, augmented_sequences


class ClozeTask(Task[TSCRModel]):
    """The `Task` of the paper's model.

    Most of a graph is never mentioned, and its embeddings would only slow every step. So the model
    in training holds just the rows in use, and `finish` puts them back among the rest.

    On a public benchmark it stays the paper's model. On any other data the privacy rule holds.
    """

    def __init__(self, context: RunContext, recipe: ClozeRecipe) -> None:
        corpus, tokenizer = context.corpus, context.tokenizer
        super().__init__(context, recipe)
        self._forms = [self.sequences, augmented_sequences(context, recipe)] if recipe.graph_paths else [self.sequences]

        noise = torch.randn(len(tokenizer), recipe.hidden_size, generator=torch.Generator().manual_seed(context.seed))
        self._embeddings = TSCRConfig.initializer_range * noise
        if context.start:
            self._start_embeddings(context.start)
        elif recipe.graph_seeding:
            seeds, self.record["link_prediction"] = graph_seeds(
                corpus.graph, recipe, context.seed, context.accelerator.device, context.cache
            )
            reached = seeds.any(dim=1).nonzero().squeeze(1)
            self._embeddings[reached] = seeds[reached]

        always = [*range(len(corpus.catalogue)), tokenizer.pad_token_id, tokenizer.mask_token_id]
        used = (row for form in self._forms for split in form.values() for row in split["input_ids"])
        self._rows = np.unique(np.fromiter(chain(always, *used), np.int64))
        self._row_of = np.zeros(len(tokenizer), dtype=np.int64)
        self._row_of[self._rows] = np.arange(len(self._rows))

    @cached_property
    def validation_batches(self) -> list[Arrays]:
        batches = context_batches(self.context.cases, self.tokenizer)
        return [{"input_ids": self._row_of[batch["input_ids"]]} for batch in batches]

    def new_model(self, splits: Sequence[str]) -> TSCRModel:
        recipe = self.recipe
        model = TSCRModel.from_catalogue(
            self.tokenizer,
            self._embeddings[torch.from_numpy(self._rows)],
            log_popularity(self._item_counts(splits)) if recipe.popularity_prior else None,
            **self.sizes,
            intermediate_size=4 * recipe.hidden_size,
            read_items=recipe.read_items,
            read_entities=recipe.read_entities,
        )
        if start := self.context.start:
            copy_layers(model, start.model, ("entity_embeddings.weight", "item_bias"))
        return model

    def _item_counts(self, splits: Sequence[str]) -> np.ndarray:
        parts, num_items = [self.sequences[name] for name in splits], len(self.tokenizer.item_ids)
        if self.context.corpus.is_public:
            return target_counts(parts, num_items)
        return storable(self.tokens_by_person(self.sequences, splits).sum(axis=0)[:num_items])

    def _start_embeddings(self, start: WarmStart) -> None:
        """A matched node starts as it was, and any other amid its matched neighbours. R-GCN vectors would not fit."""
        graph, old = self.tokenizer.catalogue.graph, start.model.get_input_embeddings().weight
        specials = [start.tokenizer.pad_token_id, start.tokenizer.mask_token_id]
        copy_rows(self._embeddings, old, np.concatenate([start.nodes, specials]))
        ends = graph.both_ways()
        nodes, known = torch.from_numpy(ends[(start.nodes[ends] == UNMATCHED) @ [1, -1] == 1]).T
        places = nodes[:, None].expand(-1, old.shape[1])
        self._embeddings.scatter_reduce_(0, places, self._embeddings[known], "mean", include_self=False)

    def samples(self, splits: Sequence[str]) -> ClozeSamples:
        parts = [form[name] for form in self._forms for name in splits]
        return ClozeSamples(parts, self.recipe, self.tokenizer, self._row_of)

    def fixed_rows(self, model: TSCRModel, splits: Sequence[str]) -> dict[str, np.ndarray]:
        if self.context.corpus.is_public:
            return {}
        rare = self._row_of[np.intersect1d(self.rare_tokens(self._forms[-1], splits), self._rows)]
        return {"entity_embeddings.weight": rare, "item_bias": rare[self.tokenizer.catalogue.is_item(rare)]}

    def finish(self, model: TSCRModel) -> TSCRModel:
        embeddings = self._embeddings.to(model.device, copy=True)
        embeddings[torch.from_numpy(self._rows)] = model.entity_embeddings.weight.detach()
        model.set_embeddings(embeddings)
        return model
