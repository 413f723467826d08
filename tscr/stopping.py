"""Chooses the number of epochs on the validation split."""

import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np
from accelerate.utils import broadcast_object_list
from torch import nn

from .evaluation import dialogues_of
from .metrics import rank_of, summarise
from .protocols import Case
from .recipe import Recipe
from .uncertainty import p_values

logger = logging.getLogger(__name__)

# A sum is steadier than any one of its parts.
_MERIT = ("recall@10", "recall@50", "mrr")
# For a two-sided test of which only one side counts.
_LEVEL = 0.1


def stop_early(
    model: nn.Module,
    losses: Iterator[float],
    cases: Sequence[Case],
    scores: Callable[[], Iterator[np.ndarray]],
    recipe: Recipe,
    show_recall: bool,
) -> tuple[list[dict[str, float]], int]:
    """Leave the model as it was after its best epoch. Returns every epoch's figures, and that epoch's number."""
    history: list[dict[str, float]] = []
    best_merit, best_epoch, best_weights, first = -1.0, 0, {}, None
    for epoch, loss in enumerate(islice(losses, recipe.max_epochs), start=1):
        # All processes go by the first one's figures, so that they stop together.
        ((ranks, of_targets),) = broadcast_object_list([_judged(cases, scores())])
        history.append({"loss": loss, **summarise(ranks)})
        shown = ", validation Recall@10 {recall@10:.3f}, Recall@50 {recall@50:.3f}".format(**history[-1])
        logger.info("Epoch %d: loss %.3f%s", epoch, loss, shown if show_recall else "")
        # A calibrated model is sound from the start, and on a few dialogues an overfitted one can outrank it by luck.
        doubted = first is not None and getattr(recipe, "calibrate", False) and not _likelier(of_targets - first, cases)
        first = of_targets if first is None else first
        if (merit := sum(history[-1][metric] for metric in _MERIT)) > best_merit and not doubted:
            best_merit, best_epoch = merit, epoch
            best_weights = {name: weight.detach().clone() for name, weight in model.named_parameters()}
        elif epoch - best_epoch >= recipe.patience:
            break
    model.load_state_dict(best_weights, strict=False)
    return history, best_epoch


def _judged(cases: Sequence[Case], scores: Iterator[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each target's rank and score."""
    rows = [(rank_of(row, case.targets), row[list(case.targets)]) for case, row in zip(cases, scores, strict=True)]
    ranks, of_targets = map(np.concatenate, zip(*rows, strict=True))
    return ranks, of_targets


def _likelier(gains: np.ndarray, cases: Sequence[Case]) -> bool:
    """Whether the targets' log-probabilities have clearly risen."""
    return bool(gains.sum() > 0 and p_values(gains[None], dialogues_of(cases))[0] < _LEVEL)
