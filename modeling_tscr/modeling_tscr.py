"""TSCR: a bidirectional masked Transformer over the entities of a dialogue.

Equation numbers are those of Zou, Sun, Long and Kanoulas (TOIS 2024). TSCRKG is the same network,
seeded and trained differently.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init

from .base_model import TSCROutput, TSCRPreTrainedModel, with_spare_rows
from .configuration_tscr import TSCRConfig
from .encoder import EncoderLayer, Packing

IGNORED = -100


class TSCRModel(TSCRPreTrainedModel):
    """Scores every item for the masked positions of entity sequences."""

    config: TSCRConfig
    _input_embed_layer = "entity_embeddings"

    def __init__(self, config: TSCRConfig) -> None:
        super().__init__(config)
        self.entity_embeddings = nn.Embedding(config.vocab_size, config.hidden_size)
        self.position_embeddings = nn.Embedding(config.max_position_embeddings, config.hidden_size)
        self.dropout = nn.Dropout(config.dropout)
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
        self, input_ids: Tensor, attention_mask: Tensor | None = None, labels: Tensor | None = None
    ) -> TSCROutput:
        """Score the items.

        Args:
            input_ids: `(batch, length)`, padded on either side.
            attention_mask: `(batch, length)`, 0 on padding. Taken from `input_ids` when left out.
            labels: `(batch, length)`: the item behind each mask, and -100 elsewhere. Without labels, each
                sequence's final token is scored, which is where the tokenizer puts the mask.
        """
        packing = Packing(input_ids != self.config.vocab_size - 2 if attention_mask is None else attention_mask)
        if packing.longest > self.config.max_position_embeddings:
            raise ValueError(
                f"A sequence has {packing.longest} tokens, and this model takes "
                f"{self.config.max_position_embeddings}. Let the tokenizer truncate it."
            )
        wanted, targets = packing.last, None
        if labels is not None:
            labels = labels.flatten()[packing.tokens]
            wanted = (labels != IGNORED).nonzero().squeeze(1)
            targets = labels[wanted]

        # Equation 1. Positions count back from the end, so the newest mention always has the same one.
        hidden = self.entity_embeddings(input_ids.flatten()[packing.tokens])
        hidden = self.dropout(hidden + self.position_embeddings(packing.positions))
        # A CPU compiles a bfloat16 kernel for each new shape, which costs more than it saves on these small layers.
        with torch.autocast("cpu", enabled=False):
            for depth, layer in enumerate(self.layers, start=1):
                hidden = layer(hidden, packing, packing.masks, wanted if depth == len(self.layers) else None)
            hidden = F.gelu(self.head(hidden))

        # The head's second layer is the items' own embeddings. Leaving the other entities out is the paper's -inf.
        items = self.entity_embeddings.weight[: self.config.num_items]
        if targets is None:
            return TSCROutput(logits=F.linear(hidden, items, self.item_bias))
        logits = F.linear(with_spare_rows(hidden), items, self.item_bias)
        log_likelihoods = logits.log_softmax(dim=1).gather(1, targets[:, None])
        loss = -log_likelihoods.float().mean()  # Equation 5
        return TSCROutput(loss=loss, logits=logits[: len(targets)])
