"""One state of a pipeline's catalogue. A request keeps the edition that it began with, whatever is added meanwhile."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch

from .catalogue_changes import read_change
from .catalogue_revision import Revision
from .checkpoint_privacy import PRIVATE, strictest
from .pipeline_explanations import Explainer
from .pipeline_limits import Chooser
from .pipeline_unwanted import Unwanted


class _ItemStates:
    """A model's encoded items. They are encoded again once it has been trained, changed in place or moved."""

    def __init__(self, model: Any) -> None:
        self._model, self._kept = model, (None, None)

    def __call__(self) -> Any:
        key, (known, states) = self._key(), self._kept
        if key != known:
            with torch.autocast(self._model.device.type, enabled=False):
                states = self._model.kept_items()
            self._kept = key, states
        return states

    def follow(self, earlier: Self, nodes: Sequence[int]) -> None:
        """Take over those of the model from before a change, if it has any, and encode only some items."""
        known, states = earlier._kept
        if known == earlier._key():
            with torch.inference_mode(), torch.autocast(self._model.device.type, enabled=False):
                self._kept = self._key(), self._model.kept_items(states, nodes) if nodes else states

    def _key(self) -> Any:
        weights = [(x.data_ptr(), x.is_inference() or x._version) for x in self._model.item_weights()]
        return self._model.revision, weights


@dataclass(frozen=True)
class Edition:
    """A model and its tokenizer, with what is worked out from them once and then serves every request.

    Nothing that it holds refers back to it, so that its memory is free as soon as its last request has ended.
    """

    model: Any = None
    tokenizer: Any = None

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.tokenizer, self.model)

    @cached_property
    def unwanted(self) -> Unwanted:
        return Unwanted(self.tokenizer, self.model, self.item_states)

    @cached_property
    def chooser(self) -> Chooser:
        """Every request needs it, so a pipeline's first one also builds here what its first addition would have to."""
        if self.tokenizer.catalogue.columns:
            self.tokenizer.reader.indexes.prepare_for_changes(bool(getattr(self.model, "networks", None)))
        return Chooser(self.tokenizer.reader.indexes, self.unwanted.sunk)

    @cached_property
    def item_states(self) -> _ItemStates:
        """Gives the encoded items when it is called."""
        return _ItemStates(self.model)

    @property
    def variants(self) -> tuple[np.ndarray, np.ndarray]:
        """The items of each product that has several, end to end, and how many each product has."""
        return self.tokenizer.reader.linker.names.products.end_to_end

    def changed(self, rows: Any, removed: Sequence[str], only_new: bool = False) -> Self:
        """The edition after a change, as `read_change` takes it. This one stays as it is."""
        catalogue, reader = self.tokenizer.catalogue, self.tokenizer.reader
        change = read_change(catalogue, rows, removed, lambda name: reader.linker.names.entity(name), only_new)
        if not (change.items or change.heads) and change.withdrawn is catalogue.withdrawn:
            return self
        revision = Revision.of(catalogue, change)
        tokenizer = self.tokenizer.changed(revision)
        model = self.model.changed(tokenizer, revision)
        privacy = strictest(model.data_privacy, tokenizer.data_privacy, PRIVATE)
        tokenizer.data_privacy = model.config.data_privacy = privacy
        edition = type(self)(model, tokenizer)
        edition.item_states.follow(self.item_states, revision.reworded)
        return edition
