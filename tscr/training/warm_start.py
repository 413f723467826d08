"""A checkpoint that a run starts from, seen through the vocabulary of the new corpus."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from datasets_scripts import Corpus
from modeling_tscr import RecommendationPipeline
from modeling_tscr.checkpoint_files import read_run
from modeling_tscr.modeling_base import UNMATCHED

from .matching import match_entities, match_items, same_catalogue, with_borrowed_facts

logger = logging.getLogger(__name__)

# Of the smaller catalogue. Fewer shared titles are taken for chance: the book Dune has no director.
_LEAST_MATCHED = 1 / 3
# With this share of its items matched, a corpus may be the checkpoint's own in another format.
_NEARLY_ALL = 0.8
_SEEN_BEFORE = "Figures lean high on any dialogue that the starting checkpoint was trained on."


@dataclass(frozen=True)
class WarmStart:
    """The old model and tokenizer.

    Attributes:
        nodes: `(nodes,)` the old node of each node of the new graph, or `UNMATCHED`.
        other_catalogue: The checkpoint is about another catalogue, so what it counted is not in the new chats too.
    """

    model: Any
    tokenizer: Any
    nodes: np.ndarray
    other_catalogue: bool
    record: dict[str, Any]


def start_from(old: RecommendationPipeline, corpus: Corpus) -> tuple[Corpus, WarmStart]:
    """Match the vocabularies. Items that match those of another catalogue gain what it says of them."""
    tokenizer, name = old.tokenizer, str(old.model.config.name_or_path)
    names = tokenizer.reader.linker.names
    items = match_items(corpus.catalogue, names)
    matched, other = int(np.sum(items != UNMATCHED)), not same_catalogue(corpus.catalogue, names)
    if other and matched < _LEAST_MATCHED * min(len(items), len(tokenizer.item_ids)):
        items[:], matched = UNMATCHED, 0
    elif other:
        corpus = replace(corpus, catalogue=with_borrowed_facts(corpus.catalogue, names, items))
    if not other or matched > _NEARLY_ALL * len(items):
        corpus = replace(corpus, note=f"{corpus.note} {_SEEN_BEFORE}".strip())
    entities = match_entities(corpus.catalogue, names)
    run = read_run(Path(name))
    record = {
        "checkpoint": Path(name).name if Path(name).exists() else name,
        "matched_items": matched,
        "matched_entities": int(np.sum(entities != UNMATCHED)),
        "credits": [*run.get("credits", ()), *(run.get("init_from") or {}).get("credits", ())],
    }
    logger.info(
        "Starting from %(checkpoint)s: %(matched_items)d items and %(matched_entities)d entities match.", record
    )
    return corpus, WarmStart(old.model.float(), tokenizer, np.concatenate([items, entities]), other, record)
