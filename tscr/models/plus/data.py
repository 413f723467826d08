"""Parses a corpus for TSCRKG+, and keeps the samples and the counts that training needs in the cache."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from datasets_scripts.corpus import customers, people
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
        return Mentions(**self._joined(splits, "mentions"))

    def people(self, splits: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """`(dialogues,)` who each is from, and whether it is a chat."""
        numbers = np.concatenate([customers(self._context.corpus.dialogues[name]) for name in splits])
        return people(numbers), numbers < 0

    def uses(self, splits: Sequence[str]) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Two matrices that say which tokens, and which words, each person uses as an input or a label."""
        packed, count, owners = self._joined(splits, "all"), self._count(splits), self.people(splits)[0]

        def cells(column: str, sizes: str, width: int) -> sparse.csr_array:
            rows = np.repeat(owners[packed["dialogue"]], packed[sizes])
            return sparse.csr_array((np.ones(len(rows), np.float32), (rows, packed[column])), shape=(count, width))

        tokens = cells("input_ids", "lengths", len(self._tokenizer)) + cells("items", "targets", len(self._tokenizer))
        return tokens, cells("word_ids", "words", len(self._tokenizer.word_index))

    def samples(self, splits: Sequence[str], offers_only: bool, text: TurnVectors | None) -> PlusSamples:
        """With `offers_only`, the targets are just the assistants' own items: those of the `standard` protocol."""
        packed, dialogues = self._joined(splits, "offers" if offers_only else "all"), self._count(splits)
        counts = np.bincount(self.mentions(splits).named[:, 1], minlength=len(self._tokenizer.item_ids))
        sampler = ItemSampler(counts, self._recipe)
        return PlusSamples(packed, fold_of(dialogues), self._tokenizer.pad_token_id, text, sampler)

    def _joined(self, splits: Sequence[str], group: str) -> Arrays:
        return end_to_end([self._stored[f"{name}-{group}"] for name in splits])

    def _count(self, splits: Sequence[str]) -> int:
        return sum(len(self._context.corpus.dialogues[name]) for name in splits)

    def _read(self) -> Arrays:
        recipe, tokenizer = self._recipe, self._tokenizer
        spoken = common_words(self._dialogues["train"])
        words = [*dict.fromkeys([*spoken, *catalogue_words(tokenizer.catalogue), *self._old_words])]
        tokenizer.word_index = {word: index for index, word in enumerate(words)}
        groups, rows, turns = {"words": {"all": packed([words, spoken])}}, 0, 0
        # The validation split's dialogues and messages are numbered after those of the training split.
        for name, dialogues in self._dialogues.items():
            pack = partial(pack_samples, dialogues, tokenizer, first_dialogue=rows, first_turn=turns)
            groups[f"{name}-all"] = pack(user_weight=recipe.user_targets, later_weight=recipe.later_targets)
            groups[f"{name}-offers"] = pack(user_weight=0, later_weight=0)
            groups[f"{name}-mentions"] = mentions_of(dialogues, rows)._asdict()
            rows, turns = rows + len(dialogues), turns + sum(map(len, dialogues))
        return ungrouped(groups)
