"""Differences between grey levels that neither wrap nor overflow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def check_height_range(levels: NDArray[Any]) -> None:
    """Refuse float levels whose range, max - min, is not finite even in 64 bits or more."""
    if levels.dtype.kind != "f" or not levels.size:
        return
    low, high = levels.min(), levels.max()
    with np.errstate(over="ignore", invalid="ignore"):
        if not np.isfinite(np.subtract(high, low, dtype=np.promote_types(levels.dtype, np.float64))):
            raise ValueError(
                f"The image runs from {low!s} to {high!s}, so a height overflows {levels.dtype}. "
                "Scale it down, or mask those values if they stand for missing data."
            )


def height_dtype(levels: NDArray[Any]) -> np.dtype[Any]:
    """The levels' dtype if it holds their greatest difference, or else the next one that does."""
    dtype = levels.dtype
    if dtype.kind in "bu" or not levels.size:
        return dtype
    if dtype.kind == "i":
        fits = int(levels.max()) - int(levels.min()) <= np.iinfo(dtype).max
        return dtype if fits else np.dtype(f"u{dtype.itemsize}")
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(levels.max() - levels.min()):
            return dtype
    check_height_range(levels)
    return np.dtype(f"f{2 * dtype.itemsize}")


def heights(first: NDArray[Any], second: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """The distances between two arrays of levels, in the dtype that `height_dtype` gave, or a wider one."""
    if dtype.kind == "b":
        return np.logical_xor(first, second)
    # Signed levels may wrap on their way into an unsigned dtype: their difference is right all the same.
    difference = np.maximum(first, second).astype(dtype) - np.minimum(first, second).astype(dtype)
    return difference.astype(dtype, copy=False)


def float_heights(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.floating[Any]]:
    """The same distances as floats of 64 bits or more. They are infinite where those overflow."""
    if first.dtype.kind != "f":
        return heights(first, second, np.dtype(np.uint64)).astype(np.float64)
    with np.errstate(over="ignore"):
        return heights(first, second, np.promote_types(first.dtype, np.float64))


def signed_heights(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.floating[Any]]:
    """`first - second`, as `float_heights` gives it."""
    distances = float_heights(first, second)
    return np.where(first < second, -distances, distances)


def shares_of_range(levels: NDArray[Any]) -> tuple[NDArray[np.float64], Any]:
    """Finite levels as (shares, unit): each lies `share * unit` above the least, and shares are below 2.

    The unit is a power of two, so nothing is rounded that float64 holds, and sums and squares stay in range.
    """
    if not levels.size:
        return np.empty(0), 1.0
    check_height_range(levels)
    above = float_heights(levels, levels.min(keepdims=True))
    exponent = np.frexp(above.max())[1] - 1
    with np.errstate(under="ignore"):
        return np.ldexp(above, -exponent).astype(np.float64), np.ldexp(above.dtype.type(1), exponent)
