"""Parses a corpus for TSCRKG+, and keeps the samples and the counts that training needs in the cache."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from datasets_scripts.processors.chat_samples import ReadTurn, common_words, read_dialogues
from modeling_tscr import TSCRPlusTokenizer
from modeling_tscr.catalogue_features import catalogue_words
from tscr.models.plus import PlusRecipe
from tscr.training.cache import digest
from tscr.training.context import RunContext
from tscr.training.negatives import ItemSampler
from tscr.training.storage import Arrays, grouped, packed, ungrouped, unpacked

from .evidence import Mentions, fold_of, mentions_of
from .samples import PlusSamples, TurnVectors, end_to_end, pack_samples

SPLITS = ("train", "validation")


class PlusData:
    """The parsed training and validation splits. Building it also sets the word list of `tokenizer`.

    Attributes:
        spoken: The share of the training dialogues that use each common word.
        key: A hash for the names of the cache entries that depend on the word list.
    """

    def __init__(self, context: RunContext, recipe: PlusRecipe, tokenizer: TSCRPlusTokenizer) -> None:
        self._context, self._recipe, self._tokenizer = context, recipe, tokenizer
        self._old_words = [*context.start.tokenizer.word_index] if context.start else []
        self.key = digest([self._old_words, recipe.dislikes])
        settings = (self.key, recipe.max_length, recipe.user_targets, recipe.later_targets)
        self._stored = grouped(context.cache.arrays("samples", self._read, *settings))
        words, self.spoken = unpacked(self._stored["words"]["all"])
        tokenizer.word_index = {word: index for index, word in enumerate(words)}

    @cached_property
    def _dialogues(self) -> dict[str, list[list[ReadTurn]]]:
        return {name: read_dialogues(self._context.corpus.dialogues[name], self._tokenizer) for name in SPLITS}

    def sentences(self) -> list[list[str]]:
        """Each split's turns, as a sentence encoder gets them."""
        return [[turn.reading.sentence for turns in self._dialogues[name] for turn in turns] for name in SPLITS]

    def forget_text(self) -> None:
        """Free the parsed dialogues, which take more memory than all the rest."""
        vars(self).pop("_dialogues", None)

    def mentions(self, splits: Sequence[str]) -> Mentions:
        parts = [self._stored[f"{name}-mentions"] for name in splits]
        shifts = np.cumsum([0, *(len(self._context.corpus.dialogues[name]) for name in splits)])
        cells = end_to_end(
            [{k: x + np.array([n, 0]) for k, x in y.items()} for y, n in zip(parts, shifts, strict=False)]
        )
        return Mentions(int(shifts[-1]), **cells)

    def uses(self, splits: Sequence[str]) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Two matrices that say which tokens, and which words, each dialogue uses as an input or a label."""
        packed, count = self._packed(splits, offers_only=False)

        def cells(column: str, sizes: str, width: int) -> sparse.csr_array:
            rows = np.repeat(packed["dialogue"], packed[sizes])
            return sparse.csr_array((np.ones(len(rows), np.float32), (rows, packed[column])), shape=(count, width))

        tokens, words = len(self._tokenizer), len(self._tokenizer.word_index)
        return cells("input_ids", "lengths", tokens) + cells("items", "targets", tokens), cells(
            "word_ids", "words", words
        )

    def samples(self, splits: Sequence[str], offers_only: bool, text: TurnVectors | None) -> PlusSamples:
        """With `offers_only`, the targets are just the assistants' own items: those of the `standard` protocol."""
        packed, dialogues = self._packed(splits, offers_only)
        counts = np.bincount(self.mentions(splits).named[:, 1], minlength=len(self._tokenizer.item_ids))
        sampler = ItemSampler(counts, self._recipe)
        return PlusSamples(packed, fold_of(dialogues), self._tokenizer.pad_token_id, text, sampler)

    def _packed(self, splits: Sequence[str], offers_only: bool) -> tuple[Arrays, int]:
        """The splits' samples end to end, and how many dialogues the splits have."""
        parts, dialogues = [], 0
        for name in splits:
            part = self._stored[f"{name}-{'offers' if offers_only else 'all'}"]
            turns = int(self._stored["words"]["training_turns"]) * (name != "train")
            parts.append(part | {"dialogue": part["dialogue"] + dialogues, "first_turn": part["first_turn"] + turns})
            dialogues += len(self._context.corpus.dialogues[name])
        return end_to_end(parts), dialogues

    def _read(self) -> Arrays:
        recipe, tokenizer = self._recipe, self._tokenizer
        spoken = common_words(self._dialogues["train"])
        words = [*dict.fromkeys([*spoken, *catalogue_words(tokenizer.catalogue), *self._old_words])]
        tokenizer.word_index = {word: index for index, word in enumerate(words)}
        turns = np.array(sum(map(len, self._dialogues["train"])))
        groups = {"words": {"all": packed([words, spoken]), "training_turns": turns}}
        for name, dialogues in self._dialogues.items():
            groups[f"{name}-all"] = pack_samples(dialogues, tokenizer, recipe.user_targets, recipe.later_targets)
            groups[f"{name}-offers"] = pack_samples(dialogues, tokenizer, 0, 0)
            groups[f"{name}-mentions"] = {k: x for k, x in mentions_of(dialogues)._asdict().items() if k != "dialogues"}
        return ungrouped(groups)
