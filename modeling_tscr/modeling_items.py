"""An item's vector: its own embedding plus those of its graph neighbours and words, so that unseen items have one."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .configuration_plus import TSCRPlusConfig
from .modeling_devices import moved, on_host
from .modeling_evidence import ranges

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
        self._transposed: Bags | None = None
        self._bounds: np.ndarray | None = None

    def forward(self, embeddings: Tensor, columns: np.ndarray | None = None) -> tuple[Tensor, Tensor]:
        """The vectors and the `text` of the items in `columns`, or of all."""
        bags, text = (self.features, self.starts, self.weights), self.text
        ids: Tensor = self.id_embeddings.weight
        if columns is not None:
            sampled = moved(columns, ids.device)
            vectors, ids, text = _sum(embeddings, self._bags_of(columns)), self.id_embeddings(sampled), text[sampled]
        elif torch.is_grad_enabled():
            vectors = _BagSum.apply(embeddings, bags, self._transpose(len(embeddings)))
        else:
            vectors = _sum(embeddings, bags)
        keep = F.dropout(ids.new_ones(len(vectors), 1), self.id_dropout, self.training)
        vectors = torch.addcmul(vectors, keep, ids)
        return vectors if self.from_text is None else vectors + self.from_text(text), text

    def forget(self) -> None:
        """Drop what was worked out from the buffers, after a change to them."""
        self._transposed, self._bounds = None, None

    def _bags_of(self, items: np.ndarray) -> Bags:
        if self._bounds is None:
            self._bounds = np.append(on_host(self.starts), len(self.features))
        sizes = self._bounds[items + 1] - self._bounds[items]
        places, starts = (
            moved(x, self.starts.device) for x in (ranges(self._bounds[items], sizes), sizes.cumsum() - sizes)
        )
        return self.features.index_select(0, places), starts, self.weights.index_select(0, places)

    def _transpose(self, rows: int) -> Bags:
        if self._transposed is None or self._transposed[0].device != self.features.device:
            features, order = self.features.sort(stable=True)
            items = torch.searchsorted(self.starts, order, right=True) - 1
            starts = torch.searchsorted(features, torch.arange(rows, device=order.device))
            self._transposed = (items, starts, self.weights[order])
        return self._transposed
