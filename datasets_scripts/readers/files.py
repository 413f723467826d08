"""Text and JSON files, and the error that names a place in a file."""

import json
import re
from collections.abc import Iterable, Iterator
from importlib.resources.abc import Traversable
from typing import Any, NamedTuple

Origin = Traversable | str
"""A file, or the name of a table in memory."""

_ARRAY_TO_A_LINE = re.compile(r"\s*\[.*\][ \t]*\n\s*\[")


class DataError(ValueError):
    """A file that cannot be used. The message names the file, the line and the remedy."""

    def __init__(self, source: Origin, line: int | None, problem: str) -> None:
        self.source, unit = source, "row" if isinstance(source, str) else "line"
        super().__init__(f"{source}{'' if line is None else f', {unit} {line}'}: {problem}")


class Records(NamedTuple):
    """Rows or JSON values, each with its line."""

    source: Origin
    rows: Iterable[tuple[int, Any]]


def read_text(file: Traversable) -> str:
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DataError(file, line, "this is not UTF-8 text. Save the file as UTF-8.") from None
    if "\0" in text:
        raise DataError(file, None, "this is not UTF-8 text. Save the file as UTF-8.")
    return text


def read_json(file: Traversable) -> Any:
    return _parse_json(file, read_text(file), 1)


def read_records(file: Traversable, array_to_a_line: bool = False) -> Iterator[tuple[int, Any]]:
    """JSON values with their lines, from a file with one to a line or from one array."""
    text = read_text(file)
    # Lines that each hold a list of messages start with a bracket too.
    if not text.lstrip().startswith("[") or array_to_a_line or _ARRAY_TO_A_LINE.match(text):
        for line, record in enumerate(text.split("\n"), start=1):
            if record.strip():
                yield line, _parse_json(file, record, line)
        return
    decoder, offset, line = json.JSONDecoder(), text.index("[") + 1, text.count("\n", 0, text.index("[")) + 1
    for record in _parse_json(file, text, 1):
        start = offset
        while text[start] in ", \t\n":
            start += 1
        line += text.count("\n", offset, start)
        yield line, record
        offset = decoder.raw_decode(text, start)[1]
        line += text.count("\n", start, offset)


def _parse_json(file: Traversable, text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        problem = f"this is not whole JSON ({error.msg}, column {error.colno}). Mend it, or export the file again."
        raise DataError(file, first_line + error.lineno - 1, problem) from None
