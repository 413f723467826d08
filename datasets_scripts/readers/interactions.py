"""Makes histories from a log of orders, clicks or ratings.

A history is a dialogue without words. Each of its messages lists one item that a customer chose, oldest first.
"""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from datasets_scripts.corpus import HISTORY_LENGTH, Dialogue
from modeling_tscr.catalogue_amounts import read_amount
from modeling_tscr.catalogue_cells import cell_text, is_placeholder
from modeling_tscr.parsing_words import name_key

from .choices import INTERACTION_USES, ColumnChoices, Pairs, read_pairs
from .chronology import Row, oldest_first, time_columns
from .files import DataError, Origin, Records
from .tables import Header, by_column, columns_in

logger = logging.getLogger(__name__)

LIKE, DISLIKE, IGNORE = "like", "dislike", "ignore"
# The names that logs give each column, without underscores.
_COLUMNS = {
    "item_id": r"(?:item|product|movie|book)(?:id)?|sku|stockcode",
    "user_id": r"(?:user|customer|visitor)(?:id)?",
    "session_id": r"(?:session|order|basket|invoice)(?:id|no|number)?",
    "event": r"event(?:type|name)?|action|interaction(?:type)?",
    "rating": r"rating|stars|score",
    "quantity": r"quantity|qty",
}
_EVENTS = {
    DISLIKE: r"return|refund|cancel|dislike|unlike|unfav|remov|down\b|skip|hide|not.interested|complain",
    IGNORE: r"impression|search|shown",
    LIKE: r"view|click|purchas|buy|bought|order|cart|basket|checkout|transaction|like|wish|fav|save|play|watch|read|"
    r"listen|rat(?:e|ing)|review|up\b|download|sale|book|visit|share",
}
_REMEDY = "Name yours, as in --columns item_id=Product,user_id=Customer."
# A rating at or below this share of the highest is no like: 3 of 5, or 6 of 10.
_LOW_RATING = 0.6
# A long history is cut into pieces, each of which begins with up to this many steps of the one before. The number
# varies, so that the held-out pieces have short histories too.
_OVERLAP = 4
_MOST_HELD_OUT = 5000


class Histories(NamedTuple):
    """The histories of the `train` and `validation` splits, oldest first, and how the log was read."""

    splits: dict[str, list[Dialogue]]
    notes: dict[str, str]


def interaction_header(choices: ColumnChoices) -> Header:
    return Header(
        lambda names: _is_whole(_uses(names, choices).values()), "item_id, and user_id or session_id", _REMEDY
    )


def _is_whole(names: Collection[str]) -> bool:
    return "item_id" in names and ("user_id" in names or "session_id" in names)


def _uses(columns: Sequence[str], choices: ColumnChoices) -> dict[str, str]:
    names = choices.new_names(INTERACTION_USES, columns)
    for use, pattern in _COLUMNS.items():
        found = [column for column, name in names.items() if re.fullmatch(pattern, re.sub(r"[\W_]", "", name))]
        if found and use not in names.values():
            names[min(found, key=lambda column: not column.endswith("id"))] = use
    return names


def read_histories(
    log: Records, item_of: Callable[[Any], str | None], choices: ColumnChoices, events: Pairs
) -> Histories:
    """`item_of` gives the catalogue's id for a cell, or None."""
    source, written = log.source, list(by_column(log, ("user_id", "item_id")))
    names = _uses(columns_in(written), choices)
    if not _is_whole(names.values()):
        raise DataError(source, None, f"there are no rows with item_id, and user_id or session_id. {_REMEDY}")
    rows = [Row(line, {name: row.get(column) for column, name in names.items()}) for line, row in written]
    times = time_columns(rows[0].fields)
    notes = {column: "the time" if x in times else x if x in _COLUMNS else "not used" for column, x in names.items()}
    skipped: Counter[str] = Counter()
    steps = _liked_steps(source, oldest_first(source, rows, choices), cache(item_of), _read_events(events), skipped)
    notes["(rows)"] = "; ".join(
        [f"{len(steps):,} of {len(rows):,} are used", *(f"{n:,} {x}" for x, n in skipped.items())]
    )
    logger.info("%s: %s.", source, notes["(rows)"].replace(" are used", " rows are used"))

    first: dict[Any, int] = {}
    later = [place for place, (customer, _) in enumerate(steps) if first.setdefault(customer, place) < place]
    if len(later) < 2:
        raise DataError(
            source, None, "too few customers chose more than one item. Add more rows, or leave this file out."
        )
    cut = later[-min(_MOST_HELD_OUT, max(1, len(later) // 10))]
    return Histories({"train": _pieces(steps[:cut], 0), "validation": _pieces(steps, cut)}, notes)


def _read_events(events: Pairs) -> dict[str, str]:
    given = dict(read_pairs(events))
    if not all(name and meaning in _EVENTS for name, meaning in given.items()):
        raise ValueError(
            f"The events {events!r:.100} are not understood. Give each like, dislike or ignore, as in sent=like."
        )
    return given


def _liked_steps(
    source: Origin,
    rows: Sequence[Row],
    item_of: Callable[[Any], str | None],
    events: dict[str, str],
    skipped: Counter[str],
) -> list[tuple[Any, str]]:
    """The customer and the item of each row that shows a liking. `skipped` counts the other rows by their cause."""
    ratings = [_number(source, row, "rating") for row in rows]
    low = _LOW_RATING * max((rating for rating in ratings if rating is not None), default=0)
    steps: dict[tuple[Any, str], dict[str, int]] = defaultdict(dict)
    unknown = []
    for place, (row, rating) in enumerate(zip(rows, ratings, strict=True)):
        user, session, event = (_filled(row.fields.get(name)) for name in ("user_id", "session_id", "event"))
        customer, item = ("user", user) if user else ("session", session), item_of(row.fields["item_id"])
        meaning = _meaning(source, row.line, name_key(event), events) if event else LIKE
        if item is None:
            unknown.append(row)
        elif not (user or session) or meaning == IGNORE:
            skipped["have an event that shows no choice" if user or session else "have no user or session"] += 1
        elif (
            meaning == DISLIKE or (rating is not None and rating <= low) or (_number(source, row, "quantity") or 0) < 0
        ):
            skipped["are low ratings or returns, or are undone by one"] += 1 + len(steps.pop((customer, item), ()))
        elif steps[customer, item].setdefault(session, place) != place:
            skipped["repeat an item within a session"] += 1
    if unknown:
        example = f"{cell_text(unknown[0].fields['item_id'])!r:.60}"
        if 2 * len(unknown) > len(rows):
            problem = (
                f"most rows name an item that is not in the catalogue, such as {example}. Use the same ids in both."
            )
            raise DataError(source, unknown[0].line, problem)
        skipped[f"name an item that is not in the catalogue, such as {example} in line {unknown[0].line}"] = len(
            unknown
        )
    return [step for _, step in sorted((place, step) for step, places in steps.items() for place in places.values())]


def _filled(cell: Any) -> str:
    return "" if is_placeholder(text := cell_text(cell)) else text


def _meaning(source: Origin, line: int, event: str, known: dict[str, str]) -> str:
    """`known` keeps what is worked out."""
    if event not in known:
        meanings = [meaning for meaning, pattern in _EVENTS.items() if re.search(pattern, event)]
        if not meanings:
            remedy = f"Say whether it is a like, a dislike or to be ignored, as in --events {event:.40}=like."
            raise DataError(source, line, f"the event {event!r:.40} is not known. {remedy}")
        known[event] = meanings[0]
    return known[event]


def _number(source: Origin, row: Row, column: str) -> float | None:
    if column not in row.fields or not (text := _filled(row.fields[column])):
        return None
    if (amount := read_amount(text)) is None or (value := amount.value()) is None:
        raise DataError(source, row.line, f"the {column} {text!r:.40} is not a number. Correct it, or leave it empty.")
    return value


def _pieces(steps: Sequence[tuple[Any, str]], first: int) -> list[Dialogue]:
    """The histories whose labels are the steps from `first` on, in the order of their last steps."""
    places: dict[Any, list[int]] = defaultdict(list)
    for place, (customer, _) in enumerate(steps):
        places[customer].append(place)

    @cache
    def message(item: str, labelled: bool) -> dict[str, Any]:
        return {"role": "user", "content": "", "items": [item], "labels": [item] * labelled}

    def cut(own: list[int]) -> Iterator[tuple[list[int], list[int]]]:
        new = sum(place < first for place in own)
        for start in range(new, len(own), HISTORY_LENGTH - _OVERLAP):
            yield own[max(0, start - 1 - own[start] % _OVERLAP) : start], own[start : start + HISTORY_LENGTH - _OVERLAP]

    pieces = [(number, *piece) for number, own in enumerate(places.values()) for piece in cut(own)]
    return [
        {
            "id": f"history-{new[0]}",
            "customer": number,
            "messages": [message(steps[place][1], place >= new[0]) for place in (*before, *new)],
        }
        for number, before, new in sorted(pieces, key=lambda piece: piece[2][-1])
    ]
