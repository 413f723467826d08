"""A checkpoint that a run starts from, seen through the vocabulary of the new corpus."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from datasets_scripts import Corpus
from modeling_tscr import RecommendationPipeline
from modeling_tscr.checkpoint_files import read_run
from modeling_tscr.modeling_base import UNMATCHED
from tscr.models import MODELS
from tscr.models.recipe import Recipe
from tscr.recipes import load_recipe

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


def recipe_from(old: RecommendationPipeline, name: str | None, settings: Mapping[str, Any]) -> Recipe:
    """The named recipe, or else the one for the checkpoint's kind of model, with the checkpoint's sizes."""
    config = old.model.config
    fitting, sizes = MODELS[config.model_type].continuing(config)
    recipe, has_encoder = load_recipe(name or fitting, **settings), bool(getattr(config, "sentence_encoder", None))
    if type(recipe) is not MODELS[config.model_type] or has_encoder > bool(getattr(recipe, "sentence_encoder", "")):
        raise ValueError(
            f"--init_from is a checkpoint of another kind of model. Use --recipe {fitting}, or leave it out."
        )
    sizes |= {
        "hidden_size": config.hidden_size,
        "layers": config.num_hidden_layers,
        "heads": config.num_attention_heads,
    }
    if has_encoder:
        stored = read_run(Path(str(config.name_or_path))).get("recipe", {})
        sizes["sentence_encoder"] = stored.get("sentence_encoder", "inherited")
    if clash := next((setting for setting in sizes if settings.get(setting, sizes[setting]) != sizes[setting]), None):
        raise ValueError(f"--init_from is a checkpoint whose {clash} is {sizes[clash]}. Leave out --{clash}.")
    return replace(recipe, **sizes)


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
