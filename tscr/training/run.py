"""A whole training run: link, prepare, stop early on validation, refit, save, and score."""

import hashlib
import logging
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from datasets_scripts import Corpus
from datasets_scripts.corpus import is_among, split_hash
from datasets_scripts.limits import check_size
from datasets_scripts.overlap import without_copies
from modeling_tscr import TASK, RecommendationPipeline
from modeling_tscr.checkpoint_privacy import PRIVATE, PUBLIC, strictest
from tscr.checkpoints.folder import load_pipeline, save_checkpoint, save_run
from tscr.checkpoints.output import Output
from tscr.evaluation.baselines import Baselines
from tscr.evaluation.protocols import cases_by_protocol
from tscr.evaluation.ranks import rank_protocols
from tscr.evaluation.results import model_scorer, results
from tscr.models import MODELS
from tscr.models.recipe import Recipe
from tscr.models.task import Finished
from tscr.training.context import RunContext

from .cache import digest
from .context import prepare
from .progress import Progress
from .stages import refits, train_task

logger = logging.getLogger(__name__)


def run_training(
    corpus: Corpus,
    recipe: Recipe,
    output: Output | None,
    accelerator: Accelerator,
    seed: int = 0,
    cache_dir: str | Path | None = None,
    init_from: RecommendationPipeline | None = None,
) -> RecommendationPipeline:
    """Train a model, and save it in `output`. The pipeline's `run` is the record that goes there as `run.json`.

    The test split is scored only after a refit, so a run with `refit` off is safe for choosing settings.
    """
    if not 0 <= seed < 2**63:
        raise ValueError(f"The seed must be between 0 and 2**63 - 1, not {seed}.")
    check_size(corpus)
    sizes = ", ".join(f"{len(split):,} {name}" for name, split in corpus.dialogues.items())
    kind = "dialogues" if not corpus.has_histories else "chats and histories" if len(corpus.chats) else "histories"
    logger.info(
        "%s: %s%s items. %s", corpus.name, sizes and f"{sizes} {kind}, ", f"{len(corpus.catalogue):,}", corpus.note
    )
    if init_from and not corpus.dialogues:
        raise ValueError("A catalogue alone trains no network, so there is nothing to start. Leave out --init_from.")
    hashes = {name: split_hash(split) for name, split in corpus.dialogues.items()}
    if len(set(hashes.values())) < len(hashes):
        raise ValueError(f"{corpus.name}: two splits hold the same dialogues. Give each its own, or delete one's file.")
    identity = _identity(corpus, recipe, seed, accelerator, init_from)
    if output and (run := output.finished(identity)):
        logger.info("The run in %s has already finished.", output.folder)
        recommend = load_pipeline(str(output.folder), str(accelerator.device))
        recommend.run = run
        return recommend

    with output.progress(identity, accelerator.is_main_process) if output else nullcontext(Progress()) as progress:
        accelerator.wait_for_everyone()
        context = prepare(without_copies(corpus), accelerator, seed, cache_dir, init_from)
        recommend = _train(context, recipe, hashes, data_privacy(corpus, init_from), progress)
        recommend.run["identity"] = identity
        if accelerator.is_main_process:
            tokenizer, run = recommend.tokenizer, recommend.run
            if output:
                save_checkpoint(recommend.model, tokenizer, run, output.folder)
            if (
                recipe.refit
                and "test" in hashes
                and not is_among(corpus.dialogues["test"], recommend.model.config.trained_on)
            ):
                run["results"] += _test_results(recommend, context.corpus)
                if output:
                    save_run(run, tokenizer, output.folder, output.folder)
    accelerator.wait_for_everyone()
    return recommend


def data_privacy(corpus: Corpus, init_from: RecommendationPipeline | None) -> str:
    """That of the checkpoint which a run makes."""
    return strictest(PUBLIC if corpus.is_public else PRIVATE, init_from.data_privacy if init_from else PUBLIC)


def _train(
    context: RunContext, recipe: Recipe, hashes: dict[str, str], privacy: str, progress: Progress
) -> RecommendationPipeline:
    corpus = context.corpus
    seen_before = list(context.start.model.config.trained_on or ()) if context.start else []
    seen = {name for name, split in corpus.dialogues.items() if name != "train" and is_among(split, seen_before)}
    for name in sorted(seen):
        logger.info("The starting checkpoint was trained on the %s split, so no figures are reported for it.", name)
    finished = (
        _learn(context, recipe, progress, "validation" not in seen)
        if corpus.dialogues
        else recipe.of_catalogue(context)
    )
    model, tokenizer, record = finished

    used = ["train"] if corpus.dialogues else []
    used += ["validation"] if used and (refits(recipe, corpus) or getattr(model.config, "blend", False)) else []
    for part in (model.config, tokenizer):
        part.data_privacy, part.lexicon_label = privacy, digest(asdict(tokenizer.lexicon))[:16]
    model.config.trained_on = list(dict.fromkeys([*seen_before, *(hashes[name] for name in used)]))
    recommend = RecommendationPipeline(model=model, tokenizer=tokenizer, device=model.device, task=TASK)
    recommend.run = {
        "dataset": corpus.name,
        "note": corpus.note,
        "synthetic": corpus.synthetic,
        "credits": corpus.credits,
        "sources": ["catalogue", *["interactions"] * corpus.has_histories, *["chats"] * bool(len(corpus.chats))],
        "init_from": context.start and context.start.record,
        "model": model.config.model_type,
        "recipe": _recorded(asdict(recipe)),
        "seed": context.seed,
        "history": [],
        "epochs": 0,
        "results": [],
    } | _recorded(record)
    return recommend


def _learn(context: RunContext, recipe: Recipe, progress: Progress, is_reported: bool) -> Finished:
    corpus, task = context.corpus, recipe.task(context)
    model, history, epochs, validation = train_task(task, context, progress)
    record = task.record | {"recipe": _recorded(asdict(task.recipe)), "history": history, "epochs": epochs}
    if is_reported:
        baselines = Baselines([corpus.dialogues["train"]], task.tokenizer)
        cases, ranked = {"standard": context.cases}, {"standard": validation}
        record["results"] = results(corpus, "validation", cases, ranked, baselines)
    return Finished(model, task.tokenizer, record)


def _test_results(recommend: RecommendationPipeline, corpus: Corpus) -> list[dict[str, Any]]:
    baselines = Baselines([corpus.dialogues["train"], corpus.dialogues["validation"]], recommend.tokenizer)
    cases = cases_by_protocol(corpus.dialogues["test"], recommend.tokenizer)
    return results(corpus, "test", cases, rank_protocols(cases, model_scorer(recommend)), baselines)


def _identity(
    corpus: Corpus, recipe: Recipe, seed: int, accelerator: Accelerator, init_from: RecommendationPipeline | None
) -> dict[str, Any]:
    """All that a resumed run must share with the one that it goes on from."""
    data = dict(corpus.fingerprints)
    if init_from:
        weights = hashlib.sha256()
        for weight in init_from.model.parameters():
            weights.update(weight.detach().float().cpu().numpy().tobytes())
        data["starting checkpoint"] = weights.hexdigest()[:16]
    model = next(name for name, kind in MODELS.items() if type(recipe) is kind)
    settings = {"model": model, **_recorded(asdict(recipe)), "seed": seed, "processes": accelerator.num_processes}
    return {"data": data, "settings": settings}


def _recorded(settings: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint may be published, so a setting that is a local path is recorded by its last part alone."""
    return {
        name: Path(value).name if isinstance(value, str) and Path(value).exists() else value
        for name, value in settings.items()
    }
