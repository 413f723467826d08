"""A baseline after KBRD (Chen et al., 2019): R-GCN vectors of a chat's entities, pooled by self-attention.

It reads what TSCR reads and learns from the same targets. Unlike the original, its nodes start from embeddings
in place of one-hot inputs, and its graph is only the edges that touch an item, which lets it train on a CPU.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.nn import RGCNConv

from modeling_tscr.modeling_base import TSCROutput
from modeling_tscr.modeling_chat_encoder import NEVER
from modeling_tscr.modeling_indices import moved
from modeling_tscr.modeling_loss import softmax_loss
from tscr.evaluation.protocols import Case
from tscr.models.cloze.rgcn import item_edges
from tscr.models.recipe import Recipe
from tscr.models.samples import context_batches, log_popularity, target_counts
from tscr.models.task import Task, logits_of


class KBRD(nn.Module):
    """Scores each item by its product with the chat's pooled vector, plus a bias that starts at `prior`.

    Args:
        read: The tokens that get a vector, items first. Any other is left out of a chat.
        edges: `(edges, 3)`, between tokens.
    """

    rows: Tensor
    edges: Tensor

    def __init__(self, recipe: Recipe, read: np.ndarray, edges: np.ndarray, vocab_size: int, prior: Tensor) -> None:
        super().__init__()
        width, kinds = recipe.hidden_size, int(edges[:, 1].max(initial=0)) + 1
        edges = np.concatenate([edges, edges[:, ::-1] + [0, kinds, 0]])
        edges = edges[np.isin(edges[:, 2], read)]
        # A neighbour of one node alone ties it to nothing.
        shared = np.flatnonzero(np.bincount(edges[:, 0]) > 1)
        nodes = np.concatenate([read, np.setdiff1d(shared, read)])
        rows = np.full(vocab_size, len(nodes))
        rows[nodes] = np.arange(len(nodes))
        edges[:, ::2] = rows[edges[:, ::2]]
        self._read, self._dropout = len(read), recipe.dropout
        self.register_buffer("rows", torch.from_numpy(rows))
        self.register_buffer("edges", torch.from_numpy(edges[edges[:, 0] < len(nodes)].T.copy()))
        self.embeddings = nn.Parameter(0.02 * torch.randn(len(nodes), width))
        self.conv = RGCNConv(width, width, 2 * kinds, num_bases=8)
        self.attention = nn.Sequential(nn.Linear(width, width, bias=False), nn.Tanh(), nn.Linear(width, 1, bias=False))
        self.item_bias = nn.Parameter(prior.float())

    def forward(self, input_ids: Tensor, attention_mask: Tensor, labels: Tensor | None = None) -> TSCROutput:
        vectors = self.conv((self.embeddings, self.embeddings[: self._read]), self.edges[::2], self.edges[1])
        rows = self.rows[moved(input_ids, vectors.device)]
        real = moved(attention_mask, vectors.device).bool() & (rows < self._read)
        shares = self.attention(vectors).squeeze(1)[rows * real].masked_fill(~real, NEVER).softmax(dim=1) * real
        users = F.embedding_bag(rows * real, vectors, per_sample_weights=shares, mode="sum")
        users, items = F.dropout(users, self._dropout, self.training), vectors[: len(self.item_bias)]
        if labels is None:
            return TSCROutput(logits=F.linear(users, items, self.item_bias))
        return TSCROutput(loss=softmax_loss(users, items, self.item_bias, moved(labels, vectors.device)))


class KBRDTask(Task[KBRD]):
    """Its `Task`. The model is never saved, so it trains every row."""

    def new_model(self, splits: Sequence[str]) -> KBRD:
        graph, parts = self.context.corpus.graph, [self.sequences[name] for name in splits]
        said = (row for part in parts for row in part["input_ids"])
        read = np.unique(np.fromiter(chain(range(graph.num_items), *said), np.int64))
        prior = log_popularity(target_counts(parts, graph.num_items))
        return KBRD(self.recipe, read, item_edges(graph), len(self.tokenizer), prior)

    def fixed_rows(self, model: KBRD, splits: Sequence[str]) -> dict[str, np.ndarray]:
        return {}

    def scores(self, model: KBRD, cases: Sequence[Case]) -> Iterator[np.ndarray]:
        return logits_of(model, context_batches(cases, self.tokenizer))
