"""The evidence table. For each node and word, it lists the few items that become likelier when a chat has it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from .catalogue_features import Evidence, evidence_of, word_matches
from .catalogue_revision import Revision
from .catalogue_sparse import Cells, distinct
from .modeling_growth import SparseRows, joined_rows
from .modeling_indices import moved, spans
from .parsing_indexes import Indexes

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
            nodes, *rest = _by_node(fold)
            entries.append(rest)
            starts.append(done + np.searchsorted(nodes, np.arange(num_nodes + 1)))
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

    def follow(self, revision: Revision, words: Mapping[str, int], indexes: Indexes) -> None:
        """Give new and reworded items what the catalogue says of them. All that was counted in dialogues stays."""
        catalogue, nodes, first_word = revision.new, revision.reworded, revision.new.graph.num_nodes + 2
        rows = SparseRows.of(self.starts[0], self.items, self.kinds, self.strengths)
        rows = rows.renumbered(np.r_[revision.new_ids, first_word + np.arange(len(words))], first_word + len(words))
        parts = [(Evidence.WORD, _as_telling(word_matches(catalogue, words, first_word, nodes), rows))]
        if Evidence.GRAPH.value in self.kinds.cpu().numpy():
            for kind, cells in evidence_of(catalogue, nodes, indexes.by_title_word).items():
                # An old item is taken to be as near to a new one as that is to it.
                is_own = np.isin(cells.rows, nodes) & ~np.isin(cells.columns, nodes)
                mirrored = cells.where(is_own).transposed()
                is_known = np.isin(*(x.rows * len(catalogue) + x.columns for x in (mirrored, cells)))
                parts += [(kind, cells), (kind, mirrored.where(~is_known))]
        if replaced := revision.replaced:
            places = distinct(np.r_[rows.places(replaced), rows.holding(replaced)])
            rows = rows.without(places[~np.isin(rows.part(1, places), [Evidence.LIFT, Evidence.CHANCE])])
        owners, items, strengths, kinds = _by_node(parts)
        rows, _ = rows.plus(owners, items, kinds, strengths)
        (self.items, self.kinds, self.strengths), self._host_starts = rows.parts, None
        self.starts = torch.from_numpy(rows.bounds[None]).to(self.starts)
        unseen = torch.tensor(UNSEEN).expand(len(catalogue) - len(revision.old), -1)
        self.popularity = joined_rows([self.popularity[0], unseen.to(self.popularity)])[None]


def _by_node(parts: Iterable[tuple[Evidence, Sequence[np.ndarray]]]) -> list[np.ndarray]:
    """The nodes, items, strengths and kinds of some evidence, in the order of the nodes."""
    columns = [[*cells, np.full(len(cells[0]), kind)] for kind, cells in parts]
    joined = [
        np.concatenate([np.zeros(0), *(each[place] for each in columns)], dtype=dtype, casting="unsafe")
        for place, dtype in enumerate((np.int32, np.int32, np.float32, np.uint8))
    ]
    order = np.argsort(joined[0], kind="stable")
    return [column[order] for column in joined]


def _as_telling(matches: Cells, rows: SparseRows) -> Cells:
    """A word speaks for a new item as it does for the old ones. How common it is in chats is not on record."""
    words, owners = np.unique(matches.rows, return_inverse=True)
    places, telling = rows.places(words), np.full(len(words), np.inf)
    strengths = np.where(rows.part(1, places) == Evidence.WORD, rows.part(2, places), np.inf)
    np.minimum.at(telling, np.arange(len(words)).repeat(rows.sizes[words]), strengths)
    return matches.times(telling[owners]).where(np.isfinite(telling[owners]))
