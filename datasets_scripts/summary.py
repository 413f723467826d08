"""The facts that show whether a corpus was understood, before any training."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from modeling_tscr import TSCRTokenizer

from .corpus import Corpus, count_targets, iter_dialogues, no_targets, transcripts
from .lexicon.fitting import fit_lexicon
from .overlap import overlaps
from .processors.sequences import understood_turns

_EXAMPLES = 10
# Of a larger corpus, evenly spread dialogues with about this many messages are linked.
_MOST_MESSAGES = 100_000
# Learning the linker's odds takes longer than all the rest, and the newest messages teach nearly as much.
_MESSAGES_FOR_ODDS = 20_000
_DIGITS = re.compile(r"\d+")
_MARKER = re.compile(r"(?<![A-Za-z0-9.])@([\w-]*\d[\w-]*)", re.ASCII)


def summarise_corpus(corpus: Corpus, unknown: Counter[str]) -> dict[str, Any]:
    """Link the messages, and count. `unknown` has the listed ids that the reader found in no catalogue."""
    said = {name: [text for texts in transcripts(x) for text in texts] for name, x in corpus.dialogues.items()}
    step = max(1, math.ceil(sum(map(len, said.values())) / _MOST_MESSAGES))
    sample = {name: split.select(range(0, len(split), step)) for name, split in corpus.dialogues.items()}
    lexicon = fit_lexicon(replace(corpus, dialogues=sample), most_messages=_MESSAGES_FOR_ODDS)
    tokenizer = TSCRTokenizer(corpus.catalogue, lexicon)
    catalogue = corpus.catalogue
    nodes: Counter[int] = Counter()
    seen: Counter[str] = Counter()
    splits = {}
    for name, split in corpus.dialogues.items():
        found = 0
        for turns in iter_dialogues(sample[name]):
            for index, (message, heard, items) in enumerate(understood_turns(turns, tokenizer)):
                found += len(items) if index and message.role == "assistant" and turns[index].labels is None else 0
                seen["messages"] += 1
                if linked := {each.link.node for each in heard}:
                    seen.update(with_link=1, with_item=catalogue.is_item(min(linked)))
                    nodes.update(linked)
        targets = count_targets(split) + round(found * len(split) / len(sample[name]))
        splits[name] = {"dialogues": len(split), "messages": len(said[name]), "targets": targets}
    if splits and not splits["train"]["targets"]:
        raise no_targets(corpus, "train")

    unknown = unknown + _stray_ids(corpus, (text for texts in said.values() for text in texts))
    lonely = np.setdiff1d(np.arange(len(catalogue)), corpus.graph.edges[:, ::2]).tolist()
    shared = list(overlaps(corpus))
    relations = np.bincount(corpus.graph.edges[:, 1], minlength=len(corpus.graph.relations)).tolist()

    def commonest(items: bool) -> list[dict[str, Any]]:
        found = [(node, count) for node, count in nodes.most_common() if catalogue.is_item(node) == items][:_EXAMPLES]
        return [{"name": catalogue.names[node], "messages": count} for node, count in found]

    return {
        "dataset": corpus.name,
        **{key: sum(counts[key] for counts in splits.values()) for key in ("dialogues", "messages", "targets")},
        "splits": splits,
        "columns": corpus.readings,
        "linked_one_dialogue_in": step,
        "share_of_messages_with_a_link": seen["with_link"] / max(1, seen["messages"]),
        "share_of_messages_with_an_item": seen["with_item"] / max(1, seen["messages"]),
        "commonest_links": {"items": commonest(items=True), "entities": commonest(items=False)},
        "items": len(catalogue),
        "entities": len(corpus.graph.entities),
        "edges": len(corpus.graph.edges),
        "commonest_relations": dict(
            Counter(dict(zip(corpus.graph.relations, relations, strict=True))).most_common(_EXAMPLES)
        ),
        "unknown_ids": _some([id_ for id_, _ in unknown.most_common()]),
        "items_not_offered": _some([catalogue[node].id for node in np.flatnonzero(~catalogue.in_stock).tolist()]),
        "items_without_edges": _some([tokenizer.item_ids[node] for node in lonely]),
        "dialogues_in_two_splits": _some([f"{x.id} ({x.split}) = {x.later_id} ({x.later_split})" for x in shared]),
    }


def _stray_ids(corpus: Corpus, texts: Iterable[str]) -> Counter[str]:
    """What is written like an id, but is none: after an `@`, where it is text, or as an edge's head, an entity."""
    catalogue, ids, heads = corpus.catalogue, corpus.catalogue.node_of, corpus.graph.edges[:, 0]
    stray = Counter(id_ for text in texts if "@" in text for id_ in _MARKER.findall(text) if id_ not in ids)
    # A public dataset's graph is not the user's to mend, and has pages that are named by a year.
    shapes = {_DIGITS.sub("0", id_) for id_ in ids if _DIGITS.search(id_) and not corpus.is_public}
    names = (catalogue.names[head] for head in np.unique(heads[~catalogue.is_item(heads)]).tolist())
    return stray + Counter(name for name in names if _DIGITS.sub("0", name) in shapes)


def _some(found: list[str]) -> dict[str, Any]:
    return {"count": len(found), "examples": found[:_EXAMPLES]}
