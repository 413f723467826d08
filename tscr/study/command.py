"""Runs whatever of the study is not yet done, and writes the report."""

import json
import logging
from dataclasses import replace
from pathlib import Path

from datasets import DatasetDict

from datasets_scripts import Corpus
from datasets_scripts.corpus import count_targets, hold_out_newest, no_targets
from datasets_scripts.limits import check_size
from datasets_scripts.overlap import without_copies
from tscr.checkpoints.output import check_writable
from tscr.training.context import prepare
from tscr.training.hardware import start_accelerator
from tscr.training.progress import difference
from tscr.training.storage import HALF_WRITTEN, make_private, write_json, write_whole

from .analysis import analyse
from .figures import draw_figures
from .plan import plan
from .report import write_report
from .runs import Study
from .schedule import choose_workers, do_runs, duration, estimate, finish_time

logger = logging.getLogger(__name__)

_IDENTITY = "study.json"


def reproduce(
    corpus: Corpus,
    folder: Path,
    cache_dir: Path | None = None,
    quick: bool = False,
    text: bool = False,
    workers: int | None = None,
    only_estimate: bool = False,
    device: str | None = None,
) -> Path | None:
    """Gives the report's file. `folder` is empty, or holds this same study."""
    if workers is not None and workers < 1:
        raise ValueError(f"--workers must be at least 1, not {workers}.")
    check_size(corpus)
    study = Study(without_copies(_with_test_split(corpus)), folder, cache_dir, device)
    identity = {"data": study.corpus.fingerprints, "settings": {"quick": quick}}
    if (folder / _IDENTITY).exists():
        if changes := difference(json.loads((folder / _IDENTITY).read_bytes()), identity):
            raise ValueError(f"{folder} holds another study: {changes}. Choose another --output_dir.")
    elif folder.is_dir() and any(not file.name.startswith(HALF_WRITTEN) for file in folder.iterdir()):
        raise ValueError(f"{folder} is not empty, and holds no study. Choose another --output_dir.")
    check_writable(folder)

    context = prepare(study.corpus, start_accelerator(1, device), 0, cache_dir)
    if not count_targets(context.corpus.dialogues["test"], first_message=False):
        raise no_targets(corpus, "test")
    runs = plan(quick, text)
    left = [run for run in runs if study.record(run) is None]
    logger.info("The study has %d runs, of which %d are finished.", len(runs), len(runs) - len(left))
    if left:
        workers, seconds = workers or choose_workers(context), estimate(left, context)
        encoding = ", plus the time to encode the messages" * text
        took = duration(finish_time(seconds, workers))
        logger.info("Estimated time: about %s, %d at a time%s. Early stopping shortens that.", took, workers, encoding)
    if only_estimate:
        return None
    if not corpus.is_public:
        make_private(folder)  # the report quotes dialogues
    if left:
        write_json(folder / _IDENTITY, identity)
        do_runs(study, left, seconds, workers or 1)

    results = analyse(context, [record for record in map(study.record, runs) if record], quick, text)
    write_json(folder / "results.json", results)
    draw_figures(results, folder)
    write_whole(folder / "report.md", write_report(results).encode())
    return folder / "report.md"


def _with_test_split(corpus: Corpus) -> Corpus:
    """Without one, the validation split is tested on, and the newest training dialogues take its place."""
    splits = corpus.dialogues
    if "test" in splits:
        return corpus
    older, newest = (splits["train"].select(rows) for rows in hold_out_newest(range(len(splits["train"]))))
    note = f"{corpus.note} There is no test split, so the validation split stands in for it.".strip()
    return replace(corpus, dialogues=DatasetDict(train=older, validation=newest, test=splits["validation"]), note=note)
