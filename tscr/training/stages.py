"""The two stages of a run: the search for the number of epochs on the validation split, and the refit."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from accelerate.utils import broadcast_object_list

from datasets_scripts import Corpus
from datasets_scripts.corpus import customers, people
from datasets_scripts.privacy import LEAST_DIALOGUES
from tscr.evaluation.metrics import rank_of, summarise
from tscr.evaluation.protocols import Case
from tscr.evaluation.ranks import Ranked, dialogues_of, rank_cases
from tscr.evaluation.uncertainty import p_values
from tscr.models.recipe import Recipe
from tscr.models.task import Task
from tscr.training.context import RunContext

from .progress import Progress
from .storage import Arrays, packed, unpacked
from .trainer import Trainer, copy_named, named

logger = logging.getLogger(__name__)

# A sum is steadier than any one of its parts.
_MERIT = ("recall@10", "recall@50", "mrr")
# For a two-sided test of which only one side counts.
_LEVEL = 0.1


class Trained(NamedTuple):
    """A finished model, every epoch's figures, the chosen epoch, and the validation ranks from before any refit."""

    model: Any
    history: list[dict[str, float]]
    epochs: int
    validation: Ranked


def train_task(task: Task[Any], context: RunContext, progress: Progress) -> Trained:
    """Stop early on validation and, if the recipe says so, train afresh with that split for as many epochs."""
    trainer = start_trainer(task, context, ["train"])
    history, epochs = _stop_early(trainer, task, context, progress)
    validation = rank_cases(context.cases, task.settle(trainer.model))
    if refits(task.recipe, context.corpus):
        del trainer
        trainer = start_trainer(task, context, ["train", "validation"])
        state = progress.load("refit")
        context.accelerator.wait_for_everyone()
        if state and state["epochs"] <= epochs:
            trainer.restore(state)
        while trainer.epochs < epochs:
            loss = trainer.epoch()
            progress.save("refit", trainer.state)
            logger.info("Refit epoch %d of %d: loss %.3f", trainer.epochs, epochs, loss)
    return Trained(task.finish(trainer.model), history, epochs, validation)


def refits(recipe: Recipe, corpus: Corpus) -> bool:
    """The lexicon's counts leave the validation split out, so after a refit their difference would rest on it alone."""
    return recipe.refit and len(set(people(customers(corpus.dialogues["validation"])))) >= LEAST_DIALOGUES


def start_trainer(task: Task[Any], context: RunContext, splits: Sequence[str]) -> Trainer:
    torch.manual_seed(context.seed)
    model = task.new_model(splits).to(context.accelerator.device).eval()
    fixed = task.fixed_rows(model, splits)
    return Trainer(model, task.samples(splits), task.recipe, context.accelerator, context.seed, fixed)


def _stop_early(
    trainer: Trainer, task: Task[Any], context: RunContext, progress: Progress
) -> tuple[list[dict[str, float]], int]:
    """Leave the model as it was after its best epoch. Returns every epoch's figures, and that epoch's number."""
    recipe, weights = task.recipe, list(trainer.model.parameters())
    history: list[dict[str, float]] = []
    best_epoch = 0
    kept: Arrays = {}
    if state := progress.load("search"):
        trainer.restore(state)
        history, best_epoch = unpacked(state["history"])
        kept = {name: array for name, array in state.items() if name.startswith(("best.", "first"))}
    context.accelerator.wait_for_everyone()

    def snapshot() -> Arrays:
        return trainer.state() | kept | {"history": packed([history, best_epoch])}

    while trainer.epochs < min(recipe.max_epochs, best_epoch + recipe.patience):
        if not history:
            logger.info("Training")
        loss, cases = trainer.epoch(), context.cases
        # The first process alone validates, so that each case counts once and all stop together.
        judged = _judged(cases, task.validation_scores(trainer.model)) if context.accelerator.is_main_process else None
        ((ranks, of_targets),) = broadcast_object_list([judged])
        history.append({"loss": loss, **summarise(ranks)})
        gains = of_targets - kept.setdefault("first", of_targets)
        # A calibrated model is sound from the start, and on a few dialogues an overfitted one can outrank it by luck.
        if not best_epoch or (
            merit(history[-1]) > merit(history[best_epoch - 1])
            and (not getattr(recipe, "calibrate", False) or _likelier(gains, cases))
        ):
            best_epoch = trainer.epochs
            kept |= named("best", weights)
        progress.save("search", snapshot)
        shown = ", validation Recall@10 {recall@10:.3f}, Recall@50 {recall@50:.3f}".format(**history[-1])
        logger.info("Epoch %d: loss %.3f%s", trainer.epochs, loss, "" if context.corpus.synthetic else shown)
    copy_named("best", kept, weights)
    return history, best_epoch


def merit(figures: Mapping[str, Any]) -> Any:
    """The one figure by which validation chooses."""
    return sum(figures[metric] for metric in _MERIT)


def _judged(cases: Sequence[Case], scores: Iterator[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each target's rank and score."""
    rows = [(rank_of(row, case.targets), row[list(case.targets)]) for case, row in zip(cases, scores, strict=True)]
    ranks, of_targets = map(np.concatenate, zip(*rows, strict=True))
    return ranks, of_targets


def _likelier(gains: np.ndarray, cases: Sequence[Case]) -> bool:
    """Whether the targets' log-probabilities have clearly risen."""
    return bool(gains.sum() > 0 and p_values(gains[None], dialogues_of(cases))[0] < _LEVEL)
