"""Takes from the study's KBRD-style baseline what the published KBRD lacks, to see how near the two then are.

python benchmarks/plain_kbrd.py REDIAL_DIR
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from distance import cell

from datasets_scripts import load_corpus
from datasets_scripts.readers.redial_graph import dbpedia_triples
from modeling_tscr import Graph
from tscr.evaluation.protocols import cases_by_protocol
from tscr.evaluation.ranks import rank_protocols
from tscr.study.kbrd import KBRD, KBRDTask
from tscr.study.plan import System
from tscr.training.context import prepare
from tscr.training.hardware import start_accelerator
from tscr.training.progress import Progress
from tscr.training.stages import train_task


class WithoutPrior(KBRDTask):
    def new_model(self, splits: Sequence[str]) -> KBRD:
        model = super().new_model(splits)
        model.item_bias.detach().zero_()
        return model


def main(folder: Path) -> None:
    corpus, accelerator = load_corpus("redial", folder), start_accelerator(1)
    recipe = replace(System("kbrd").recipe(quick=False), refit=False, average_epochs=0)
    dbpedia = Graph.from_triples(len(corpus.catalogue), dbpedia_triples(folder, corpus.catalogue.items))
    graphs = {"The whole graph": corpus.graph, "DBpedia alone": dbpedia}
    print("| No refit, prior or averaging | `standard` | `new` |\n| --- | --- | --- |")
    for name, graph in graphs.items():
        context = prepare(replace(corpus, catalogue=replace(corpus.catalogue, graph=graph)), accelerator, 0, None)
        task = WithoutPrior(context, recipe)
        scorer = partial(task.scores, train_task(task, context, Progress()).model)
        ranked = rank_protocols(
            cases_by_protocol(corpus.dialogues["test"], task.tokenizer, ["standard", "new"]), scorer
        )
        print(f"| {name} | {' | '.join(cell(each.ranks) for each in ranked.values())} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
