"""Does one run of the study, and keeps its record: the rank of every test target under every protocol."""

import json
import time
from collections.abc import Sequence
from contextlib import redirect_stderr
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from datasets_scripts import Corpus
from modeling_tscr import RecommendationPipeline
from tscr.checkpoints.output import Output
from tscr.evaluation.protocols import Case, cases_by_protocol
from tscr.evaluation.ranks import rank_protocols
from tscr.evaluation.results import model_scorer
from tscr.reports import progress_on_stderr, quieten_loading
from tscr.training.context import prepare
from tscr.training.hardware import start_accelerator
from tscr.training.progress import Progress, difference
from tscr.training.run import run_training
from tscr.training.stages import train_task
from tscr.training.storage import write_json

from .examples import choose_examples
from .plan import KBRD, Run

_SHOWN = 3


@dataclass(frozen=True)
class Study:
    """The givens of every run. `corpus` has a test split, and is `without_copies`."""

    corpus: Corpus
    folder: Path
    cache_dir: Path | None
    device: str | None = None

    def record(self, run: Run) -> dict[str, Any] | None:
        """What a finished run has left."""
        if not (file := self._file(run)).exists():
            return None
        record = json.loads(file.read_bytes())
        if changes := difference({"settings": record["recipe"]}, {"data": {}, "settings": asdict(run.recipe)}):
            raise ValueError(f"{file} is from another recipe: {changes}. Choose another --output_dir.")
        return record

    def do(self, run: Run) -> tuple[Run, float]:
        """Train with one thread, so that the result does not depend on how many runs share the machine."""
        log, start = self.folder / "logs" / f"{run.name}.log", time.perf_counter()
        log.parent.mkdir(exist_ok=True)
        with log.open("a", encoding="utf-8", buffering=1) as stream, redirect_stderr(stream):
            progress_on_stderr()
            quieten_loading()
            record = self._kbrd(run) if run.system.base == KBRD else self._recipe(run)
        seconds = time.perf_counter() - start
        facts = {"system": run.system.options, "seed": run.seed, "recipe": asdict(run.recipe), "seconds": seconds}
        write_json(self._file(run), facts | record, indent=None)
        return run, seconds

    def _file(self, run: Run) -> Path:
        return self.folder / "ranks" / f"{run.name}.json"

    def _recipe(self, run: Run) -> dict[str, Any]:
        output = Output(self.folder / "runs" / run.name, resume=True)
        accelerator = start_accelerator(1, self.device)
        recommend = run_training(self.corpus, run.recipe, output, accelerator, run.seed, self.cache_dir)
        cases = cases_by_protocol(self.corpus.dialogues["test"], recommend.tokenizer)
        answers = [_answer(recommend, case) for case in choose_examples(self.corpus, cases["standard"])]
        return _record(cases, model_scorer(recommend), recommend.run) | {"answers": answers}

    def _kbrd(self, run: Run) -> dict[str, Any]:
        from .kbrd import KBRDTask  # PyG is slow to import

        context = prepare(self.corpus, start_accelerator(1, self.device), run.seed, self.cache_dir)
        task = KBRDTask(context, run.recipe)
        trained = train_task(task, context, Progress())
        cases = cases_by_protocol(self.corpus.dialogues["test"], context.tokenizer)
        return _record(cases, lambda some: task.scores(trained.model, some), trained._asdict())


def _record(cases: dict[str, list[Case]], scorer: Any, run: dict[str, Any]) -> dict[str, Any]:
    ranked = rank_protocols(cases, scorer)
    return {
        "epochs": run["epochs"],
        "history": run["history"],
        "ranks": {protocol: each.ranks.tolist() for protocol, each in ranked.items()},
        "coverage": {protocol: each.coverage for protocol, each in ranked.items()},
    }


def _answer(recommend: RecommendationPipeline, case: Case) -> dict[str, Any]:
    """What a live request gives for a case, and where its first target stands in that list."""
    ids = recommend.tokenizer.item_ids
    said = any(message.content.strip() or message.items for message in case.context)
    offered: Sequence[Any] = recommend(list(case.context), top_k=len(ids)) if said else []
    target = ({"rank": rank, **x} for rank, x in enumerate(offered, start=1) if x["id"] == ids[case.targets[0]])
    return {"best": offered[:_SHOWN], "target": next(target, None)}
