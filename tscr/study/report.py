"""Writes the study's results as Markdown."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tscr.checkpoints.markdown import as_text, table
from tscr.reports import printable

from .figures import POSITIONS, SENSITIVITY
from .schedule import duration

_RECALLS = ("recall@1", "recall@10", "recall@50")
_MOST_MESSAGES, _MOST_CHARACTERS = 8, 300

Results = Mapping[str, Any]


def write_report(results: Results) -> str:
    sections = (_opening, _overall, _published, _literal, _graph, _context, _position, _sensitivity, _cases, _runs)
    return printable("\n\n".join(block for section in sections for block in section(results) if block)) + "\n"


def _opening(results: Results) -> Iterator[str]:
    sizes = ", ".join(f"{count:,} {name}" for name, count in results["dialogues"].items())
    machine = results["machine"]
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    yield f"# The TSCR study on {as_text(results['dataset'])}"
    if results["quick"]:
        yield "**This is a quick run, of one seed and one epoch. Its figures only show that the study works.**"
    yield f"{sizes} dialogues, and {results['items']:,} items. {as_text(results['note'])}".strip()
    yield (
        "Table and figure numbers are those of Zou, Sun, Long and Kanoulas (TOIS 2024). Cells are Recall@1 / 10 / 50 "
        "on the test split, under the `standard` protocol unless another is named. The whole catalogue is ranked, and "
        "ties count against a system. Epochs are chosen on validation. Intervals are 95% bootstrap intervals, and each "
        "p is from a paired, two-sided Fisher randomisation test. Both resample dialogues, so neither covers the "
        "variation between seeds. No p is corrected for the number of tests, and .001 is the least that one can be."
    )
    yield (
        f"Device: {machine['device']}, {machine['processor']}, {machine['cores']} cores, "
        f"{'with' if machine['bfloat16'] else 'no'} bfloat16. Each run had one thread. {versions}."
    )


def _overall(results: Results) -> Iterator[str]:
    protocols, standard = results["headline"], results["headline"]["standard"]["rows"]
    yield "## Overall (Tables 3 and 4)"
    yield (
        "Every row learns from the training and validation splits. Those that are trained are refitted on both, and "
        "are means over their seeds."
    )
    header = [f"`{name}`, {each['rows']['tscr']['targets']:,} targets" for name, each in protocols.items()]
    yield table(
        ["", *header], ([name, *(cells(each["rows"][name]) for each in protocols.values())] for name in standard)
    )
    yield table(
        ["", "Recall@10, 95%", "Recall@10 by seed", "MRR", "NDCG@10", "Catalogue coverage@10 / 50"],
        (
            [
                name,
                _interval(row),
                ", ".join(_figure(seed["recall@10"]) for seed in row["seeds"]),
                _figure(row["mrr"]),
                _figure(row["ndcg@10"]),
                cells(row, ("coverage@10", "coverage@50")),
            ]
            for name, row in standard.items()
        ),
    )
    yield table(
        ["Recipe", "Against", "Gap", "p"],
        (
            [name, other, _gaps(row, standard[other]), _chances(chances)]
            for name, row in standard.items()
            for other, chances in row.get("p", {}).items()
        ),
    )
    yield "By how many training messages mention the target:"
    yield _by_group(results["popularity_bands"], {})
    yield "By whether the chat has mentioned it already:"
    yield _by_group(results["returns"], {"first": "First mention", "return": "Mentioned before"})


def _published(results: Results) -> Iterator[str]:
    if results["published"]:
        yield "### Published figures"
        yield "Other people measured these, on other splits or rows, so they rank nothing against the tables above."
        yield table(
            ["", "Recall", "Protocol", "Source"],
            (
                [name, " / ".join(map(_figure, figures)), each["protocol"], each["source"]]
                for each in results["published"]
                for name, figures in each["rows"].items()
            ),
        )


def _literal(results: Results) -> Iterator[str]:
    protocols = list(results["headline"])
    yield "## The paper's literal settings"
    yield "This table, the ablations and Figure 5 have one seed and no refit, so they compare only with each other."
    yield table(
        ["", *(f"`{name}`" for name in protocols), "Epochs"],
        (
            [name, *(cells(row[protocol]) for protocol in protocols), str(row["epochs"])]
            for name, row in results["ablations"]["literal"].items()
        ),
    )


def _graph(results: Results) -> Iterator[str]:
    yield "## The graph's two parts (Tables 5 and 6)"
    yield _ablation(results["ablations"]["graph"])


def _context(results: Results) -> Iterator[str]:
    yield "## Items and other entities in the context (Tables 7 to 10)"
    yield _ablation(results["ablations"]["context of tscr"])
    yield _ablation(results["ablations"]["context of tscrkg"])


def _position(results: Results) -> Iterator[str]:
    yield "## Position in the dialogue (Figures 3 and 4)"
    yield f"![Recall by the target's position among its dialogue's targets, with 95% intervals]({POSITIONS})"
    yield _by_group({name: row for name, row in results["positions"].items() if name.startswith("tscr")}, {})


def _sensitivity(results: Results) -> Iterator[str]:
    yield "## Width and mask proportion (Figure 5)"
    yield f"![Recall of tscr by width and by mask proportion, with 95% intervals]({SENSITIVITY})"
    yield "Each width has the learning rate that did best on validation, among these:"
    rates = ([width, rate, cells(row)] for width, rows in results["rates"].items() for rate, row in rows.items())
    yield table(["Width", "Learning rate", "Validation"], rates)
    yield _ablation(results["ablations"]["width"], "Width")
    yield _ablation(results["ablations"]["mask proportion"], "Mask proportion")


def _cases(results: Results) -> Iterator[str]:
    yield "## Two cases (Table 11)"
    yield "Each model is its first seed, asked as in live use, so items that the chat mentions are left out."
    for case in results["examples"]:
        yield f"### Dialogue {as_text(case['dialogue_id'])}"
        said = case["messages"][-_MOST_MESSAGES:]
        yield "\n".join(f"- **{x['role']}:** {as_text(x['content'][:_MOST_CHARACTERS])}" for x in said)
        yield f"The next message offers **{as_text(case['target'])}**."
        yield table(
            ["", "Its best items", "Reason for the best", "Rank of the target", "Path to the target"],
            (
                [
                    name,
                    "; ".join(as_text(item["title"]) for item in answer["best"]),
                    "".join(as_text(item["because"]) for item in answer["best"][:1]),
                    f"{answer['target']['rank']:,}" if answer["target"] else "left out",
                    _path(answer["target"]) if answer["target"] else "",
                ]
                for name, answer in case["answers"].items()
            ),
        )


def _runs(results: Results) -> Iterator[str]:
    systems: dict[str, list[Results]] = {}
    for run in results["runs"]:
        systems.setdefault(run["system"], []).append(run)
    yield "## The runs"
    yield (
        "Each but `kbrd` is `tscr train --threads 1 --seed SEED --recipe` with these options. A time includes scoring, "
        f"and any wait for the cache. Together they took {duration(sum(run['seconds'] for run in results['runs']))}."
    )
    yield table(
        ["", "Seeds", "Epochs chosen", "Time"],
        (
            [
                f"`{name}`",
                *(", ".join(str(run[column]) for run in runs) for column in ("seed", "epochs")),
                ", ".join(duration(run["seconds"]) for run in runs),
            ]
            for name, runs in systems.items()
        ),
    )


def _ablation(rows: Results, corner: str = "") -> str:
    return table(
        [corner, "Validation", "Test", "Recall@10, 95%", "p against the first row"],
        (
            [as_text(name), cells(x["validation"]), cells(x["standard"]), _interval(x["standard"]), _chances(x["p"])]
            for name, x in rows.items()
        ),
    )


def _by_group(systems: Results, titles: Mapping[str, str]) -> str:
    groups = next(iter(systems.values()))
    header = [f"{titles.get(name, name)} ({group['targets']:,} targets)" for name, group in groups.items()]
    return table(["", *header], ([name, *map(cells, row.values())] for name, row in systems.items()))


def _path(item: Results) -> str:
    edges = ("{head} → {relation} → {tail}".format(**edge) for edge in item["path"])
    return as_text("; ".join(edges) or f"none; {item['because']}")


def _figure(value: float, sign: str = "") -> str:
    return f"{value:{sign}.3f}".replace("0.", ".", 1)


def cells(metrics: Results, names: Sequence[str] = _RECALLS) -> str:
    return " / ".join(_figure(metrics[name]) for name in names)


def _gaps(ours: Results, theirs: Results) -> str:
    return " / ".join(_figure(ours[name] - theirs[name], "+") for name in _RECALLS)


def _interval(metrics: Results) -> str:
    return " to ".join(map(_figure, metrics["intervals"]["recall@10"]))


def _chances(chances: Results | None) -> str:
    return cells(chances) if chances else ""
