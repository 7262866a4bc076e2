"""What becomes of a tree's grey levels when some of its nodes are removed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.heights import check_height_range, signed_heights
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
    """The kept nodes' levels, less the steps of their removed ancestors. Only those steps round a float.

    In a tree of shapes that can leave the range of levels, at whose ends they then stop.
    """
    check_height_range(level)
    is_kept, gaps = keep & (parent >= 0), np.zeros(len(level), np.promote_types(level.dtype, np.float64))
    stands_on, lands_on = parent[is_kept], nearest_kept[parent[is_kept]]
    gaps[is_kept] = signed_heights(level[stands_on], level[lands_on])
    sunk, low, high = propagate(parent, gaps, "sum"), level.min(), level.max()
    if level.dtype.kind == "f" or level.itemsize < 4:
        return np.where(sunk == 0, level, (level - sunk).clip(low, high)).astype(level.dtype)
    # Floats would round, so the heights above the least level are summed modulo 2^64. Floats show the wraps.
    steps, heights = np.zeros(len(level), np.uint64), level.astype(np.uint64) - low.astype(np.uint64)
    steps[is_kept] = heights[stands_on] - heights[lands_on]
    exact = heights - propagate(parent, steps, "sum")
    wraps = np.rint((heights - sunk - exact) / 2.0**64)
    exact = np.select(
        [wraps < 0, wraps > 0], [heights.min(), heights.max()], np.minimum(exact, heights.max())
    )
    return (exact + low.astype(np.uint64)).astype(level.dtype)
