"""Counts which items go with which nodes, so that no node's items are those of a single dialogue."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from modeling_tscr.cells import Cells, incidence, strongest
from modeling_tscr.evidence import SCALE, Evidence

_LEAST_DIALOGUES = 2
# The most dialogues that an item is in while it counts as rare.
_RARE_ITEM = 20
_CO_MENTIONS = 128
_SHRINKAGE = 2.0


def co_mention(sources: sparse.csr_array, items: sparse.csr_array, rare_pairs: bool) -> dict[Evidence, Cells]:
    """`(nodes, items)` evidence from which `(dialogues, nodes)` occur with which `(dialogues, items)`.

    Args:
        rare_pairs: For a rare item, one shared dialogue is enough. In a small corpus that is most of what is known.
    """
    alone = (sources.sum(axis=0) == 1) & (np.arange(sources.shape[1]) < items.shape[1]) & rare_pairs
    pooled = (sources + _pairing(items) @ (sources * alone)).tocsr()
    together = (pooled.T @ items).tocoo()
    of_source = pooled.sum(axis=0)[together.row]
    rare_item = (
        (together.row < items.shape[1]) & (of_source >= _LEAST_DIALOGUES) & (of_source <= _RARE_ITEM) & rare_pairs
    )
    kept = ((together.data >= _LEAST_DIALOGUES) | rare_item) & (together.row != together.col)
    rows, columns, counts, of_source = together.row[kept], together.col[kept], together.data[kept], of_source[kept]
    expected = of_source * items.sum(axis=0)[columns] / sources.shape[0]
    lift = Cells(rows, columns, np.log((counts + _SHRINKAGE) / (expected + _SHRINKAGE)))
    return {
        # Explanations quote the lift, so it has only pairs that several dialogues really have.
        Evidence.LIFT: strongest(lift.where((counts >= _LEAST_DIALOGUES) & ~alone[rows]), _CO_MENTIONS),
        Evidence.CHANCE: strongest(Cells(rows, columns, SCALE * counts / (of_source + _SHRINKAGE)), _CO_MENTIONS),
    }


def ones_at(cells: Iterable[tuple[int, int]] | np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    rows, columns, ones = incidence(cells)
    return sparse.csr_array((ones, (rows, columns)), shape=shape)


def _pairing(items: sparse.csr_array) -> sparse.csr_array:
    """`(dialogues, dialogues)`: joins those that name items two by two, so that one's items hide among the other's."""
    naming = np.flatnonzero(items.sum(axis=1))
    pairs = naming[: len(naming) // 2 * 2].reshape(-1, 2)
    cells = (pairs.ravel(), pairs[:, ::-1].ravel())
    return sparse.csr_array((np.ones(pairs.size, np.float32), cells), shape=(items.shape[0],) * 2)
