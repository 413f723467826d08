"""Builds SciPy's sparse matrices."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from modeling_tscr.catalogue_sparse import incidence


def ones_at(cells: Iterable[tuple[int, int]] | np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    rows, columns, ones = incidence(cells)
    return sparse.csr_array((ones, (rows, columns)), shape=shape)
