"""What the models have in common: their base class, their output, and how they score a catalogue."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor
from torch.nn import functional as F
from transformers import PreTrainedModel
from transformers.utils import ModelOutput

from .configuration_tscr import TSCRConfig

# Rounding up the number of scored rows keeps the shapes few, so that a CPU reuses its bfloat16 kernels.
_ROW_MULTIPLE = 32


@dataclass
class TSCROutput(ModelOutput):
    """The result of a forward pass.

    Attributes:
        loss: The training loss, when labels are given.
        logits: `(batch, items)` in the order of `tokenizer.item_ids`. With labels, a row for each mask,
            or none in training mode.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None


class TSCRPreTrainedModel(PreTrainedModel):
    """Loading and saving, with the code that a checkpoint needs."""

    config: TSCRConfig
    base_model_prefix = "tscr"
    _auto_class: Any = "AutoModel"

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        """Load as usual, then copy the weights out of the mapped file.

        In the file they lie at any offset, and a CPU rounds products of unaligned data differently.
        """
        loaded = super().from_pretrained(*args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        for tensor in (*model.parameters(), *model.buffers()):
            if tensor.is_cpu:
                tensor.data = tensor.data.clone()
        return loaded

    def co_mentions(self, sources: Sequence[int], items: Sequence[int]) -> dict[int, int]:
        """For each of `items` that training chats had together with one of `sources`, the source most tied to it."""
        return {}


def with_spare_rows(rows: Tensor) -> Tensor:
    """`(rows, width)` with rows of zeros added, for scoring in training."""
    return F.pad(rows, (0, 0, 0, -len(rows) % _ROW_MULTIPLE))
