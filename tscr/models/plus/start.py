"""What TSCRKG+ takes over from a starting checkpoint: its words, its networks, and what it counted."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from modeling_tscr import TSCRPlusModel, TSCRPlusTokenizer
from modeling_tscr.modeling_evidence import UNSEEN, Evidence
from modeling_tscr.modeling_sparse import Cells
from tscr.training.matching import UNMATCHED
from tscr.training.warm_start import WarmStart, copy_layers, copy_rows


class Inherited(NamedTuple):
    """Another corpus's counts, in the new vocabulary.

    Attributes:
        evidence: `(nodes, items)` co-mention.
        counts: `(items, 2)` in how many dialogues the assistant offers an item, and anybody names it.
    """

    evidence: list[tuple[Evidence, Cells]]
    counts: np.ndarray


def inherited_counts(start: WarmStart, num_items: int) -> Inherited:
    table, old_items = start.model.evidence, start.model.config.num_items
    new = np.flatnonzero(start.nodes != UNMATCHED)
    shape = (len(start.nodes), len(start.tokenizer))
    matching = sparse.csr_array((np.ones(len(new)), (new, start.nodes[new])), shape=shape)
    every = np.arange(shape[1])
    nodes, items, kinds, strengths = (x.cpu().numpy() for x in table.lookup(np.zeros_like(every), every))
    evidence = []
    for kind in (Evidence.LIFT, Evidence.CHANCE):
        cells = Cells(nodes, items, strengths).where(kinds == kind)
        old = sparse.csr_array((cells.values, cells[:2]), shape=(shape[1], old_items))
        moved = (matching @ old @ matching[:num_items, :old_items].T).tocoo()
        evidence.append((kind, Cells(moved.row, moved.col, moved.data)))
    counts = (table.popularity[0, :, :2].exp().cpu().numpy() - np.exp(UNSEEN[:2])).round()
    counts, matched = counts[start.nodes[:num_items]], start.nodes[:num_items] != UNMATCHED
    # An item that the checkpoint lacks is often just newer, so it counts as an average one and not as an unwanted one.
    counts[~matched] = counts[matched].sum(axis=0) / max(1, matched.sum())
    return Inherited(evidence, counts)


def embedded_entities(start: WarmStart, num_items: int) -> np.ndarray:
    """The new entity nodes that have an embedding in the checkpoint."""
    return num_items + np.flatnonzero(_entity_rows(start, start.nodes[num_items:]) != UNMATCHED)


def copy_networks(model: TSCRPlusModel, tokenizer: TSCRPlusTokenizer, entities: np.ndarray, start: WarmStart) -> None:
    """Start each network as the checkpoint's. `entities` are the nodes that have an embedding in `model`."""
    words = [start.tokenizer.word_index.get(word, UNMATCHED) for word in tokenizer.word_index]
    spare = start.model.config.num_words + start.model.config.num_entities
    rows = np.concatenate([words, _entity_rows(start, start.nodes[entities]), [spare]]).astype(np.int64)
    for new, old in zip(model.networks, start.model.networks, strict=True):
        copy_layers(new, old, ("embeddings.weight", "items.id_embeddings.weight"))
        copy_rows(new.get_parameter("embeddings.weight"), old.embeddings.weight, rows)
        ids = new.get_parameter("items.id_embeddings.weight")
        copy_rows(ids, old.items.id_embeddings.weight, start.nodes[: len(ids)])


def _entity_rows(start: WarmStart, nodes: np.ndarray) -> np.ndarray:
    """The rows of the old embeddings for some old entity nodes, or `UNMATCHED`."""
    config, rows = start.model.config, start.model.networks[0].entity_rows.cpu().numpy()[nodes]
    return np.where((nodes != UNMATCHED) & (rows < config.num_words + config.num_entities), rows, UNMATCHED)
