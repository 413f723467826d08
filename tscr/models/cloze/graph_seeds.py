"""Seed vectors for the entity embeddings: the R-GCN's, cached by content and brought to a useful scale."""

import hashlib
import logging

import torch
from torch import Tensor
from torch.nn import functional as F

from modeling_tscr import Graph
from tscr.models.cloze import ClozeRecipe
from tscr.training.cache import Cache
from tscr.training.storage import Arrays, packed, unpacked

logger = logging.getLogger(__name__)


def graph_seeds(
    graph: Graph, recipe: ClozeRecipe, seed: int, device: torch.device, cache: Cache
) -> tuple[Tensor, dict[str, float]]:
    """`(nodes, width)` vectors, zero where the graph says nothing, and how well they predict held-out links."""
    settings = (recipe.hidden_size, recipe.rgcn_steps, recipe.rgcn_learning_rate, seed)

    def train() -> Arrays:
        from .rgcn import RGCNSettings, pretrain  # importing PyG takes seconds that a warm cache need not pay

        vectors, report = pretrain(graph, RGCNSettings(*settings), device)
        return {"vectors": vectors.numpy(), "report": packed(report)}

    # The vectors owe nothing to the dialogues, so they outlast a change to those.
    of_graph = Cache(cache.folder, hashlib.sha256(graph.edges.tobytes()).hexdigest())
    stored = of_graph.arrays("graph-vectors", train, settings, graph.num_items, graph.num_nodes, device.type)
    if report := unpacked(stored["report"]):
        logger.info("R-GCN link prediction: MRR %(mrr).3f on %(held_out_edges)d held-out edges", report)
    return recipe.seed_norm * _spread(torch.tensor(stored["vectors"]), graph.num_items), report


def _spread(vectors: Tensor, num_items: int) -> Tensor:
    """Unit vectors around the items' mean. What all items share says nothing, and would crowd out their differences."""
    reached = vectors.any(dim=1, keepdim=True)
    centre = vectors[:num_items].sum(dim=0) / reached[:num_items].sum().clamp(min=1)
    return F.normalize(vectors - centre) * reached
