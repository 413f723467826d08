"""The items that a chat puts out of bounds."""

from collections import defaultdict
from functools import cached_property, reduce
from typing import Any

import numpy as np

from .parsing_reader import ChatState
from .parsing_words import phrase_of, split_qualifier


class ChatFilter:
    """Finds what was mentioned, and all items of a genre, person or other entity that the user ruled out."""

    def __init__(self, tokenizer: Any) -> None:
        self._graph, self._names = tokenizer.graph, tokenizer.reader.linker.names

    def barred(self, chat: ChatState) -> np.ndarray:
        """Items, as columns of the logits."""
        ruled_out = [reduce(np.intersect1d, map(self._linked, group)) for group in chat.ruled_out]
        nodes = np.concatenate([np.array([*chat.mentioned, *chat.namesakes], np.int64), *ruled_out])
        return nodes[nodes < self._graph.num_items]

    def _linked(self, entity: int) -> np.ndarray:
        return np.concatenate([self._graph.neighbours(node) for node in {entity, *self._twins.get(entity, ())}])

    @cached_property
    def _twins(self) -> dict[int, list[int]]:
        """The entities whose names link to another: "Comedy" and "comedies" beside "comedy"."""
        twins = defaultdict(list)
        for node in np.unique(self._graph.item_facts()[:, ::2]).tolist():
            if node >= self._graph.num_items:
                name = self._names.get(
                    phrase_of(split_qualifier(self._graph.entities[node - self._graph.num_items])[0])
                )
                for entity in name.entities if name else ():
                    twins[entity].append(node)
        return twins
