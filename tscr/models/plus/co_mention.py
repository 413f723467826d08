"""Counts which items go with which nodes, under the privacy rule."""

import numpy as np
from scipy import sparse

from datasets_scripts.privacy import storable
from modeling_tscr.catalogue_features import SCALE, Evidence
from modeling_tscr.catalogue_sparse import Cells, strongest, summed
from tscr.sparse import ones_at

_CO_MENTIONS = 128
_SHRINKAGE = 2.0
# An item in this many dialogues has pairs enough of its own.
_WELL_KNOWN = 60
# A circle starts from an item's best partners by log lift, and each round adds its best by pooled chance.
_PARTNERS, _LEAST_LIFT, _LEAST_CHANCE, _ROUNDS = 6, 0.4, 0.05, 3


def co_mention(sources: sparse.csr_array, items: sparse.csr_array) -> dict[Evidence, Cells]:
    """`(nodes, items)` evidence from which `(dialogues, nodes)` occur with which `(dialogues, items)`."""
    rows, columns, counts = pairs = _storable_pairs(sources.T @ items)
    of_source = storable(sources.sum(axis=0))[rows]
    expected = of_source * storable(items.sum(axis=0))[columns] / sources.shape[0]
    lift = pairs._replace(values=np.log((counts + _SHRINKAGE) / (expected + _SHRINKAGE)))

    num_items = items.shape[1]
    liked = sources[:, :num_items]
    liked = (liked * (liked.sum(axis=0) < _WELL_KNOWN)).tocsr()
    liked.eliminate_zeros()
    partners = strongest(lift.where((rows < num_items) & (lift.values > _LEAST_LIFT)), _PARTNERS)
    for _ in range(_ROUNDS):
        pooled = _pooled_chance(liked, items, partners)
        partners = strongest(summed(partners, pooled.where(pooled.values > _LEAST_CHANCE)), _PARTNERS)
    chance = summed(pairs.times(1 / (of_source + _SHRINKAGE)), pooled).times(SCALE)
    return {Evidence.LIFT: strongest(lift, _CO_MENTIONS), Evidence.CHANCE: strongest(chance, _CO_MENTIONS)}


def _pooled_chance(liked: sparse.csr_array, items: sparse.csr_array, partners: Cells) -> Cells:
    """`(items, items)` how much likelier than usual one item is, given another, judged by circles.

    An item's circle is itself and its partners. In a small corpus few pairs are in enough dialogues to be stored,
    but many an item is in enough with one member or another of a circle.
    """
    dialogues, size = items.shape
    ends = np.stack(partners[:2], axis=1)
    circles = ones_at(np.concatenate([ends, ends[:, ::-1], np.arange(size).repeat(2).reshape(-1, 2)]), (size, size))
    members = items @ circles
    touched = members.sign()
    # A dialogue does not tie an item to a circle of which it names that item alone.
    alone = circles * ((liked * items).T @ (members == 1).astype(np.float32))
    rows, columns, counts = _storable_pairs(liked.T @ touched - alone)
    of_liked = storable(liked.sum(axis=0))[rows]
    of_item, of_circle = (storable(each.sum(axis=0))[columns] for each in (items, touched))
    onward = (counts / (of_liked + _SHRINKAGE) - of_circle / dialogues) * of_item / of_circle
    back = counts / (of_circle + _SHRINKAGE) - of_liked / dialogues
    return summed(Cells(rows, columns, onward).where(onward > 0), Cells(columns, rows, back).where(back > 0))


def _storable_pairs(together: sparse.sparray) -> Cells:
    cells = together.tocoo()
    counts = storable(cells.data)
    return Cells(cells.row, cells.col, counts).where((counts > 0) & (cells.row != cells.col))
