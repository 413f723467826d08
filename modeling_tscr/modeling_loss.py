"""The cross-entropy losses over a catalogue, which are most of the work of training."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from .tokenization_padding import IGNORED

_CPU_ROWS = 128


def next_item_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """The mean over the chats that have a label, or 0 if none has."""
    labels = labels.to(logits.device)
    return F.cross_entropy(logits.float(), labels, reduction="sum") / (labels != IGNORED).sum().clamp(min=1)


def softmax_loss(hidden: Tensor, items: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
    """`cross_entropy(linear(hidden, items, bias), targets)`, in two thirds of the time and with no table of logits."""
    return _SoftmaxLoss.apply(hidden, items, bias, targets) / len(targets)


class _SoftmaxLoss(torch.autograd.Function):
    """Takes a block of rows through both passes while its logits are still in the processor's cache."""

    @staticmethod
    def forward(context: Any, hidden: Tensor, items: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        rows = _CPU_ROWS if hidden.is_cpu else len(targets)
        total, to_hidden, to_items, to_bias = bias.new_zeros(()), [], torch.zeros_like(items), torch.zeros_like(bias)
        for block, wanted in zip(hidden.split(rows), targets[:, None].split(rows), strict=True):
            chances = (block @ items.T).to(bias.dtype).add_(bias).softmax(dim=1)
            right = chances.gather(1, wanted)
            total -= right.clamp(min=torch.finfo(right.dtype).tiny).log().sum()
            errors = chances.scatter_(1, wanted, right - 1)
            to_hidden.append(errors @ items)
            to_items += errors.T @ block
            to_bias += errors.sum(dim=0)
        context.save_for_backward(torch.cat(to_hidden).to(hidden.dtype), to_items, to_bias)
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * each for each in context.saved_tensors), None
