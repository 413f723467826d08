"""How often a model obeys the limits of some requests, and how long it takes to read one of their turns.

    python benchmarks/limits.py CHECKPOINT REQUESTS [CHECKPOINT REQUESTS ...]

A line of REQUESTS is {"messages": [...], "passing": [ids], "kind": [ids] or null, "first": [ids] or null}. `passing`
has the items that are known to meet every limit, `kind` those that are the kind of thing asked for, and `first` those
that may come first under the order asked for.
"""

import json
import statistics
import sys
import time
from itertools import batched
from pathlib import Path
from typing import Any

from tscr.checkpoints.folder import load_pipeline

_TOP_K = 5
_MEASURES = ("limits", "limits and kind", "no value fails")


def obeyed(found: list[dict[str, Any]], case: dict[str, Any], offered: set[str]) -> tuple[bool, bool, bool]:
    """Whether an answer meets a case by each of `_MEASURES`. An empty one does only if nothing on offer would.

    A result that is marked as having no value in a limited column counts against the last measure alone.
    """
    passing, kind = offered.intersection(case["passing"]), offered if case["kind"] is None else set(case["kind"])
    ids = [item["id"] for item in found]
    sure = {item["id"] for item in found if not item["because"].endswith(" listed")}
    first = offered.intersection(case["first"] or ())
    is_answered = bool(sure) if passing & kind else passing.issuperset(ids)
    is_met = is_answered and sure <= passing and (not first or ids[0] in first)
    return is_met, is_met and sure <= kind, is_met and passing.issuperset(ids)


def main() -> None:
    rows, milliseconds = [], []
    for checkpoint, requests in batched(sys.argv[1:], 2, strict=True):
        recommend: Any = load_pipeline(checkpoint, "cpu")
        catalogue = recommend.tokenizer.catalogue
        offered = {item.id for item, in_stock in zip(catalogue, catalogue.in_stock, strict=True) if in_stock}
        cases = [json.loads(line) for line in Path(requests).read_text(encoding="utf-8").splitlines()]
        own = [obeyed(recommend(case["messages"], top_k=_TOP_K), case, offered) for case in cases]
        print(json.dumps({"requests": requests} | _means(own)))
        rows += own
        for text in (message["content"] for case in cases for message in case["messages"] if message["role"] == "user"):
            start = time.perf_counter()
            recommend.tokenizer.state(text)
            milliseconds.append(1000 * (time.perf_counter() - start))
    print(json.dumps(_means(rows) | {"median ms to read a turn": round(statistics.median(milliseconds), 2)}))


def _means(rows: list[tuple[bool, bool, bool]]) -> dict[str, float]:
    means = (round(statistics.fmean(column), 3) for column in zip(*rows, strict=True))
    return {"cases": len(rows)} | dict(zip(_MEASURES, means, strict=True))


if __name__ == "__main__":
    main()
