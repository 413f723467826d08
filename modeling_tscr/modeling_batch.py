"""The structure of a batch of chats, which holds no weights: who may see whom, and what each token is."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .modeling_devices import moved
from .modeling_evidence import ranges
from .modeling_layers import Packing
from .tokenization_plus import Kind

DISTANCES = 24
TYPES = 2 * len(Kind)


def relations(distances: Any, types: Any) -> Any:
    """One number for a distance in messages and a source's type. It takes arrays or tensors."""
    return distances.clip(0, DISTANCES - 1) * TYPES + types


class ChatBatch:
    """Made from the tokenizer's `(batch, length)` arrays.

    Args:
        columns: The items to be scored, in order, with all that the batch mentions. None for the whole catalogue.

    Attributes:
        nodes, types, kinds, messages, word_counts, is_item: `(tokens,)` for the real tokens.
        columns_of_tokens: `(tokens,)` an item's place among those scored, and 0 for any other token.
        message_tokens, queries: The tokens of those kinds.
        word_ids, word_tokens: `(words,)` each word, and its token.
        pair_query, pair_source: `(pairs,)` each query, by number, with each token of an earlier message.
            Of several mentions of one node, only the latest is paired.
        pair_relations: `(pairs,)` the distance between the two, and the source's type.
        pair_groups: `(pairs,)` a number for each query's messages, and another for its mentions.
        pair_origins: `(pairs,)` 0 to 3, by whether the source is an item and by its speaker.
        pair_disliked: `(pairs,)`.
        item_pairs, hated_pairs: The pairs whose source is an item, and a disliked item.
    """

    def __init__(
        self,
        input_ids: np.ndarray,
        attention_mask: np.ndarray,
        token_type_ids: np.ndarray,
        message_ids: np.ndarray,
        word_counts: np.ndarray,
        word_ids: np.ndarray,
        num_items: int,
        columns: np.ndarray | None,
        device: torch.device,
    ) -> None:
        real = attention_mask.astype(bool)
        self.packing = Packing(real, device)
        nodes, types, messages, counts = (x[real] for x in (input_ids, token_type_ids, message_ids, word_counts))
        kinds, is_item = types // 2, nodes < num_items
        queries = np.flatnonzero(kinds == Kind.QUERY)
        self.query_rows = np.nonzero(real)[0][queries]
        query, source = _pairs(input_ids, real, token_type_ids // 2, message_ids, self.query_rows, messages[queries])
        from_message, from_item, disliked = (
            kinds[source] == Kind.MESSAGE,
            is_item[source],
            kinds[source] == Kind.DISLIKE,
        )
        self._on_host = (
            nodes[source],
            (counts.cumsum() - counts)[source],
            counts[source] * from_message,
            word_ids,
            query,
        )

        def put(array: np.ndarray) -> Tensor:
            return moved(array, device)

        self.nodes, self.types, self.kinds, self.messages = map(put, (nodes, types, kinds, messages))
        self.is_item, self.word_counts, self.word_ids = map(put, (is_item, counts, word_ids))
        self.columns_of_tokens = put(is_item * (nodes if columns is None else np.searchsorted(columns, nodes)))
        self.message_tokens, self.queries = put(np.flatnonzero(kinds == Kind.MESSAGE)), put(queries)
        self.word_tokens = put(np.repeat(np.arange(len(counts)), counts))
        self.pair_query, self.pair_source, self.pair_disliked = map(put, (query, source, disliked))
        self.pair_relations = put(relations(messages[queries][query] - messages[source], types[source]))
        self.pair_groups = put(2 * query + from_message)
        self.pair_origins = put(2 * from_item + types[source] % 2)
        self.item_pairs, self.hated_pairs = put(np.flatnonzero(from_item)), put(np.flatnonzero(from_item & disliked))

    def lookups(self, first_word: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pair, the query and the row of the evidence for each mention's node, and for each word of a message."""
        nodes, word_starts, word_counts, word_ids, query = self._on_host
        pairs = np.concatenate([np.arange(len(nodes)), np.repeat(np.arange(len(nodes)), word_counts)])
        return pairs, query[pairs], np.concatenate([nodes, first_word + word_ids[ranges(word_starts, word_counts)]])

    def of_sources(self, values: Tensor) -> Tensor:
        """`(tokens, ...)` to `(pairs, ...)`."""
        return values.index_select(0, self.pair_source)

    def per_query(self, values: Tensor) -> Tensor:
        """`(pairs, ...)` summed to `(queries, ...)`."""
        return values.new_zeros(len(self.queries), *values.shape[1:]).index_add_(0, self.pair_query, values)


def _pairs(
    nodes: np.ndarray, real: np.ndarray, kinds: np.ndarray, messages: np.ndarray, rows: np.ndarray, now: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's query and source. `rows` and `now` are the queries' rows and messages."""
    order = np.argsort(nodes, axis=1, kind="stable")
    by_row, length = np.arange(len(nodes))[:, None], nodes.shape[1]
    again = nodes[by_row, order[:, 1:]] == nodes[by_row, order[:, :-1]]
    next_mention = np.full(nodes.shape, never := np.iinfo(np.int32).max)
    next_mention[by_row, order[:, :-1]] = np.where(again, messages[by_row, order[:, 1:]], never)
    next_mention[kinds == Kind.MESSAGE] = never
    sources = (real & (kinds != Kind.QUERY))[rows]
    query, places = np.nonzero(sources & (messages[rows] < now[:, None]) & (next_mention[rows] >= now[:, None]))
    return query, real.cumsum()[rows[query] * length + places] - 1
