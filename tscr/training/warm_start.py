"""A checkpoint that a run starts from, seen through the vocabulary of the new corpus."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from datasets_scripts import Corpus
from modeling_tscr import RecommendationPipeline
from tscr.checkpoints.output import read_run
from tscr.recipes.settings import PlusRecipe, Recipe, load_recipe

from .matching import UNMATCHED, match_entities, match_items, same_catalogue, with_borrowed_facts

logger = logging.getLogger(__name__)

# The settings that give the weights their shapes, and their names in a config.
_SIZES = {"hidden_size": "hidden_size", "layers": "num_hidden_layers", "heads": "num_attention_heads"}
_OWN_SIZES = {"tscr": {"max_length": "max_position_embeddings"}, "tscr-plus": {"networks": "num_networks"}}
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
    has_encoder = bool(getattr(config, "sentence_encoder", None))
    fitting = "tscrkg" if config.model_type == "tscr" else "tscrkg-plus-text" if has_encoder else "tscrkg-plus"
    recipe = load_recipe(name or fitting, **settings)
    is_plus = isinstance(recipe, PlusRecipe)
    if is_plus != (config.model_type == "tscr-plus") or has_encoder > bool(getattr(recipe, "sentence_encoder", "")):
        raise ValueError(
            f"--init_from is a checkpoint of another kind of model. Use --recipe {fitting}, or leave it out."
        )
    sizes = {setting: getattr(config, key) for setting, key in (_SIZES | _OWN_SIZES[config.model_type]).items()}
    if has_encoder:
        sizes["sentence_encoder"] = (
            read_run(Path(str(config.name_or_path))).get("recipe", {}).get("sentence_encoder", "inherited")
        )
    if clash := next((setting for setting in sizes if settings.get(setting, sizes[setting]) != sizes[setting]), None):
        raise ValueError(f"--init_from is a checkpoint whose {clash} is {sizes[clash]}. Leave out --{clash}.")
    return replace(recipe, **sizes)


def start_from(old: RecommendationPipeline, corpus: Corpus) -> tuple[Corpus, WarmStart]:
    """Match the vocabularies. Items that match those of another catalogue gain what it says of them."""
    tokenizer, name = old.tokenizer, str(old.model.config.name_or_path)
    items = match_items(corpus.catalogue, corpus.graph, tokenizer)
    matched, other = int(np.sum(items != UNMATCHED)), not same_catalogue(corpus.catalogue, tokenizer)
    if other and matched < _LEAST_MATCHED * min(len(items), len(tokenizer.item_ids)):
        items[:], matched = UNMATCHED, 0
    elif other:
        corpus = with_borrowed_facts(corpus, tokenizer, items)
    if not other or matched > _NEARLY_ALL * len(items):
        corpus = replace(corpus, note=f"{corpus.note} {_SEEN_BEFORE}".strip())
    entities = match_entities(corpus.graph, tokenizer.graph)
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
    return corpus, WarmStart(old.model, tokenizer, np.concatenate([items, entities]), other, record)


@torch.no_grad()
def copy_rows(new: Tensor, old: Tensor, sources: np.ndarray) -> None:
    """Give each row of `new` its row of `old`, where `sources` has one."""
    rows = np.flatnonzero(sources != UNMATCHED)
    new[torch.from_numpy(rows)] = old[torch.from_numpy(sources[rows])].to(new)


@torch.no_grad()
def copy_layers(new: nn.Module, old: nn.Module, by_vocabulary: tuple[str, ...]) -> None:
    """Copy the parameters that both have, except those whose rows belong to a vocabulary."""
    known = dict(old.named_parameters())
    for name, weight in new.named_parameters():
        if name in known and name not in by_vocabulary:
            weight.copy_(known[name])
