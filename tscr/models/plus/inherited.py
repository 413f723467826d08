"""Carries what a starting checkpoint counted in its own corpus over to another catalogue."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from modeling_tscr.catalogue_features import Evidence
from modeling_tscr.catalogue_sparse import Cells
from modeling_tscr.modeling_base import UNMATCHED
from modeling_tscr.modeling_evidence import UNSEEN
from tscr.training.warm_start import WarmStart


class Inherited(NamedTuple):
    """Another corpus's counts, in the new vocabulary.

    Attributes:
        evidence: `(nodes, items)` co-mention.
        counts: `(items, 2)` in how many dialogues the assistant offers an item, and anybody names it.
    """

    evidence: list[tuple[Evidence, Cells]]
    counts: np.ndarray


def inherited_counts(start: WarmStart, num_items: int) -> Inherited:
    table, old_items = start.model.evidence, start.model.config.num_items
    new = np.flatnonzero(start.nodes != UNMATCHED)
    shape = (len(start.nodes), len(start.tokenizer))
    matching = sparse.csr_array((np.ones(len(new)), (new, start.nodes[new])), shape=shape)
    evidence, stored = [], table.by_kind()
    for kind in (Evidence.LIFT, Evidence.CHANCE):
        cells = stored[kind]
        old = sparse.csr_array((cells.values, cells[:2]), shape=(shape[1], old_items))
        moved = (matching @ old @ matching[:num_items, :old_items].T).tocoo()
        evidence.append((kind, Cells(moved.row, moved.col, moved.data)))
    counts = (table.popularity[0, :, :2].exp().cpu().numpy() - np.exp(UNSEEN[:2])).round()
    counts, matched = counts[start.nodes[:num_items]], start.nodes[:num_items] != UNMATCHED
    # An item that the checkpoint lacks is often just newer, so it counts as an average one and not as an unwanted one.
    counts[~matched] = counts[matched].sum(axis=0) / max(1, matched.sum())
    return Inherited(evidence, counts)
