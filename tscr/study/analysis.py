"""Turns the runs' ranks into the study's results, which are saved as JSON and are all that the report draws on."""

import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from statistics import mean
from typing import Any

import joblib
import numpy as np

from tscr.evaluation.baselines import Baselines
from tscr.evaluation.metrics import summarise
from tscr.evaluation.protocols import Case, cases_by_protocol
from tscr.evaluation.ranks import Ranked, dialogues_of, rank_protocols
from tscr.evaluation.results import by_popularity, compared, described
from tscr.training.context import RunContext
from tscr.training.hardware import has_bfloat16
from tscr.training.stages import merit

from .examples import choose_examples, published
from .plan import ablations, headline, widths

# Later recommendations count with this one, as in the paper's Figure 3.
_LAST_POSITION = 5
_OURS = "tscr"
_RAW = ("ranks", "coverage", "answers")

Record = dict[str, Any]


def analyse(context: RunContext, records: Sequence[Record], quick: bool, text: bool) -> dict[str, Any]:
    corpus, device = context.corpus, context.accelerator.device
    cases = cases_by_protocol(corpus.dialogues["test"], context.tokenizer)
    baselines = Baselines([corpus.dialogues["train"], corpus.dialogues["validation"]], context.tokenizer)
    runs: dict[str, list[Record]] = {}
    for record in records:
        runs.setdefault(record["system"], []).append(record)
    systems = {name: rank_protocols(cases, scorer) for name, scorer in baselines.by_name.items()}
    systems |= {name: _over_seeds(runs[system.options]) for name, system in headline(text).items()}

    tried = {width: [runs[system.options][0] for system in some] for width, some in widths(quick).items()}

    standard = cases["standard"]
    ranks = {name: ranked["standard"].ranks for name, ranked in systems.items()}
    mentions = baselines.total[[target for case in standard for target in case.targets]]
    is_return = np.array([target in case.mentioned for case in standard for target in case.targets])
    return {
        "dataset": corpus.name,
        "note": corpus.note,
        "quick": quick,
        "dialogues": {name: len(split) for name, split in corpus.dialogues.items()},
        "items": len(corpus.catalogue),
        "machine": {
            "device": device.type,
            "processor": platform.machine(),
            "cores": joblib.cpu_count(only_physical_cores=True),
            "bfloat16": has_bfloat16(device),
            "versions": {name: version(name) for name in ("tscr", "torch", "transformers")},
        },
        "headline": {protocol: _headline(systems, protocol, some) for protocol, some in cases.items()},
        "published": published(corpus.name).get("tables", []),
        "ablations": {
            table: _ablation({name: runs[system.options][0] for name, system in rows.items()}, cases)
            for table, rows in ablations().items()
        }
        | {"width": _ablation({width: max(some, key=_validated) for width, some in tried.items()}, cases)},
        "rates": {
            width: {str(run["recipe"]["learning_rate"]): run["history"][run["epochs"] - 1] for run in some}
            for width, some in tried.items()
        },
        "popularity_bands": {name: by_popularity(each, mentions) for name, each in ranks.items()},
        "returns": {name: _by_group(each, np.where(is_return, "return", "first")) for name, each in ranks.items()},
        "positions": {name: _by_position(each, standard) for name, each in ranks.items()},
        "examples": _examples(context, standard, {name: runs[x.options][0] for name, x in headline(text).items()}),
        "runs": [{name: x for name, x in record.items() if name not in _RAW} for record in records],
    }


def _validated(record: Record) -> float:
    return merit(record["history"][record["epochs"] - 1])


def _over_seeds(records: Sequence[Record]) -> dict[str, Ranked]:
    """Under each protocol, `(seeds, targets)` ranks and the mean coverage."""
    return {
        protocol: Ranked(
            np.array([record["ranks"][protocol] for record in records]),
            {name: mean(record["coverage"][protocol][name] for record in records) for name in coverage},
        )
        for protocol, coverage in records[0]["coverage"].items()
    }


def _headline(systems: Mapping[str, Mapping[str, Ranked]], protocol: str, cases: Sequence[Case]) -> dict[str, Any]:
    """Each recipe is tested against the baseline with the best Recall@10, and each after `tscr` against the last."""
    dialogues, rows = dialogues_of(cases), {}
    for name, ranked in systems.items():
        seeds = [summarise(ranks) for ranks in np.atleast_2d(ranked[protocol].ranks)]
        rows[name] = described(ranked[protocol], dialogues) | {"seeds": seeds}
    ours = [name for name in rows if name.startswith(_OURS)]
    best = max((name for name in rows if name not in ours), key=lambda name: rows[name]["recall@10"])
    for before, name in zip([None, *ours], ours, strict=False):
        rows[name]["p"] = {
            other: compared(systems[name][protocol].ranks, systems[other][protocol].ranks, dialogues)
            for other in dict.fromkeys([best, "KBRD-style", before])
            if other
        }
    return {"best_baseline": best, "rows": rows}


def _ablation(records: Mapping[str, Record], cases: Mapping[str, Sequence[Case]]) -> dict[str, Any]:
    """Each row under every protocol. Under `standard`, it has intervals and its `p` against the first row."""
    dialogues, rows = dialogues_of(cases["standard"]), {}
    first = _over_seeds([next(iter(records.values()))])["standard"]
    for name, record in records.items():
        ranked = _over_seeds([record])
        rows[name] = {"options": record["system"], "epochs": record["epochs"]}
        rows[name] |= {"validation": record["history"][record["epochs"] - 1]}
        rows[name] |= {protocol: summarise(each.ranks) for protocol, each in ranked.items()}
        rows[name]["standard"] = described(ranked["standard"], dialogues)
        rows[name]["p"] = compared(ranked["standard"].ranks, first.ranks, dialogues) if len(rows) > 1 else None
    return rows


def _by_group(ranks: np.ndarray, groups: np.ndarray) -> dict[str, Any]:
    return {str(group): summarise(ranks[..., groups == group]) for group in np.unique(groups)}


def _by_position(ranks: np.ndarray, cases: Sequence[Case]) -> dict[str, Any]:
    """The metrics of a dialogue's first target, its second, and so on."""
    dialogues, so_far = dialogues_of(cases), Counter[int]()
    positions = np.empty(len(dialogues), int)
    for index, dialogue in enumerate(dialogues.tolist()):
        so_far[dialogue] += 1
        positions[index] = min(so_far[dialogue], _LAST_POSITION)
    return {
        f"{position}{'+' * (position == _LAST_POSITION)}": described(Ranked(ranks[..., at], {}), dialogues[at])
        for position in np.unique(positions).tolist()
        for at in [positions == position]
    }


def _examples(context: RunContext, cases: Sequence[Case], records: Mapping[str, Record]) -> list[dict[str, Any]]:
    tokenizer, ids = context.tokenizer, context.corpus.dialogues["test"]["id"][:]

    def with_titles(text: str) -> str:
        for node, start, end in reversed(list(tokenizer.reader.linker.markers(text))):
            text = text[:start] + tokenizer.catalogue.names[node] + text[end:]
        return text

    return [
        {
            "dialogue_id": ids[case.place.dialogue],
            "messages": [{"role": message.role, "content": with_titles(message.content)} for message in case.context],
            "target": tokenizer.catalogue.names[case.targets[0]],
            "answers": {name: record["answers"][number] for name, record in records.items() if name.startswith(_OURS)},
        }
        for number, case in enumerate(choose_examples(context.corpus, cases))
    ]
