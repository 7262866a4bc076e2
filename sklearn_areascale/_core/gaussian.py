"""Separable filters, in pieces that stay in the cache and let Ctrl-C through."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy.ndimage import gaussian_filter1d

# A Gaussian kernel is cut off at this many sigmas.
TRUNCATE = 3
# The columns that are filtered at once, and the size of an array that needs no pieces.
_STRIP, _SMALL = 120, 2**16


def gaussian_blur(
    array: NDArray[Any],
    sigmas: ArrayLike,
    *,
    truncate: float = TRUNCATE,
    radii: Sequence[int] | None = None,
    mode: str = "reflect",
    dtype: DTypeLike = np.float32,
) -> NDArray[Any]:
    """SciPy's Gaussian filter, with one sigma for each axis. `radii` replaces `truncate`."""

    def blur(part: NDArray[Any], sigma: float, axis: int) -> NDArray[Any]:
        radius = int(truncate * sigma + 0.5) if radii is None else radii[axis]
        return gaussian_filter1d(part, sigma, axis, mode=mode, radius=radius) if radius else part

    return filter_axes(blur, np.asarray(array, dtype), np.asarray(sigmas).tolist())


def filter_axes(filter1d: Callable[..., NDArray[Any]], array: NDArray[Any], widths: Any) -> NDArray[Any]:
    """Apply `filter1d(array, width, axis)` along each axis in turn."""
    result = np.empty(array.shape, array.dtype)
    step = _STRIP if array.ndim > 1 and array.size > _SMALL else array.shape[-1]
    for start in range(0, array.shape[-1], step):
        strip = np.ascontiguousarray(array[..., start : start + step])
        for axis, width in enumerate(widths[:-1]):
            strip = filter1d(strip, width, axis)
        result[..., start : start + step] = strip
    lines = result.reshape(-1, result.shape[-1])
    for slab in np.array_split(lines, 1 + result.size // 2**20) if result.size > 2**20 else [lines]:
        slab[...] = filter1d(slab, widths[-1], -1)
    return result
