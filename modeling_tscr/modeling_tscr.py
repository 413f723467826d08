"""TSCR: a bidirectional masked Transformer over the entities of a dialogue.

Equation numbers are those of Zou, Sun, Long and Kanoulas (TOIS 2024). TSCRKG is the same network,
seeded and trained differently.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init

from .configuration_tscr import TSCRConfig
from .modeling_base import TSCROutput, TSCRPreTrainedModel
from .modeling_devices import Array, moved, on_host
from .modeling_layers import Dropout, EncoderLayer, Packing
from .modeling_loss import softmax_loss

IGNORED = -100


class TSCRModel(TSCRPreTrainedModel):
    """Scores every item for the masked positions of entity sequences."""

    config: TSCRConfig
    _input_embed_layer = "entity_embeddings"

    def __init__(self, config: TSCRConfig) -> None:
        super().__init__(config)
        self.entity_embeddings = nn.Embedding(config.vocab_size, config.hidden_size)
        self.position_embeddings = nn.Embedding(config.max_position_embeddings, config.hidden_size)
        self.dropout = Dropout(config.dropout)
        self.layers = nn.ModuleList(
            EncoderLayer(config.hidden_size, config.num_attention_heads, config.intermediate_size, config.dropout)
            for _ in range(config.num_hidden_layers)
        )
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

    def forward(
        self,
        input_ids: Array,
        attention_mask: Array | None = None,
        labels: Array | None = None,
        columns: np.ndarray | None = None,
        column_offsets: np.ndarray | None = None,
    ) -> TSCROutput:
        """Score the items.

        Args:
            input_ids: `(batch, length)`, padded on either side.
            attention_mask: `(batch, length)`, 0 on padding. Taken from `input_ids` when left out.
            labels: `(batch, length)`: the item behind each mask, and -100 elsewhere. Without labels, each
                sequence's final token is scored, which is where the tokenizer puts the mask.
            columns: For a sampled softmax, the items to score, in order, with every label among them.
            column_offsets: What is added to the logit of each, to correct for the sampling.
        """
        input_ids, device = on_host(input_ids), self.item_bias.device
        read = self._read(input_ids, attention_mask)
        packing = Packing(read, device)
        if packing.longest > self.config.max_position_embeddings:
            raise ValueError(
                f"A sequence has {packing.longest} tokens, and this model takes "
                f"{self.config.max_position_embeddings}. Let the tokenizer truncate it."
            )
        wanted, targets = packing.last, None
        if labels is not None:
            labels = on_host(labels)[read]
            places = np.flatnonzero(labels != IGNORED)
            wanted = moved(places, device)
            targets = moved(labels[places] if columns is None else np.searchsorted(columns, labels[places]), device)

        # Equation 1. Positions count back from the end, so the newest mention always has the same one.
        hidden = self.entity_embeddings(moved(input_ids[read], device))
        hidden = self.dropout(hidden + self.position_embeddings(packing.positions))
        # A CPU compiles a bfloat16 kernel for each new shape, which costs more than it saves on these small layers.
        with torch.autocast("cpu", enabled=False):
            for depth, layer in enumerate(self.layers, start=1):
                hidden = layer(hidden, packing, packing.masks, wanted if depth == len(self.layers) else None)
            hidden = F.gelu(self.head(hidden))

        # The head's second layer is the items' own embeddings. Leaving the other entities out is the paper's -inf.
        items = self.entity_embeddings.weight[: self.config.num_items]
        bias: Tensor = self.item_bias
        if columns is not None and column_offsets is not None:
            sampled = moved(columns, device)
            items, bias = self.entity_embeddings(sampled), bias.index_select(0, sampled) + moved(column_offsets, device)
        loss = None if targets is None else softmax_loss(hidden, items, bias, targets)  # Equation 5
        if loss is not None and self.training:
            return TSCROutput(loss=loss)
        return TSCROutput(loss=loss, logits=F.linear(hidden, items).add_(bias))

    def _read(self, input_ids: np.ndarray, attention_mask: Array | None) -> np.ndarray:
        """`(batch, length)`: which tokens the model takes in."""
        config = self.config
        padding = config.vocab_size - 2
        read = input_ids != padding if attention_mask is None else on_host(attention_mask).astype(bool)
        if not config.read_items:
            read = read & (input_ids >= config.num_items)
        if not config.read_entities:
            read = read & ((input_ids < config.num_items) | (input_ids > padding))
        return read
