"""Sparse neighbour evidence: for each node, the few items that it speaks for."""

import math
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

# The figures that describe an item's popularity. The first is the log of how often assistants offer it.
POPULARITY_FIGURES = 6
# Those of an item that no dialogue names: two log counts, three trends, and that it is unseen.
UNSEEN = (math.log(0.5), math.log(0.5), 0.0, 0.0, 0.0, 1.0)
# Brings a chance or a cosine to about the size of a log lift.
SCALE = 3.0


class Evidence(IntEnum):
    """How a mentioned node can be tied to an item."""

    LIFT = 0  # how much likelier the item is in a dialogue that has the node
    CHANCE = 1  # how likely it is there
    GRAPH = 2  # an edge between them, or neighbours that they share
    TITLE = 3  # words that their titles share
    WORD = 4  # the node is a word, which the item's title or description has


class Entries(NamedTuple):
    """`(entries,)` columns. `owners` says which of the nodes that were looked up each entry belongs to."""

    owners: Tensor
    items: Tensor
    kinds: Tensor
    strengths: Tensor


def spread(starts: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """Ranges laid end to end: which range each index is from, and the index.

    >>> spread(torch.tensor([5, 0, 2]), torch.tensor([2, 0, 1]))
    (tensor([0, 0, 2]), tensor([5, 6, 2]))
    """
    owners = torch.repeat_interleave(counts)
    shifts = (starts - counts.cumsum(0) + counts).index_select(0, owners)
    return owners, torch.arange(len(owners), device=owners.device) + shifts


class EvidenceTable(nn.Module):
    """A sparse matrix from nodes and words to items, each entry with a kind and a strength, and the items' popularity.

    Fold 0 is counted on all the dialogues, and is the only one saved. In training, each further fold is
    counted without one stretch of them, so that no dialogue is scored on evidence that it gave itself.

    Attributes:
        starts: `(folds, nodes + 1)` where each node's entries begin.
        popularity: `(folds, items, POPULARITY_FIGURES)`.
    """

    starts: Tensor
    items: Tensor
    kinds: Tensor
    strengths: Tensor
    popularity: Tensor

    def __init__(self, num_nodes: int, num_items: int, num_entries: int, folds: int = 1) -> None:
        super().__init__()
        self.register_buffer("starts", torch.zeros(folds, num_nodes + 1, dtype=torch.int64))
        self.register_buffer("items", torch.zeros(num_entries, dtype=torch.int32))
        self.register_buffer("kinds", torch.zeros(num_entries, dtype=torch.uint8))
        self.register_buffer("strengths", torch.zeros(num_entries))
        self.register_buffer("popularity", torch.zeros(folds, num_items, POPULARITY_FIGURES))

    @classmethod
    def from_folds(
        cls, folds: Iterable[Iterable[tuple[Evidence, Sequence[np.ndarray]]]], num_nodes: int, popularity: np.ndarray
    ) -> Self:
        """Build a table from each fold's evidence: for each kind, its nodes, items and strengths."""
        starts, entries, done = [], [], 0
        for fold in folds:
            columns = [[*cells, np.full(len(cells[0]), kind)] for kind, cells in fold]
            nodes, *rest = (np.concatenate(parts) for parts in zip([np.zeros(0, int)] * 4, *columns, strict=True))
            order = np.argsort(nodes, kind="stable")
            entries.append([column[order] for column in rest])
            starts.append(done + np.searchsorted(nodes[order], np.arange(num_nodes + 1)))
            done += len(nodes)
        table = cls(num_nodes, popularity.shape[1], done, len(starts))
        items, strengths, kinds = (np.concatenate(column) for column in zip(*entries, strict=True))
        arrays = {"starts": starts, "items": items, "kinds": kinds, "strengths": strengths, "popularity": popularity}
        table.load_state_dict({name: torch.from_numpy(np.asarray(array)) for name, array in arrays.items()})
        return table

    def lookup(self, folds: Tensor, nodes: Tensor) -> Entries:
        first = self.starts[folds, nodes]
        owners, entries = spread(first, self.starts[folds, nodes + 1] - first)
        return Entries(owners, *(x.index_select(0, entries) for x in (self.items, self.kinds, self.strengths)))

    def keep_first_fold(self) -> None:
        size = int(self.starts[0, -1])
        self.starts, self.popularity = self.starts[:1].clone(), self.popularity[:1].clone()
        self.items, self.kinds, self.strengths = (x[:size].clone() for x in (self.items, self.kinds, self.strengths))
