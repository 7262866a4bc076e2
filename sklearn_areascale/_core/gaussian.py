"""Gaussian smoothing that Ctrl-C can interrupt."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy.ndimage import gaussian_filter1d

# A Gaussian kernel is cut off at this many sigmas.
TRUNCATE = 3


def gaussian_blur(
    array: NDArray[Any],
    sigmas: ArrayLike,
    *,
    radii: Sequence[int] | None = None,
    mode: str = "reflect",
    dtype: DTypeLike = np.float32,
) -> NDArray[Any]:
    """SciPy's Gaussian filter with one sigma for each axis, in slabs. `radii` replaces `TRUNCATE`."""
    result = array.astype(dtype, order="C")
    for axis, sigma in enumerate(np.asarray(sigmas).tolist()):
        if radius := int(TRUNCATE * sigma + 0.5) if radii is None else radii[axis]:
            lines = np.atleast_2d(result.swapaxes(axis, -1))
            n_slabs = 1 + array.size * radius // 2**24
            for slab in np.array_split(lines, n_slabs) if n_slabs > 1 else [lines]:
                gaussian_filter1d(slab, sigma, output=slab, mode=mode, radius=radius)
    return result
