"""The little sparse algebra that adding items needs. SciPy would become a requirement of every Hub load."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np


class Cells(NamedTuple):
    """The non-zero cells of a matrix."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    def where(self, kept: np.ndarray) -> Cells:
        return Cells(*(part[kept] for part in self))

    def times(self, factors: np.ndarray | float) -> Cells:
        return self._replace(values=self.values * factors)

    def transposed(self) -> Cells:
        return Cells(self.columns, self.rows, self.values)

    def column_sizes(self) -> np.ndarray:
        """For each cell, how many cells its column has."""
        return np.bincount(self.columns)[self.columns]


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Ranges laid end to end.

    >>> ranges(np.array([5, 0, 2]), np.array([2, 0, 1]))
    array([5, 6, 2])
    """
    return np.repeat(starts - counts.cumsum() + counts, counts) + np.arange(counts.sum())


def summed(*parts: Cells) -> Cells:
    """The sum of matrices, with each cell once, in order of row and column."""
    rows, columns, values = (np.concatenate(each) for each in zip(*parts, strict=True))
    width = int(columns.max(initial=0)) + 1
    cells, places = np.unique(rows.astype(np.int64) * width + columns, return_inverse=True)
    return Cells(cells // width, cells % width, np.bincount(places, values))


def incidence(pairs: Iterable[tuple[int, int]] | np.ndarray) -> Cells:
    """1 at each of the given cells, however often it is given."""
    rows, columns = np.array(pairs if isinstance(pairs, np.ndarray) else list(pairs), np.int64).reshape(-1, 2).T
    cells = summed(Cells(rows, columns, np.ones(len(rows))))
    return cells._replace(values=np.ones(len(cells.rows)))


def unit_rows(cells: Cells) -> Cells:
    return cells.times(1 / np.maximum(np.bincount(cells.rows, cells.values**2) ** 0.5, 1e-9)[cells.rows])


def rarity_weighted(cells: Cells, height: int) -> Cells:
    """Each column weighted by its inverse document frequency, in rows of unit length."""
    return unit_rows(cells.times(np.log((1 + height) / cells.column_sizes())))


def row_products(cells: Cells) -> Cells:
    """The matrix times its transpose, without the diagonal.

    >>> row_products(incidence([(0, 5), (1, 5), (2, 6)]))
    Cells(rows=array([0, 1]), columns=array([1, 0]), values=array([1., 1.]))
    """
    rows, columns, values = cells = cells.where(np.argsort(cells.columns, kind="stable"))
    sizes = cells.column_sizes()
    left, right = np.repeat(np.arange(len(sizes)), sizes), ranges(np.searchsorted(columns, columns), sizes)
    return summed(Cells(rows[left], rows[right], values[left] * values[right]).where(left != right))


def strongest(cells: Cells, count: int) -> Cells:
    """Each row's `count` largest positive cells."""
    cells = cells.where(np.lexsort((cells.columns, -cells.values, cells.rows)))
    places = np.arange(len(cells.rows)) - np.searchsorted(cells.rows, cells.rows)
    return cells.where((places < count) & (cells.values > 0))
