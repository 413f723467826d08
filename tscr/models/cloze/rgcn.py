"""Offline representation learning (the paper's section 3.3): an R-GCN trained to predict the graph's links."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.nn import RGCNConv
from tqdm.auto import trange

from modeling_tscr import Graph
from tscr.evaluation.metrics import rank_of, summarise

# Each relation costs a pass over all nodes, so the rarest share one set of weights.
_MOST_RELATIONS = 8
_HELD_OUT_SHARE = 0.05
_MOST_HELD_OUT = 2000
_PREDICTED_SHARE = 0.2
_MOST_PREDICTED = 4096
_NEGATIVES = 512
_SHARPNESS = 12.0
_LAYER_RATE = 0.15


@dataclass(frozen=True)
class RGCNSettings:
    width: int
    steps: int
    learning_rate: float
    seed: int


class LinkPredictor(nn.Module):
    """One R-GCN layer (Equation 6, with Z = 1) whose outputs have unit length, and a DistMult decoder."""

    def __init__(self, num_relations: int, settings: RGCNSettings) -> None:
        super().__init__()
        self.num_relations = num_relations
        self.conv = RGCNConv(settings.width, settings.width, 2 * num_relations, aggr="add")
        self.relations = nn.Parameter(torch.ones(2 * num_relations, settings.width))
        # A node starts as the plain sum of its neighbours, and the layer moves slowly from there. Random
        # weights predict links as well, but their vectors make worse seeds.
        with torch.no_grad():
            self.conv.weight.copy_(torch.eye(settings.width))
            self.conv.root.zero_()

    def with_inverses(self, edges: Tensor) -> Tensor:
        return torch.cat([edges, edges.flip(1) + edges.new_tensor([0, self.num_relations, 0])])

    def encode(self, inputs: Tensor, edges: Tensor) -> Tensor:
        """`(nodes, width)` vectors from `(nodes, width)` inputs and `(edges, 3)` edges."""
        edges = self.with_inverses(edges)
        return F.normalize(self.conv(inputs, edges[:, ::2].T, edges[:, 1]))

    def queries(self, vectors: Tensor, edges: Tensor) -> Tensor:
        """For each edge, the vector whose product with a node's scores that node as its tail."""
        return _SHARPNESS * vectors.index_select(0, edges[:, 0]) * self.relations.index_select(0, edges[:, 1])


def pretrain(graph: Graph, settings: RGCNSettings, device: torch.device) -> tuple[Tensor, dict[str, float]]:
    """Learn `(nodes, width)` vectors, zero for a node that is out of reach, and report on the held-out edges.

    One layer carries nothing further than one hop, so only the edges that touch an item are used.
    """
    torch.manual_seed(settings.seed)
    rng = np.random.default_rng(settings.seed)
    edges = item_edges(graph)
    # An entity with a single edge teaches nothing, so it waits until the end to get its vector from that edge.
    degrees = np.bincount(edges[:, ::2].ravel(), minlength=graph.num_nodes)
    learned = (degrees > 1) | (np.arange(graph.num_nodes) < graph.num_items)
    inner = edges[learned[edges[:, ::2]].all(axis=1)]
    inner[:, ::2] = (learned.cumsum() - 1)[inner[:, ::2]]
    if len(inner) < 2:
        return torch.zeros(graph.num_nodes, settings.width), {}
    held_out = _choose_pairs(inner, _HELD_OUT_SHARE, _MOST_HELD_OUT, rng)
    known = inner[~held_out]

    def on_device(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(device)

    predictor = LinkPredictor(int(edges[:, 1].max()) + 1, settings).to(device)
    inputs = nn.Parameter(0.03 * torch.randn(int(learned.sum()), settings.width).to(device))
    layer = {"params": predictor.conv.parameters(), "lr": _LAYER_RATE * settings.learning_rate}
    optimizer = torch.optim.Adam([{"params": [inputs, predictor.relations]}, layer], settings.learning_rate, fused=True)
    for _ in trange(settings.steps if len(known) else 0, desc="R-GCN", leave=False, disable=None):
        # The edges to be predicted pass no messages, or the layer would learn to read the answer off them.
        predicted = _choose_pairs(known, _PREDICTED_SHARE, _MOST_PREDICTED, rng)
        vectors = predictor.encode(inputs, on_device(known[~predicted]))
        positives = predictor.with_inverses(on_device(known[predicted]))
        negatives = on_device(rng.choice(known[:, ::2].ravel(), _NEGATIVES))
        queries = predictor.queries(vectors, positives)
        right = (queries * vectors.index_select(0, positives[:, 2])).sum(dim=1, keepdim=True)
        wrong = queries @ vectors.index_select(0, negatives).T
        loss = -torch.cat([right, wrong], dim=1).log_softmax(dim=1)[:, 0].mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    with torch.no_grad():
        vectors = predictor.encode(inputs, on_device(known))
        tested, true = (predictor.with_inverses(on_device(part)) for part in (inner[held_out], inner))
        report = _filtered_mrr(predictor.queries(vectors, tested).cpu(), vectors.cpu(), tested.cpu(), true.cpu())
        all_inputs = inputs.new_zeros(graph.num_nodes, settings.width)
        all_inputs[on_device(learned)] = inputs
        return predictor.encode(all_inputs, on_device(edges)).cpu() * torch.from_numpy(degrees > 0)[:, None], report


def item_edges(graph: Graph) -> np.ndarray:
    """The edges that touch an item, with their relations numbered from the commonest."""
    edges = graph.edges[graph.edges[:, ::2].min(axis=1) < graph.num_items]
    commonest_first = np.argsort(-np.bincount(edges[:, 1]), kind="stable")
    edges[:, 1] = np.minimum(np.argsort(commonest_first), _MOST_RELATIONS - 1)[edges[:, 1]]
    return edges


def _choose_pairs(edges: np.ndarray, share: float, most: int, rng: np.random.Generator) -> np.ndarray:
    """Mark random pairs of nodes, so that an edge goes with its reverse and with any other between the same two."""
    ends = edges[:, ::2]
    pairs, pair_of_edge = np.unique(ends.min(axis=1) << 32 | ends.max(axis=1), return_inverse=True)
    chosen = np.zeros(len(pairs), dtype=bool)
    chosen[rng.choice(len(pairs), min(most, max(1, int(share * len(pairs)))), replace=False)] = True
    return chosen[pair_of_edge]


def _filtered_mrr(queries: Tensor, vectors: Tensor, tested: Tensor, true: Tensor) -> dict[str, float]:
    """Rank each tested edge's tail among all nodes but the other true tails of its head and relation."""
    tails: dict[tuple[int, int], set[int]] = defaultdict(set)
    for head, relation, tail in true.tolist():
        tails[head, relation].add(tail)
    rows = (row for chunk in queries.split(256) for row in (chunk @ vectors.T).numpy())
    ranks = [
        rank_of(scores, [tail], list(tails[head, relation] - {tail}))[0]
        for scores, (head, relation, tail) in zip(rows, tested.tolist(), strict=True)
    ]
    return {"held_out_edges": len(ranks) // 2, "candidates": len(vectors), "mrr": summarise(ranks)["mrr"]}
