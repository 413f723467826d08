"""Results as text for a terminal."""

import sys
from collections.abc import Sequence
from typing import Any

_COLUMNS = ("recall@1", "recall@10", "recall@50", "mrr", "ndcg@10", "ndcg@50")


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that a title cannot steer the terminal."""
    return "".join(letter if letter.isprintable() or letter == "\n" else ascii(letter)[1:-1] for letter in text)


def show(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def format_results(results: Sequence[dict[str, Any]]) -> str:
    """A table for each result of `evaluate_split`, then the corpus's note."""
    lines = []
    for result in results:
        lines += [
            "{dataset}, {split} split, {protocol} protocol, {targets:,} targets".format(**result),
            " " * 12 + "".join(f"{column:>11}" for column in _COLUMNS),
        ]
        for name, metrics in {"model": result, **result["baselines"]}.items():
            lines.append(f"  {name:<10}" + "".join(f"{metrics[column]:>11.3f}" for column in _COLUMNS))
        lines.append("")
    return "\n".join([*lines, results[0]["note"]]).strip()


def format_recommendations(recommendations: Sequence[dict[str, Any]]) -> str:
    return (
        "\n".join(
            f"{rank:>2}. {item['title']}  [{item['score']:.3f}]  {item['because']}"
            for rank, item in enumerate(recommendations, start=1)
        )
        or "Nothing is left to recommend."
    )


def format_mentions(mentions: Sequence[Any]) -> str:
    return "Understood: " + ("; ".join(f"{each.entity} ({each.polarity})" for each in mentions) or "no title or name")
