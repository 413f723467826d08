"""Reads a batch of chats: a state for each query, and what it makes of every earlier message and mention."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .configuration_plus import TSCRPlusConfig
from .encoder import EncoderLayer, Packing
from .tokenization_plus import Kind

NEVER = -1e4
_DISTANCES = 24
_TYPES = 2 * len(Kind)
_PAIR_SIZE = 64
# The few attention biases have far to go from their start, so they move faster than other weights.
_BIAS_SCALE = 8.0


class ChatBatch:
    """Who may see whom, from the tokenizer's `(batch, length)` arrays. It holds no weights.

    Attributes:
        nodes, types, kinds, messages, word_counts: `(tokens,)` for the real tokens.
        queries: `(queries,)` the query tokens, and `query_rows` their rows in the batch.
        pair_query, pair_source: `(pairs,)` each query, by number, with each token of an earlier message.
            Of several mentions of one node, only the latest is paired.
    """

    def __init__(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        token_type_ids: Tensor,
        message_ids: Tensor,
        word_counts: Tensor,
        word_ids: Tensor,
    ) -> None:
        self.packing = Packing(attention_mask)
        real, length = self.packing.tokens, input_ids.shape[1]
        self.nodes, self.types, self.messages = (x.flatten()[real] for x in (input_ids, token_type_ids, message_ids))
        self.word_counts, self.word_ids = word_counts.flatten()[real], word_ids
        self.kinds = self.types // 2
        self.queries = (self.kinds == Kind.QUERY).nonzero().squeeze(1)
        self.query_rows = rows = real[self.queries] // length

        kinds = token_type_ids // 2
        repeated = (input_ids[:, :, None] == input_ids[:, None]).triu(1) & (kinds != Kind.MESSAGE)[:, :, None]
        next_mention = torch.where(repeated, message_ids[:, None], torch.iinfo(torch.int32).max).amin(dim=2)
        now = self.messages[self.queries, None]
        sources = (attention_mask.bool() & (kinds != Kind.QUERY))[rows]
        self.pair_query, columns = (sources & (message_ids[rows] < now) & (next_mention[rows] >= now)).nonzero().T
        self.pair_source = attention_mask.flatten().cumsum(0)[rows[self.pair_query] * length + columns] - 1

    def of_sources(self, values: Tensor) -> Tensor:
        """`(tokens, ...)` to `(pairs, ...)`."""
        return values.index_select(0, self.pair_source)

    def per_query(self, values: Tensor) -> Tensor:
        """`(pairs, ...)` summed to `(queries, ...)`."""
        return values.new_zeros(len(self.queries), *values.shape[1:]).index_add(0, self.pair_query, values)


@dataclass(frozen=True)
class Encoded:
    """The encoder's output.

    Attributes:
        states: `(queries, hidden)`.
        shares: `(pairs, 1)` how much a query attends to a source.
        verdicts: `(pairs, outputs)` free for the model to use.
    """

    states: Tensor
    shares: Tensor
    verdicts: Tensor


class ChatEncoder(nn.Module):
    """Transformer layers in which no token sees a later message, so one pass serves all of a dialogue's queries."""

    def __init__(self, config: TSCRPlusConfig, outputs: int) -> None:
        super().__init__()
        size = config.hidden_size
        self.types = nn.Embedding(_TYPES, size)
        self.turns = nn.Embedding(_DISTANCES, size)
        self.input_norm = nn.LayerNorm(size)
        self.dropout = nn.Dropout(config.dropout)
        self.attention_bias = nn.Embedding(config.num_attention_heads, _DISTANCES * _TYPES)
        self.layers = nn.ModuleList(
            EncoderLayer(size, config.num_attention_heads, config.intermediate_size, config.dropout)
            for _ in range(config.num_hidden_layers)
        )
        self.pair_query = nn.Linear(size, _PAIR_SIZE)
        self.pair_source = nn.Linear(size, _PAIR_SIZE)
        self.pair_distance = nn.Embedding(_DISTANCES * _TYPES, _PAIR_SIZE)
        self.pair_output = nn.Linear(_PAIR_SIZE, 1 + outputs)

    def forward(self, content: Tensor, batch: ChatBatch) -> Encoded:
        """Encode `(tokens, hidden)` vectors of what each token says."""
        packing = batch.packing
        hidden = content + self.types(batch.types) + self.turns(batch.messages.clamp(max=_DISTANCES - 1))
        hidden = self.dropout(self.input_norm(hidden))
        masks = list(map(self._mask, packing.masks, packing.groups(batch.messages), packing.groups(batch.types)))
        *earlier, last = self.layers
        for layer in earlier:
            hidden = layer(hidden, packing, masks)
        states = last(hidden, packing, masks, batch.queries)

        distance = batch.messages[batch.queries][batch.pair_query] - batch.of_sources(batch.messages)
        pairs = self.pair_query(states).index_select(0, batch.pair_query) + batch.of_sources(self.pair_source(hidden))
        pairs = pairs + self.pair_distance(_relation(distance, batch.of_sources(batch.types)))
        outputs = self.pair_output(F.gelu(pairs))

        # Messages share among themselves and mentions among themselves. The root lets many count for more than one.
        weights = outputs[:, :1].clamp(-10, 10).exp()
        group = 2 * batch.pair_query + (batch.of_sources(batch.kinds) == Kind.MESSAGE)
        totals = weights.new_ones(2 * len(states), 1).index_add(0, group, weights)
        return Encoded(self.dropout(states), weights * totals.rsqrt().index_select(0, group), outputs[:, 1:])

    def _mask(self, filled: Tensor, messages: Tensor, types: Tensor) -> Tensor:
        """`(sequences, heads, length, length)`. A query sees earlier messages; other tokens see their own as well."""
        distance = messages[:, :, None] - messages[:, None]
        is_query = types // 2 == Kind.QUERY
        visible = (distance >= is_query[:, :, None].long()) & ~is_query[:, None] & filled[:, 0]
        visible |= torch.eye(messages.shape[1], dtype=torch.bool, device=messages.device)
        table = _BIAS_SCALE * self.attention_bias.weight
        bias = table.gather(1, _relation(distance, types[:, None]).view(1, -1).expand(len(table), -1))
        return bias.view(-1, *distance.shape).transpose(0, 1).masked_fill(~visible[:, None], NEVER)


def _relation(distance: Tensor, types: Tensor) -> Tensor:
    return distance.clamp(0, _DISTANCES - 1) * _TYPES + types
