"""Results as text for a terminal."""

import logging
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_COLUMNS = ("recall@1", "recall@10", "recall@50", "mrr", "ndcg@10", "ndcg@50")
_JUDGED = ("recall@10", "mrr")
# A level of .05, shared between those two tests.
_LEVEL = 0.05 / len(_JUDGED)
# Below either, the interval of a recall can be over .14 wide.
_LEAST_DIALOGUES, _LEAST_TARGETS = 50, 200


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that a title cannot steer the terminal."""
    return "".join(letter if letter.isprintable() or letter == "\n" else ascii(letter)[1:-1] for letter in text)


def show(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


def progress_on_stderr() -> None:
    """Show the package's notes, unless the program has set up logging of its own."""
    for logger in map(logging.getLogger, ("tscr", "datasets_scripts")):
        logger.setLevel(logger.level or logging.INFO)
        if not logger.hasHandlers():
            logger.addHandler(_Notes())


def quieten_loading() -> None:
    """A checkpoint loads and saves in a blink, so Transformers' progress bars are only noise."""
    from transformers.utils.logging import set_tqdm_hook

    set_tqdm_hook(lambda factory, args, kwargs: factory(*args, **kwargs | {"disable": True}))


def format_run(run: dict[str, Any]) -> str:
    """What there is to say of a finished run's accuracy."""
    if run.get("sources") == ["catalogue"]:
        return "A catalogue alone has nothing to measure accuracy on. `tscr evaluate --requests` measures it on yours."
    return format_results(run["results"])


def format_results(results: Sequence[dict[str, Any]], with_bands: bool = False) -> str:
    """A table and a verdict for each of `evaluation.results`, then the corpus's note."""

    def row(name: str, metrics: dict[str, Any]) -> str:
        return f"  {name:<10}" + "".join(f"{metrics[column]:>11.3f}" for column in _COLUMNS)

    lines = []
    for result in results:
        lines += [
            "{dataset}, {split} split, {protocol} protocol, {targets:,} targets".format(**result),
            " " * 12 + "".join(f"{column:>11}" for column in _COLUMNS) + "  coverage@10   recall@10, 95%",
        ]
        for name, metrics in {"model": result, **result["baselines"]}.items():
            low, high = metrics["intervals"]["recall@10"]
            lines.append(f"{row(name, metrics)}{metrics['coverage@10']:>13.3f}   {low:.3f} to {high:.3f}")
        lines += _verdict(result)
        if with_bands:
            lines += ["", "The model, by how often training mentions the target"]
            bands = result["popularity_bands"].items()
            lines += [f"{row(name, metrics)}{metrics['targets']:>13,} targets" for name, metrics in bands]
        lines.append("")
    return "\n".join([*lines, results[0]["note"] if results else ""]).strip()


def format_requests(result: dict[str, Any]) -> str:
    """A table and a verdict for what `evaluate_requests` gave."""
    metrics = list(result["intervals"])
    lines = [
        f"{result['cases']:,} requests",
        " " * 12 + "".join(f"{x:>11}" for x in metrics) + f"   {metrics[-1]}, 95%",
    ]
    for name, row in {"model": result, **result["baselines"]}.items():
        low, high = row["intervals"][metrics[-1]]
        lines.append(f"  {name:<10}" + "".join(f"{row[x]:>11.3f}" for x in metrics) + f"   {low:.3f} to {high:.3f}")
    return "\n".join([*lines, _standing(result, (metrics[0], metrics[-1]))])


def _standing(result: dict[str, Any], judged: Sequence[str]) -> str:
    """The model is behind where it clearly loses on a `judged` metric, and else ahead where it clearly wins on one."""
    names: dict[str, list[str]] = {"BEHIND": [], "ahead of": [], "too close to tell from": []}
    for name, baseline in result["baselines"].items():
        gaps = [result[metric] - baseline[metric] for metric in judged if baseline["p"][metric] < _LEVEL]
        names["too close to tell from" if not gaps else "ahead of" if min(gaps) > 0 else "BEHIND"].append(name)
    return "  The model is " + "; ".join(f"{how} {', '.join(some)}" for how, some in names.items() if some) + "."


def _verdict(result: dict[str, Any]) -> list[str]:
    lines = [_standing(result, _JUDGED)]
    if result["dialogues"] < _LEAST_DIALOGUES or result["targets"] < _LEAST_TARGETS:
        lines.append(
            "  The {split} split is too small to tell any but a large gap from chance: "
            "it has {targets} targets in {dialogues} dialogues.".format(**result)
        )
    return lines


def format_summary(facts: dict[str, Any]) -> str:
    """What `summarise_corpus` found."""

    def by_split(key: str) -> str:
        return f"{facts[key]:,} (" + ", ".join(f"{each[key]:,} {name}" for name, each in facts["splits"].items()) + ")"

    def counted(pairs: Iterable[Any]) -> str:
        return "; ".join(f"{name:.60} ({count:,})" for name, count in pairs) or "none"

    def some(key: str) -> str:
        count, examples = facts[key]["count"], [f"{example:.80}" for example in facts[key]["examples"]]
        return f"{count:,}: {', '.join(examples)}{', ...' * (count > len(examples))}" if count else "none"

    links = {kind: counted(link.values() for link in found) for kind, found in facts["commonest_links"].items()}
    shares = facts["share_of_messages_with_a_link"], facts["share_of_messages_with_an_item"]
    lines = {
        "Dialogues": by_split("dialogues"),
        "Targets": by_split("targets"),
        "Messages": "{:,}, of which {:.0%} have a link and {:.0%} an item".format(facts["messages"], *shares),
        "Commonest links, items": links["items"],
        "Commonest links, others": links["entities"],
        "Catalogue": "{items:,} items, {entities:,} other entities, {edges:,} edges".format(**facts),
        "Commonest relations": counted(facts["commonest_relations"].items()),
        "Unknown ids": some("unknown_ids"),
        "Items without edges": some("items_without_edges"),
        "Dialogues in two splits": some("dialogues_in_two_splits"),
    }
    if not facts["splits"]:
        lines = {
            name: lines[name] for name in ("Catalogue", "Commonest relations", "Unknown ids", "Items without edges")
        }
    if facts["items_not_offered"]["count"]:
        lines["Items not offered"] = some("items_not_offered")
    if (step := facts["linked_one_dialogue_in"]) > 1:
        lines["Note"] = f"links are counted in one dialogue in {step}, so targets that no list gives are an estimate"
    tables = (
        "\n".join([f"Columns of the {table}", *(f"  {name:<22.60} {note}" for name, note in notes.items()), ""])
        for table, notes in facts["columns"].items()
    )
    return "\n".join([*tables, *(f"{name + ':':<25}{text}" for name, text in lines.items())])


def format_recommendations(recommendations: Sequence[dict[str, Any]], understood: Mapping[str, Any]) -> str:
    return "\n".join(
        f"{rank:>2}. {item['title']}  [{item['score']:.3f}]  {item['because']}"
        for rank, item in enumerate(recommendations, start=1)
    ) or format_nothing_left(understood)


def format_nothing_left(understood: Mapping[str, Any]) -> str:
    """Why an answer is empty, from what `understand` gave."""
    if blocking := [limit["description"] for limit in understood["blocked_by"]]:
        which = "one of these" if len(blocking) > 1 else "this one"
        return f"Nothing meets all the limits. Loosen {which}: {'; '.join(blocking):.500}."
    return "Nothing is left to recommend."


def format_limits(understood: Mapping[str, Any]) -> str:
    """A line for the limits that stand, and one for each kind of thing that could not be obeyed."""
    lines = {
        "Limits": [limit["description"] for limit in (*understood["limits"], *understood["order"])],
        "Not understood, and so not applied": [f'"{part["text"]}"' for part in understood["unread"]],
        "The catalogue cannot tell which items are meant by": [f'"{word}"' for word in understood["untold"]],
    }
    return "\n".join(f"{label}: {'; '.join(parts):.500}" for label, parts in lines.items() if parts)


def format_understood(mentions: Sequence[Any], understood: Mapping[str, Any]) -> str:
    """The names, the words that describe what is wanted and what is not, and the limits."""
    parts = [f"{each.entity} ({each.polarity})" for each in mentions]
    named = {word for each in mentions for word in each.entity.casefold().split()}
    for label, words in (("looking for", understood["wanted"]), ("without", understood["unwanted"])):
        if own := [word for word in words if word.casefold() not in named]:
            parts.append(f"{label} {', '.join(own):.200}")
    return f"Understood: {'; '.join(parts) or 'no title or name'}\n{format_limits(understood)}".rstrip()
