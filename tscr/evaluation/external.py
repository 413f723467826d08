"""Files through which another system takes part: the cases that it must answer, and its ranked lists."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset

from datasets_scripts.readers.files import DataError, read_records
from modeling_tscr import TSCRTokenizer
from modeling_tscr.catalogue_rows import column_name

from .protocols import Case, Place
from .ranks import Scorer

_SHAPE = 'A line is {"dialogue_id": ..., "message": ..., "ranking": [item ids]}, for each case that --cases prints.'


def case_lines(cases: Sequence[Case], split: Dataset) -> Iterator[str]:
    """A line of JSON for each context, with no word of its targets."""
    ids = _dialogue_ids(split)
    for place, context in {case.place: case.context for case in cases}.items():
        messages = [{name: x for name, x in message._asdict().items() if x is not None} for message in context]
        yield json.dumps(_key(place, ids) | {"messages": messages})


def read_rankings(file: Path, cases: Sequence[Case], split: Dataset, tokenizer: TSCRTokenizer) -> Scorer:
    """Each list as scores. The items that it leaves out tie for last. Lines for other cases are ignored."""
    ids = _dialogue_ids(split)
    rows = {id_: row for row, id_ in enumerate(ids)}
    lists: dict[Place, np.ndarray] = {}
    for line, record in read_records(file):
        try:
            place, ranking = _read_line(record, rows)
            nodes = tokenizer.catalogue.nodes_of(ranking)
        except ValueError as error:
            raise DataError(file, line, str(error)) from None
        if place in lists:
            raise DataError(file, line, "an earlier line answers the same case. Keep one of them.")
        lists[place] = np.array(list(dict.fromkeys(nodes)), np.int32)
    if missing := list(dict.fromkeys(case.place for case in cases if case.place not in lists)):
        example = json.dumps(_key(missing[0], ids))
        raise DataError(file, None, f"{len(missing):,} cases have no ranking, such as {example}. {_SHAPE}")

    def scores(some: Sequence[Case]) -> Iterator[np.ndarray]:
        for case in some:
            row = np.zeros(len(tokenizer.item_ids), np.int32)
            row[lists[case.place]] = np.arange(len(lists[case.place]), 0, -1)
            yield row

    return scores


def _dialogue_ids(split: Dataset) -> list[str]:
    ids = split["id"][:]
    if repeated := next((id_ for id_, count in Counter(ids).items() if count > 1), None):
        raise ValueError(f"Two dialogues have the id {repeated!r:.80}, so their cases cannot be told apart.")
    return ids


def _key(place: Place, ids: Sequence[str]) -> dict[str, Any]:
    key = {"dialogue_id": ids[place.dialogue], "message": place.message}
    return key if place.offset is None else key | {"offset": place.offset}


def _read_line(record: Any, rows: Mapping[str, int]) -> tuple[Place, list[str]]:
    fields = {column_name(name): value for name, value in record.items()} if isinstance(record, dict) else {}
    if lacking := next((name for name in ("dialogue_id", "message", "ranking") if fields.get(name) is None), None):
        raise ValueError(f"there is no {lacking}. {_SHAPE}")
    dialogue, ranking = _text(fields["dialogue_id"]), fields["ranking"]
    if dialogue not in rows:
        raise ValueError(f"the split has no dialogue {dialogue!r:.80}. Check --dataset and --split.")
    if not isinstance(ranking, list):
        raise ValueError(f"the ranking is not a list. {_SHAPE}")
    numbers = [_text(fields[name]) for name in ("message", "offset") if fields.get(name) is not None]
    if not all(number.isdecimal() for number in numbers):
        raise ValueError(f"message and offset are whole numbers, counted from 0, not {' and '.join(numbers):.80}.")
    return Place(rows[dialogue], *map(int, numbers)), list(map(_text, ranking))


def _text(value: Any) -> str:
    """A data frame may have saved 7 as 7.0."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
