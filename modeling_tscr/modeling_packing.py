"""Takes the padding out of a batch, so that the layers do no work on it."""

import torch
from torch import Tensor

from .modeling_indices import moved, where_true


class Packing:
    """Lays the real tokens of a padded batch end to end.

    Every step but attention treats tokens one by one, and runs on that `(tokens, hidden)` list. Attention needs
    rectangles, so sequences of similar length form a group, and each group is padded only to its own longest.

    Args:
        real: `(batch, length)`, false on padding.
        whole: Make the padded batch the only group. Compiled code always does, since it needs a fixed number of them.

    Attributes:
        places: `(tokens,)` where each token is in the flattened batch, on the device of `real`.
        masks: Each group's attention mask, which hides its padding.
    """

    def __init__(self, real: Tensor, device: torch.device, whole: bool = False) -> None:
        self.places, self.lengths, compiling = where_true(real), real.sum(dim=1), torch.compiler.is_compiling()
        if not compiling and not self.lengths.all():
            raise ValueError("A row of the batch holds nothing but padding.")
        if compiling or whole or len(real) == 1:
            filled, tokens, slots = [real], (real.flatten().cumsum(0) - 1).clamp(min=0), self.places
        else:
            filled, tokens, slots = self._by_length()
        self._token_in_slot, self._slot_of_token = moved(tokens, device), moved(slots, device)
        self._shapes = [group.shape for group in filled]
        self.masks = [moved(group, device)[:, None, None] for group in filled]

    def _by_length(self) -> tuple[list[Tensor], Tensor, Tensor]:
        starts, size_classes = self.lengths.cumsum(0) - self.lengths, self.lengths.clamp(min=4).log2().ceil()
        filled, tokens = [], []
        for rows in size_classes == size_classes.unique()[:, None]:
            lengths = self.lengths[rows, None]
            offsets = torch.arange(int(lengths.max()), device=lengths.device)
            filled.append(offsets < lengths)
            tokens.append((starts[rows, None] + offsets * filled[-1]).flatten())
        token_in_slot, used = torch.cat(tokens), where_true(torch.cat([group.flatten() for group in filled]))
        return filled, token_in_slot, torch.empty_like(used).scatter_(0, token_in_slot[used], used)

    def pack(self, values: Tensor) -> Tensor:
        """`(batch, length)` to `(tokens,)`."""
        return values.flatten().index_select(0, self.places)

    def groups(self, values: Tensor) -> list[Tensor]:
        """`(tokens, ...)` as a `(sequences, length, ...)` block for each group."""
        blocks = values.index_select(0, self._token_in_slot).split([rows * length for rows, length in self._shapes])
        return [block.unflatten(0, shape) for block, shape in zip(blocks, self._shapes, strict=True)]

    def ungroup(self, blocks: list[Tensor], wanted: Tensor | None) -> Tensor:
        """The reverse of `groups`, for the `wanted` tokens or for all."""
        slots = self._slot_of_token if wanted is None else self._slot_of_token[wanted]
        return torch.cat([block.flatten(0, 1) for block in blocks]).index_select(0, slots)
