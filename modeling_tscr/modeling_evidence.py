"""The evidence table. For each node and word, it lists the few items that become likelier when a chat has it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from .catalogue import Catalogue
from .catalogue_features import Evidence, catalogue_evidence, word_matches
from .catalogue_sparse import Cells
from .modeling_indices import moved, spans

# The figures that describe an item's popularity. The first is the log of how often assistants offer it.
POPULARITY_FIGURES = 6
# Those of an item that no dialogue names: two log counts, three trends, and that it is unseen.
UNSEEN = (math.log(0.5), math.log(0.5), 0.0, 0.0, 0.0, 1.0)


class Entries(NamedTuple):
    """`(entries,)` columns. `owners` says which of the nodes that were looked up each entry belongs to."""

    owners: Tensor
    items: Tensor
    kinds: Tensor
    strengths: Tensor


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
        # Training keeps a copy on the CPU, so that the size of a lookup is known without asking the device.
        self._host_starts: Tensor | None = None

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
        table._host_starts = table.starts
        return table

    def lookup(self, folds: Tensor, nodes: Tensor) -> Entries:
        starts = self.starts if self._host_starts is None else self._host_starts
        folds, nodes = moved(folds, starts.device), moved(nodes, starts.device)
        first = starts[folds, nodes]
        owners, entries = spans(first, starts[folds, nodes + 1] - first, self.items.device)
        return Entries(owners, *(x.index_select(0, entries) for x in (self.items, self.kinds, self.strengths)))

    def by_kind(self) -> dict[Evidence, Cells]:
        """The `(nodes, items)` matrices of fold 0."""
        nodes = torch.arange(self.starts.shape[1] - 1)
        rows, items, kinds, strengths = (x.cpu() for x in self.lookup(torch.zeros_like(nodes), nodes))
        cells = Cells(rows.numpy(), items.numpy(), strengths.float().numpy())
        return {kind: cells.where(kinds.numpy() == kind) for kind in Evidence}

    def keep_first_fold(self) -> None:
        size, self._host_starts = int(self.starts[0, -1]), None
        self.starts, self.popularity = self.starts[:1].clone(), self.popularity[:1].clone()
        self.items, self.kinds, self.strengths = (x[:size].clone() for x in (self.items, self.kinds, self.strengths))

    def resized(self, catalogue: Catalogue, words: Mapping[str, int], new_ids: np.ndarray) -> Self:
        """The table for a larger catalogue. The old items keep their evidence, and so their answers."""
        count, first_word = self.popularity.shape[1], catalogue.graph.num_nodes + 2
        new_rows = np.concatenate([new_ids, first_word + np.arange(len(words))])
        old = {kind: cells._replace(rows=new_rows[cells.rows]) for kind, cells in self.by_kind().items()}
        parts = list(old.items())
        for kind, cells in catalogue_evidence(catalogue).items():
            is_new = (cells.columns >= count) | ((cells.rows >= count) & catalogue.is_item(cells.rows))
            parts.append((kind, cells.where(is_new & bool(len(old[Evidence.GRAPH].rows)))))
        # A word speaks for a new item as it does for the old ones. How common it is in chats is not on record.
        telling = np.full(first_word + len(words), np.inf)
        np.minimum.at(telling, old[Evidence.WORD].rows, old[Evidence.WORD].values)
        matches = word_matches(catalogue, words, first_word)
        matches = matches.where((matches.columns >= count) & np.isfinite(telling[matches.rows]))
        parts.append((Evidence.WORD, matches.times(telling[matches.rows])))
        popularity = np.concatenate([self.popularity[0].float().cpu(), np.tile(UNSEEN, (len(catalogue) - count, 1))])
        return self.from_folds([parts], len(telling), popularity[None]).to(self.strengths)
