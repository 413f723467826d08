"""Writes a checkpoint's model card from the record of its run."""

import json
import re
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData

from modeling_tscr import TASK, TSCRTokenizer

from .markdown import as_text

_TEMPLATE = Path(__file__).parents[2] / "model_cards" / "template.md"
_METRICS = ("recall@1", "recall@10", "recall@50", "mrr")
# The Hub refuses a card whose dataset id has any of these.
_NOT_IN_ID = re.compile(r"[^\w.-]+", re.ASCII)
_CHECKPOINT_LINE = re.compile(r'^checkpoint = ".*"', re.MULTILINE)


def write_card(tokenizer: TSCRTokenizer, run: dict[str, Any], checkpoint: str) -> str:
    """The card's text. `checkpoint` is what its snippet loads, and `run` is empty where there is no record."""
    name, popularity = checkpoint.rpartition("/")[2], tokenizer.lexicon.popularity
    results = [] if run.get("synthetic") else run.get("results", [])
    metadata = [
        EvalResult(
            task_type=TASK,
            dataset_type=_NOT_IN_ID.sub("-", result["dataset"]).strip("-") or "own-data",
            dataset_name=result["dataset"],
            dataset_split=result["split"],
            dataset_config=result["protocol"],
            metric_type=metric,
            metric_name=f"{metric} ({result['protocol']} protocol)",
            metric_value=round(result[metric], 4),
        )
        for result in results
        for metric in _METRICS
    ]
    rows = [
        [result["split"], f"`{result['protocol']}`", f"{result['targets']:,}"]
        + [f"{figure:.3f}" for figure in (*map(result.get, _METRICS), result["baselines"]["popularity"]["recall@10"])]
        for result in results
    ]
    settings = {"model": run["model"], **run["recipe"]} if "recipe" in run else {}
    credits = run.get("credits") or [f"{run.get('dataset', 'The data')}: the publisher's own, with no licence stated"]
    if start := run.get("init_from"):
        credits = [*credits, f"Starting checkpoint: {start['checkpoint']}, with its data's licences", *start["credits"]]
    if encoder := run.get("sentence_encoder", settings.get("sentence_encoder")):
        credits = [*credits, f"Sentence encoder: {encoder}, under its own licence"]
    favourite = max(tokenizer.catalogue, key=lambda item: popularity.get(item.id, 0))
    card = ModelCard.from_template(
        ModelCardData(
            library_name="transformers",
            tags=[TASK, "tscr", "custom_code"],
            model_name=name,
            eval_results=metadata or None,
        ),
        template_path=str(_TEMPLATE),
        name=as_text(name),
        items=f"{len(tokenizer.catalogue):,}",
        checkpoint=_literal(checkpoint),
        sentence=_literal(f"I loved {favourite.title}"),
        credits=map(as_text, credits),
        note=as_text(run.get("note", "")),
        seed=run.get("seed"),
        epochs=run.get("epochs"),
        settings="\n".join(f"{setting} = {_literal(value)}" for setting, value in settings.items()),
        results=rows,
    )
    return f"{card}\n"


def pointed_at(card: str, checkpoint: str) -> str:
    """A card, perhaps edited since it was written, whose snippet loads another place."""
    return _CHECKPOINT_LINE.sub(lambda _: f"checkpoint = {_literal(checkpoint)}", card)


def _literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
