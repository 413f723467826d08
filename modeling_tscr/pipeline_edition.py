"""One state of a pipeline's catalogue. A request keeps the edition that it began with, whatever is added meanwhile."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch

from .catalogue_changes import read_change
from .checkpoint_privacy import PRIVATE, strictest
from .pipeline_explanations import Explainer
from .pipeline_limits import Chooser
from .pipeline_unwanted import Unwanted


@dataclass(frozen=True)
class Edition:
    """A model and its tokenizer, with what is worked out from them once and then serves every request."""

    model: Any = None
    tokenizer: Any = None
    _encoded: list[Any] = field(default_factory=lambda: [(None, None)], init=False)

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.tokenizer, self.model)

    @cached_property
    def unwanted(self) -> Unwanted:
        return Unwanted(self.tokenizer, self.model, self.item_states)

    @cached_property
    def chooser(self) -> Chooser:
        return Chooser(self.tokenizer.reader.indexes, self.unwanted.sunk)

    @cached_property
    def variants(self) -> tuple[np.ndarray, np.ndarray]:
        """The items of each product that has several, end to end, and how many each product has."""
        products = {nodes[0]: nodes for nodes in self.tokenizer.reader.linker.names.products.values()}.values()
        return np.array([node for nodes in products for node in nodes], int), np.array([*map(len, products)], int)

    def item_states(self) -> Any:
        """The encoded items. They are encoded again once the model has been trained, changed in place or moved."""
        weights = [(x.data_ptr(), x.is_inference() or x._version) for x in self.model.parameters()]
        key, (known, states) = (self.model.revision, weights), self._encoded[0]
        if key != known:
            with torch.autocast(self.model.device.type, enabled=False):
                states = self.model.encode_items()
            self._encoded[0] = key, states
        return states

    def changed(self, rows: Any, removed: Sequence[str], only_new: bool = False) -> Self:
        """The edition after a change, as `read_change` takes it. This one stays as it is."""
        catalogue, names = self.tokenizer.catalogue, self.tokenizer.reader.linker.names
        change = read_change(catalogue, rows, removed, names.entity, only_new)
        if not (change.items or change.dropped or change.triples) and change.withdrawn == catalogue.withdrawn:
            return self
        tokenizer = self.tokenizer.with_catalogue(catalogue.changed(change))
        model = copy.deepcopy(self.model).eval()
        model.resize_catalogue(tokenizer)
        privacy = strictest(model.data_privacy, tokenizer.data_privacy, PRIVATE)
        tokenizer.data_privacy = model.config.data_privacy = privacy
        return type(self)(model, tokenizer)
