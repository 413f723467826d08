"""What the models have in common: their base class, their output, and how they score a catalogue."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel
from transformers import initialization as init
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
    # Formats 1 and 2 have no `vocabulary`, and format 1 no `trust`. Their starting values change nothing.
    _keys_to_ignore_on_load_missing = ["^vocabulary$", r"networks\.\d+\.trust"]  # noqa: RUF012
    vocabulary: Tensor

    def __init__(self, config: TSCRConfig) -> None:
        super().__init__(config)
        self.register_buffer("vocabulary", _stamp(config))

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if module is self:
            init.copy_(self.vocabulary, _stamp(self.config))

    def set_vocabulary(self, vocabulary_hash: str) -> None:
        """Record, in the config and among the weights, which tokenizer belongs with them."""
        self.config.vocabulary_hash = vocabulary_hash
        self.vocabulary = _stamp(self.config).to(self.vocabulary.device)

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        """Load as usual, then copy the weights out of the mapped file.

        In the file they lie at any offset, and a CPU rounds products of unaligned data differently.
        """
        loaded = super().from_pretrained(*args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        if not model.vocabulary.is_meta and not torch.equal(model.vocabulary.cpu(), _stamp(model.config)):
            raise ValueError(
                f"{model.config.name_or_path}: the weights and the tokenizer do not belong together, since "
                "model.safetensors is from another vocabulary than config.json. Take all the files from one checkpoint."
            )
        for tensor in (*model.parameters(), *model.buffers()):
            if tensor.is_cpu:
                tensor.data = tensor.data.clone()
        return loaded

    def co_mentions(self, sources: Sequence[int], items: Sequence[int]) -> dict[int, int]:
        """For each of `items` that training chats had together with one of `sources`, the source most tied to it."""
        return {}


def _stamp(config: TSCRConfig) -> Tensor:
    return torch.tensor([zlib.crc32(config.vocabulary_hash.encode())], device="cpu")


def with_spare_rows(rows: Tensor) -> Tensor:
    """`(rows, width)` with rows of zeros added, for scoring in training."""
    return F.pad(rows, (0, 0, 0, -len(rows) % _ROW_MULTIPLE))
