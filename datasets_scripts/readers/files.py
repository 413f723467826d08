"""Tables and JSON as people save them, read with the line numbers that error messages need."""

import csv
import io
import json
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources.abc import Traversable
from itertools import islice
from typing import Any, NamedTuple

from modeling_tscr.catalogue_rows import column_name
from modeling_tscr.parsing_messages import MAX_CHARACTERS

logger = logging.getLogger(__name__)

Origin = Traversable | str
"""A file, or the name of a table in memory."""

_DELIMITERS = ",;\t"
_LINES_ABOVE_HEADER = 20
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


def read_table(
    file: Traversable, required: Sequence[str], header_optional: bool = False
) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows below the header, keyed by lower-case column name, with their lines.

    The header is the first row that has every required column, split by comma, semicolon or tab.
    With `header_optional`, a file that has none is read as just those columns, split by tabs.
    """
    lines = io.StringIO(read_text(file)).readlines()
    found = _find_header(lines, required)
    if found is None and not header_optional:
        raise DataError(file, 1, f"no header row names the columns {', '.join(required)}. Add one, or rename yours.")
    above, delimiter, header = found or (0, "\t", list(required))
    if repeated := next((name for name in header if name and header.count(name) > 1), None):
        raise DataError(file, above, f"two columns are called {repeated!r}. Rename one.")

    if title := next((line.strip(_DELIMITERS + " \n") for line in lines[: max(0, above - 1)] if line.strip()), ""):
        logger.info("%s: what stands above the header on line %d is skipped: %.60r", file, above, title)
    # A data frame saves its row numbers in a first column with no name.
    numbered = not header[0]

    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_CHARACTERS))
    reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if numbered and cells and cells[0].isdecimal():
                cells[0] = ""
            if any(cell and (index >= len(header) or not header[index]) for index, cell in enumerate(cells)):
                raise DataError(
                    file, line, f"a value has no column. Name its column, or quote values that hold {delimiter!r}."
                )
            if any(cells) and list(map(column_name, cells)) != header:
                padded = cells + [""] * len(header)
                yield line, {name: cell for name, cell in zip(header, padded, strict=False) if name}
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            file, line, f"the row is broken ({error}). Close its quotes, and double any quote inside a value."
        ) from None


def _find_header(lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]] | None:
    for number, line in enumerate(islice(lines, _LINES_ABOVE_HEADER), start=1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            header = list(map(column_name, cells))
            if set(required) <= set(header):
                return number, delimiter, header
    return None


def _parse_json(file: Traversable, text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        problem = f"this is not whole JSON ({error.msg}, column {error.colno}). Mend it, or export the file again."
        raise DataError(file, first_line + error.lineno - 1, problem) from None
