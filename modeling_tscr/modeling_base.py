"""What the models have in common: their base class, their output, and how they score a catalogue."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel
from transformers import initialization as init
from transformers.utils import ModelOutput, cached_file

from .checkpoint_files import CHECKSUMS, CONFIG, RUN, TOKENIZER_CONFIG, check_checksum, read_json, record_checksums
from .checkpoint_privacy import PRIVATE, privacy_before_rule, strictest
from .checkpoint_saving import Saving
from .configuration_tscr import FIRST_WITH_PRIVACY_RULE, TSCRConfig

# Rounding up the number of scored rows keeps the shapes few, so that a CPU reuses its bfloat16 kernels.
_ROW_MULTIPLE = 32
_WHERE = ("cache_dir", "local_files_only", "proxies", "revision", "subfolder", "token")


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


class TSCRPreTrainedModel(Saving, PreTrainedModel):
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

    @property
    def data_privacy(self) -> str:
        return self.config.data_privacy

    def train(self, mode: bool = True) -> Self:
        """A public model that is trained further may learn anything, so it counts as private from then on."""
        if mode:
            self.config.data_privacy = strictest(self.data_privacy, PRIVATE)
        return super().train(mode)

    def save_pretrained(self, save_directory: Any, is_main_process: bool = True, *args: Any, **kwargs: Any) -> None:
        if self.should_save_on_this_rank(is_main_process):
            super().save_pretrained(save_directory, is_main_process, *args, **kwargs)
        else:  # this rank writes nothing, but may have weights to hand over
            PreTrainedModel.save_pretrained(self, save_directory, is_main_process, *args, **kwargs)

    def _write(self, folder: Path, *args: Any, **kwargs: Any) -> None:
        super()._write(folder, *args, **kwargs)
        if (folder / CONFIG).exists():  # an adapter is saved without one
            record_checksums(folder / CONFIG, folder.glob("*.safetensors"))

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Check the files against each other, load as usual, then copy the weights out of the mapped file.

        In the file they lie at any offset, and a CPU rounds products of unaligned data differently.
        """
        source = pretrained_model_name_or_path
        find = partial(_find, source, {name: kwargs[name] for name in _WHERE if name in kwargs})
        stored = read_json(file) if (file := find(CONFIG)) else {}
        for file in filter(None, map(find, stored.get(CHECKSUMS, ()))):
            check_checksum(file, stored[CHECKSUMS], CONFIG)
        if file := find(TOKENIZER_CONFIG):
            read_json(file)  # `AutoTokenizer` would not say which file is cut off
        try:
            loaded = super().from_pretrained(source, *args, **kwargs)
        except SafetensorError as error:
            raise ValueError(f"{source}: model.safetensors is damaged ({error}). Copy the checkpoint again.") from None
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        if stored.get("format_version", FIRST_WITH_PRIVACY_RULE) < FIRST_WITH_PRIVACY_RULE:
            model.config.data_privacy = privacy_before_rule(read_json(file) if (file := find(RUN)) else {})
        if CHECKSUMS not in stored and not _is_plausible(model):
            raise ValueError(
                f"{source}: model.safetensors is damaged, since its weights are all zero or some are not numbers. "
                "Copy the checkpoint again."
            )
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


def _find(source: Any, where: dict[str, Any], name: str) -> Path | None:
    """A file of a checkpoint's folder or repository. Whatever is amiss with those, Transformers then reports."""
    try:
        return Path(file) if source and (file := cached_file(source, name, **where)) else None
    except OSError:
        return None


def _is_plausible(model: nn.Module) -> bool:
    weights = list(model.parameters())
    return any(weight.is_meta for weight in weights) or (
        any(weight.any() for weight in weights) and all(weight.isfinite().all() for weight in weights)
    )


def _stamp(config: TSCRConfig) -> Tensor:
    return torch.tensor([zlib.crc32(config.vocabulary_hash.encode())], device="cpu")


def with_spare_rows(rows: Tensor) -> Tensor:
    """`(rows, width)` with rows of zeros added, for scoring in training."""
    return F.pad(rows, (0, 0, 0, -len(rows) % _ROW_MULTIPLE))
