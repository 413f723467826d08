"""The Transformer blocks, which work on a batch's real tokens and leave its padding out."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .modeling_devices import moved


class Packing:
    """Lays the real tokens of a padded batch end to end.

    Every step but attention treats tokens one by one, and runs on that `(tokens, hidden)` list.
    Attention needs rectangles, so sequences of like length are grouped, and each group is padded
    only to its own longest.

    Attributes:
        positions: `(tokens,)` how far each is from the end of its sequence.
        last: `(batch,)` each sequence's final token.
        masks: Each group's attention mask, which hides its padding.
    """

    def __init__(self, real: np.ndarray, device: torch.device) -> None:
        lengths = real.sum(axis=1)
        if not lengths.all():
            raise ValueError("A row of the batch holds nothing but padding.")
        ends = lengths.cumsum()
        self.longest = int(lengths.max())

        def on_device(array: np.ndarray) -> Tensor:
            return moved(array, device)

        self.positions = on_device(np.repeat(ends - 1, lengths) - np.arange(ends[-1]))
        self.last = on_device(ends - 1)

        size_classes = np.ceil(np.log2(np.maximum(lengths, 4)))
        slots, filled = [], []
        for size_class in np.unique(size_classes):
            rows = size_classes == size_class
            offsets = np.arange(lengths[rows].max())
            filled.append(offsets < lengths[rows, None])
            slots.append(((ends - lengths)[rows, None] + offsets * filled[-1]).ravel())
        token_in_slot = np.concatenate(slots)
        used = np.flatnonzero(np.concatenate([group.ravel() for group in filled]))
        slot_of_token = np.empty_like(used)
        slot_of_token[token_in_slot[used]] = used
        self._token_in_slot, self._slot_of_token = on_device(token_in_slot), on_device(slot_of_token)
        self._shapes = [group.shape for group in filled]
        self.masks = [on_device(group)[:, None, None] for group in filled]

    def groups(self, values: Tensor) -> list[Tensor]:
        """`(tokens, ...)` as a `(sequences, length, ...)` block for each group."""
        blocks = values.index_select(0, self._token_in_slot).split([rows * length for rows, length in self._shapes])
        return [block.unflatten(0, shape) for block, shape in zip(blocks, self._shapes, strict=True)]

    def attend(self, projected: Tensor, heads: int, masks: list[Tensor], wanted: Tensor | None) -> Tensor:
        """Attention within each sequence: `(tokens, 3 * hidden)` in, `(tokens or wanted, hidden)` out."""
        outputs = []
        for block, mask in zip(self.groups(projected), masks, strict=True):
            query, key, value = block.unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
            attended = F.scaled_dot_product_attention(query, key, value, attn_mask=mask)
            outputs.append(attended.transpose(1, 2).flatten(2).flatten(0, 1))
        return torch.cat(outputs).index_select(
            0, self._slot_of_token if wanted is None else self._slot_of_token[wanted]
        )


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
        attended = packing.attend(self.query_key_value(hidden), self.heads, masks, wanted)
        if wanted is not None:
            hidden = hidden.index_select(0, wanted)
        hidden = self.attention_norm(hidden + self.dropout(self.attention_output(attended)))
        return self.output_norm(hidden + self.dropout(self.contract(F.gelu(self.expand(hidden)))))
