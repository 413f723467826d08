"""The privacy rule: no stored count, nor a difference of two, rests on fewer than `LEAST_DIALOGUES` dialogues.

The histories of one customer count as one dialogue. Every table that is counted from the dialogues and saved goes
through here.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

LEAST_DIALOGUES = 3
# A word may be a name or an address, so it must be more widespread still to be kept.
LEAST_FOR_WORDS = 5
LEAST_STRETCH = 20


def storable[Count: (int, np.ndarray)](dialogues: Count) -> Count:
    """A number of different dialogues, rounded down so that it, and its difference from another, is 0 or large enough.

    >>> storable(np.arange(8))
    array([0, 0, 0, 3, 3, 3, 6, 6])
    """
    return dialogues - dialogues % LEAST_DIALOGUES


def rarely_used(uses: sparse.sparray) -> np.ndarray:
    """The columns of a `(dialogues, things)` matrix whose own weights must not be trained."""
    return np.flatnonzero((uses > 0).sum(axis=0) < LEAST_DIALOGUES)


def newest_windows(dialogues: int, shares: Sequence[float]) -> list[int]:
    """How many of the newest dialogues to count for each share, in steps of `LEAST_STRETCH`.

    Two windows, or a window and the whole, that differed by a dialogue or two would give those away.

    >>> newest_windows(39, [0.1]), newest_windows(219, [0.02, 0.1, 0.95])
    ([0], [20, 40, 180])
    """
    most = max(0, dialogues // LEAST_STRETCH - 1)
    return [LEAST_STRETCH * min(most, int(np.ceil(share * dialogues / LEAST_STRETCH))) for share in shares]
