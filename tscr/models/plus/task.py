"""What is particular to training TSCRKG+: its vocabulary, item features, evidence, samples and blend."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from scipy import sparse

from datasets_scripts.privacy import rarely_used
from modeling_tscr import TSCRPlusConfig, TSCRPlusModel, TSCRPlusTokenizer
from modeling_tscr.catalogue_features import item_features, shared_entities
from modeling_tscr.modeling_evidence import Evidence
from modeling_tscr.modeling_network import Network
from modeling_tscr.modeling_reranker import Reranker
from modeling_tscr.modeling_scores import Scores
from modeling_tscr.modeling_sparse import Cells
from tscr.models.task import RunContext, logits_of, shared_config
from tscr.recipes.settings import PlusRecipe
from tscr.training.cache import digest
from tscr.training.storage import Arrays, grouped, ungrouped

from .calibration import calibrate
from .data import PlusData
from .evidence import EvidenceCounter, fixed_evidence
from .reranker import fit_reranker
from .samples import PlusSamples
from .sentence_encoders import AUTO, encoder_for, load_encoder
from .start import copy_networks, embedded_entities, inherited_counts
from .text_space import TextSpace

_VALIDATED_AT_ONCE = 64


class PlusTask:
    """The `Task` of TSCRKG+. The model in training has neither its sentence encoder nor its blend."""

    def __init__(self, context: RunContext, recipe: PlusRecipe) -> None:
        corpus, start = context.corpus, context.start
        if recipe.sentence_encoder == AUTO:
            recipe = replace(recipe, sentence_encoder=encoder_for(corpus, context.tokenizer.lexicon))
        self._context, self.recipe = context, recipe
        encoder, pieces = None, None
        if start and start.model.sentences:
            encoder, pieces = start.model.sentences.encoder, start.tokenizer.sentence_tokenizer.to_str()
        elif recipe.sentence_encoder:
            encoder, pieces = load_encoder(recipe.sentence_encoder)
        self.tokenizer = tokenizer = TSCRPlusTokenizer(
            corpus.catalogue,
            corpus.graph,
            context.tokenizer.lexicon,
            [],
            recipe.dislikes,
            pieces,
            model_max_length=recipe.max_length,
        )
        self._data = data = PlusData(context, recipe, tokenizer)
        self._text = TextSpace(encoder, tokenizer, data, context, recipe.mixed_precision) if encoder else None
        data.forget_text()

        self._entities, inherited = shared_entities(corpus.graph), None
        if start:
            self._entities = np.union1d(self._entities, embedded_entities(start, len(corpus.catalogue)))
            inherited = inherited_counts(start, len(corpus.catalogue)) if start.other_catalogue else None
        stored = context.cache.arrays("item-facts", self._item_facts, data.key, digest(self._entities.tolist()))
        facts = {name: Cells(**arrays) for name, arrays in grouped(stored).items()}
        features = facts.pop("features")
        self._features = features.where(np.full(len(features.rows), recipe.item_features))
        shape = (len(tokenizer) + len(tokenizer.word_index), len(corpus.catalogue))
        self._counter = EvidenceCounter({Evidence[name]: facts[name] for name in facts}, shape, recipe, inherited)
        self.link_prediction: dict[str, float] = {}
        self._blend: Reranker | None = None

    def _item_facts(self) -> Arrays:
        catalogue, graph, words = self.tokenizer.catalogue, self.tokenizer.graph, self.tokenizer.word_index
        facts = {kind.name: cells for kind, cells in fixed_evidence(catalogue, graph, words, self._data.spoken).items()}
        facts["features"] = item_features(catalogue, graph, words, self._entities)
        return ungrouped({name: cells._asdict() for name, cells in facts.items()})

    @cached_property
    def _validation(self) -> list[Arrays]:
        """The queries of these batches are the validation cases, in order."""
        return list(self._samples(["validation"], offers_only=True).in_order(_VALIDATED_AT_ONCE))

    def new_model(self, splits: Sequence[str]) -> TSCRPlusModel:
        recipe, tokenizer = self.recipe, self.tokenizer
        config = TSCRPlusConfig(
            **shared_config(recipe, self.tokenizer),
            vocab_size=len(tokenizer),
            intermediate_size=2 * recipe.hidden_size,
            num_networks=recipe.networks,
            num_entities=len(self._entities),
            num_words=len(tokenizer.word_index),
            num_features=len(self._features.rows),
            id_dropout=recipe.id_dropout,
            word_dropout=recipe.word_dropout,
            read_words=recipe.words,
            repeat_gate=recipe.repeat_gate,
            text_size=self._text.items.shape[1] if self._text else 0,
        )
        model = TSCRPlusModel(config)
        model.evidence = self._counter.table(self._data.mentions(splits))
        for network in model.networks:
            assert isinstance(network, Network)
            network.entity_rows[:] = config.num_words + config.num_entities
            network.entity_rows[self._entities] = config.num_words + torch.arange(config.num_entities)
            network.items.features[:] = torch.from_numpy(self._features.columns)
            network.items.starts[:] = torch.from_numpy(np.searchsorted(self._features.rows, range(config.num_items)))
            network.items.weights[:] = torch.from_numpy(self._features.values)
            if self._text:
                network.items.text[:] = self._text.items
        if self._context.start:
            copy_networks(model, tokenizer, self._entities, self._context.start)
        if not recipe.network:
            # With every weight at zero, only those of the evidence and of popularity ever get a gradient.
            for weight in model.parameters():
                torch.nn.init.zeros_(weight)
        if recipe.calibrate and (samples := self._samples(splits, offers_only=True)):
            calibrate(model.to(self._context.accelerator.device), samples, self._context.seed)
        return model

    def samples(self, splits: Sequence[str]) -> PlusSamples:
        return self._samples(splits, offers_only=False)

    def fixed_rows(self, splits: Sequence[str]) -> dict[str, np.ndarray]:
        nodes, words = self._data.uses(splits)
        items = nodes[:, : len(self.tokenizer.item_ids)]
        read = sparse.hstack([words, nodes[:, self._entities]])
        features = sparse.csr_array((self._features.values, self._features[:2]), shape=(items.shape[1], read.shape[1]))
        rare = {"items.id_embeddings": rarely_used(items), "embeddings": rarely_used(read + items @ features)}
        return {f"networks.{n}.{name}.weight": rows for n in range(self.recipe.networks) for name, rows in rare.items()}

    def validation_scores(self, model: TSCRPlusModel) -> Iterator[np.ndarray]:
        return logits_of(model, self._validation)

    def settle(self, model: TSCRPlusModel) -> Iterator[np.ndarray]:
        if not self.recipe.blend:
            return self.validation_scores(model)
        # The network runs twice over the cases, since holding all their logits would cost more than that.
        with torch.no_grad():
            members = (model.score(**batch) for batch in self._validation)
            parts = [model.candidates(Scores.mean(scores))[1:] for scores in members]
        candidates, features = (torch.cat(column).cpu() for column in zip(*parts, strict=True))
        cases = self._context.cases
        hits = torch.stack(
            [torch.isin(row, torch.tensor(case.targets)) for row, case in zip(candidates, cases, strict=True)]
        )
        dialogues = torch.tensor([case.place.dialogue for case in cases])
        self._blend, blended = fit_reranker(features, hits.float(), dialogues, self._context.seed)

        def rescored(logits: np.ndarray, items: torch.Tensor, scores: torch.Tensor) -> np.ndarray:
            logits[items.numpy()] = scores.numpy()
            return logits

        return map(rescored, self.validation_scores(model), candidates, blended, strict=True)

    def finish(self, model: TSCRPlusModel) -> TSCRPlusModel:
        self.tokenizer.reader = self._context.tokenizer.reader
        model.evidence.keep_first_fold()
        model.config.num_evidence = len(model.evidence.items)
        model.blend, model.config.blend = self._blend, self._blend is not None
        if self._text:
            model.sentences = self._text.encoder
            encoder = self._text.encoder.encoder.config.to_dict()
            model.config.sentence_encoder = {key: value for key, value in encoder.items() if not key.startswith("_")}
        return model.to(self._context.accelerator.device).eval()

    def _samples(self, splits: Sequence[str], offers_only: bool) -> PlusSamples:
        return self._data.samples(splits, offers_only, self._text.turns if self._text else None)
