"""TSCR: a bidirectional masked Transformer over the entities of a dialogue.

Equation numbers are those of Zou, Sun, Long and Kanoulas (TOIS 2024). TSCRKG is the same network,
seeded and trained differently.
"""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init
from transformers.utils import can_return_tuple

from .catalogue_graph import Graph
from .catalogue_revision import Revision
from .configuration_tscr import TSCRConfig
from .modeling_base import ItemSample, TSCROutput, TSCRPreTrainedModel
from .modeling_growth import joined_rows
from .modeling_indices import moved, where_true
from .modeling_layers import Dropout, Encoder, Trace
from .modeling_loss import next_item_loss, softmax_loss
from .modeling_packing import Packing
from .tokenization_padding import IGNORED
from .tokenization_tscr import TSCRTokenizer

_NEAREST = 10


class ItemWeights(NamedTuple):
    """The head's second layer: `(items, hidden)` vectors and an `(items,)` bias."""

    vectors: Tensor
    bias: Tensor


class TSCRModel(TSCRPreTrainedModel):
    """Scores every item for the masked positions of entity sequences."""

    config: TSCRConfig
    _input_embed_layer = "entity_embeddings"

    def __init__(self, config: TSCRConfig) -> None:
        super().__init__(config)
        self.entity_embeddings = nn.Embedding(config.vocab_size, config.hidden_size)
        self.position_embeddings = nn.Embedding(config.max_position_embeddings, config.hidden_size)
        self.dropout = Dropout(config.dropout)
        self.layers = Encoder(config)
        self.head = nn.Linear(config.hidden_size, config.hidden_size)
        self.item_bias = nn.Parameter(torch.empty(config.num_items))
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if module is self:
            init.zeros_(self.item_bias)
        elif module is self.head:
            # With small weights in both of the head's layers, neither gets a gradient for the first epochs.
            init.normal_(self.head.weight, std=self.config.hidden_size**-0.5)

    @classmethod
    def from_catalogue(
        cls, tokenizer: TSCRTokenizer, embeddings: Tensor | None = None, prior: Tensor | None = None, **settings: Any
    ) -> Self:
        """An untrained model for a tokenizer's catalogue, with the given entries of its config.

        Args:
            embeddings: The starting embeddings. They may leave out entities, if the input is renumbered to match.
            prior: `(items,)` the starting bias.
        """
        settings |= tokenizer.config_entries | ({} if embeddings is None else {"vocab_size": len(embeddings)})
        model = cls(TSCRConfig(**settings))
        if embeddings is not None:
            model.set_embeddings(embeddings)
        if prior is not None:
            model.item_bias.detach().copy_(prior)
        return model

    def set_embeddings(self, weights: Tensor) -> None:
        self.entity_embeddings = nn.Embedding.from_pretrained(weights, freeze=False)
        self.config.vocab_size = len(weights)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        allowed: Tensor | None = None,
        item_states: ItemWeights | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
    ) -> TSCROutput:
        """Score the items at each sequence's final token, which is where the tokenizer puts the mask.

        Args:
            input_ids: `(batch, length)`, padded on either side.
            attention_mask: `(batch, length)`, 0 on padding. It is taken from `input_ids` when left out.
            labels: For the Cloze task, `(batch, length)` labels give the item behind each mask, and -100 elsewhere.
                The logits then have a row for each mask, and are left out in training mode.
        """
        wanted = self._wanted(output_hidden_states, output_attentions)
        items, trace = item_states or self.encode_items(), Trace([], []) if any(wanted) else None
        if labels is None or labels.ndim == 1:
            logits = self.score(self.encode_chat(input_ids, attention_mask, trace=trace), items)
            return self._output(logits, None if labels is None else next_item_loss(logits, labels), [trace], wanted)
        masked = torch.as_tensor(labels) != IGNORED
        states, targets = self.encode_chat(input_ids, attention_mask, masked, trace), torch.as_tensor(labels)[masked]
        loss = softmax_loss(states, *items, moved(targets, states.device))  # Equation 5
        return self._output(None if self.training else self.score(states, items), loss, [trace], wanted)

    def encode_items(self, sample: ItemSample | None = None) -> ItemWeights:
        """The items' own embeddings. Leaving the other entities out has the effect of the paper's minus infinity."""
        if sample is None:
            return ItemWeights(self.entity_embeddings.weight[: self.config.num_items], self.item_bias)
        columns, offsets = (moved(each, self.device) for each in sample)
        return ItemWeights(self.entity_embeddings(columns), self.item_bias.index_select(0, columns) + offsets)

    def encode_chat(
        self, input_ids: Tensor, attention_mask: Tensor | None, masked: Tensor | None = None, trace: Trace | None = None
    ) -> Tensor:
        """A hidden state for each `masked` position, or else for the final token of each sequence."""
        input_ids, device, limit = torch.as_tensor(input_ids), self.device, self.config.max_position_embeddings
        read = self._read(input_ids, attention_mask)
        packing = Packing(read, device, whole=trace is not None)
        if not torch.compiler.is_compiling() and (longest := int(packing.lengths.max())) > limit:
            raise ValueError(f"A sequence has {longest} tokens, and this model takes {limit}. Truncate it.")
        wanted = packing.lengths.cumsum(0) - 1 if masked is None else where_true(packing.pack(masked))

        # Equation 1. Positions count back from the end, so the newest mention always has the same one.
        positions = moved(packing.pack(packing.lengths[:, None] - read.cumsum(1)), device)
        hidden = self.entity_embeddings(moved(packing.pack(input_ids), device)) + self.position_embeddings(positions)
        # A CPU compiles a bfloat16 kernel for each new shape, which costs more than it saves on these small layers.
        with torch.autocast("cpu", enabled=False):
            states, _ = self.layers(self.dropout(hidden), packing, packing.masks, moved(wanted, device), trace)
            return F.gelu(self.head(states))

    def score(self, states: Tensor, items: ItemWeights) -> Tensor:
        return F.linear(states, items.vectors).add_(items.bias)

    def _read(self, input_ids: Tensor, attention_mask: Tensor | None) -> Tensor:
        """`(batch, length)`: which tokens the model takes in."""
        config, padding = self.config, self.config.vocab_size - 2
        read = input_ids != padding if attention_mask is None else torch.as_tensor(attention_mask).bool()
        if not config.read_items:
            read = read & (input_ids >= config.num_items)
        if not config.read_entities:
            read = read & ((input_ids < config.num_items) | (input_ids > padding))
        return read

    def _resize(self, tokenizer: TSCRTokenizer, revision: Revision) -> None:
        """A new item takes the mean embedding and bias of the old ones that share most of its facts."""
        graph, count, old = tokenizer.catalogue.graph, self.config.num_items, self.entity_embeddings.weight
        if len(tokenizer) == len(old):
            return
        items, entities = range(count, graph.num_items), range(graph.num_items + len(old) - count - 2, graph.num_nodes)
        blanks = [old.new_zeros(len(nodes), old.shape[1]) for nodes in (items, entities)]
        embeddings = joined_rows([old[:count], blanks[0], old[count:-2], blanks[1], old[-2:]])
        bias = joined_rows([self.item_bias, self.item_bias.min().expand(len(items))])
        for item in items:
            weights, nearest = _most_alike(graph, item, count)
            if len(nearest):
                weights = (weights / weights.sum()).to(old)
                embeddings[item], bias[item] = weights @ old[nearest], weights @ bias[nearest]
        for entity in entities:
            embeddings[entity] = embeddings[graph.neighbours(entity)].mean(dim=0)
        self.set_embeddings(embeddings)
        self.item_bias = nn.Parameter(bias)


def _most_alike(graph: Graph, item: int, count: int) -> tuple[Tensor, Tensor]:
    """The weights and the nodes of those of the first `count` items that share the most telling entities with one."""
    likeness = np.zeros(graph.num_nodes)
    for entity in graph.neighbours(item).tolist():
        sharers = graph.neighbours(entity)
        likeness[sharers] += 1 / np.log1p(len(sharers))
    alike = torch.from_numpy(np.flatnonzero(likeness[:count] > 0))
    weights, places = torch.from_numpy(likeness)[alike].square().topk(min(_NEAREST, len(alike)))
    return weights, alike[places]
