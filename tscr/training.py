"""A whole training run: link, prepare, stop early on validation, refit, save, and score."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from datasets import DatasetDict

from datasets_scripts import Corpus, fit_tokenizer
from datasets_scripts.corpus import no_targets, split_hash
from datasets_scripts.loading import cache_folder
from datasets_scripts.overlap import without_copies
from datasets_scripts.sequences import with_labels
from modeling_tscr import TASK, RecommendationPipeline
from modeling_tscr.base_model import TSCRPreTrainedModel

from . import PROTOCOLS
from .baselines import Baselines
from .checkpoint import save_checkpoint, save_run
from .cloze import ClozeTask
from .evaluation import result, score_protocols
from .fitting import fit
from .plus import PlusTask
from .protocols import build_cases
from .recipe import ClozeRecipe, PlusRecipe, Recipe
from .stopping import stop_early
from .task import Setting, Task
from .warm_start import start_from

logger = logging.getLogger(__name__)


def run_training(
    corpus: Corpus,
    recipe: Recipe,
    output_dir: Path | None,
    accelerator: Accelerator,
    seed: int = 0,
    cache_dir: str | Path | None = None,
    init_from: RecommendationPipeline | None = None,
) -> RecommendationPipeline:
    """Train a model, and save it in `output_dir`. The pipeline's `run` is the record that goes there as `run.json`.

    The test split is scored only after a refit, so a run with `refit` off is safe for choosing settings.
    """
    sizes = ", ".join(f"{len(split):,} {name}" for name, split in corpus.dialogues.items())
    logger.info("%s: %s dialogues, %s items. %s", corpus.name, sizes, f"{len(corpus.catalogue):,}", corpus.note)
    hashes = {name: split_hash(split) for name, split in corpus.dialogues.items()}
    if len(set(hashes.values())) < len(hashes):
        raise ValueError(f"{corpus.name}: two splits hold the same dialogues. Give each its own, or delete one's file.")
    setting, baselines = _prepare(corpus, recipe, accelerator, seed, cache_folder(cache_dir), init_from)
    corpus, cases, task = setting.corpus, setting.cases, _task(setting, recipe)
    seen_before = list(init_from.model.config.trained_on or ()) if init_from else []
    scored = {name for name in hashes if hashes[name] not in seen_before}
    for name in sorted(hashes.keys() - scored - {"train"}):
        logger.info("The starting checkpoint was trained on the %s split, so no figures are reported for it.", name)

    def start(splits: Sequence[str]) -> tuple[TSCRPreTrainedModel, Iterator[float]]:
        torch.manual_seed(seed)
        model = task.new_model(splits).to(accelerator.device).eval()
        torch.manual_seed(seed + 1 + accelerator.process_index)
        return model, fit(model, task.samples(splits), recipe, accelerator, seed)

    model, losses = start(["train"])
    history, epochs = stop_early(
        model, losses, cases, lambda: task.validation_scores(model), recipe, not corpus.synthetic
    )
    validation = result(corpus, "validation", "standard", cases, task.settle(model), baselines)
    run: dict[str, Any] = {
        "dataset": corpus.name,
        "note": corpus.note,
        "synthetic": corpus.synthetic,
        "credits": corpus.credits,
        "init_from": setting.start and setting.start.record,
        "model": model.config.model_type,
        "recipe": {name: _without_folders(value) for name, value in asdict(task.recipe).items()},
        "seed": seed,
        "link_prediction": task.link_prediction,
        "history": history,
        "epochs": epochs,
        "results": [validation] if "validation" in scored else [],
    }
    if recipe.refit:
        model, losses = start(["train", "validation"])
        for epoch, loss in enumerate(islice(losses, epochs), start=1):
            logger.info("Refit epoch %d of %d: loss %.3f", epoch, epochs, loss)
    model = task.finish(model)
    used = ["train", "validation"] if recipe.refit or getattr(model.config, "blend", False) else ["train"]
    model.config.trained_on = list(dict.fromkeys([*seen_before, *(hashes[name] for name in used)]))
    recommend = RecommendationPipeline(model=model, tokenizer=task.tokenizer, device=model.device, task=TASK)
    recommend.run = run
    if accelerator.is_main_process:
        if output_dir:
            save_checkpoint(model, task.tokenizer, run, output_dir)
        if recipe.refit and "test" in scored:
            baselines = Baselines([corpus.dialogues["train"], corpus.dialogues["validation"]], task.tokenizer)
            run["results"] += score_protocols(recommend, corpus, "test", PROTOCOLS, baselines)
            if output_dir:
                save_run(run, task.tokenizer, output_dir, output_dir)
    accelerator.wait_for_everyone()
    return recommend


def _prepare(
    corpus: Corpus,
    recipe: Recipe,
    accelerator: Accelerator,
    seed: int,
    cache: Path,
    init_from: RecommendationPipeline | None,
) -> tuple[Setting, Baselines]:
    """Fit the linker and find every message's items. A corpus that has nothing to learn or to measure is refused."""
    corpus, start = without_copies(corpus), None
    if init_from:
        corpus, start = start_from(init_from, corpus)
    tokenizer = fit_tokenizer(corpus, recipe.max_length, start.tokenizer.lexicon if start else None)
    labelled = {name: with_labels(split, tokenizer) for name, split in corpus.dialogues.items()}
    corpus = replace(corpus, dialogues=DatasetDict(labelled))
    cases = build_cases(corpus.dialogues["validation"], tokenizer, "standard")
    baselines = Baselines([corpus.dialogues["train"]], tokenizer)
    for split, found in (("train", baselines.offered.any()), ("validation", cases)):
        if not found:
            raise no_targets(corpus, split)
    return Setting(corpus, tokenizer, cases, accelerator, seed, cache, start), baselines


def _without_folders(value: Any) -> Any:
    """A checkpoint may be published, so a setting that is a local path is recorded by its last part alone."""
    return Path(value).name if isinstance(value, str) and Path(value).exists() else value


def _task(setting: Setting, recipe: Recipe) -> Task[Any]:
    if isinstance(recipe, PlusRecipe):
        return PlusTask(setting, recipe)
    assert isinstance(recipe, ClozeRecipe)
    return ClozeTask(setting, recipe)
