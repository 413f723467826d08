"""One state of a pipeline's catalogue. A request keeps the edition that it began with, whatever is added meanwhile."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch

from .catalogue_graph import Triple
from .catalogue_names import NameResolver
from .catalogue_rows import column_name, read_items, table_rows
from .checkpoint_privacy import PRIVATE, strictest
from .parsing_words import name_key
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

    def with_items(self, rows: Any) -> Self:
        """A new edition, whose catalogue ends with the items of `rows`. This one stays as it is."""
        rows, catalogue = table_rows(rows), self.tokenizer.catalogue
        if rows is None or not all(isinstance(row, Mapping) for row in rows):
            raise ValueError("`rows` must be a list of dicts, each with an id, a title and other columns of items.csv.")
        items, triples, columns, _ = read_items(
            enumerate(rows, 1), lambda n, why: ValueError(f"Row {n}: {why}"), catalogue
        )
        if taken := next((item.id for item in items if item.id in catalogue.node_of), None):
            raise ValueError(f"The id {taken!r} is already in the catalogue. Give each new item its own id.")
        if not items:
            return self
        triples = _in_known_spellings(triples, self.tokenizer.reader.linker.names)
        tokenizer = self.tokenizer.with_catalogue(catalogue.extended(items, triples, columns))
        model = copy.deepcopy(self.model).eval()
        model.resize_catalogue(tokenizer)
        privacy = strictest(model.data_privacy, tokenizer.data_privacy, PRIVATE)
        tokenizer.data_privacy = model.config.data_privacy = privacy
        return type(self)(model, tokenizer)


def _in_known_spellings(triples: list[Triple], names: NameResolver) -> list[Triple]:
    """A value becomes the catalogue's entity of that name, if there is one, as "science fiction" becomes "sci-fi"."""
    relations = {column_name(relation): relation for relation in names.catalogue.graph.relations}
    new: dict[str, str] = {}

    def spelt(value: str) -> str:
        return names.catalogue.names[node] if (node := names.entity(value)) else new.setdefault(name_key(value), value)

    return [(item, relations.get(relation, relation), spelt(str(value))) for item, relation, value in triples]
