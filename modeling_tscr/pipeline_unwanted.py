"""Finds the items that have a word which the user refuses, such as "Disney" or "leather", so that they sink."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .catalogue_names import Rarity
from .catalogue_sparse import distinct
from .parsing_request import Word
from .parsing_state import ChatState

# A word that so many of the items have tells none of them apart.
_MOST_SHARE = 0.5
# An item goes with a word if the word alone adds this much to its log-odds. The word's best items are tried.
_LEAST_LIFT, _CANDIDATES, _FIRST_FEW = 0.8, 500, 20


class Unwanted:
    """Goes by the items' own text, by the names of the entities that any edge joins them to, and by what chats taught.

    No plot calls itself a superhero film, but the networks know what people are offered when they ask for one.
    """

    def __init__(self, tokenizer: Any, model: Any, item_states: Callable[[], Any]) -> None:
        self._model, self._item_states, self._lifted = model, item_states, dict[str, np.ndarray]()
        self._tokenizer, self._catalogue, self._matcher = (
            tokenizer,
            tokenizer.catalogue,
            getattr(model, "matcher", None),
        )

    @staticmethod
    def words(state: ChatState) -> list[Word]:
        """The refused words that count. An entity has a rule of its own, and "not a fan" refuses no fans."""

        def is_telling(word: str) -> bool:
            return state.names.rarity(word) > Rarity.EVERYDAY and not (
                word in state.names and state.names[word].entities
            )

        return [word for word in state.request.refused if not word.folded or is_telling(word.folded)]

    def sunk(self, state: ChatState) -> np.ndarray | None:
        """`(items,)` whether each item has one of the refused words, or None if the chat refuses none."""
        if not (words := self.words(state)):
            return None
        sunk = np.zeros(len(self._catalogue), bool)
        for word in words:
            sunk[self.holders(word)] = True
        return sunk

    def holders(self, word: Word) -> np.ndarray:
        catalogue, term = self._catalogue, self._tokenizer.term_index.get(word.terms[0])
        entities = [word.entity] if word.entity else self._entities(word.terms[0])
        own = self._matcher.holders(term) if term and self._matcher else np.zeros(0, np.int64)
        nodes = distinct(
            np.concatenate([own, self._lifted_by(word.folded), *map(catalogue.graph.neighbours, entities)])
        )
        items = nodes[catalogue.is_item(nodes)]
        return items if len(items) <= max(1, _MOST_SHARE * len(catalogue)) else items[:0]

    def _lifted_by(self, word: str) -> np.ndarray:
        if not self._tokenizer.read_chats or word not in self._tokenizer.word_index:
            return np.zeros(0, np.int64)
        if word not in self._lifted:
            inputs = self._tokenizer([word, "."], return_tensors="pt")
            inputs["request_share"].zero_()
            with torch.inference_mode():
                logits = self._model(**inputs, item_states=self._item_states()).logits.float().cpu().log_softmax(dim=1)
            best = logits[0].topk(min(_CANDIDATES, logits.shape[1])).indices.numpy()
            lifts = (logits[0] - logits[1]).numpy()[best]
            # An item that is popular anyway has little room to rise, so among the first few any rise counts.
            least = np.where(np.arange(len(best)) < _FIRST_FEW, 0, _LEAST_LIFT)
            is_telling = np.median(lifts[:_FIRST_FEW]) > _LEAST_LIFT
            self._lifted[word] = best[(lifts > least) & is_telling]
        return self._lifted[word]

    def _entities(self, stem: str) -> list[int]:
        return [len(self._catalogue) + place for place in self._tokenizer.reader.indexes.by_stem.get(stem, ())]
