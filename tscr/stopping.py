"""The two stages of a run: the search for the number of epochs on the validation split, and the refit."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from accelerate.utils import broadcast_object_list

from datasets_scripts import Corpus
from datasets_scripts.privacy import LEAST_DIALOGUES

from .fitting import Fitter, copy_named, named
from .metrics import rank_of, summarise
from .progress import Progress
from .protocols import Case
from .ranking import Ranked, dialogues_of, rank_cases
from .recipe import Recipe
from .storage import Arrays, packed, unpacked
from .task import Setting, Task
from .uncertainty import p_values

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


def train_task(task: Task[Any], setting: Setting, progress: Progress) -> Trained:
    """Stop early on validation and, if the recipe says so, train afresh with that split for as many epochs."""
    fitter = start_fitter(task, setting, ["train"])
    history, epochs = _stop_early(fitter, task, setting, progress)
    validation = rank_cases(setting.cases, task.settle(fitter.model))
    if refits(task.recipe, setting.corpus):
        del fitter
        fitter = start_fitter(task, setting, ["train", "validation"])
        state = progress.load("refit")
        setting.accelerator.wait_for_everyone()
        if state and state["epochs"] <= epochs:
            fitter.restore(state)
        while fitter.epochs < epochs:
            loss = fitter.epoch()
            progress.save("refit", fitter.state())
            logger.info("Refit epoch %d of %d: loss %.3f", fitter.epochs, epochs, loss)
    return Trained(task.finish(fitter.model), history, epochs, validation)


def refits(recipe: Recipe, corpus: Corpus) -> bool:
    """The lexicon's counts leave the validation split out, so after a refit their difference would rest on it alone."""
    return recipe.refit and len(corpus.dialogues["validation"]) >= LEAST_DIALOGUES


def start_fitter(task: Task[Any], setting: Setting, splits: Sequence[str]) -> Fitter:
    torch.manual_seed(setting.seed)
    model = task.new_model(splits).to(setting.accelerator.device).eval()
    return Fitter(model, task.samples(splits), task.recipe, setting.accelerator, setting.seed, task.fixed_rows(splits))


def _stop_early(
    fitter: Fitter, task: Task[Any], setting: Setting, progress: Progress
) -> tuple[list[dict[str, float]], int]:
    """Leave the model as it was after its best epoch. Returns every epoch's figures, and that epoch's number."""
    recipe, weights = task.recipe, list(fitter.model.parameters())
    history: list[dict[str, float]] = []
    best_epoch = 0
    kept: Arrays = {}
    if state := progress.load("search"):
        fitter.restore(state)
        history, best_epoch = unpacked(state["history"])
        kept = {name: array for name, array in state.items() if name.startswith(("best.", "first"))}
    setting.accelerator.wait_for_everyone()

    while fitter.epochs < min(recipe.max_epochs, best_epoch + recipe.patience):
        if not history:
            logger.info("Training")
        loss, cases = fitter.epoch(), setting.cases
        # The first process alone validates, so that each case counts once and all stop together.
        judged = _judged(cases, task.validation_scores(fitter.model)) if setting.accelerator.is_main_process else None
        ((ranks, of_targets),) = broadcast_object_list([judged])
        history.append({"loss": loss, **summarise(ranks)})
        gains = of_targets - kept.setdefault("first", of_targets)
        # A calibrated model is sound from the start, and on a few dialogues an overfitted one can outrank it by luck.
        if not best_epoch or (
            _merit(history[-1]) > _merit(history[best_epoch - 1])
            and (not getattr(recipe, "calibrate", False) or _likelier(gains, cases))
        ):
            best_epoch = fitter.epochs
            kept |= named("best", weights)
        progress.save("search", fitter.state() | kept | {"history": packed([history, best_epoch])})
        shown = ", validation Recall@10 {recall@10:.3f}, Recall@50 {recall@50:.3f}".format(**history[-1])
        logger.info("Epoch %d: loss %.3f%s", fitter.epochs, loss, "" if setting.corpus.synthetic else shown)
    copy_named("best", kept, weights)
    return history, best_epoch


def _merit(figures: dict[str, float]) -> float:
    return sum(figures[metric] for metric in _MERIT)


def _judged(cases: Sequence[Case], scores: Iterator[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each target's rank and score."""
    rows = [(rank_of(row, case.targets), row[list(case.targets)]) for case, row in zip(cases, scores, strict=True)]
    ranks, of_targets = map(np.concatenate, zip(*rows, strict=True))
    return ranks, of_targets


def _likelier(gains: np.ndarray, cases: Sequence[Case]) -> bool:
    """Whether the targets' log-probabilities have clearly risen."""
    return bool(gains.sum() > 0 and p_values(gains[None], dialogues_of(cases))[0] < _LEVEL)
