"""The facts that show whether a corpus was understood, before any training."""

import re
from collections import Counter
from typing import Any

import numpy as np

from .corpus import Corpus, iter_dialogues, no_targets
from .overlap import overlaps
from .sequences import understood_turns
from .vocabulary import fit_tokenizer

_EXAMPLES = 10
# Learning the linker's odds takes longer than all the rest, and the newest messages teach nearly as much.
_MESSAGES_FOR_ODDS = 20_000
_DIGITS = re.compile(r"\d+")
_MARKER = re.compile(r"(?<![A-Za-z0-9.])@([\w-]*\d[\w-]*)", re.ASCII)


def summarise_corpus(corpus: Corpus, unknown: Counter[str]) -> dict[str, Any]:
    """Link every message, and count. `unknown` has the listed ids that the reader found in no catalogue."""
    tokenizer = fit_tokenizer(corpus, most_messages=_MESSAGES_FOR_ODDS)
    num_items, ids, unknown = len(corpus.catalogue), set(tokenizer.item_ids), unknown.copy()
    nodes: Counter[int] = Counter()
    splits = {}
    for name, split in corpus.dialogues.items():
        counts = splits[name] = Counter(dialogues=len(split), messages=0, targets=0, with_link=0, with_item=0)
        for turns in iter_dialogues(split):
            for index, (message, heard, items) in enumerate(understood_turns(turns, tokenizer)):
                counts["messages"] += 1
                counts["targets"] += len(items) if index and message.role == "assistant" else 0
                if heard:
                    linked = {each.link.node for each in heard}
                    counts.update(with_link=1, with_item=min(linked) < num_items)
                    nodes.update(linked)
                if "@" in message.content:
                    unknown.update(id_ for id_ in _MARKER.findall(message.content) if id_ not in ids)
    if not splits["train"]["targets"]:
        raise no_targets(corpus, "train")

    # The head of an edge that is written like an id, but is none, has become an entity.
    shapes = {_DIGITS.sub("0", id_) for id_ in ids if _DIGITS.search(id_)}
    heads = (tokenizer.node_names[node] for node in np.unique(corpus.graph.edges[:, 0]).tolist() if node >= num_items)
    unknown.update(name for name in heads if corpus.source and _DIGITS.sub("0", name) in shapes)

    total = {key: sum(counts[key] for counts in splits.values()) for key in splits["train"]}
    lonely = np.setdiff1d(np.arange(num_items), corpus.graph.edges[:, ::2]).tolist()
    shared = list(overlaps(corpus))
    relations = np.bincount(corpus.graph.edges[:, 1], minlength=len(corpus.graph.relations)).tolist()

    def commonest(items: bool) -> list[dict[str, Any]]:
        found = [(node, count) for node, count in nodes.most_common() if (node < num_items) == items][:_EXAMPLES]
        return [{"name": tokenizer.node_names[node], "messages": count} for node, count in found]

    return {
        "dataset": corpus.name,
        **{key: total[key] for key in ("dialogues", "messages", "targets")},
        "splits": {name: {key: counts[key] for key in ("dialogues", "targets")} for name, counts in splits.items()},
        "share_of_messages_with_a_link": total["with_link"] / total["messages"],
        "share_of_messages_with_an_item": total["with_item"] / total["messages"],
        "commonest_links": {"items": commonest(items=True), "entities": commonest(items=False)},
        "items": num_items,
        "entities": len(corpus.graph.entities),
        "edges": len(corpus.graph.edges),
        "commonest_relations": dict(
            Counter(dict(zip(corpus.graph.relations, relations, strict=True))).most_common(_EXAMPLES)
        ),
        "unknown_ids": _some([id_ for id_, _ in unknown.most_common()]),
        "items_without_edges": _some([tokenizer.item_ids[node] for node in lonely]),
        "dialogues_in_two_splits": _some([f"{x.id} ({x.split}) = {x.later_id} ({x.later_split})" for x in shared]),
    }


def _some(found: list[str]) -> dict[str, Any]:
    return {"count": len(found), "examples": found[:_EXAMPLES]}
