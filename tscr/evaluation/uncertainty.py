"""Intervals and tests for means over targets. A dialogue's targets are not independent, so dialogues are resampled."""

import numpy as np
from scipy import stats

_RESAMPLES = 2000
_BATCH = 250


def intervals(values: np.ndarray, dialogues: np.ndarray) -> list[list[float]]:
    """The 95% percentile bootstrap interval of each row's mean. One dialogue alone gives the whole range, 0 to 1.

    Args:
        values: `(metrics, targets)`.
        dialogues: `(targets,)` the dialogue of each.
    """
    totals, sizes = _by_dialogue(values, dialogues), _by_dialogue(np.ones((1, len(dialogues))), dialogues)[0]
    if len(sizes) < 2:
        return [[0.0, 1.0] for _ in values]

    def means(rows: np.ndarray, axis: int) -> np.ndarray:
        return totals[:, rows].sum(axis=axis) / sizes[rows].sum(axis=axis)

    rows = np.arange(len(sizes))
    found = stats.bootstrap((rows,), means, n_resamples=_RESAMPLES, batch=_BATCH, method="percentile", rng=0)
    return np.stack(found.confidence_interval, axis=1).tolist()


def p_values(differences: np.ndarray, dialogues: np.ndarray) -> list[float]:
    """Fisher's two-sided randomisation test that each row of `(metrics, targets)` paired differences has mean zero."""
    totals = _by_dialogue(differences, dialogues)
    if totals.shape[1] < 2:
        return [1.0] * len(totals)

    found = stats.permutation_test(
        (totals,), np.sum, permutation_type="samples", n_resamples=_RESAMPLES, batch=_BATCH, axis=-1, rng=0
    )
    return found.pvalue.tolist()


def _by_dialogue(values: np.ndarray, dialogues: np.ndarray) -> np.ndarray:
    places = np.unique(dialogues, return_inverse=True)[1]
    return np.stack([np.bincount(places, row) for row in values])
