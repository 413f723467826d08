import numpy as np
import pytest
import torch

from modeling_tscr import Graph
from tscr.models.cloze import rgcn
from tscr.models.cloze.graph_seeds import graph_seeds
from tscr.recipes import load_recipe
from tscr.training.cache import Cache

CPU = torch.device("cpu")


def clusters(shift=0):
    """Ten groups of twelve items. Each item has four of its group's six tags. The last item has no edge."""
    triples = [(item, "tag", f"{item // 12}-{(item + tag + shift) % 6}") for item in range(120) for tag in range(4)]
    return Graph.from_triples(121, [*triples, (0, "by", "Solo")])


def test_training_predicts_held_out_links_and_gathers_like_items():
    (_, untrained), (vectors, trained) = (
        rgcn.pretrain(clusters(), rgcn.RGCNSettings(16, steps, 0.02, seed=0), CPU) for steps in (0, 150)
    )
    assert trained["held_out_edges"] == 24
    assert trained["mrr"] > max(0.2, 2 * untrained["mrr"])
    similarity = vectors[:120] @ vectors[:120].T
    same_group = torch.arange(120)[:, None] // 12 == torch.arange(120) // 12
    assert similarity[same_group].mean() > similarity[~same_group].mean() + 0.3


def test_an_edge_is_held_out_together_with_its_reverse_and_its_parallels():
    edges = np.array([edge for node in range(50) for edge in ([node, 0, 99], [99, 0, node], [node, 1, 99])])
    chosen = rgcn._choose_pairs(edges, 0.2, 1000, np.random.default_rng(0)).reshape(50, 3)
    assert sorted(chosen.sum(axis=1)) == [0] * 40 + [3] * 10


def test_seeds_have_the_stated_length_and_are_cached_by_content(tmp_path, monkeypatch):
    recipe = load_recipe("tscrkg", rgcn_steps=3, hidden_size=8, seed_norm=0.5)
    calls = []
    pretrain = rgcn.pretrain
    monkeypatch.setattr(rgcn, "pretrain", lambda *arguments: calls.append(1) or pretrain(*arguments))

    def seeds(graph, seed=0):
        return graph_seeds(graph, recipe, seed, CPU, Cache(tmp_path, "any"))[0]

    first = seeds(clusters())
    assert first.norm(dim=1).tolist() == pytest.approx([0.5] * 120 + [0] + [0.5] * 61)
    assert torch.equal(seeds(clusters()), first) and len(calls) == 1

    next(tmp_path.glob("*.safetensors")).write_bytes(b"half")
    assert torch.equal(seeds(clusters()), first) and len(calls) == 2
    assert not torch.equal(seeds(clusters(shift=1)), first)
    assert not torch.equal(seeds(clusters(), seed=1), first)
