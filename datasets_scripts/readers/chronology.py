"""Puts a log's rows in the order of their times. Saved newest first, it would show each answer before its question."""

import logging
import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from modeling_tscr.catalogue_cells import cell_text

from .choices import ColumnChoices
from .files import DataError, Origin

logger = logging.getLogger(__name__)

# By preference, and without underscores. A column of the last kind counts only if it holds dates.
_TIME_COLUMNS = [
    r"timestamp|datetime|(?:created|sent|posted|ordered|event|message|order)(?:at|on|time|date|timestamp)|created|ts",
    r"date",
    r"time",
    r".*(?:date|time|stamp).*|.+edat|sent|when",
]
_DAY_AND_MONTH = re.compile(r"^(\d\d?)[-./](\d\d?)[-./](\d{4}|\d\d)(?!\d)")
_DATE = re.compile(r"\d[-./]\d\d?[-./]\d|[A-Za-z]{3}.{0,12}\d{4}")
_DAY = 86_400


class Row(NamedTuple):
    line: int
    fields: dict[str, Any]


def oldest_first(source: Origin, rows: Sequence[Row], choices: ColumnChoices, chat: str | None = None) -> Sequence[Row]:
    """The rows by their column of times, or as they are if they have none.

    Args:
        chat: The column that says which chat a row is from. The order within a chat must then be beyond doubt.
    """
    if not rows or not (columns := time_columns(rows[0].fields)):
        return rows
    texts = [" ".join(cell_text(row.fields.get(column)) for column in columns).strip() for row in rows]
    if not any(texts):
        return rows
    name, order = columns[0], choices.chosen(("day_first", "month_first"), columns).get(columns[0])
    times = _times(source, name, rows, texts, order)
    steps = np.diff(times)
    if (steps >= 0).all():
        return rows
    logger.info("%s: the rows are put in the order of %r.", source, name)
    places = np.arange(len(rows))
    if chat and (steps <= 0).all():
        chats = np.array([cell_text(row.fields.get(chat)) for row in rows])
        within = steps[chats[1:] == chats[:-1]]
        if within.any():
            places = places[::-1]  # where the messages are newest first, so are those within one second
        elif len(within) and not (times % _DAY).any():
            raise DataError(
                source,
                None,
                f"the rows are newest first, and {name!r} has no time of day to show whether each chat's messages are "
                "too. Export the times, or save the rows oldest first.",
            )
    return [rows[place] for place in places[np.argsort(times[places], kind="stable")].tolist()]


def time_columns(first_row: dict[str, Any]) -> list[str]:
    """The column of times, or one of dates and one of the time of day."""
    found = [[x for x in first_row if re.fullmatch(pattern, re.sub(r"[\W_]", "", x))] for pattern in _TIME_COLUMNS]
    stamps, dates, times, others = found
    if dates and times and not stamps and not _DATE.search(cell_text(first_row[times[0]])):
        return [dates[0], times[0]]
    return [*stamps, *times, *dates, *(x for x in others if _DATE.search(cell_text(first_row[x])))][:1]


def _times(source: Origin, name: str, rows: Sequence[Row], texts: list[str], order: str | None) -> np.ndarray:
    """Seconds, or the column's own numbers. "1/2/2026" is read both ways, unless `order` says which is meant."""
    places, distinct = pd.factorize(pd.Series(texts, dtype=object))
    numbers = pd.to_numeric(distinct, errors="coerce").to_numpy(float)
    if np.isnan(numbers).mean() < 0.5:
        readings = [numbers]
    else:
        swaps = {"month_first": (1, 2), "day_first": (2, 1)}
        written = [tuple(_year_first(text, *swaps[way]) for text in distinct) for way in swaps if order in (None, way)]
        readings = list(map(_seconds, dict.fromkeys(written)))
    whole = [reading for reading in readings if not np.isnan(reading).any()]
    if not whole:
        bad = int(np.isnan(min(readings, key=lambda reading: np.isnan(reading).sum())[places]).argmax())
        problem = f"{texts[bad]!r:.60} in the column {name!r} is not a time, so the order of the rows is unknown."
        raise DataError(source, rows[bad].line, f"{problem} Correct it, or pass --columns ignore={name}.")
    if len(whole) > 1 and (np.argsort(whole[0], kind="stable") != np.argsort(whole[1], kind="stable")).any():
        problem = f"the dates in {name!r}, such as {texts[0]!r:.60}, may have the day or the month first."
        raise DataError(source, rows[0].line, f"{problem} Pass --columns day_first={name} or month_first={name}.")
    return whole[0][places]


def _year_first(text: str, month: int, day: int) -> str:
    if not (date := _DAY_AND_MONTH.match(text)):
        return text
    year = date[3] if len(date[3]) == 4 else f"20{date[3]}"
    return f"{year}-{date[month]:0>2}-{date[day]:0>2}{text[date.end() :]}" if int(date[month]) <= 12 else ""


def _seconds(texts: Sequence[str]) -> np.ndarray:
    """NaN for what is no time. One without a zone counts as UTC."""
    with warnings.catch_warnings(action="ignore"):
        moments = pd.to_datetime(pd.Series(texts), format="mixed", errors="coerce", utc=True)
    return (moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
