"""Estimates the time of the study's runs, and does them side by side, longest first."""

import logging
import time
from collections.abc import Sequence

import joblib
import numpy as np
import psutil

from tscr.models.cloze import ClozeRecipe
from tscr.models.plus import PlusRecipe
from tscr.recipes import load_recipe
from tscr.training.context import RunContext
from tscr.training.threads import allowed_threads
from tscr.training.trainer import Trainer

from .plan import Run
from .runs import Study

logger = logging.getLogger(__name__)

_PROBE_STEPS = 5
# Rough factors, judged from runs on ReDial. The first are in epochs of `tscr`.
_PLUS_EPOCH, _KBRD_EPOCH, _SETUP, _RGCN_STEP = 4.5, 2.0, 6.0, 0.1
_WITH_PATHS, _WITH_LONG_PATHS = 1.9, 2.6
_SHARE_THAT_GROWS_WITH_WIDTH = 0.7
_BYTES_FOR_A_RUN = 2e9
_BYTES_FOR_A_DIALOGUE = 1e5


def choose_workers(context: RunContext) -> int:
    """One run for each core that the memory allows, or one on a GPU."""
    if context.accelerator.device.type != "cpu":
        return 1
    needed = _BYTES_FOR_A_RUN + _BYTES_FOR_A_DIALOGUE * len(context.corpus.dialogues["train"])
    return max(1, min(allowed_threads(), int(psutil.virtual_memory().available / needed)))


def estimate(runs: Sequence[Run], context: RunContext) -> list[float]:
    """Each run's seconds if it never stops early, from a few timed steps of `tscr` on this corpus and machine."""
    recipe = load_recipe("tscr")
    task, accelerator = recipe.task(context), context.accelerator
    model, samples = task.new_model(["train"]).to(accelerator.device), task.samples(["train"])
    size = min(len(samples), _PROBE_STEPS * recipe.batch_size)
    trainer = Trainer(model, samples, recipe, accelerator, 0, size=size)
    trainer.epoch()
    start = time.perf_counter()
    trainer.epoch()
    epoch = (time.perf_counter() - start) * len(samples) / size
    return [epoch * _in_epochs(run, recipe.hidden_size) for run in runs]


def finish_time(seconds: Sequence[float], workers: int) -> float:
    """When the last worker is done, if each takes the longest run left.

    >>> finish_time([1, 5, 3, 2], workers=2)
    6.0
    """
    loads = np.zeros(workers)
    for each in sorted(seconds, reverse=True):
        loads[loads.argmin()] += each
    return float(loads.max())


def do_runs(study: Study, runs: Sequence[Run], seconds: Sequence[float], workers: int) -> None:
    left = {run.name: each for run, each in zip(runs, seconds, strict=True)}
    jobs = (joblib.delayed(study.do)(run) for run in sorted(runs, key=lambda run: -left[run.name]))
    done = joblib.Parallel(min(workers, len(runs)), batch_size=1, return_as="generator_unordered")(jobs)
    for number, (run, took) in enumerate(done, start=1):
        logger.info("%d of %d: %s, seed %d, took %s", number, len(runs), run.system.options, run.seed, duration(took))


def duration(seconds: float) -> str:
    """
    >>> duration(42), duration(400), duration(9000)
    ('42 s', '7 min', '2.5 h')
    """
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _in_epochs(run: Run, usual_width: int) -> float:
    recipe, setup = run.recipe, _SETUP
    if isinstance(recipe, PlusRecipe):
        epoch = _PLUS_EPOCH * recipe.networks
    elif isinstance(recipe, ClozeRecipe):
        epoch = 1 + _SHARE_THAT_GROWS_WITH_WIDTH * (recipe.hidden_size / usual_width - 1)
        epoch *= 1 if not recipe.graph_paths else _WITH_PATHS if recipe.max_hops else _WITH_LONG_PATHS
        setup += _RGCN_STEP * recipe.rgcn_steps * recipe.graph_seeding
    else:
        epoch = _KBRD_EPOCH
    return (1 + recipe.refit) * (setup + epoch * recipe.max_epochs)
