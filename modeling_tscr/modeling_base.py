"""What the models have in common: their output, and a base class that loads, saves and resizes them."""

import zlib
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers import initialization as init
from transformers.utils import ModelOutput, cached_file

from .catalogue_revision import Revision
from .checkpoint_files import (
    CHECKSUMS,
    CONFIG,
    RUN,
    TOKENIZER_CONFIG,
    check_checksum,
    read_json,
    read_run,
    record_checksums,
)
from .checkpoint_privacy import PRIVATE, strictest
from .checkpoint_saving import Saving
from .configuration_tscr import TSCRConfig
from .migrations import ADDED_WEIGHTS, upgrade_model
from .modeling_growth import roomy, sharing_tensors
from .tokenization_tscr import TSCRTokenizer

UNMATCHED = -1
"""Stands for a node or word that another checkpoint does not have."""
_WHERE = ("cache_dir", "local_files_only", "proxies", "revision", "subfolder", "token")


@dataclass
class TSCROutput(ModelOutput):
    """The result of a forward pass.

    Attributes:
        loss: The training loss, when labels are given.
        logits: `(batch, items)` in the order of `tokenizer.item_ids`.
        hidden_states: `(batch, length, hidden)` for the embeddings and for each layer's output, if asked for.
        attentions: `(batch, heads, length, length)` for each layer, if asked for.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None


class ItemSample(NamedTuple):
    """The items that a sampled softmax scores, in order, and what is added to each one's logit to correct for that."""

    columns: Tensor
    offsets: Tensor


class TSCRPreTrainedModel(Saving, PreTrainedModel):
    """The base class of every model.

    A model's `forward` takes the tokenizer's output and these optional arguments:
        labels: `(batch,)` the item that comes next in each chat, or -100. The output then has a loss.
        allowed: `(batch, items)`, true for the items that may be recommended. A reranker takes its candidates from
            those. The other items keep their logits.
        item_states: What `encode_items` gave. Passing it saves most of the time of a small batch.

    Attributes:
        revision: Counts the times that training has begun, after which any kept `item_states` are out of date.
    """

    config: TSCRConfig
    base_model_prefix = "tscr"
    _auto_class: Any = "AutoModel"
    _keys_to_ignore_on_load_missing = ADDED_WEIGHTS
    revision = 0
    vocabulary: Tensor

    def __init__(self, config: TSCRConfig) -> None:
        super().__init__(config)
        self.register_buffer("vocabulary", _stamp(config))

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if module is self:
            init.copy_(self.vocabulary, _stamp(self.config))

    def encode_items(self) -> Any:
        """All that the model works out about the items, whatever the chat."""

    def item_weights(self) -> Iterable[nn.Parameter]:
        """The parameters that `encode_items` may depend on."""
        return self.parameters()

    def kept_items(self, earlier: Any = None, nodes: Sequence[int] = ()) -> Any:
        """As `encode_items`, for a caller who keeps the result, and may have one from before some `nodes` changed."""
        return self.encode_items()

    @torch.no_grad()
    def changed(self, tokenizer: TSCRTokenizer, revision: Revision) -> Self:
        """The model for the `tokenizer` of a changed catalogue. It shares with this one all that stays the same."""
        model = sharing_tensors(self, copy(self.config))
        if revision.reworded:
            model._resize(tokenizer, revision)
            model.config.update(tokenizer.config_entries)
            model.vocabulary = _stamp(model.config).to(self.vocabulary.device)
        model._rerank(revision)
        return model.eval() if model.training else model

    def _resize(self, tokenizer: Any, revision: Revision) -> None:
        """Take in new and reworded items, by replacing tensors and writing to none. The config has the old sizes."""
        if len(tokenizer) != self.config.vocab_size:
            raise ValueError(f"Items cannot be added to a {self.config.model_type} model. Train it again.")

    def _rerank(self, revision: Revision) -> None:
        """In the same way, take in what the catalogue's numbers say of the items' standing."""

    def _wanted(self, hidden_states: bool | None, attentions: bool | None) -> tuple[bool, bool]:
        """Whether to return the hidden states and the attentions. The config decides what the call leaves open."""
        config = self.config
        return (
            bool(config.output_hidden_states if hidden_states is None else hidden_states),
            bool(config.output_attentions if attentions is None else attentions),
        )

    def _output(self, logits: Tensor | None, loss: Tensor | None, traces: Any, wanted: tuple[bool, bool]) -> TSCROutput:
        """Several networks' hidden states are joined along their width, and their attentions along their heads."""
        hidden_states, attentions = (
            tuple(torch.cat(x, dim) for x in zip(*(trace[part] for trace in traces), strict=True))
            if wanted[part]
            else None
            for part, dim in enumerate((2, 1))
        )
        return TSCROutput(loss, logits, hidden_states, attentions)

    @property
    def data_privacy(self) -> str:
        return self.config.data_privacy

    def train(self, mode: bool = True) -> Self:
        """A public model that is trained further may learn anything, so it counts as private from then on."""
        if mode:
            self.config.data_privacy, self.revision = strictest(self.data_privacy, PRIVATE), self.revision + 1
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
        upgrade_model(model, stored, read_run(file.parent) if CHECKSUMS not in stored and (file := find(RUN)) else {})
        if not model.vocabulary.is_meta and not torch.equal(model.vocabulary.cpu(), _stamp(model.config)):
            raise ValueError(
                f"{model.config.name_or_path}: the weights and the tokenizer do not belong together, since "
                "model.safetensors is from another vocabulary than config.json. Take all the files from one checkpoint."
            )
        for tensor in (*model.parameters(), *model.buffers()):
            if tensor.is_cpu:
                is_per_item = tensor.ndim > 1 and len(tensor) == model.config.num_items
                tensor.data = roomy(tensor.data) if is_per_item else tensor.data.clone()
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


def _stamp(config: TSCRConfig) -> Tensor:
    return torch.tensor([zlib.crc32(config.vocabulary_hash.encode())], device="cpu")


@torch.no_grad()
def copy_rows(new: Tensor, old: Tensor, sources: np.ndarray) -> None:
    """Give each row of `new` its row of `old`, where `sources` has one."""
    rows = np.flatnonzero(sources != UNMATCHED)
    new[torch.from_numpy(rows)] = old[torch.from_numpy(sources[rows])].to(new)


@torch.no_grad()
def copy_layers(new: nn.Module, old: nn.Module, by_vocabulary: tuple[str, ...]) -> None:
    """Copy the parameters that both have, except those whose rows belong to a vocabulary."""
    known = dict(old.named_parameters())
    for name, weight in new.named_parameters():
        if name in known and name not in by_vocabulary:
            weight.copy_(known[name])
