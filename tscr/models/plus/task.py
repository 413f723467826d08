"""What is particular to training TSCRKG+: its vocabulary, item features, evidence, samples and reranker."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from scipy import sparse

from datasets_scripts.privacy import rarely_used
from modeling_tscr import TSCRPlusModel, TSCRPlusTokenizer
from modeling_tscr.catalogue_features import Evidence, item_features, shared_entities
from modeling_tscr.catalogue_sparse import Cells
from modeling_tscr.modeling_base import UNMATCHED
from modeling_tscr.modeling_reranker import Reranker, candidates
from modeling_tscr.modeling_scores import Scores
from tscr.models.samples import tensors
from tscr.models.task import Task
from tscr.training.cache import digest
from tscr.training.context import RunContext
from tscr.training.storage import Arrays, grouped, ungrouped

from . import PlusRecipe
from .calibration import calibrate
from .data import PlusData
from .evidence import EvidenceCounter, fixed_evidence
from .inherited import inherited_counts
from .reranker import fit_reranker
from .samples import PlusSamples, score_batch
from .sentence_encoders import AUTO, encoder_for, load_encoder
from .text_space import TextSpace

_VALIDATED_AT_ONCE = 64


class PlusTask(Task[TSCRPlusModel]):
    """The `Task` of TSCRKG+. The model in training has neither its sentence encoder nor its reranker."""

    tokenizer: TSCRPlusTokenizer

    def __init__(self, context: RunContext, recipe: PlusRecipe) -> None:
        catalogue, lexicon, start = context.corpus.catalogue, context.tokenizer.lexicon, context.start
        if recipe.sentence_encoder == AUTO:
            recipe = replace(recipe, sentence_encoder=encoder_for(context.corpus, lexicon))
        super().__init__(context, recipe)
        encoder, pieces, prompts = None, None, None
        if start and start.model.sentences:
            encoder, prompts = start.model.sentences, start.tokenizer.prompts
            pieces = start.tokenizer.sentence_tokenizer.to_str()
        elif recipe.sentence_encoder:
            encoder, pieces, prompts = load_encoder(recipe.sentence_encoder)
        self.tokenizer = tokenizer = TSCRPlusTokenizer(
            catalogue, lexicon, (), recipe.dislikes, pieces, prompts, model_max_length=recipe.max_length
        )
        tokenizer.reader = context.tokenizer.reader
        self._data = data = PlusData(context, recipe, tokenizer)
        self._text = TextSpace(encoder, tokenizer, data, context, recipe.mixed_precision) if encoder else None
        data.forget_text()

        self._entities, inherited = shared_entities(catalogue), None
        if start:
            embedded = np.flatnonzero(start.model.embedding_rows(start.nodes) != UNMATCHED)
            self._entities = np.union1d(self._entities, embedded)
            inherited = inherited_counts(start, len(catalogue)) if start.other_catalogue else None
        stored = context.cache.arrays("item-facts", self._item_facts, data.key, digest(self._entities.tolist()))
        facts = {name: Cells(**arrays) for name, arrays in grouped(stored).items()}
        features = facts.pop("features")
        self._features = features.where(np.full(len(features.rows), recipe.item_features))
        shape = (len(tokenizer) + len(tokenizer.word_index), len(catalogue))
        self._counter = EvidenceCounter({Evidence[name]: facts[name] for name in facts}, shape, recipe, inherited)
        self._reranker: Reranker | None = None

    def _item_facts(self) -> Arrays:
        catalogue, words = self.tokenizer.catalogue, self.tokenizer.word_index
        facts = {kind.name: cells for kind, cells in fixed_evidence(catalogue, words, self._data.spoken).items()}
        facts["features"] = item_features(catalogue, words, self._entities)
        return ungrouped({name: cells._asdict() for name, cells in facts.items()})

    @cached_property
    def validation_batches(self) -> list[Arrays]:
        """The queries of these batches are the validation cases, in order."""
        return list(self.samples(["validation"], offers_only=True).in_order(_VALIDATED_AT_ONCE))

    def new_model(self, splits: Sequence[str]) -> TSCRPlusModel:
        recipe = self.recipe
        model = TSCRPlusModel.from_catalogue(
            self.tokenizer,
            self._entities,
            self._features,
            self._counter.table(self._data.mentions(splits)),
            self._text.items if self._text else None,
            **self.sizes,
            intermediate_size=2 * recipe.hidden_size,
            num_networks=recipe.networks,
            id_dropout=recipe.id_dropout,
            word_dropout=recipe.word_dropout,
            read_words=recipe.words,
            repeat_gate=recipe.repeat_gate,
        )
        if start := self.context.start:
            words = [start.tokenizer.word_index.get(word, UNMATCHED) for word in self.tokenizer.word_index]
            model.start_from(start.model, words, start.nodes)
        if not recipe.network:
            # With every weight at zero, only those of the evidence and of popularity ever get a gradient.
            for weight in model.parameters():
                torch.nn.init.zeros_(weight)
        if recipe.calibrate and (samples := self.samples(splits, offers_only=True)):
            calibrate(model.to(self.context.accelerator.device), samples, self.context.seed)
        return model

    def samples(self, splits: Sequence[str], offers_only: bool = False) -> PlusSamples:
        return self._data.samples(splits, offers_only, self._text.turns if self._text else None)

    def fixed_rows(self, model: TSCRPlusModel, splits: Sequence[str]) -> dict[str, np.ndarray]:
        nodes, words = self._data.uses(splits)
        items = nodes[:, : len(self.tokenizer.item_ids)]
        read = sparse.hstack([words, nodes[:, self._entities]])
        features = sparse.csr_array((self._features.values, self._features[:2]), shape=(items.shape[1], read.shape[1]))
        rare = {"items.id_embeddings": rarely_used(items), "embeddings": rarely_used(read + items @ features)}
        return {f"networks.{n}.{name}.weight": rows for n in range(self.recipe.networks) for name, rows in rare.items()}

    def validation_scores(self, model: TSCRPlusModel) -> Iterator[np.ndarray]:
        return (row for scores in self._validate(model) for row in scores.of_all().cpu().numpy())

    @torch.no_grad()
    def _validate(self, model: TSCRPlusModel) -> Iterator[Scores]:
        items = model.encode_items()
        for batch in self.validation_batches:
            yield Scores.mean(score_batch(model, tensors(batch), items))

    def settle(self, model: TSCRPlusModel) -> Iterator[np.ndarray]:
        if not self.recipe.blend:
            return self.validation_scores(model)
        # The network runs twice over the cases, since holding all their logits would cost more than that.
        with torch.no_grad():
            parts = [candidates(scores, model.evidence.popularity[0])[1:] for scores in self._validate(model)]
        best, features = (torch.cat(column).cpu() for column in zip(*parts, strict=True))
        cases = self.context.cases
        hits = torch.stack([torch.isin(row, torch.tensor(case.targets)) for row, case in zip(best, cases, strict=True)])
        dialogues = torch.tensor([case.place.dialogue for case in cases])
        self._reranker, reranked = fit_reranker(features, hits.float(), dialogues, self.context.seed)

        def rescored(logits: np.ndarray, items: torch.Tensor, scores: torch.Tensor) -> np.ndarray:
            logits[items.numpy()] = scores.numpy()
            return logits

        return map(rescored, self.validation_scores(model), best, reranked, strict=True)

    def finish(self, model: TSCRPlusModel) -> TSCRPlusModel:
        model.complete(self._reranker, self._text.encoder if self._text else None)
        return model.to(self.context.accelerator.device).eval()
