"""Pads rows of different lengths on the left, so that each chat's newest token is in the last column."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

Row = Mapping[str, Any]
"""The model's arguments for one chat."""

IGNORED = -100
"""The label of a place that has nothing to predict."""
ABSENT = -1
"""Pads the columns that list a chat's words, word pieces or request, whose length is not that of its tokens."""
_FILLS = {"labels": IGNORED, "word_ids": ABSENT, "sentence_ids": ABSENT}
_FILLS |= dict.fromkeys(("request_ids", "request_roles", "request_leads", "request_share"), ABSENT)
_FILLS |= dict.fromkeys(("newest_pieces", "earlier_pieces", "refused_pieces"), ABSENT)
# `torch.export` takes a size of 1 for a constant.
_LEAST_LISTED = 2


def left_padded(values: np.ndarray, lengths: np.ndarray, fill: int, min_width: int = 1) -> np.ndarray:
    """Make a table of rows that lie end to end.

    >>> left_padded(np.array([5, 6, 7]), np.array([1, 2]), fill=0).tolist()
    [[0, 5], [6, 7]]
    """
    real = np.arange(max(min_width, lengths.max()))[::-1] < lengths[:, None]
    table = np.full(real.shape, fill, np.int64)
    table[real] = values
    return table


def pad_rows(rows: Sequence[Row], pad_token_id: int, min_width: int = 1) -> dict[str, np.ndarray]:
    """Each column as an array. A column that has one value for each row, such as a label, needs no padding."""
    arrays = {}
    for name, first in rows[0].items():
        column, fill = [row[name] for row in rows], pad_token_id if name == "input_ids" else _FILLS.get(name, 0)
        if isinstance(first, list) or np.ndim(first):
            values, lengths = np.fromiter(chain.from_iterable(column), np.int64), np.array(list(map(len, column)))
            arrays[name] = left_padded(values, lengths, fill, _LEAST_LISTED if fill == ABSENT else min_width)
        else:
            arrays[name] = np.array(column)
    return arrays
