"""The little sparse algebra that adding items needs. SciPy would become a requirement of every Hub load."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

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


def distinct(values: np.ndarray) -> np.ndarray:
    """As `np.unique`, which hashes whole numbers and takes ten times as long for many of them."""
    values = np.sort(values)
    return values[np.r_[True, values[1:] != values[:-1]]] if len(values) else values


def interleaved(old: Any, places: np.ndarray, new: Any) -> Iterator[Any]:
    """The slices of two arrays or tensors that put each of `new` before its place in `old`. `places` is in order."""
    firsts = np.flatnonzero(np.diff(places, prepend=-1))
    done = 0
    for place, (first, stop) in zip(places[firsts].tolist(), pairwise([*firsts.tolist(), len(places)]), strict=True):
        yield from (old[done:place], new[first:stop])
        done = place
    yield old[done:]


def inserted(old: np.ndarray, places: np.ndarray, new: np.ndarray) -> np.ndarray:
    """As `np.insert`, at the speed of a plain copy.

    >>> inserted(np.array([1, 4]), np.array([1, 1, 2]), np.array([2, 3, 5]))
    array([1, 2, 3, 4, 5])
    """
    return np.concatenate(list(interleaved(old, places, new)))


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


def rarity_weighted(cells: Cells, height: int, sizes: np.ndarray) -> Cells:
    """Each cell weighted by the inverse of its column's size in the whole matrix, in rows of unit length."""
    return unit_rows(cells.times(np.log((1 + height) / np.minimum(sizes, height))))


def row_products(cells: Cells, wanted: np.ndarray) -> Cells:
    """The `wanted` rows of the matrix times its transpose, without the diagonal.

    >>> row_products(incidence([(0, 5), (1, 5), (2, 6)]), np.arange(3))
    Cells(rows=array([0, 1]), columns=array([1, 0]), values=array([1., 1.]))
    """
    rows, columns, values = cells = cells.where(np.argsort(cells.columns, kind="stable"))
    sizes = cells.column_sizes() * np.isin(rows, wanted)
    left, right = np.repeat(np.arange(len(sizes)), sizes), ranges(np.searchsorted(columns, columns), sizes)
    return summed(Cells(rows[left], rows[right], values[left] * values[right]).where(left != right))


def strongest(cells: Cells, count: int) -> Cells:
    """Each row's `count` largest positive cells."""
    cells = cells.where(np.lexsort((cells.columns, -cells.values, cells.rows)))
    places = np.arange(len(cells.rows)) - np.searchsorted(cells.rows, cells.rows)
    return cells.where((places < count) & (cells.values > 0))
