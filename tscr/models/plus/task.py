"""What is particular to training TSCRKG+: its vocabulary, item features, evidence, samples and reranker."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import torch
from scipy import sparse

from datasets_scripts.corpus import HISTORY_LENGTH, count_targets
from datasets_scripts.privacy import rarely_used
from modeling_tscr import TSCRPlusModel, TSCRPlusTokenizer
from modeling_tscr.catalogue_features import Evidence, item_features, shared_entities
from modeling_tscr.catalogue_sparse import Cells
from modeling_tscr.modeling_base import UNMATCHED
from modeling_tscr.modeling_reranker import Reranker, candidates
from modeling_tscr.modeling_scores import Scores
from tscr.models.samples import tensors
from tscr.models.task import Finished, Task
from tscr.training.cache import digest
from tscr.training.context import RunContext
from tscr.training.storage import Arrays, grouped, ungrouped

from . import PlusRecipe
from .calibration import calibrate
from .data import PlusData
from .evidence import EvidenceCounter, fixed_evidence
from .inherited import inherited_counts
from .matching import RequestValidation, build_matcher, experience_of, familiar_words
from .reranker import fit_reranker
from .samples import PlusSamples, score_batch
from .sentence_encoders import Encoder, choose_encoder
from .text_space import TextSpace

_VALIDATED_AT_ONCE = 64
# The steps of a history are so alike that, with fewer, a reranker passes its own check and then fails in use.
_LEAST_STEPS_TO_RERANK = 1000


class PlusTask(Task[TSCRPlusModel]):
    """The `Task` of TSCRKG+. The model in training has no sentence encoder, reranker or matcher yet."""

    tokenizer: TSCRPlusTokenizer

    def __init__(self, context: RunContext, recipe: PlusRecipe) -> None:
        corpus, start = context.corpus, context.start
        catalogue, lexicon = corpus.catalogue, context.tokenizer.lexicon
        if start and start.model.config.text_size:
            pieces = start.tokenizer.sentence_tokenizer.to_str()
            name, encoder = recipe.sentence_encoder, Encoder(start.model.sentences, pieces, start.tokenizer.prompts)
        else:
            name, encoder = choose_encoder(recipe.sentence_encoder, corpus, lexicon)
        recipe = replace(recipe, sentence_encoder=name) if recipe.reads_sentences else recipe
        if corpus.has_histories:
            steps = count_targets(corpus.dialogues["train"]) - count_targets(corpus.chats)
            recipe = replace(
                recipe, max_epochs=min(recipe.max_epochs, max(1, recipe.most_interactions // max(1, steps)))
            )
        super().__init__(context, recipe)
        self.record["sentence_encoder"], self._encoder = name, encoder.model
        self.tokenizer = tokenizer = _tokenizer(context, recipe, encoder)
        self._data = data = PlusData(context, recipe, tokenizer)
        self._text = None
        if encoder.model and recipe.reads_sentences:
            self._text = TextSpace(encoder.model, tokenizer, data, context, recipe.mixed_precision)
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
        self._matcher = (
            build_matcher(context, tokenizer, encoder.model, recipe.mixed_precision) if recipe.matcher else None
        )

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
            self._counter.table(self._data.mentions(splits), *self._data.people(splits)),
            self._text.items if self._text else None,
            **self.sizes,
            intermediate_size=2 * recipe.hidden_size,
            num_networks=recipe.networks,
            id_dropout=recipe.id_dropout,
            word_dropout=recipe.word_dropout,
            read_words=recipe.words,
            repeat_gate=recipe.repeat_gate,
            read_histories=self.context.corpus.has_histories,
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
        reranks = self.recipe.blend and (
            len(self.context.cases) >= _LEAST_STEPS_TO_RERANK or not model.config.read_histories
        )
        learnt = self._fit_reranker(model) if reranks else partial(self.validation_scores, model)
        if self._matcher is None:
            return learnt()
        tokenizer, experience = self.tokenizer, experience_of(self._data.spoken)
        tokenizer.familiar = familiar_words(self._data.spoken)
        requests = RequestValidation(self.context.cases, tokenizer, self._matcher, self._encoder)
        if tokenizer.read_chats:
            self._matcher.scale_networks_share(experience)
            tokenizer.reliance = requests.reliance(learnt(), experience)
        return requests.scores(learnt())

    def _fit_reranker(self, model: TSCRPlusModel) -> Callable[[], Iterator[np.ndarray]]:
        """Returns what gives the validation cases their reranked scores."""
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

        return lambda: map(rescored, self.validation_scores(model), best, reranked, strict=True)

    def finish(self, model: TSCRPlusModel) -> TSCRPlusModel:
        model.complete(self._reranker, self._encoder, self._matcher)
        return model.to(self.context.accelerator.device).eval()


def catalogue_model(context: RunContext, recipe: PlusRecipe) -> Finished:
    """The model of a catalogue alone: the matcher, with no network."""
    if not recipe.matcher:
        raise ValueError("A catalogue alone has only the matcher. Leave out --no-matcher.")
    name, encoder = choose_encoder(recipe.sentence_encoder, context.corpus, context.tokenizer.lexicon)
    tokenizer = _tokenizer(context, recipe, encoder)
    matcher = build_matcher(context, tokenizer, encoder.model, recipe.mixed_precision)
    model = TSCRPlusModel.from_matcher(tokenizer, matcher, encoder.model)
    return Finished(model.to(context.accelerator.device).eval(), tokenizer, {"sentence_encoder": name})


def _tokenizer(context: RunContext, recipe: PlusRecipe, encoder: Encoder) -> TSCRPlusTokenizer:
    corpus = context.corpus
    tokenizer = TSCRPlusTokenizer(
        corpus.catalogue,
        context.tokenizer.lexicon,
        dislikes=recipe.dislikes,
        sentence_tokenizer=encoder.pieces,
        prompts=encoder.prompts,
        read_sentences=recipe.reads_sentences and bool(corpus.dialogues),
        read_chats=len(corpus.chats) > 0,
        history_length=HISTORY_LENGTH * corpus.has_histories,
        model_max_length=recipe.max_length,
    )
    tokenizer.reader = context.tokenizer.reader
    return tokenizer
