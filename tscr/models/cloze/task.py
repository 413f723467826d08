"""What is particular to training the paper's model: its sequences, starting weights and samples."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import torch
from torch import nn

from datasets_scripts.privacy import rarely_used, storable
from modeling_tscr import TSCRConfig, TSCRModel
from tscr.models.task import RunContext, logits_of, shared_config
from tscr.recipes.settings import ClozeRecipe
from tscr.training.matching import UNMATCHED
from tscr.training.storage import Arrays
from tscr.training.warm_start import WarmStart, copy_layers, copy_rows

from .graph_seeds import graph_seeds
from .samples import (
    ClozeSamples,
    augmented_sequences,
    context_batches,
    log_popularity,
    spoken_sequences,
    target_counts,
    tokens_by_dialogue,
)


class ClozeTask:
    """The `Task` of the paper's model.

    Most of a graph is never mentioned, and its embeddings would only slow every step. So the model
    in training holds just the rows in use, and `finish` puts them back among the rest.

    On a public benchmark it stays the paper's model. On any other data the privacy rule holds.
    """

    def __init__(self, context: RunContext, recipe: ClozeRecipe) -> None:
        corpus, tokenizer = context.corpus, context.tokenizer
        tokenizer.model_max_length = recipe.max_length
        self.tokenizer, self._context, self.recipe = tokenizer, context, recipe
        self._spoken = spoken_sequences(context)
        self._forms = [self._spoken, augmented_sequences(context, recipe)] if recipe.graph_paths else [self._spoken]

        noise = torch.randn(len(tokenizer), recipe.hidden_size, generator=torch.Generator().manual_seed(context.seed))
        self._embeddings = TSCRConfig.initializer_range * noise
        self.link_prediction: dict[str, float] = {}
        if context.start:
            self._start_embeddings(context.start)
        elif recipe.graph_seeding:
            seeds, self.link_prediction = graph_seeds(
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
    def _validation(self) -> list[Arrays]:
        batches = context_batches(self._context.cases, self.tokenizer)
        return [{"input_ids": self._row_of[batch["input_ids"]]} for batch in batches]

    def new_model(self, splits: Sequence[str]) -> TSCRModel:
        recipe = self.recipe
        config = TSCRConfig(
            **shared_config(recipe, self.tokenizer),
            vocab_size=len(self._rows),
            intermediate_size=4 * recipe.hidden_size,
            read_items=recipe.read_items,
            read_entities=recipe.read_entities,
        )
        model = TSCRModel(config)
        with torch.no_grad():
            model.entity_embeddings.weight.copy_(self._embeddings[torch.from_numpy(self._rows)])
            if recipe.popularity_prior:
                model.item_bias.copy_(log_popularity(self._item_counts(splits)))
        if start := self._context.start:
            copy_layers(model, start.model, ("entity_embeddings.weight", "item_bias"))
        return model

    def _item_counts(self, splits: Sequence[str]) -> np.ndarray:
        parts, num_items = [self._spoken[name] for name in splits], len(self.tokenizer.item_ids)
        if self._context.corpus.is_public:
            return target_counts(parts, num_items)
        return storable(tokens_by_dialogue(parts, len(self.tokenizer)).sum(axis=0)[:num_items])

    def _start_embeddings(self, start: WarmStart) -> None:
        """A matched node starts as it was, and any other amid its matched neighbours. R-GCN vectors would not fit."""
        graph, old = self.tokenizer.graph, start.model.entity_embeddings.weight
        specials = [start.tokenizer.pad_token_id, start.tokenizer.mask_token_id]
        copy_rows(self._embeddings, old, np.concatenate([start.nodes, specials]))
        ends = graph.both_ways()
        nodes, known = torch.from_numpy(ends[(start.nodes[ends] == UNMATCHED) @ [1, -1] == 1]).T
        places = nodes[:, None].expand(-1, old.shape[1])
        self._embeddings.scatter_reduce_(0, places, self._embeddings[known], "mean", include_self=False)

    def samples(self, splits: Sequence[str]) -> ClozeSamples:
        parts = [form[name] for form in self._forms for name in splits]
        return ClozeSamples(parts, self.recipe, self.tokenizer, self._row_of)

    def fixed_rows(self, splits: Sequence[str]) -> dict[str, np.ndarray]:
        if self._context.corpus.is_public:
            return {}
        uses = tokens_by_dialogue([self._forms[-1][name] for name in splits], len(self.tokenizer))
        rare = self._row_of[np.setdiff1d(np.intersect1d(rarely_used(uses), self._rows), self.tokenizer.mask_token_id)]
        return {"entity_embeddings.weight": rare, "item_bias": rare[rare < len(self.tokenizer.item_ids)]}

    def validation_scores(self, model: TSCRModel) -> Iterator[np.ndarray]:
        return logits_of(model, self._validation)

    def settle(self, model: TSCRModel) -> Iterator[np.ndarray]:
        return self.validation_scores(model)

    def finish(self, model: TSCRModel) -> TSCRModel:
        embeddings = self._embeddings.to(model.device, copy=True)
        embeddings[torch.from_numpy(self._rows)] = model.entity_embeddings.weight.detach()
        model.entity_embeddings = nn.Embedding.from_pretrained(embeddings, freeze=False)
        model.config.vocab_size = len(embeddings)
        return model
