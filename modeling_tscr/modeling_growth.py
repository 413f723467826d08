"""Makes a model's tensors follow a changed catalogue with little copying. The old tensors stay as they are."""

from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple, Self
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor, nn

from .catalogue_sparse import interleaved, ranges

_ALIGNMENT = 64
_SPARE_SHARE = 0.125
# The block of memory behind each tensor that may grow into it, by that tensor's address and bytes. Only the longest
# tensor in a block is here, so two changes to one model never write to the same place.
_BLOCKS = WeakValueDictionary[tuple[int, int], np.ndarray]()


def _in_block(like: Tensor, rows: int, block: np.ndarray | None = None, spare: float = 0) -> Tensor:
    """A tensor with the type and the width of another, and nothing written in it.

    On a CPU its memory comes from NumPy, which asks for large pages and so is several times quicker to fill.
    """
    shape = (rows, *like.shape[1:])
    size = int(np.prod(shape)) * like.itemsize
    if not like.is_cpu or not size:
        return like.new_empty(shape)
    block = np.empty(int(size * (1 + spare)) + _ALIGNMENT, np.uint8) if block is None else block
    start = -block.ctypes.data % _ALIGNMENT
    tensor = torch.from_numpy(block[start : start + size]).view(like.dtype).view(shape)
    if spare:
        _BLOCKS[tensor.data_ptr(), size] = block
    return tensor


def roomy(old: Tensor, rows: int | None = None) -> Tensor:
    """A copy with at least as many rows, and with room for `with_rows` to add more."""
    new = _in_block(old, len(old) if rows is None else rows, spare=_SPARE_SHARE)
    new[: len(old)] = old.detach()
    return new


def with_rows(old: Tensor, rows: Sequence[int], values: Tensor | np.ndarray) -> Tensor:
    """A tensor with other values in some rows. They are in order, and may go on from its end.

    >>> with_rows(torch.tensor([1, 2]), [1, 2], np.array([5, 6]))
    tensor([1, 5, 6])
    """
    if not len(rows):
        return old
    count = max(len(old), rows[-1] + 1)
    block = _BLOCKS.pop((old.data_ptr(), old.nbytes), None) if rows[0] >= len(old) and old.is_contiguous() else None
    if block is not None and old.nbytes // len(old) * count + _ALIGNMENT <= len(block):
        new = _in_block(old, count, block, _SPARE_SHARE)
    else:
        new = roomy(old, count)
    new[torch.as_tensor(np.asarray(rows))] = torch.as_tensor(values).detach().to(new)
    return new


def joined_rows(parts: Sequence[Tensor]) -> Tensor:
    """As `torch.cat`."""
    return torch.cat([part.detach() for part in parts], out=_in_block(parts[0], sum(map(len, parts))))


def sharing_tensors[Module: nn.Module](module: Module, config: Any) -> Module:
    """A copy whose parts can be replaced, with a new config. A pretrained model inside it is shared whole."""
    new = copy(module)
    vars(new).update({name: x.copy() for name, x in vars(module).items() if isinstance(x, dict | set)})
    if "config" in vars(new):
        vars(new)["config"] = config
    for name, part in module.named_children():
        setattr(new, name, part if hasattr(part, "save_pretrained") else sharing_tensors(part, config))
    return new


class SparseRows(NamedTuple):
    """A sparse matrix: how many cells each row has, and tensors that hold something of each cell, row by row."""

    sizes: np.ndarray
    parts: Sequence[Tensor]

    @classmethod
    def of(cls, bounds: Tensor, *parts: Tensor) -> Self:
        """`bounds` has the start of each row, and the end of the last."""
        return cls(np.diff(bounds.cpu().numpy()), parts)

    @property
    def bounds(self) -> np.ndarray:
        return np.r_[0, self.sizes.cumsum()]

    def renumbered(self, rows: np.ndarray, count: int) -> Self:
        """With `count` rows, of which `rows` are the old ones, in their order."""
        sizes = np.zeros(count, np.int64)
        sizes[rows] = self.sizes
        return self._replace(sizes=sizes)

    def places(self, rows: Any) -> np.ndarray:
        """Those of the cells of some rows."""
        return ranges(self.bounds[rows], self.sizes[rows])

    def part(self, number: int, places: np.ndarray) -> np.ndarray:
        found = self.parts[number][torch.from_numpy(places)].cpu()
        return (found.float() if found.is_floating_point() else found).numpy()

    def holding(self, columns: Sequence[int], stop: int | None = None) -> np.ndarray:
        """The places, up to `stop`, of the cells in some columns. The first part has the columns."""
        own = self.parts[0][:stop].cpu().numpy()
        return np.flatnonzero(own == columns[0] if len(columns) == 1 else np.isin(own, columns, kind="table"))

    def without(self, places: np.ndarray) -> Self:
        """Without the cells at some distinct places."""
        if not len(places):
            return self
        rows = np.searchsorted(self.bounds, places, side="right") - 1
        is_kept = np.ones(len(self.parts[0]), bool)
        is_kept[places] = False
        runs = np.flatnonzero(np.diff(is_kept, prepend=False, append=False)).reshape(-1, 2).tolist()
        parts = [joined_rows([part[:0], *(part[first:stop] for first, stop in runs)]) for part in self.parts]
        return type(self)(self.sizes - np.bincount(rows, minlength=len(self.sizes)), parts)

    def plus(self, rows: np.ndarray, *values: np.ndarray) -> tuple[Self, np.ndarray]:
        """With more cells at the ends of their rows, and the places of those. `rows` is in order."""
        ends = self.bounds[1:][rows]
        news = (
            torch.from_numpy(np.ascontiguousarray(new)).to(old) for old, new in zip(self.parts, values, strict=True)
        )
        parts = [joined_rows([*interleaved(old, ends, new)]) for old, new in zip(self.parts, news, strict=True)]
        return type(self)(self.sizes + np.bincount(rows, minlength=len(self.sizes)), parts), ends + np.arange(len(rows))
