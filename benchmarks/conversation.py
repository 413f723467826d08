"""Scores `reply` on written conversations, by the catalogue's own values.

    python benchmarks/conversation.py CASES --checkpoint ikea=runs/ikea [--checkpoint imdb=runs/imdb] [--misses]

Each line of CASES has a `catalogue`, the customer's `turns`, in which {1} to {5} stand for the titles last shown, and
what to `expect` of the last turn: its `kind`, and perhaps `positions`, a `position`, a `column` and a `direction`.
"""

import argparse
import json
import re
import statistics
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from modeling_tscr import RecommendationPipeline
from tscr.checkpoints.folder import load_pipeline
from tscr.reports import quieten_loading

Item = dict[str, Any]


def converse(recommend: RecommendationPipeline, turns: list[str], times: list[float]) -> tuple[Item, list[Item]]:
    """The last reply, and the list that was shown before it."""
    messages: list[Item] = []
    shown: list[Item] = []
    for text in turns:
        shown = messages[-1]["recommendations"] if messages and messages[-1]["status"] == "ok" else shown
        for place, item in enumerate(shown, 1):
            text = text.replace(f"{{{place}}}", item["title"])
        messages.append({"role": "user", "content": text})
        start = time.perf_counter()
        messages.append(recommend.reply(messages))
        times.append(time.perf_counter() - start)
    return messages[-1], shown


def value(item: Item, column: str) -> Any:
    """A field, by its name without marks."""
    fields = {re.sub(r"[\W_]", "", name): each for name, each in item["fields"].items()}
    return fields.get(re.sub(r"[\W_]", "", column).removeprefix("variant"))


def is_right(expect: Item, turn: Item, shown: list[Item]) -> bool:
    kind, status, column = expect["kind"], turn["status"], expect.get("column")
    positions = expect.get("positions") or [expect.get("position")]
    meant = [shown[place - 1] for place in positions if place and place <= len(shown)] or shown
    ids, is_new = {item["id"] for item in meant}, not {x["id"] for x in shown}.intersection(turn["items"])
    likes, dislikes = ({x["item_id"] for x in turn["understood"][key]} for key in ("likes", "dislikes"))
    sign = 1 if expect.get("direction") in ("higher", "highest") else -1
    match kind:
        case "like" | "dislike":
            own, others = (likes, dislikes) if kind == "like" else (dislikes, likes)
            return status in ("ok", "no_match") and own & {x["id"] for x in shown} == ids and not others & ids
        case "more":
            return status in ("ok", "no_match") and is_new and not likes & ids
        case "compare":
            bound = max((sign * x for item in meant if (x := value(item, column or "")) is not None), default=None)
            limits = [x for x in turn["understood"]["limits"] if x["operator"] == "<>"[sign > 0]]
            if bound is None:
                return "could not apply" in turn["content"] or bool(limits)
            return any(abs(sign * x["value"] - bound) < 1e-3 for x in limits) and status in ("ok", "no_match")
        case "pick":
            values = {item["id"]: sign * x for item in meant if (x := value(item, column or "")) is not None}
            return status == "answer" and {*turn["items"]} == {x for x in values if values[x] == max(values.values())}
        case "question":
            about = [item for item in meant if item["id"] in turn["items"]]
            is_about = bool(about) and ids >= {*turn["items"]} and all(x["title"] in turn["content"] for x in meant)
            return status == "answer" and is_about and all(says(turn["content"], x, column) for x in about)
        case "unknown_fact":
            return status == "answer" and bool(re.search("does not say|is listed|description of", turn["content"]))
        case "off_topic":
            return status == "not_understood"
        case "missing":
            return bool(re.search("do not have|found nothing", turn["content"]))
        case "social":
            return status == "answer" and "does not say" not in turn["content"]
    return status in ("ok", "no_match") and not (likes | dislikes) & {x["id"] for x in shown}


def says(content: str, item: Item, column: str | None) -> bool:
    """Whether an answer gives an item's value, and does not claim that the catalogue has none."""
    if (own := value(item, column) if column else None) is None:
        return bool(column) or "does not say" not in content
    first = own[0] if isinstance(own, list) else own
    text = ("yes" if first else "no") if isinstance(first, bool) else " ".join(str(first).split())[:30]
    return "does not say" not in content and text.replace(",", "").casefold() in content.replace(",", "").casefold()


def main(file: Path, checkpoints: list[str], misses: bool) -> None:
    quieten_loading()
    models = {name: load_pipeline(path) for name, _, path in (each.partition("=") for each in checkpoints)}
    results, times = defaultdict(list), list[float]()
    for case in map(json.loads, file.read_text(encoding="utf-8").splitlines()):
        turn, shown = converse(models[case["catalogue"]], case["turns"], times)
        results[case["expect"]["kind"]].append(right := is_right(case["expect"], turn, shown))
        if misses and not right:
            print(case["catalogue"], " // ".join(case["turns"]), *case["expect"].values())
            print(f"    {turn['status']}: {turn['content'].partition('\n')[0]:.170}")
    for kind, some in (results | {"all": [x for own in results.values() for x in own]}).items():
        print(f"| {kind} | {sum(some)} of {len(some)} |")
    print(f"Median reply: {1000 * statistics.median(times):.1f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--checkpoint", action="append", required=True, metavar="CATALOGUE=FOLDER")
    parser.add_argument("--misses", action="store_true", help="print each conversation that went wrong")
    main(*vars(parser.parse_args()).values())
