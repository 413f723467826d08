"""Seed vectors for the entity embeddings: the R-GCN's, cached by content and brought to a useful scale."""

import hashlib
import json
import logging
from importlib.resources import files
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor
from torch.nn import functional as F

from modeling_tscr import Graph

from .cache import store
from .recipe import ClozeRecipe

logger = logging.getLogger(__name__)


def graph_seeds(
    graph: Graph, recipe: ClozeRecipe, seed: int, device: torch.device, cache: Path
) -> tuple[Tensor, dict[str, float]]:
    """`(nodes, width)` vectors, zero where the graph says nothing, and how well they predict held-out links."""
    settings = {
        "width": recipe.hidden_size,
        "steps": recipe.rgcn_steps,
        "learning_rate": recipe.rgcn_learning_rate,
        "seed": seed,
    }
    key = hashlib.sha256(json.dumps([settings, graph.num_items, graph.num_nodes, device.type]).encode())
    key.update(graph.edges.tobytes())
    key.update(files(__package__).joinpath("rgcn.py").read_bytes())
    file = cache / f"{key.hexdigest()[:32]}.safetensors"
    try:
        with safe_open(file, "pt") as stored:
            vectors, report = stored.get_tensor("vectors"), json.loads(stored.metadata()["link_prediction"])
        logger.info("Using the cached R-GCN vectors")
    except (OSError, SafetensorError):
        from .rgcn import RGCNSettings, pretrain  # importing PyG takes seconds that a warm cache need not pay

        vectors, report = pretrain(graph, RGCNSettings(**settings), device)  # type: ignore[arg-type]
        store(file, {"vectors": vectors}, {"link_prediction": json.dumps(report)})
    if report:
        logger.info("R-GCN link prediction: MRR %(mrr).3f on %(held_out_edges)d held-out edges", report)
    return recipe.seed_norm * _spread(vectors, graph.num_items), report


def _spread(vectors: Tensor, num_items: int) -> Tensor:
    """Unit vectors around the items' mean. What all items share says nothing, and would crowd out their differences."""
    reached = vectors.any(dim=1, keepdim=True)
    centre = vectors[:num_items].sum(dim=0) / reached[:num_items].sum().clamp(min=1)
    return F.normalize(vectors - centre) * reached
