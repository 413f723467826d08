"""An item's vector: its own embedding plus those of its graph neighbours and words, so that unseen items have one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .catalogue_sparse import Cells
from .configuration_plus import TSCRPlusConfig
from .modeling_growth import SparseRows, with_rows
from .modeling_indices import moved, spans

Bags = tuple[Tensor, Tensor, Tensor]
"""A sparse matrix as `embedding_bag` takes it: columns, where each row starts, and weights."""


class _BagSum(torch.autograd.Function):
    """A fixed sparse matrix times the embeddings. PyTorch's own backward pass would transpose it at every step."""

    @staticmethod
    def forward(context: Any, embeddings: Tensor, bags: Bags, transposed: Bags) -> Tensor:
        context.transposed = transposed
        return _sum(embeddings, bags)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _sum(gradient.contiguous(), context.transposed), None, None


def _sum(embeddings: Tensor, bags: Bags) -> Tensor:
    return F.embedding_bag(bags[0], embeddings, bags[1], mode="sum", per_sample_weights=bags[2])


class ItemVectors(nn.Module):
    """Builds `(items, hidden)` vectors.

    Attributes:
        features, starts, weights: The sparse matrix from items to rows of the shared embeddings.
        text: `(items, text_size)` sentence vectors of the items' descriptions.
    """

    features: Tensor
    starts: Tensor
    weights: Tensor
    text: Tensor

    def __init__(self, config: TSCRPlusConfig) -> None:
        super().__init__()
        self.id_dropout = config.id_dropout
        self.id_embeddings = nn.Embedding(config.num_items, config.hidden_size)
        self.from_text = nn.Linear(config.text_size, config.hidden_size, bias=False) if config.text_size else None
        self.register_buffer("features", torch.zeros(config.num_features, dtype=torch.int64))
        self.register_buffer("starts", torch.zeros(config.num_items, dtype=torch.int64))
        self.register_buffer("weights", torch.zeros(config.num_features))
        self.register_buffer("text", torch.zeros(config.num_items, config.text_size))
        # Training works these out from the buffers when it first needs them.
        self._transposed: Bags | None = None
        self._bounds: Tensor | None = None

    def describe(self, nodes: Sequence[int], features: Cells, text: Tensor) -> None:
        """Set the features and the text of some items. One that is new starts with no id vector."""
        count, added = len(self.starts), range(len(self.starts), nodes[-1] + 1)
        rows = SparseRows.of(F.pad(self.starts, (0, 1), value=len(self.features)), self.features, self.weights)
        rows = rows.renumbered(np.arange(count), count + len(added))
        rows, _ = rows.without(rows.places(nodes)).plus(*features)
        (self.features, self.weights), self.starts = rows.parts, torch.from_numpy(rows.bounds[:-1]).to(self.starts)
        self.text, self._transposed, self._bounds = with_rows(self.text, nodes, text), None, None
        if added:
            ids = self.id_embeddings.weight
            ids = with_rows(ids, added, ids.new_zeros(len(added), ids.shape[1]))
            self.id_embeddings = nn.Embedding.from_pretrained(ids, freeze=False)

    def forward(self, embeddings: Tensor, columns: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The vectors and the `text` of the items in `columns`, or of all."""
        bags, text = (self.features, self.starts, self.weights), self.text
        ids: Tensor = self.id_embeddings.weight
        if columns is not None:
            sampled = moved(columns, ids.device)
            vectors, ids, text = _sum(embeddings, self._bags_of(columns)), self.id_embeddings(sampled), text[sampled]
        elif self.training and not torch.compiler.is_compiling():
            vectors = _BagSum.apply(embeddings, bags, self._transpose(len(embeddings)))
        else:
            vectors = _sum(embeddings, bags)
        keep = F.dropout(ids.new_ones(len(vectors), 1), self.id_dropout, self.training)
        vectors = torch.addcmul(vectors, keep, ids)
        return vectors if self.from_text is None else vectors + self.from_text(text), text

    def _bags_of(self, items: Tensor) -> Bags:
        if self._bounds is None:
            self._bounds = F.pad(self.starts.cpu(), (0, 1), value=len(self.features))
        sizes, device = self._bounds[items + 1] - self._bounds[items], self.starts.device
        places, starts = spans(self._bounds[items], sizes, device)[1], moved(sizes.cumsum(0) - sizes, device)
        return self.features.index_select(0, places), starts, self.weights.index_select(0, places)

    def _transpose(self, rows: int) -> Bags:
        kept = self._transposed
        if kept is None or (kept[2].device, kept[2].dtype) != (self.weights.device, self.weights.dtype):
            features, order = self.features.sort(stable=True)
            items = torch.searchsorted(self.starts, order, right=True) - 1
            starts = torch.searchsorted(features, torch.arange(rows, device=order.device))
            kept = self._transposed = (items, starts, self.weights[order])
        return kept
