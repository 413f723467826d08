"""Counts which items the same customers choose, under the privacy rule. A customer counts once for each pair."""

import numpy as np

from datasets_scripts.corpus import HISTORY_LENGTH
from datasets_scripts.privacy import storable
from modeling_tscr.catalogue_features import SCALE, Evidence
from modeling_tscr.catalogue_sparse import Cells, strongest

# What follows within a step or two says most, and the rest of a history fills in where customers are few.
_REACH = {Evidence.CHANCE: 2, Evidence.LIFT: HISTORY_LENGTH}
_PARTNERS = 48
_SHRINKAGE = 10.0


class CoChoice:
    """The pairs of items in some histories.

    Args:
        steps: `(steps, 2)` a dialogue and an item, in order.
        people: `(dialogues,)` the number of each one's customer.
    """

    def __init__(self, steps: np.ndarray, people: np.ndarray, num_items: int) -> None:
        self._items, self._people = num_items, int(people.max(initial=0)) + 1
        rows, items = steps.T

        def keys(things: np.ndarray, dialogues: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            numbers = things * self._people + people[dialogues]
            order = numbers.argsort()
            return numbers[order], dialogues[order]

        def pairs(reach: int) -> tuple[np.ndarray, np.ndarray]:
            apart = [(gap, np.flatnonzero(rows[gap:] == rows[:-gap])) for gap in range(1, reach + 1)]
            first, second = (np.concatenate([at + gap * later for gap, at in apart]) for later in (0, 1))
            low, high = np.minimum(items[first], items[second]), np.maximum(items[first], items[second])
            return keys((low * num_items + high)[low != high], rows[first][low != high])

        self._singles, self._pairs = keys(items, rows), {kind: pairs(reach) for kind, reach in _REACH.items()}

    def evidence(self, used: np.ndarray) -> dict[Evidence, Cells]:
        """`(items, items)` the root of the cosine between two items' customers, among the `used` dialogues."""
        sizes = np.full(self._items, _SHRINKAGE)
        items, counts = self._customers(*self._singles, used)
        sizes[items] += counts
        found = {}
        for kind, (numbers, dialogues) in self._pairs.items():
            pairs, counts = self._customers(numbers, dialogues, used)
            low, high = np.divmod(pairs, self._items)
            values = SCALE * np.sqrt(counts / np.sqrt(sizes[low] * sizes[high]))
            found[kind] = strongest(Cells(np.append(low, high), np.append(high, low), np.tile(values, 2)), _PARTNERS)
        return found

    def _customers(self, numbers: np.ndarray, dialogues: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The things that enough different customers have, and how many."""
        numbers = numbers[used[dialogues]]
        things, counts = np.unique(numbers[np.diff(numbers, prepend=-1) > 0] // self._people, return_counts=True)
        counts = storable(counts)
        return things[counts > 0], counts[counts > 0]
