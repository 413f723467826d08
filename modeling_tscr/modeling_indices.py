"""Index arithmetic for batches whose rows differ in length.

A model works out its indices on the device of its inputs, and then moves them to the device of its weights. With the
inputs on the CPU, a training step therefore never waits for a GPU.

The models use `index_add_` and never `index_add`, which on MPS leaves its result unwritten when the index is empty.
"""

from typing import Any

import torch
from torch import Tensor


def moved(tensor: Tensor, device: torch.device) -> Tensor:
    if device.type == "cuda" and tensor.is_cpu and not torch.compiler.is_compiling():
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor if tensor.device == device else tensor.to(device)


def where_true(mask: Tensor) -> Tensor:
    """The places of a mask's true values, counted row by row."""
    return mask.flatten().nonzero()[:, 0]


def spans(starts: Tensor, counts: Tensor, device: torch.device) -> tuple[Tensor, Tensor]:
    """Lay ranges end to end. For each place, this gives the number of its range and the place itself.

    >>> spans(torch.tensor([5, 0, 2]), torch.tensor([2, 0, 1]), torch.device("cpu"))
    (tensor([0, 0, 2]), tensor([5, 6, 2]))
    """
    total: Any = counts.sum().item()
    owners = torch.repeat_interleave(moved(counts, device), output_size=total)
    shifts = moved(starts - counts.cumsum(0) + counts, device)
    return owners, shifts.index_select(0, owners) + torch.arange(total, device=device)
