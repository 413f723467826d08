"""Sparse neighbour evidence: for each node, the few items that it speaks for."""

import math
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from .modeling_devices import moved, on_host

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


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Ranges laid end to end.

    >>> ranges(np.array([5, 0, 2]), np.array([2, 0, 1]))
    array([5, 6, 2])
    """
    return np.repeat(starts - counts.cumsum() + counts, counts) + np.arange(counts.sum())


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
        # Training keeps a copy, so that the size of a lookup is known without asking the device.
        self._host_starts: np.ndarray | None = None

    @classmethod
    def from_folds(
        cls, folds: Iterable[Iterable[tuple[Evidence, Sequence[np.ndarray]]]], num_nodes: int, popularity: np.ndarray
    ) -> Self:
        """Build a table from each fold's evidence: for each kind, its nodes, items and strengths."""
        starts, entries, done = [], [], 0
        for fold in folds:
            columns = [[*cells, np.full(len(cells[0]), kind)] for kind, cells in fold]
            nodes, *rest = (
                np.concatenate([np.zeros(0), *(each[place] for each in columns)], dtype=dtype, casting="unsafe")
                for place, dtype in enumerate((np.int32, np.int32, np.float32, np.uint8))
            )
            order = np.argsort(nodes, kind="stable")
            entries.append([column[order] for column in rest])
            starts.append(done + np.searchsorted(nodes[order], np.arange(num_nodes + 1)))
            done += len(nodes)
        table = cls(num_nodes, popularity.shape[1], 0, len(starts))
        table.items, table.strengths, table.kinds = (
            torch.from_numpy(np.concatenate(x)) for x in zip(*entries, strict=True)
        )
        table.starts, table.popularity = torch.from_numpy(np.stack(starts)), torch.from_numpy(popularity).float()
        table._host_starts = table.starts.numpy()
        return table

    def lookup(self, folds: np.ndarray, nodes: np.ndarray) -> Entries:
        starts = on_host(self.starts) if self._host_starts is None else self._host_starts
        first = starts[folds, nodes]
        counts = starts[folds, nodes + 1] - first
        device, total = self.items.device, int(counts.sum())
        owners = torch.repeat_interleave(moved(counts, device), output_size=total)
        entries = moved(first - counts.cumsum() + counts, device).index_select(0, owners)
        entries += torch.arange(total, device=device)
        return Entries(owners, *(x.index_select(0, entries) for x in (self.items, self.kinds, self.strengths)))

    def keep_first_fold(self) -> None:
        size, self._host_starts = int(self.starts[0, -1]), None
        self.starts, self.popularity = self.starts[:1].clone(), self.popularity[:1].clone()
        self.items, self.kinds, self.strengths = (x[:size].clone() for x in (self.items, self.kinds, self.strengths))
