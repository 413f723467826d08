"""Chooses the items that a training step scores, where the whole catalogue would cost too much."""

from collections.abc import Mapping

import numpy as np
from torch import Tensor

from modeling_tscr.modeling_base import ItemSample
from tscr.models.recipe import Recipe

from .storage import Arrays

# Between uniform, which wastes draws on unlikely items, and popularity, which leaves the rare ones too heavy a weight.
_POWER = 0.5


class ItemSampler:
    """A step scores the items that it needs, and each other one by its own chance.

    A drawn item counts once for every time that it was missed on average, so the softmax's sum has no bias.
    """

    def __init__(self, counts: np.ndarray, recipe: Recipe) -> None:
        self._chances = None
        if len(counts) > recipe.full_softmax_items:
            weights = (counts + 0.5) ** _POWER
            self._chances = np.minimum(1, recipe.sampled_items * weights / weights.sum())

    def draw(self, needed: np.ndarray, rng: np.random.Generator) -> Arrays:
        """The `columns` and `column_offsets`, or nothing for a full softmax. `needed` may hold other tokens."""
        if self._chances is None:
            return {}
        chances = self._chances.copy()
        chances[needed[(needed >= 0) & (needed < len(chances))]] = 1
        columns = np.flatnonzero(rng.random(len(chances)) < chances)
        return {"columns": columns, "column_offsets": -np.log(chances[columns]).astype(np.float32)}


def item_sample(batch: Mapping[str, Tensor]) -> ItemSample | None:
    """What `ItemSampler.draw` added to a batch."""
    return ItemSample(batch["columns"], batch["column_offsets"]) if "columns" in batch else None
