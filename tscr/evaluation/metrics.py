"""Recall, MRR and NDCG. Each target is one observation, and a tie counts against the model."""

from collections.abc import Sequence

import numpy as np

CUTOFFS = (1, 10, 50)


def rank_of(scores: np.ndarray, targets: Sequence[int], excluded: Sequence[int] = ()) -> list[int]:
    """Each target's rank among `(items,)` scores: behind every item that it does not beat, bar the excluded.

    >>> rank_of(np.array([3.0, 1.0, 3.0, 2.0]), targets=[0, 1], excluded=[3])
    [2, 3]
    """
    left_out = scores[list(set(excluded))]
    beaten = (np.count_nonzero(scores < scores[t]) - np.count_nonzero(left_out < scores[t]) for t in targets)
    return [int(len(scores) - len(left_out) - count) for count in beaten]


def summarise(ranks: Sequence[float] | np.ndarray, cutoffs: Sequence[int] = CUTOFFS) -> dict[str, float]:
    """Means over the targets of [rank <= k], 1 / rank, and [rank <= k] / log2(1 + rank).

    `(seeds, targets)` ranks give the means over the seeds too.

    >>> summarise([1, 3, 4, float("inf")], cutoffs=[3])
    {'targets': 4, 'recall@3': 0.5, 'mrr': 0.3958333333333333, 'ndcg@3': 0.375}
    """
    if not np.size(ranks):
        raise ValueError("There are no targets to score.")
    means = {name: float(values.mean()) for name, values in per_target(ranks, cutoffs).items()}
    return {"targets": np.shape(ranks)[-1]} | means


def per_target(ranks: Sequence[float] | np.ndarray, cutoffs: Sequence[int] = CUTOFFS) -> dict[str, np.ndarray]:
    """The `(targets,)` values behind each mean of `summarise`."""
    rank = np.asarray(ranks, dtype=np.float64)
    return {
        **{f"recall@{k}": 1.0 * (rank <= k) for k in cutoffs},
        "mrr": 1 / rank,
        **{f"ndcg@{k}": (rank <= k) / np.log2(1 + rank) for k in cutoffs if k > 1},
    }
