"""Tables as people save them, read with the line numbers that error messages need."""

import csv
import io
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import parquet
from python_calamine import CalamineError, CalamineWorkbook

from modeling_tscr.catalogue_cells import cell_text
from modeling_tscr.catalogue_rows import column_name
from modeling_tscr.parsing_messages import MAX_CHARACTERS

from .files import DataError, Records, read_json, read_records, read_text

logger = logging.getLogger(__name__)

_TEXT, _JSON, _WORKBOOKS = (".csv", ".tsv"), (".jsonl", ".json"), (".xlsx", ".xls", ".xlsm", ".ods")
SUFFIXES = (*_TEXT, *_JSON, *_WORKBOOKS, ".parquet")
_DELIMITERS = ",;\t"
_LINES_ABOVE_HEADER = 20
_WRAPPER = re.compile(r'\s*\{\s*"(?:items|products|data|records)"\s*:\s*\[', re.IGNORECASE)

Rows = Iterator[tuple[int, dict[str, Any]]]


class Header(NamedTuple):
    """How to know a table's header row.

    Attributes:
        fits: Whether some column names are that header.
        wanted: What it must name, for the error if no row does.
        remedy: What to do then.
        implied: The columns of a tab-separated file that has no header, if that is allowed.
    """

    fits: Callable[[Sequence[str]], bool]
    wanted: str
    remedy: str = "Add one, or rename yours."
    implied: Sequence[str] = ()


def header_with(*columns: str) -> Header:
    return Header(set(columns).issubset, f"the columns {', '.join(columns)}")


def read_table(file: Path, header: Header) -> Records:
    """The rows of a file in any of the formats of `SUFFIXES`. Those of a sheet are keyed by lower-case column name."""
    suffix = file.suffix.casefold()
    read = (
        _json if suffix in _JSON else _workbook if suffix in _WORKBOOKS else _parquet if suffix == ".parquet" else _text
    )
    return Records(file, read(file, header))


def _json(file: Path, _: Header) -> Rows:
    if file.suffix.casefold() == ".json" and _WRAPPER.match(read_text(file)):
        return ((1, row) for row in next(iter(read_json(file).values())))
    return read_records(file)


def _parquet(file: Path, _: Header) -> Rows:
    try:
        table = parquet.read_table(file)
    except pa.ArrowException as error:
        raise DataError(file, None, f"this is not a whole Parquet file ({error}). Export it again.") from None
    # A data frame saves its row numbers in a column of this name.
    return enumerate(table.select([x for x in table.column_names if not x.startswith("__index_level_")]).to_pylist(), 1)


def _workbook(file: Path, header: Header) -> Rows:
    try:
        book = CalamineWorkbook.from_path(file)
        opened = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
        sheets = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in opened}
    except CalamineError as error:
        raise DataError(file, None, f"this workbook cannot be read ({error}). Save it again, or as CSV.") from None
    found = {
        name: number
        for name, rows in sheets.items()
        if (number := next((n for n, row in enumerate(rows[:_LINES_ABOVE_HEADER], 1) if header.fits(_names(row))), 0))
    }
    if not found:
        raise _no_header(file, header, (row for rows in sheets.values() for row in rows[:_LINES_ABOVE_HEADER]))
    if len(found) > 1:
        raise DataError(file, None, f"the sheets {' and '.join(map(repr, found))} have such a table. Keep one of them.")
    ((name, above),) = found.items()
    if len(sheets) > 1:
        logger.info("%s: only the sheet %r is read.", file, name)
    return _below_header(file, list(enumerate(sheets[name], 1)), above, "Name its column.")


def _text(file: Path, header: Header) -> Rows:
    lines = io.StringIO(read_text(file)).readlines()
    heads = [
        (number, delimiter, next(csv.reader([line[:20_000]], delimiter=delimiter, skipinitialspace=True), []))
        for number, line in enumerate(islice(lines, _LINES_ABOVE_HEADER), start=1)
        for delimiter in _DELIMITERS
    ]
    # A title above the header may have a word that fits, but it has fewer cells.
    fitting = [head for head in heads if header.fits(_names(head[2]))]
    fitting = [head for head in fitting if sum(map(bool, head[2])) > 1] or fitting
    if not fitting and not header.implied:
        raise _no_header(file, header, (cells for _, _, cells in heads))
    above, delimiter, names = fitting[0] if fitting else (0, "\t", list(header.implied))
    titles = [(number, [line.strip(_DELIMITERS + " \n")]) for number, line in enumerate(lines[: max(0, above - 1)], 1)]
    rows = [*titles, (above, names), *_split(file, lines, above, delimiter, len(names))]
    return _below_header(file, rows, len(titles) + 1, f"Name its column, or quote values that hold {delimiter!r}.")


def _split(file: Path, lines: list[str], done: int, delimiter: str, width: int) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_CHARACTERS))
    reader, line = csv.reader(lines[done:], delimiter=delimiter, skipinitialspace=True, strict=True), done + 1
    try:
        for cells in reader:
            if done + reader.line_num > line and _are_rows(lines[line - 1 : done + reader.line_num], delimiter, width):
                raise csv.Error("a quote that opens here takes in the rows below")
            yield line, cells
            line = done + reader.line_num + 1
    except csv.Error as error:
        problem = f"the row is broken ({error}). Close its quotes, and double any quote inside a value."
        raise DataError(file, line, problem) from None


def _are_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether lines that a quote joins would each be a row without it. Text has commas, but seldom a tab."""
    rows = [line.split(delimiter) for line in lines if line.strip()]
    if delimiter == "\t":
        return all(len(row) > 1 for row in rows)
    shapes = {re.sub(r"\d+", "0", row[0]) for row in rows}
    return len(shapes) == 1 and all(len(row) >= width > 1 for row in rows)


def _below_header(file: Path, rows: Sequence[tuple[int, Sequence[Any]]], above: int, remedy: str) -> Rows:
    """`above` rows come before the values, and the last of them is the header."""
    line, names = rows[above - 1][0], _names(rows[above - 1][1])
    if repeated := next((name for name in names if name and names.count(name) > 1), None):
        raise DataError(file, line, f"two columns are called {repeated!r}. Rename one.")
    if title := next((text for _, cells in rows[: above - 1] for text in map(cell_text, cells) if text), ""):
        logger.info("%s: what stands above the header on line %d is skipped: %.60r", file, line, title)
    unnamed = [place for place, name in enumerate(names) if not name]
    for line, row in rows[above:]:
        cells = [cell.strip() if isinstance(cell, str) else cell for cell in row]
        cells += [""] * (len(names) - len(cells))
        # A data frame saves its row numbers in a first column with no name.
        if not names[0] and cell_text(cells[0]).isdecimal():
            cells[0] = ""
        if any(cells[place] != "" for place in (*unnamed, *range(len(names), len(cells)))):
            raise DataError(file, line, f"a value has no column. {remedy}")
        repeats_header = column_name(str(cells[0])) == names[0] and _names(cells) == names
        if cells.count("") < len(cells) and not repeats_header:
            yield line, {name: cell for name, cell in zip(names, cells, strict=False) if name}


def _names(cells: Iterable[Any]) -> list[str]:
    return [column_name(cell_text(cell)) for cell in cells]


def _no_header(file: Path, header: Header, rows: Iterable[Sequence[Any]]) -> DataError:
    cells: Sequence[Any] = max(islice(rows, 9), key=len, default=[])
    widest = ", ".join(filter(None, map(cell_text, cells)))
    return DataError(file, 1, f"no header row names {header.wanted}; the file starts {widest!r:.200}. {header.remedy}")


def by_column(table: Records, columns: Sequence[str]) -> Rows:
    """Any table's rows as dicts by lower-case column name. A row that is a list has just the given `columns`."""
    for line, row in table.rows:
        if isinstance(row, list | tuple) and len(row) == len(columns):
            row = dict(zip(columns, row, strict=True))
        if not isinstance(row, Mapping):
            raise DataError(table.source, line, f"a row is a dict with {', '.join(columns)}, not {row!r:.40}.")
        yield line, dict(_flattened(row))


def columns_in(rows: Iterable[tuple[int, Mapping[str, Any]]]) -> list[str]:
    """Every column that some numbered row has, in the order met."""
    return list(dict.fromkeys(column for _, row in rows for column in row))


def _flattened(row: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for column, cell in row.items():
        if isinstance(cell, dict):
            yield from _flattened(cell, f"{prefix}{column} ")
        else:
            yield column_name(f"{prefix}{column}"), cell
