"""Pieces of Markdown, for cards and reports."""

import re
from collections.abc import Iterable, Sequence

_MARKUP = re.compile(r"([\\`*_\[\]<>|#&!~${}@:])")


def as_text(text: str) -> str:
    r"""Somebody's text on one line, in which nothing is markup or a link.

    >>> print(as_text("Alien: *the* <b>\nbest"))
    Alien: \*the\* \<b\> best
    """
    text = " ".join(text.split())
    return _MARKUP.sub(lambda mark: ":" if mark[0] == ":" and text[mark.end() :][:1] == " " else f"\\{mark[0]}", text)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
