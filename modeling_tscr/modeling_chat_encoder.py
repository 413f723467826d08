"""Encodes a batch of chats: a state for each query, and a weight for each earlier message and mention."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .configuration_plus import TSCRPlusConfig
from .modeling_batch import DISTANCES, TYPES, ChatBatch, relations
from .modeling_layers import Dropout, Encoder, Trace
from .tokenization_plus import Kind

NEVER = -1e4
_PAIR_SIZE = 64
# The few attention biases have far to go from their start, so they move faster than other weights.
_BIAS_SCALE = 8.0


@dataclass(frozen=True)
class Encoded:
    """The encoder's output.

    Attributes:
        states: `(queries, hidden)`.
        shares: `(pairs, 1)` how much a query attends to a source.
        gates: `(pairs, outputs)` further numbers that the network uses to weigh a source.
    """

    states: Tensor
    shares: Tensor
    gates: Tensor


class ChatEncoder(nn.Module):
    """Transformer layers in which no token sees a later message, so one pass serves all of a dialogue's queries."""

    def __init__(self, config: TSCRPlusConfig, outputs: int) -> None:
        super().__init__()
        size = config.hidden_size
        self.types = nn.Embedding(TYPES, size)
        self.turns = nn.Embedding(DISTANCES, size)
        self.input_norm = nn.LayerNorm(size)
        self.dropout = Dropout(config.dropout)
        self.attention_bias = nn.Embedding(config.num_attention_heads, DISTANCES * TYPES)
        self.layers = Encoder(config)
        self.pair_query = nn.Linear(size, _PAIR_SIZE)
        self.pair_source = nn.Linear(size, _PAIR_SIZE)
        self.pair_distance = nn.Embedding(DISTANCES * TYPES, _PAIR_SIZE)
        self.pair_output = nn.Linear(_PAIR_SIZE, 1 + outputs)
        # In a history, the log of each step's weight by its distance. It is fitted before the layers are.
        self.recency = nn.Parameter(torch.empty(DISTANCES)) if config.read_histories else None

    def forward(self, content: Tensor, batch: ChatBatch, trace: Trace | None) -> Encoded:
        """Encode `(tokens, hidden)` vectors of what each token says."""
        packing = batch.packing
        hidden = content + self.types(batch.types) + self.turns(batch.messages.clamp(max=DISTANCES - 1))
        hidden = self.dropout(self.input_norm(hidden))
        groups = zip(packing.masks, packing.groups(batch.messages), packing.groups(batch.types), strict=True)
        states, hidden = self.layers(hidden, packing, [self._mask(*group) for group in groups], batch.queries, trace)

        pairs = self.pair_query(states).index_select(0, batch.pair_query) + batch.of_sources(self.pair_source(hidden))
        pairs = pairs + self.pair_distance(batch.pair_relations)
        outputs = self.pair_output(F.gelu(pairs))

        # Messages and mentions are normalised apart. The square root lets many sources count for more than one.
        recency = 0 if self.recency is None else self.recency[batch.pair_relations // TYPES, None]
        weights = (outputs[:, :1] + recency).clamp(-10, 10).exp()
        group = batch.pair_groups
        totals = weights.new_ones(2 * states.shape[0], 1).index_add_(0, group, weights)
        return Encoded(self.dropout(states), weights * totals.rsqrt().index_select(0, group), outputs[:, 1:])

    def _mask(self, filled: Tensor, messages: Tensor, types: Tensor) -> Tensor:
        """`(sequences, heads, length, length)`. A query sees earlier messages; other tokens see their own as well."""
        distance = messages[:, :, None] - messages[:, None]
        is_query = types // 2 == Kind.QUERY
        visible = (distance >= is_query[:, :, None].long()) & ~is_query[:, None] & filled[:, 0]
        visible |= torch.eye(messages.shape[1], dtype=torch.bool, device=messages.device)
        table = _BIAS_SCALE * self.attention_bias.weight
        bias = table.gather(1, relations(distance, types[:, None]).view(1, -1).expand(len(table), -1))
        return bias.view(-1, *distance.shape).transpose(0, 1).masked_fill(~visible[:, None], NEVER)
