"""Measures how far each departure from our protocol would carry the paper's models towards its Table 3.

    python benchmarks/distance.py STUDY [--data_dir DIR]

STUDY is the folder of a finished `tscr reproduce --dataset redial`. The rows marked LEAK show a model something at or
after its target. They exist only to explain a published figure, which is why they are here and not in the package.
"""

import argparse
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from datasets import DatasetDict, concatenate_datasets

from datasets_scripts import Corpus, PathFinder, load_corpus
from datasets_scripts.corpus import iter_dialogues
from modeling_tscr import RecommendationPipeline
from modeling_tscr.checkpoint_files import read_run
from modeling_tscr.tokenization_padding import IGNORED, pad_rows
from tscr.checkpoints.folder import load_pipeline
from tscr.checkpoints.markdown import table
from tscr.checkpoints.output import Output
from tscr.evaluation.baselines import Baselines
from tscr.evaluation.metrics import summarise
from tscr.evaluation.protocols import Case, cases_by_protocol
from tscr.evaluation.ranks import rank_cases, rank_protocols
from tscr.evaluation.results import model_scorer
from tscr.models.task import logits_of
from tscr.recipes import load_recipe
from tscr.reports import progress_on_stderr, quieten_loading
from tscr.study.plan import Run, single
from tscr.study.report import cells
from tscr.training.hardware import start_accelerator
from tscr.training.run import run_training

_RECIPES = ("tscr", "tscrkg", "tscrkg-paper")


def cell(ranks: np.ndarray) -> str:
    return cells(summarise(ranks))


def shuffled(corpus: Corpus) -> Corpus:
    """All the dialogues, split 8:1:1 at random."""
    every = concatenate_datasets(list(corpus.dialogues.values()))
    parts = np.split(np.random.default_rng(0).permutation(len(every)), [len(every) * 8 // 10, len(every) * 9 // 10])
    splits = zip(("train", "validation", "test"), parts, strict=True)
    return replace(corpus, dialogues=DatasetDict({name: every.select(np.sort(rows)) for name, rows in splits}))


def ranks_for(
    recommend: RecommendationPipeline, cases: Sequence[Case], sequence: Callable[[Case, list[int]], list[int]]
) -> np.ndarray:
    """The ranks when each case's context, as entities, is replaced by a `sequence` that holds one mask."""
    tokenizer = recommend.tokenizer

    def batches() -> Iterator[dict[str, np.ndarray]]:
        for start in range(0, len(cases), 256):
            some = cases[start : start + 256]
            read = tokenizer.reader.read([case.context for case in some])
            said = (state.nodes for state in read)
            rows = [row[-tokenizer.model_max_length :] for row in map(sequence, some, said, strict=True)]
            arrays = pad_rows([{"input_ids": row} for row in rows], tokenizer.pad_token_id)
            yield arrays | {"labels": np.where(arrays["input_ids"] == tokenizer.mask_token_id, 0, IGNORED)}

    return rank_cases(cases, logits_of(recommend.model, batches())).ranks


def measure(recommend: RecommendationPipeline, corpus: Corpus, recipe: dict[str, Any]) -> dict[str, str]:
    tokenizer, test = recommend.tokenizer, corpus.dialogues["test"]
    cases, mask = cases_by_protocol(test, tokenizer), tokenizer.mask_token_id
    ranks = {name: each.ranks for name, each in rank_protocols(cases, model_scorer(recommend)).items()}
    returns = np.array([case.targets[0] in case.mentioned for case in cases["paper"]])
    finder = PathFinder(corpus.graph, recipe["max_hops"] or None, recipe["max_degree"] or None)
    whole = tokenizer.reader.read([[turn.message for turn in turns] for turns in iter_dialogues(test)])

    def with_paths(said: list[int]) -> list[int]:
        return said[:1] + [node for pair in pairwise(said) for node in (*(finder.find(*pair) or [])[1:-1], pair[1])]

    def with_later(case: Case, said: list[int]) -> list[int]:
        later = whole[case.place.dialogue].messages[case.place.message + 1 :]
        return [*said, mask, *[each.link.node for heard in later for each in heard][:50]]

    def towards(case: Case, said: list[int]) -> list[int]:
        return [*with_paths([*said, case.targets[0]])[:-1], mask]

    found = {f"`{name}`": cell(ranks[name]) for name in ("standard", "both-speakers", "paper")}
    found["`paper`, first mentions"] = cell(ranks["paper"][~returns])
    found["`paper`, repeated items"] = f"{cell(ranks['paper'][returns])} ({returns.mean():.0%} of targets)"
    copied = rank_cases(cases["paper"], Baselines([], tokenizer).copy_last(cases["paper"])).ranks
    best = np.where(returns, np.minimum(copied, ranks["paper"]), ranks["paper"])
    found["`paper`, LEAK: on a repeat, the better of its rank and copy-last"] = cell(best)
    found["`paper`, LEAK: sees the later messages"] = cell(ranks_for(recommend, cases["paper"], with_later))
    if recipe["graph_paths"]:
        honest = ranks_for(recommend, cases["paper"], lambda _, said: [*with_paths(said), mask])
        found["`paper`, paths within the context"] = cell(honest)
        found["`paper`, LEAK: a path to the target too"] = cell(ranks_for(recommend, cases["paper"], towards))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", type=Path)
    parser.add_argument("--data_dir", type=Path)
    parser.add_argument("--cache_dir", type=Path)
    parser.add_argument("--runs", type=Path, default=Path("runs/distance"))
    args = parser.parse_args()
    progress_on_stderr()
    quieten_loading()
    corpus, accelerator = load_corpus("redial", args.data_dir), start_accelerator(1)

    def trained(name: str, on: Corpus, recipe: str, **settings: Any) -> tuple[Path, Corpus]:
        output = Output(args.runs / name, resume=True)
        run_training(on, load_recipe(recipe, refit=False, **settings), output, accelerator, 0, args.cache_dir)
        return output.folder, on

    random, literal = shuffled(corpus), {"own_message": True, "paths_beside_masks": True}
    models = {
        "`tscr`, random split": trained("tscr-random", random, "tscr"),
        "`tscrkg`, random split": trained("tscrkg-random", random, "tscrkg"),
        "`tscrkg --own_message --paths_beside_masks`": trained("tscrkg-literal-samples", corpus, "tscrkg", **literal),
    }
    of_study = {f"`{x}`": (args.study / "runs" / Run(single(x), 0, load_recipe(x)).name, corpus) for x in _RECIPES}
    columns = {
        name: measure(load_pipeline(str(folder)), on, read_run(folder)["recipe"])
        for name, (folder, on) in (of_study | models).items()
    }
    (args.runs / "distance.json").write_text(json.dumps(columns, indent=2))
    rows = max(columns.values(), key=len)
    print(table(["", *columns], ([row, *(column.get(row, "") for column in columns.values())] for row in rows)))


if __name__ == "__main__":
    main()
