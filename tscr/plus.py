"""What is particular to training TSCRKG+: its vocabulary, item features, evidence, samples and blend."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from datasets_scripts.chats import ReadTurn, Sample, chat_samples, common_words, read_dialogues
from modeling_tscr import TSCRPlusConfig, TSCRPlusModel, TSCRPlusTokenizer
from modeling_tscr.blend import Blend
from modeling_tscr.item_facts import catalogue_words, item_features, shared_entities
from modeling_tscr.network import Network
from modeling_tscr.scores import Scores
from modeling_tscr.tokenization_plus import sentences_of

from .blending import fit_blend
from .calibration import calibrate
from .evidence_tables import EvidenceCounter, fold_of
from .plus_start import copy_networks, embedded_entities, inherited_counts
from .recipe import PlusRecipe
from .sentence_encoders import AUTO, encoder_for, load_encoder
from .task import Arrays, Setting, as_tensors, logits_of, shared_config
from .text_space import TextSpace


class PlusTask:
    """The `Task` of TSCRKG+. The model in training has neither its sentence encoder nor its blend."""

    def __init__(self, setting: Setting, recipe: PlusRecipe) -> None:
        corpus, start = setting.corpus, setting.start
        if recipe.sentence_encoder == AUTO:
            recipe = replace(recipe, sentence_encoder=encoder_for(corpus, setting.tokenizer.lexicon))
        self._setting, self.recipe = setting, recipe
        encoder, pieces = None, None
        if start and start.model.sentences:
            encoder, pieces = start.model.sentences.encoder, start.tokenizer.sentence_tokenizer.to_str()
        elif recipe.sentence_encoder:
            encoder, pieces = load_encoder(recipe.sentence_encoder)
        self.tokenizer = tokenizer = TSCRPlusTokenizer(
            corpus.catalogue,
            corpus.graph,
            setting.tokenizer.lexicon,
            [],
            recipe.dislikes,
            pieces,
            model_max_length=recipe.max_length,
        )
        self._dialogues = {name: read_dialogues(corpus.dialogues[name], tokenizer) for name in ("train", "validation")}
        spoken = common_words(self._dialogues["train"])
        words = dict.fromkeys(
            [*spoken, *catalogue_words(corpus.catalogue), *(start.tokenizer.word_index if start else ())]
        )
        tokenizer.word_index = {word: index for index, word in enumerate(words)}

        self._entities, inherited = shared_entities(corpus.graph), None
        if start:
            self._entities = np.union1d(self._entities, embedded_entities(start, len(corpus.catalogue)))
            inherited = inherited_counts(start, len(corpus.catalogue)) if start.other_catalogue else None
        features = item_features(corpus.catalogue, corpus.graph, tokenizer.word_index, self._entities)
        self._features = features.where(np.full(len(features.rows), recipe.item_features))
        self._counter = EvidenceCounter(corpus.catalogue, corpus.graph, tokenizer.word_index, spoken, recipe, inherited)
        self.link_prediction: dict[str, float] = {}
        self._text = None
        if encoder:
            said = ([turn.reading.sentence for turns in split for turn in turns] for split in self._dialogues.values())
            self._text = TextSpace(encoder, tokenizer, next(said), next(said), setting, recipe.mixed_precision)
        self._blend: Blend | None = None

        # With only the assistants' own items as targets, the samples' queries are the validation cases, in order.
        validation = self._samples(self._dialogues["validation"], user_weight=0, later_weight=0)
        rows = list(range(len(validation)))
        self._validation = [validation.inputs(rows[start : start + 64]) for start in rows[::64]]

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
        model.evidence = self._counter.table(self._joined(splits))
        for network in model.networks:
            assert isinstance(network, Network)
            network.entity_rows[:] = config.num_words + config.num_entities
            network.entity_rows[self._entities] = config.num_words + torch.arange(config.num_entities)
            network.items.features[:] = torch.from_numpy(self._features.columns)
            network.items.starts[:] = torch.from_numpy(np.searchsorted(self._features.rows, range(config.num_items)))
            network.items.weights[:] = torch.from_numpy(self._features.values)
            if self._text:
                network.items.text[:] = self._text.items
        if self._setting.start:
            copy_networks(model, tokenizer, self._entities, self._setting.start)
        if recipe.calibrate and (samples := self._samples(self._joined(splits), user_weight=0, later_weight=0)):
            calibrate(model.to(self._setting.accelerator.device), samples, self._setting.seed)
        return model

    def samples(self, splits: Sequence[str]) -> "_Samples":
        return self._samples(self._joined(splits), self.recipe.user_targets, self.recipe.later_targets)

    def validation_scores(self, model: TSCRPlusModel) -> Iterator[np.ndarray]:
        return logits_of(model, self._validation)

    def settle(self, model: TSCRPlusModel) -> Iterator[np.ndarray]:
        if not self.recipe.blend:
            return self.validation_scores(model)
        with torch.no_grad():
            members = (model.score(**as_tensors(batch, model.device)) for batch in self._validation)
            parts = [model.candidates(Scores.mean(scores))[1:] for scores in members]
        candidates, features = (torch.cat(column).cpu() for column in zip(*parts, strict=True))
        cases = self._setting.cases
        hits = torch.stack(
            [torch.isin(row, torch.tensor(case.targets)) for row, case in zip(candidates, cases, strict=True)]
        )
        dialogues = torch.tensor([case.dialogue for case in cases])
        self._blend, blended = fit_blend(features, hits.float(), dialogues, self._setting.seed)

        def rescored(logits: np.ndarray, items: torch.Tensor, scores: torch.Tensor) -> np.ndarray:
            logits[items.numpy()] = scores.numpy()
            return logits

        return map(rescored, self.validation_scores(model), candidates, blended)

    def finish(self, model: TSCRPlusModel) -> TSCRPlusModel:
        model.evidence.keep_first_fold()
        model.config.num_evidence = len(model.evidence.items)
        model.blend, model.config.blend = self._blend, self._blend is not None
        if self._text:
            model.sentences = self._text.encoder
            encoder = self._text.encoder.encoder.config.to_dict()
            model.config.sentence_encoder = {key: value for key, value in encoder.items() if not key.startswith("_")}
        return model.to(self._setting.accelerator.device).eval()

    def _joined(self, splits: Sequence[str]) -> list[list[ReadTurn]]:
        return [turns for name in splits for turns in self._dialogues[name]]

    def _samples(self, dialogues: list[list[ReadTurn]], user_weight: float, later_weight: float) -> "_Samples":
        rows = [
            (fold, sample)
            for fold, turns in zip(fold_of(len(dialogues)).tolist(), dialogues, strict=True)
            for sample in chat_samples(turns, self.tokenizer, user_weight, later_weight)
        ]
        return _Samples(rows, self.tokenizer, self._text)


@dataclass(frozen=True)
class _Samples:
    """Samples, each with the fold of the evidence that leaves out its dialogue."""

    rows: list[tuple[int, Sample]]
    tokenizer: TSCRPlusTokenizer
    text: TextSpace | None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: list[int]) -> Arrays:
        targets: list[tuple[int, int, float]] = []
        for row in rows:
            first = targets[-1][0] + 1 if targets else 0
            targets += [(first + query, item, weight) for query, item, weight in self.rows[row][1].targets]
        table = np.array(targets)
        return self.inputs(rows) | {
            "folds": np.array([self.rows[row][0] for row in rows]),
            "labels": table[:, :2].astype(np.int64),
            "label_weights": table[:, 2].astype(np.float32),
        }

    def inputs(self, rows: list[int]) -> Arrays:
        tokens = [self.rows[row][1].tokens for row in rows]
        vectors = {"sentence_vectors": self.text.of_messages(sentences_of(tokens))} if self.text else {}
        return self.tokenizer.collate(tokens) | vectors
