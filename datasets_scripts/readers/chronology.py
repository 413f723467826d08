"""Puts a log's rows in the order of their times. Saved newest first, it would show each answer before its question."""

import logging
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from modeling_tscr.catalogue_rows import cell_text

from .files import Origin

logger = logging.getLogger(__name__)

_TIME_COLUMNS = ("timestamp", "created_at", "sent_at", "datetime", "time", "date")
_UNIX_TIME = re.compile(r"\d{9,}(?:\.\d+)?")


class Row(NamedTuple):
    line: int
    fields: dict[str, Any]


def oldest_first(source: Origin, rows: Sequence[Row]) -> Sequence[Row]:
    """The rows by their column of times, or as they are if they have none."""
    column = next((name for name in _TIME_COLUMNS if rows and name in rows[0].fields), None)
    if column is None:
        return rows
    try:
        times = [_seconds(cell_text(row.fields.get(column))) for row in rows]
    except ValueError:
        logger.info("%s: not all of %r is ISO or Unix time, so the rows count as oldest first.", source, column)
        return rows
    if times == sorted(times):
        return rows
    logger.info("%s: the rows are put in the order of %r.", source, column)
    # Where the messages are newest first, so are those within one second.
    step = -1 if times == sorted(times, reverse=True) and _turns_back(rows, times) else 1
    return [row for _, row in sorted([*zip(times, rows, strict=True)][::step], key=lambda pair: pair[0])]


def _turns_back(rows: Sequence[Row], times: list[float]) -> bool:
    """Whether time runs backwards within a dialogue, and not only from one dialogue to the next."""
    first: dict[str, float] = {}
    ids = (cell_text(row.fields.get("dialogue_id", row.line)) for row in rows)
    return any(first.setdefault(id_, time) > time for id_, time in zip(ids, times, strict=True))


def _seconds(time: str) -> float:
    if _UNIX_TIME.fullmatch(time):
        return float(time)
    moment = datetime.fromisoformat(time)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
