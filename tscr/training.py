"""A whole training run: link, prepare, stop early on validation, refit, save, and score."""

import copy
import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list

from datasets_scripts import Corpus, fit_tokenizer
from datasets_scripts.corpus import split_hash
from datasets_scripts.loading import cache_folder
from modeling_tscr import RecommendationPipeline, TSCRModel

from . import PROTOCOLS
from .checkpoint import save_checkpoint, save_run
from .cloze import ClozeTask
from .evaluation import evaluate_split, score_cases
from .fitting import fit
from .protocols import Case, build_cases
from .recipe import Recipe

logger = logging.getLogger(__name__)


def run_training(
    corpus: Corpus,
    recipe: Recipe,
    output_dir: Path,
    accelerator: Accelerator,
    seed: int = 0,
    cache_dir: str | Path | None = None,
) -> dict[str, Any]:
    """Train a checkpoint into `output_dir`, and return the record that is saved there as `run.json`.

    The test split is scored only after a refit, so a run with `refit` off is safe for choosing settings.
    """
    sizes = ", ".join(f"{len(split):,} {name}" for name, split in corpus.dialogues.items())
    logger.info("%s: %s dialogues, %s items. %s", corpus.name, sizes, f"{len(corpus.catalogue):,}", corpus.note)
    tokenizer = fit_tokenizer(corpus, recipe.max_length)
    cases = build_cases(corpus.dialogues["validation"], tokenizer, "standard")
    if not cases:
        raise ValueError(
            f"{corpus.name}: no assistant's reply in the validation dialogues names an item of the catalogue. "
            "Messages must name items by title, by @id or in an `items` list."
        )
    task = ClozeTask(corpus, tokenizer, recipe, accelerator, seed, cache_folder("rgcn", cache_dir))

    def start(splits: Sequence[str]) -> tuple[TSCRModel, Iterator[float]]:
        torch.manual_seed(seed)
        model = task.new_model(splits).to(accelerator.device).eval()
        model.config.trained_on = [split_hash(corpus.dialogues[name]) for name in splits]
        torch.manual_seed(seed + 1 + accelerator.process_index)
        return model, fit(model, task.samples(splits), recipe, accelerator, seed)

    def evaluate(model: TSCRModel, split: str, protocols: Sequence[str]) -> list[dict[str, Any]]:
        recommend = RecommendationPipeline(model=model, tokenizer=tokenizer, device=model.device)
        return evaluate_split(recommend, corpus, split, protocols)

    model, history, epochs = _stop_early(*start(["train"]), cases, list(task.validation_inputs(cases)), recipe)
    model = task.finish(model)
    run: dict[str, Any] = {
        "dataset": corpus.name,
        "note": corpus.note,
        "recipe": asdict(recipe),
        "seed": seed,
        "link_prediction": task.link_prediction,
        "history": history,
        "epochs": epochs,
        "results": evaluate(model, "validation", ["standard"]),
    }
    if recipe.refit:
        model, losses = start(["train", "validation"])
        for epoch, loss in enumerate(islice(losses, epochs), start=1):
            logger.info("Refit epoch %d of %d: loss %.3f", epoch, epochs, loss)
        model = task.finish(model)
    if accelerator.is_main_process:
        save_checkpoint(model, tokenizer, run, output_dir)
        if recipe.refit and "test" in corpus.dialogues:
            run["results"] += evaluate(model, "test", PROTOCOLS)
            save_run(run, output_dir)
    accelerator.wait_for_everyone()
    return run


def _stop_early(
    model: TSCRModel,
    losses: Iterator[float],
    cases: Sequence[Case],
    inputs: Sequence[dict[str, torch.Tensor]],
    recipe: Recipe,
) -> tuple[TSCRModel, list[dict[str, float]], int]:
    """The model as it was after its best epoch on validation, every epoch's figures, and that epoch's number."""
    history: list[dict[str, float]] = []
    best_merit, best_epoch, best_weights = -1.0, 0, {}
    for epoch, loss in enumerate(islice(losses, recipe.max_epochs), start=1):
        with torch.no_grad():
            batches = (model(**{key: x.to(model.device) for key, x in batch.items()}).logits for batch in inputs)
            metrics = score_cases(cases, (row for logits in batches for row in logits.cpu().numpy()))
        # All processes go by the first one's figures, so that they stop together.
        (metrics,) = broadcast_object_list([metrics])
        history.append({"loss": loss, **metrics})
        recalls = metrics["recall@10"], metrics["recall@50"]
        logger.info("Epoch %d: loss %.3f, validation Recall@10 %.3f, Recall@50 %.3f", epoch, loss, *recalls)
        # A sum is steadier than any one of its parts.
        if (merit := sum(recalls) + metrics["mrr"]) > best_merit:
            best_merit, best_epoch, best_weights = merit, epoch, copy.deepcopy(model.state_dict())
        elif epoch - best_epoch >= recipe.patience:
            break
    model.load_state_dict(best_weights)
    return model, history, best_epoch
