"""Enters items into the matcher's sparse matrix, whose three blocks of rows `Matcher` describes."""

from collections.abc import Mapping

import numpy as np
import torch

from .catalogue_index import postings
from .catalogue_revision import Revision
from .catalogue_sparse import Cells, summed
from .modeling_growth import SparseRows


def with_postings(
    table: SparseRows, before: int, revision: Revision, terms: Mapping[int, dict[str, float]], index: Mapping[str, int]
) -> SparseRows:
    """The matrix for a changed catalogue, in which the items of `terms` have new cells.

    Args:
        before: The old number of features, which are the tokens and the terms.
        index: The id of each term.
    """
    count, old_tokens, tokens = len(revision.new), revision.old.graph.num_nodes + 2, revision.new.graph.num_nodes + 2
    features = tokens + len(index)
    if len(terms) == count:
        table = SparseRows(np.zeros(2 * features + count, np.int64), [part[:0] for part in table.parts])
    else:
        ids = np.r_[revision.new_ids, tokens + np.arange(before - old_tokens)]
        rows = np.r_[ids, features + ids, 2 * features + np.arange(len(revision.old))]
        table = table.renumbered(rows, 2 * features + count)
        if replaced := revision.replaced:
            own = table.places(2 * features + np.array(replaced))
            table = table.without(np.r_[table.holding(replaced, table.bounds[2 * features]), own])
    matches, profiles = postings(revision.new, terms, index, table.sizes[:features])
    profiles = summed(profiles, _partners(table, features, profiles))
    holders = profiles.transposed()
    cells = summed(
        matches.transposed(),
        holders._replace(rows=features + holders.rows),
        profiles._replace(rows=2 * features + profiles.rows),
    )
    table, places = table.plus(*cells)
    # The columns of the last block are features, and added tokens have moved those of the old cells.
    columns, added = table.parts[0], count - len(revision.old)
    moving = columns[table.bounds[2 * features] :]
    for first, shift in ((old_tokens, tokens - old_tokens - added), (len(revision.old), added)):
        if shift and len(terms) < count:
            moving.add_(moving >= first, alpha=shift)
    columns[torch.from_numpy(places)] = torch.from_numpy(cells.columns).to(columns)
    return table


def _partners(table: SparseRows, features: int, profiles: Cells) -> Cells:
    """A profile leaves out what no other item has. Once a new item has it too, it counts as much for the old one."""
    shared, firsts = np.unique(profiles.columns, return_index=True)
    is_single = (table.sizes[shared] == 1) & (table.sizes[features + shared] == 0)
    places = table.places(shared[is_single])
    partners = Cells(table.part(0, places), shared[is_single], profiles.values[firsts[is_single]])
    return partners.where(table.part(1, places) > 0)
