"""The Transformer layers that the models share."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .configuration_tscr import TSCRConfig
from .modeling_packing import Packing


class Dropout(nn.Dropout):
    """On a CPU, PyTorch's own draws 64 random bits for each value, and takes five times as long as this with 16."""

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.p and values.is_cpu):
            return super().forward(values)
        draws = torch.empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        kept = draws[: values.numel()].float().ge_((self.p - 0.5) * 2**16).div_(1 - self.p)
        return values * kept.view(values.shape).to(values.dtype)


class EncoderLayer(nn.Module):
    """Self-attention, then the feed-forward network of Equation 3, each wrapped as in Equation 4."""

    def __init__(self, hidden_size: int, heads: int, intermediate_size: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.query_key_value = nn.Linear(hidden_size, 3 * hidden_size)
        self.attention_output = nn.Linear(hidden_size, hidden_size)
        self.attention_norm = nn.LayerNorm(hidden_size)
        self.expand = nn.Linear(hidden_size, intermediate_size)
        self.contract = nn.Linear(intermediate_size, hidden_size)
        self.output_norm = nn.LayerNorm(hidden_size)
        self.dropout = Dropout(dropout)

    def forward(self, hidden: Tensor, packing: Packing, masks: list[Tensor], wanted: Tensor | None = None) -> Tensor:
        """`(tokens, hidden)` in and out. With `wanted`, only those tokens' outputs are computed."""
        blocks = [
            F.scaled_dot_product_attention(*self._split(block), attn_mask=mask).transpose(1, 2).flatten(2)
            for block, mask in zip(packing.groups(self.query_key_value(hidden)), masks, strict=True)
        ]
        attended = packing.ungroup(blocks, wanted)
        if wanted is not None:
            hidden = hidden.index_select(0, wanted)
        hidden = self.attention_norm(hidden + self.dropout(self.attention_output(attended)))
        return self.output_norm(hidden + self.dropout(self.contract(F.gelu(self.expand(hidden)))))

    def attention(self, hidden: Tensor, mask: Tensor) -> Tensor:
        """The `(batch, heads, length, length)` attention weights for `(batch, length, hidden)` states."""
        query, key, _ = self._split(self.query_key_value(hidden))
        identity = torch.eye(key.shape[2], dtype=key.dtype, device=key.device).expand(*key.shape[:2], -1, -1)
        return F.scaled_dot_product_attention(query, key, identity, attn_mask=mask)

    def _split(self, projected: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        query, key, value = projected.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return query, key, value


class Trace(NamedTuple):
    """Collects each layer's output and attention weights, in the shape of the padded batch."""

    hidden_states: list[Tensor]
    attentions: list[Tensor]


class Encoder(nn.ModuleList):
    """A stack of layers."""

    def __init__(self, config: TSCRConfig) -> None:
        sizes = (config.hidden_size, config.num_attention_heads, config.intermediate_size)
        super().__init__(EncoderLayer(*sizes, config.dropout) for _ in range(config.num_hidden_layers))

    def forward(
        self, hidden: Tensor, packing: Packing, masks: list[Tensor], wanted: Tensor, trace: Trace | None
    ) -> tuple[Tensor, Tensor]:
        """The last layer's output for the `wanted` tokens, and its input for all. A `trace` needs a whole packing."""
        layers: list[Any] = list(self)
        *earlier, last = layers
        inputs = [hidden]
        for layer in earlier:
            inputs.append(layer(inputs[-1], packing, masks))
        if trace is None:
            return last(inputs[-1], packing, masks, wanted), inputs[-1]
        output = last(inputs[-1], packing, masks)
        states = [packing.groups(each)[0] * packing.masks[0][:, 0, 0, :, None] for each in (*inputs, output)]
        trace.hidden_states.extend(states)
        trace.attentions.extend(x.attention(each, masks[0]) for x, each in zip(layers, states, strict=False))
        return output.index_select(0, wanted), inputs[-1]
