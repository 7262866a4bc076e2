"""What becomes of a tree's grey levels when some of its nodes are removed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.heights import check_height_range
from .._hills import Indices
from .._look_up import look_up
from .passes import accumulate, propagate

RULES = ("direct", "subtractive", "min", "max")


def filtered_levels(parent: Indices, level: NDArray[Any], keep: NDArray[np.bool_], rule: str) -> NDArray[Any]:
    """The level that each node's own pixels get."""
    keep = keep | (parent < 0)
    if keep.all():
        return level
    if rule == "min":
        keep = propagate(parent, keep, "min")
    elif rule == "max":
        keep = accumulate(parent, keep, "max")
    numbers = np.arange(len(parent), dtype=np.int32)
    nearest_kept = propagate(parent, np.where(keep, numbers, np.int32(len(parent))), "min")
    if rule == "subtractive":
        level = _lowered(parent, level, keep, nearest_kept)
    return look_up(level, nearest_kept)


def _lowered(
    parent: Indices, level: NDArray[Any], keep: NDArray[np.bool_], nearest_kept: Indices
) -> NDArray[Any]:
    """The kept nodes' levels, less the steps of their removed ancestors. Only those steps round a float."""
    check_height_range(level)
    # Integers wrap modulo 2^64, which is exact since every result is in the dtype's range.
    wide = level.astype(np.promote_types(level.dtype, np.float64) if level.dtype.kind == "f" else np.uint64)
    stands_on = parent[keep & (parent >= 0)]
    gaps = np.zeros_like(wide)
    gaps[keep & (parent >= 0)] = wide[stands_on] - wide[nearest_kept[stands_on]]
    sunk = propagate(parent, gaps, "sum")
    return np.where(sunk == 0, level, (wide - sunk).astype(level.dtype)).astype(level.dtype, copy=False)
