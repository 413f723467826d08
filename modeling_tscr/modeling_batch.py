"""The structure of a batch of chats for TSCRKG+: what each token is, and which tokens each query looks back at."""

from collections.abc import Mapping
from functools import partial

import torch
from torch import Tensor

from .modeling_indices import moved, spans, where_true
from .modeling_packing import Packing
from .tokenization_padding import ABSENT
from .tokenization_plus import TOKEN_COLUMNS, Kind

DISTANCES = 24
TYPES = 2 * (Kind.QUERY + 1)


def relations(distances: Tensor, types: Tensor) -> Tensor:
    """One number for a distance in messages and a source's type."""
    return distances.clamp(0, DISTANCES - 1) * TYPES + types


class ChatBatch:
    """Indices that follow from the tokenizer's output alone.

    A query is a token that asks for a recommendation. Its sources are the tokens of the earlier messages; of several
    mentions of one node, only the latest is a source. Each query forms a pair with each of its sources.

    Args:
        columns: For a sampled softmax, the items to be scored, in order, with all that the batch mentions.
        whole: As in `Packing`.

    Attributes:
        nodes, types, kinds, messages, word_counts, is_item: `(tokens,)` for the real tokens.
        columns_of_tokens: `(tokens,)` an item's place among those scored, and 0 for any other token.
        message_tokens, queries: The tokens of those kinds.
        query_rows: `(queries,)` the row of the batch that each is in, on the device of the inputs.
        word_ids, word_tokens: `(words,)` each word, and its token.
        pair_query, pair_source: `(pairs,)` the number of the query, and the token of the source.
        pair_relations: `(pairs,)` the distance between the two, and the source's type.
        pair_groups: `(pairs,)` a number for each query's messages, and another for its mentions.
        pair_origins: `(pairs,)` 0 to 3, by whether the source is an item and by its speaker.
        pair_disliked: `(pairs,)` whether the source is a dislike.
        item_pairs, disliked_item_pairs: The pairs whose source is an item, and a disliked item.
    """

    def __init__(
        self,
        inputs: Mapping[str, Tensor],
        num_items: int,
        device: torch.device,
        columns: Tensor | None = None,
        whole: bool = False,
    ) -> None:
        real, put = inputs["attention_mask"].bool(), partial(moved, device=device)
        self.packing, self.columns = Packing(real, device, whole), columns
        tokens = torch.stack([inputs[name] for name in TOKEN_COLUMNS]).flatten(1).index_select(1, self.packing.places)
        nodes, types, messages, counts = tokens.unbind()
        kinds, is_item, words = types // 2, nodes < num_items, inputs["word_ids"][inputs["word_ids"] != ABSENT]
        queries = where_true(kinds == Kind.QUERY)
        torch._check(queries.shape[0] > 0)
        self.query_rows, now = self.packing.places[queries] // real.shape[1], messages[queries]
        query, source = _pairs(inputs, real, self.query_rows, now)
        source_nodes, source_types, source_messages, source_counts = tokens.index_select(1, source).unbind()
        source_kinds, from_item = source_types // 2, source_nodes < num_items
        from_message, disliked = source_kinds == Kind.MESSAGE, source_kinds == Kind.DISLIKE
        self._sources = source_nodes, (counts.cumsum(0) - counts)[source], source_counts * from_message, words, query

        self.nodes, self.types, self.kinds, self.messages = map(put, (nodes, types, kinds, messages))
        self.is_item, self.word_counts, self.word_ids = map(put, (is_item, counts, words))
        self.columns_of_tokens = put(is_item * (nodes if columns is None else torch.searchsorted(columns, nodes)))
        self.message_tokens, self.queries = put(where_true(kinds == Kind.MESSAGE)), put(queries)
        self.word_tokens = torch.repeat_interleave(self.word_counts, output_size=words.shape[0])
        self.pair_query, self.pair_source, self.pair_disliked = map(put, (query, source, disliked))
        self.pair_relations = put(relations(now[query] - source_messages, source_types))
        self.pair_groups, self.pair_origins = put(2 * query + from_message), put(2 * from_item + source_types % 2)
        self.item_pairs, self.disliked_item_pairs = put(where_true(from_item)), put(where_true(from_item & disliked))

    def lookups(self, first_word: int) -> tuple[Tensor, Tensor, Tensor]:
        """The pair, the query and the row of the evidence for each mention's node, and for each word of a message."""
        nodes, word_starts, word_counts, word_ids, query = self._sources
        owners, places = spans(word_starts, word_counts, nodes.device)
        pairs = torch.cat([torch.arange(nodes.shape[0], device=nodes.device), owners])
        return pairs, query[pairs], torch.cat([nodes, first_word + word_ids[places]])

    def of_sources(self, values: Tensor) -> Tensor:
        """`(tokens, ...)` to `(pairs, ...)`."""
        return values.index_select(0, self.pair_source)

    def per_query(self, values: Tensor) -> Tensor:
        """`(pairs, ...)` summed to `(queries, ...)`."""
        return values.new_zeros(self.queries.shape[0], *values.shape[1:]).index_add_(0, self.pair_query, values)


def _pairs(inputs: Mapping[str, Tensor], real: Tensor, rows: Tensor, now: Tensor) -> tuple[Tensor, Tensor]:
    """Each pair's query and source. `rows` and `now` are the queries' rows and messages."""
    kinds, messages, never = inputs["token_type_ids"] // 2, inputs["message_ids"], 2**31
    # Sorted by node, each mention is followed by the next one of the same node, if there is one.
    nodes, order = inputs["input_ids"].sort(dim=1, stable=True)
    later = torch.where(nodes == nodes.roll(-1, 1), messages.gather(1, order).roll(-1, 1), never)
    next_mention = torch.empty_like(later).scatter_(1, order, later).masked_fill_(kinds == Kind.MESSAGE, never)
    sources = (real & (kinds != Kind.QUERY))[rows] & (messages[rows] < now[:, None])
    query, places = (sources & (next_mention[rows] >= now[:, None])).nonzero().unbind(1)
    return query, real.flatten().cumsum(0)[rows[query] * real.shape[1] + places] - 1
