"""Brings any table of items to a row for each item, with an `id` and a `title`."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from statistics import median
from typing import Any

from modeling_tscr.catalogue import Catalogue
from modeling_tscr.catalogue_amounts import read_amount
from modeling_tscr.catalogue_cells import cell_text, cell_values, plain_text
from modeling_tscr.catalogue_columns import is_prose_name

from .files import DataError, Origin
from .shop_exports import Row

NO_TITLE = "Name the one with the items' titles, as in --columns title=NAME."
# By preference.
_TITLES = [r"title", r"(?:product|item)_?(?:title|name)", r"name", r"[a-z]+_?title", r"(?!.*(?:brand|user))[a-z]+_name"]
_IDS = [r"id", r"(?:item|product)_?id", r"sku|asin|isbn(?:_?13)?|handle"]
_MOST_WORDS_IN_TITLE = 10


def title_columns(columns: Collection[str]) -> list[str]:
    """The columns that are likeliest to hold the titles."""
    return next(filter(None, ([x for x in columns if re.fullmatch(pattern, x)] for pattern in _TITLES)), [])


def itemised(
    source: Origin, rows: list[Row], columns: Sequence[str], known: Catalogue | None = None
) -> tuple[list[Row], dict[str, str], bool]:
    """The rows, a note on each column that gave the ids or the titles, and whether one gave the ids.

    Args:
        known: The catalogue of which this is a newer export. Titles are made as its own were.
    """
    titles = title_columns(columns)
    if len(titles) != 1:
        found = (
            f"both {' and '.join(map(repr, titles[:2]))} may"
            if titles
            else f"none of {', '.join(columns):.200} seems to"
        )
        raise DataError(source, None, f"of the columns, {found} hold the titles. {NO_TITLE}")
    title, id_ = titles[0], _id_column(rows, columns)
    notes = {title: "the titles"} | ({id_: "the ids"} if id_ else {})
    for _, row in rows:
        row["title"] = row.pop(title, None)
        if id_:
            row["id"] = row[id_] if id_ in ("sku", "asin") or id_.startswith("isbn") else row.pop(id_, None)
    series = "series" if title == "title" else title
    if detail := _known_telling_column(known, series, columns) if known else _telling_column(rows, columns):
        notes[title] = f"shared by many items, so a series; each title goes on with {detail!r}"
        for _, row in rows:
            row[series] = row["title"]
            row["title"] = f"{cell_text(row['title'])} {cell_text(row.get(detail))}"
    if not id_:
        notes[title] += ", and the ids too, since no column has those"
        _name_by_title(rows, columns)
    merged = _merged(source, rows)
    if id_ and len(merged) < len(rows):
        notes[id_] += f"; {len(rows) - len(merged):,} rows repeat one, and add their categories to that item"
    return merged, notes, bool(id_)


def _id_column(rows: list[Row], columns: Sequence[str]) -> str:
    """A column such as book_id counts only if its values differ, since brand_id looks the same."""
    named = [column for pattern in _IDS for column in columns if re.fullmatch(pattern, column)]
    others = [column for column in columns if re.fullmatch(r".+_id|(?:movie|book|product|stock)(?:id|_?code)", column)]

    def fits(column: str) -> bool:
        ids = [cell_text(row.get(column)) for _, row in rows]
        return (
            column.endswith("id")
            if column in named and not all(ids)
            else column in named or len({*ids} - {""}) == len(ids)
        )

    return next(filter(fits, [*named, *others]), "")


def _telling_column(rows: list[Row], columns: Sequence[str]) -> str | None:
    """Where the titles only name a series, the column of short texts that says what each item is."""
    titles = [cell_text(row["title"]) for _, row in rows]
    for column in filter(is_prose_name, columns):
        texts = [cell_text(row.get(column)) for _, row in rows]
        is_short = 0 < median(len(text.split()) for text in texts) <= _MOST_WORDS_IN_TITLE
        # The sizes of one product start their descriptions alike.
        kinds = {(title, *text.casefold().split()[:2]) for title, text in zip(titles, texts, strict=True)}
        if is_short and len(kinds) > 1.5 * len(set(titles)):
            return column
    return None


def _known_telling_column(known: Catalogue, series: str, columns: Sequence[str]) -> str | None:
    def tells(column: str) -> bool:
        found = [f" {text}" in item.title for item in known for text in cell_values(item.fields.get(column))[:1]]
        return 2 * sum(found) > len(found)

    return next(filter(tells, filter(is_prose_name, columns)), None) if series in known.columns else None


def _name_by_title(rows: list[Row], columns: Sequence[str]) -> None:
    """An id that holds in the next export too: the title, with its year where titles are shared, or else a count."""
    shared, year = (
        Counter(plain_text(cell_text(row["title"])) for _, row in rows),
        next((x for x in columns if "year" in x), ""),
    )
    seen: Counter[str] = Counter()
    for _, row in rows:
        id_ = plain_text(cell_text(row["title"]))
        if id_ and shared[id_] > 1 and (when := cell_text(row.get(year))):
            id_ += f" ({when})"
        seen[id_] += 1
        row["id"] = f"{id_} #{seen[id_]}" if seen[id_] > 1 else id_ or "?"


def _merged(source: Origin, rows: list[Row]) -> list[Row]:
    """Join the rows of one id and title, which an export repeats for each category that the item is in."""
    items: dict[Any, list[Row]] = defaultdict(list)
    for line, row in rows:
        items[cell_text(row["id"]) or line, cell_text(row["title"])].append((line, row))
    for (first, item), *others in items.values():
        for line, row in others:
            for column, cell in row.items():
                old, new = cell_values(item.get(column)), cell_values(cell)
                if old and new and old != new and (is_prose_name(column) or all(map(read_amount, new))):
                    problem = f"the id {cell_text(row['id'])!r} is also on line {first}, with another {column}."
                    raise DataError(source, line, f"{problem} Give each item its own id, or make the rows agree.")
                if not set(new) <= set(old):
                    item[column] = [*old, *new] if old else cell
    return [same[0] for same in items.values()]
