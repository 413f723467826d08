"""Turns any system's scores for some cases into the targets' ranks, and the share of the catalogue that it shows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .metrics import CUTOFFS, rank_of
from .protocols import Case, Place

Scorer = Callable[[Sequence[Case]], Iterable[np.ndarray]]
"""Gives each case `(items,)` scores."""


class Ranked(NamedTuple):
    """`(targets,)` ranks, case by case. `coverage@k` is the share of the items that are among some case's best k."""

    ranks: np.ndarray
    coverage: dict[str, float]


def rank_cases(cases: Sequence[Case], scores: Iterable[np.ndarray]) -> Ranked:
    tally = _Tally()
    for case, row in zip(cases, scores, strict=True):
        tally.add(case, row)
    return tally.ranked(cases)


def rank_protocols(cases: Mapping[str, Sequence[Case]], scorer: Scorer) -> dict[str, Ranked]:
    """The same for each protocol. A context that several of them have is scored once."""
    sharing: dict[Place, list[tuple[str, Case]]] = {}
    for protocol, some in cases.items():
        for case in some:
            sharing.setdefault(case.place, []).append((protocol, case))
    # In order of place, a batch holds whole dialogues, whose messages are then linked once.
    groups = [sharing[place] for place in sorted(sharing, key=lambda place: place[:2])]
    tallies = {protocol: _Tally() for protocol in cases}
    for group, row in zip(groups, scorer([group[0][1] for group in groups]), strict=True):
        for protocol, case in group:
            tallies[protocol].add(case, row)
    return {protocol: tallies[protocol].ranked(some) for protocol, some in cases.items()}


def dialogues_of(cases: Sequence[Case]) -> np.ndarray:
    """`(targets,)`, like the ranks."""
    return np.array([case.place.dialogue for case in cases for _ in case.targets])


class _Tally:
    def __init__(self) -> None:
        self._ranks: dict[tuple[Place, tuple[int, ...]], list[int]] = {}
        self._best_rank: np.ndarray | None = None

    def add(self, case: Case, scores: np.ndarray) -> None:
        self._ranks[case.place, case.targets] = rank_of(scores, case.targets, case.excluded)
        if self._best_rank is None:
            self._best_rank = np.full(len(scores), np.inf)
        left = np.delete(scores, case.excluded) if case.excluded else scores
        top = np.sort(np.partition(left, -min(len(left), CUTOFFS[-1] + 1))[-CUTOFFS[-1] - 1 :])
        # As with a target, an item is behind all that it ties with.
        items = np.flatnonzero(scores > top[0] if len(top) > CUTOFFS[-1] else scores >= top[0])
        items = items[[item not in case.excluded for item in items.tolist()]] if case.excluded else items
        self._best_rank[items] = np.minimum(self._best_rank[items], len(top) - np.searchsorted(top, scores[items]))

    def ranked(self, cases: Sequence[Case]) -> Ranked:
        assert self._best_rank is not None
        ranks = np.array([rank for case in cases for rank in self._ranks[case.place, case.targets]])
        return Ranked(ranks, {f"coverage@{k}": float(np.mean(self._best_rank <= k)) for k in CUTOFFS})
