"""Adds items to a trained model and its tokenizer. A new item starts as one that training never saw."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .catalogue import Graph, Triple
from .catalogue_features import catalogue_evidence, item_features, item_texts, word_matches
from .catalogue_rows import column_name, name_key, read_items, table_rows
from .checkpoint_privacy import PRIVATE, strictest
from .modeling_evidence import UNSEEN, Evidence, EvidenceTable
from .modeling_sentences import encode_sentences
from .modeling_sparse import Cells
from .parsing_words import phrase_of

_NEAREST = 10
_ITEMS_FOR_CENTRE = 32


def with_items(model: Any, tokenizer: Any, rows: Any) -> tuple[Any, Any]:
    """Copies of a model and its tokenizer whose catalogue ends with the items of `rows`."""
    rows = table_rows(rows)
    if rows is None or not all(isinstance(row, Mapping) for row in rows):
        raise ValueError("`rows` must be a list of dicts, each with an id, a title and any other columns of items.csv.")
    old, count = tokenizer.graph, len(tokenizer.item_ids)
    items, triples, _ = read_items(
        enumerate(rows, 1),
        lambda row, problem: ValueError(f"Row {row}: {problem}"),
        count,
        set(map(column_name, old.relations)),
    )
    if taken := next((item.id for item in items if item.id in tokenizer.reader.linker.item_nodes), None):
        raise ValueError(f"The id {taken!r} is already in the catalogue. Give each new item its own id.")
    if not items:
        return model, tokenizer

    graph = old.extended(len(items), _in_known_spellings(triples, tokenizer))
    grown = tokenizer.with_catalogue((*tokenizer.catalogue, *items), graph)
    # Where each old token goes: entities make room for the items, and padding and the mask for all that is new.
    moved = np.arange(len(tokenizer))
    moved[count:] += len(items)
    moved[old.num_nodes :] += len(graph.entities) - len(old.entities)

    model = copy.deepcopy(model)
    with torch.no_grad():
        (_grow_plus if model.config.model_type == "tscr-plus" else _grow_cloze)(model, grown, moved)
    model.config.update({"vocab_size": len(grown), "num_items": graph.num_items})
    model.set_vocabulary(grown.vocabulary_hash)
    grown.data_privacy = model.config.data_privacy = strictest(model.data_privacy, tokenizer.data_privacy, PRIVATE)
    return model.eval(), grown


def _in_known_spellings(triples: list[Triple], tokenizer: Any) -> list[Triple]:
    """A value is the graph's entity of that name, or else the one that the linker takes it for ("science fiction")."""
    graph, names = tokenizer.graph, tokenizer.reader.linker.names
    relations = {column_name(relation): relation for relation in graph.relations}
    by_size = sorted(range(graph.num_items, graph.num_nodes), key=lambda node: len(graph.neighbours(node)))
    entities = {name_key(tokenizer.node_names[node]): tokenizer.node_names[node] for node in by_size}
    known: list[Triple] = []
    for item, relation, value in triples:
        name, key = names.get(phrase_of(str(value))), name_key(str(value))
        if key not in entities and name and len(name.entities) == 1 and not name.surname:
            value = tokenizer.node_names[name.entities[0]]
        known.append((item, relations.get(relation, relation), entities.setdefault(key, value)))
    return known


def _grow_cloze(model: Any, tokenizer: Any, moved: np.ndarray) -> None:
    """A new item takes the mean embedding and bias of the old ones that share most of its facts."""
    graph, count, old = tokenizer.graph, model.config.num_items, model.entity_embeddings.weight
    embeddings = old.new_zeros(len(tokenizer), old.shape[1])
    embeddings[moved] = old
    bias = _padded(model.item_bias, graph.num_items, float(model.item_bias.min()))
    for item in range(count, graph.num_items):
        weights, nearest = _likeness(graph, item, count).to(old).topk(min(_NEAREST, count))
        if weights.any():
            weights /= weights.sum()
            embeddings[item], bias[item] = weights @ old[nearest], weights @ bias[nearest]
    for entity in range(moved[-3] + 1 if len(moved) > count + 2 else graph.num_items, graph.num_nodes):
        embeddings[entity] = embeddings[graph.neighbours(entity)].mean(dim=0)
    model.entity_embeddings = nn.Embedding.from_pretrained(embeddings, freeze=False)
    model.item_bias = nn.Parameter(bias)


def _likeness(graph: Graph, item: int, count: int) -> Tensor:
    likeness = np.zeros(graph.num_nodes)
    for entity in graph.neighbours(item).tolist():
        sharers = graph.neighbours(entity)
        likeness[sharers] += 1 / np.log1p(len(sharers))
    return torch.from_numpy(likeness[:count] ** 2)


def _grow_plus(model: Any, tokenizer: Any, moved: np.ndarray) -> None:
    """A new item's vector is made of its facts and words, and the catalogue's evidence is counted again."""
    config, catalogue, graph = model.config, tokenizer.catalogue, tokenizer.graph
    count, spare = config.num_items, config.num_words + config.num_entities
    entity_rows = np.full(len(tokenizer), spare)
    entity_rows[moved] = model.networks[0].entity_rows.cpu().numpy()
    features = item_features(catalogue, graph, tokenizer.word_index, np.flatnonzero(entity_rows < spare))
    features = features.where((features.rows >= count) & bool(config.num_features))
    starts = config.num_features + np.searchsorted(features.rows, np.arange(count, graph.num_items))
    text = _text_vectors(model, tokenizer) if model.sentences else torch.zeros(len(starts), 0)
    for network in model.networks:
        items = network.items
        network.entity_rows = torch.from_numpy(entity_rows).to(network.entity_rows, copy=True)
        for name, added in {"features": features.columns, "weights": features.values, "starts": starts}.items():
            setattr(items, name, _joined(getattr(items, name), added))
        items.text = _joined(items.text, text)
        items.forget()
        ids = _padded(items.id_embeddings.weight, graph.num_items, 0.0)
        items.id_embeddings = nn.Embedding.from_pretrained(ids, freeze=False)
    model.evidence = _grown_evidence(model.evidence, tokenizer, moved).to(model.device)
    config.num_features, config.num_evidence = len(model.networks[0].items.features), len(model.evidence.items)


def _grown_evidence(table: EvidenceTable, tokenizer: Any, moved: np.ndarray) -> EvidenceTable:
    count, num_words, num_items = table.popularity.shape[1], len(tokenizer.word_index), len(tokenizer.item_ids)
    starts, items, kinds, strengths = (
        x.cpu().numpy() for x in (table.starts[0], table.items, table.kinds, table.strengths)
    )
    rows = np.repeat(np.concatenate([moved, len(tokenizer) + np.arange(num_words)]), np.diff(starts))
    old = {kind: Cells(rows, items, strengths).where(kinds == kind) for kind in Evidence}
    parts = list(old.items())
    # The old items keep their evidence, so that chats about them keep their answers.
    for kind, cells in catalogue_evidence(tokenizer.catalogue, tokenizer.graph).items():
        is_new = (cells.columns >= count) | ((cells.rows >= count) & (cells.rows < num_items))
        parts.append((kind, cells.where(is_new & bool(len(old[Evidence.GRAPH].rows)))))
    # A word speaks for a new item as it does for the old ones. How common it is in chats is not on record.
    telling = np.full(len(tokenizer) + num_words, np.inf)
    np.minimum.at(telling, old[Evidence.WORD].rows, old[Evidence.WORD].values)
    matches = word_matches(tokenizer.catalogue, tokenizer.word_index, len(tokenizer))
    matches = matches.where((matches.columns >= count) & np.isfinite(telling[matches.rows]))
    parts.append((Evidence.WORD, matches.times(telling[matches.rows])))
    popularity = _joined(table.popularity[0].cpu(), np.tile(UNSEEN, (num_items - count, 1)))
    return EvidenceTable.from_folds([parts], len(telling), popularity[None].float().numpy())


def _text_vectors(model: Any, tokenizer: Any) -> Tensor:
    """The new items' sentence vectors, about the old items' centre.

    Each old item's stored unit vector points from that centre to its encoded text, so a few of them fix it.
    """
    count, sentences = model.config.num_items, model.sentences
    passages = item_texts(tokenizer.catalogue, tokenizer.graph)
    known = list(range(0, count, max(1, count // _ITEMS_FOR_CENTRE)))
    ids = torch.from_numpy(tokenizer.spell([passages[node] for node in known] + passages[count:]))
    reduced = (encode_sentences(sentences.encoder, ids.to(model.device)) @ sentences.basis.float()).cpu()
    directions = model.networks[0].items.text[known].float().cpu()
    across = torch.eye(directions.shape[1]) - directions[:, :, None] * directions[:, None]
    centre = across.sum(dim=0).pinverse() @ (across @ reduced[: len(known), :, None]).sum(dim=0)
    return nn.functional.normalize(reduced[len(known) :] - centre.T)


def _joined(old: Tensor, added: np.ndarray | Tensor) -> Tensor:
    return torch.cat([old, torch.as_tensor(added).to(old)])


def _padded(old: Tensor, length: int, value: float) -> Tensor:
    return _joined(old, old.new_full((length - len(old), *old.shape[1:]), value))
