"""A whole training run: link, prepare, stop early on validation, refit, save, and score."""

import logging
from collections.abc import Callable, Iterator, Sequence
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
from modeling_tscr import RecommendationPipeline
from modeling_tscr.base_model import TSCRPreTrainedModel

from . import PROTOCOLS
from .baselines import count_mentions
from .checkpoint import save_checkpoint, save_run
from .cloze import ClozeTask
from .evaluation import evaluate_split, result, score_cases
from .fitting import fit
from .plus import PlusTask
from .protocols import build_cases
from .recipe import ClozeRecipe, PlusRecipe, Recipe
from .task import Setting, Task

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
    hashes = {name: split_hash(split) for name, split in corpus.dialogues.items()}
    if len(set(hashes.values())) < len(hashes):
        raise ValueError(f"{corpus.name}: two splits hold the same dialogues. Give each its own, or delete one's file.")
    tokenizer = fit_tokenizer(corpus, recipe.max_length)
    cases = build_cases(corpus.dialogues["validation"], tokenizer, "standard")
    counts = count_mentions([corpus.dialogues["train"]], tokenizer)
    for split, found in (("training", counts.offered.any()), ("validation", cases)):
        if not found:
            raise ValueError(
                f"{corpus.name}: no assistant's reply in the {split} dialogues names an item of the catalogue. "
                "Messages must name items by title, by @id or in an `items` list."
            )
    task = _task(Setting(corpus, tokenizer, cases, accelerator, seed, cache_folder(cache_dir)), recipe)

    def start(splits: Sequence[str]) -> tuple[TSCRPreTrainedModel, Iterator[float]]:
        torch.manual_seed(seed)
        model = task.new_model(splits).to(accelerator.device).eval()
        torch.manual_seed(seed + 1 + accelerator.process_index)
        return model, fit(model, task.samples(splits), recipe, accelerator, seed)

    model, losses = start(["train"])
    history, epochs = _stop_early(
        model, losses, lambda: score_cases(cases, task.validation_scores(model)), recipe, not corpus.synthetic
    )
    run: dict[str, Any] = {
        "dataset": corpus.name,
        "note": corpus.note,
        "synthetic": corpus.synthetic,
        "credits": corpus.credits,
        "model": model.config.model_type,
        "recipe": {name: _without_folders(value) for name, value in asdict(recipe).items()},
        "seed": seed,
        "link_prediction": task.link_prediction,
        "history": history,
        "epochs": epochs,
        "results": [result(corpus, "validation", "standard", cases, task.settle(model), counts)],
    }
    if recipe.refit:
        model, losses = start(["train", "validation"])
        for epoch, loss in enumerate(islice(losses, epochs), start=1):
            logger.info("Refit epoch %d of %d: loss %.3f", epoch, epochs, loss)
    model = task.finish(model)
    used = ["train", "validation"] if recipe.refit or getattr(model.config, "blend", False) else ["train"]
    model.config.trained_on = [hashes[name] for name in used]
    if accelerator.is_main_process:
        save_checkpoint(model, task.tokenizer, run, output_dir)
        if recipe.refit and "test" in corpus.dialogues:
            recommend = RecommendationPipeline(model=model, tokenizer=task.tokenizer, device=model.device)
            run["results"] += evaluate_split(recommend, corpus, "test", PROTOCOLS)
            save_run(run, task.tokenizer, output_dir, output_dir)
    accelerator.wait_for_everyone()
    return run


def _without_folders(value: Any) -> Any:
    """A checkpoint may be published, so a setting that is a local path is recorded by its last part alone."""
    return Path(value).name if isinstance(value, str) and Path(value).exists() else value


def _task(setting: Setting, recipe: Recipe) -> Task[Any]:
    if isinstance(recipe, PlusRecipe):
        return PlusTask(setting, recipe)
    assert isinstance(recipe, ClozeRecipe)
    return ClozeTask(setting, recipe)


def _stop_early(
    model: TSCRPreTrainedModel,
    losses: Iterator[float],
    validate: Callable[[], dict[str, float]],
    recipe: Recipe,
    show_recall: bool,
) -> tuple[list[dict[str, float]], int]:
    """Leave the model as it was after its best epoch. Returns every epoch's figures, and that epoch's number."""
    history: list[dict[str, float]] = []
    best_merit, best_epoch, best_weights = -1.0, 0, {}
    for epoch, loss in enumerate(islice(losses, recipe.max_epochs), start=1):
        # All processes go by the first one's figures, so that they stop together.
        (metrics,) = broadcast_object_list([validate()])
        history.append({"loss": loss, **metrics})
        recalls = metrics["recall@10"], metrics["recall@50"]
        shown = ", validation Recall@10 {:.3f}, Recall@50 {:.3f}".format(*recalls) if show_recall else ""
        logger.info("Epoch %d: loss %.3f%s", epoch, loss, shown)
        # A sum is steadier than any one of its parts.
        if (merit := sum(recalls) + metrics["mrr"]) > best_merit:
            best_merit, best_epoch = merit, epoch
            best_weights = {name: weight.detach().clone() for name, weight in model.named_parameters()}
        elif epoch - best_epoch >= recipe.patience:
            break
    model.load_state_dict(best_weights, strict=False)
    return history, best_epoch
