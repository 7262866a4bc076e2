"""The Gaussian blur, in pieces that stay in the cache and let Ctrl-C through."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._kernels.gaussian import filter_lines

# A Gaussian kernel is cut off at this many sigmas.
TRUNCATE = 3


def gaussian_blur(
    array: NDArray[Any],
    sigmas: ArrayLike,
    *,
    truncate: float = TRUNCATE,
    radii: Sequence[int] | None = None,
    mode: Literal["reflect", "constant"] = "reflect",
    dtype: DTypeLike = np.float32,
) -> NDArray[Any]:
    """SciPy's Gaussian filter, with one sigma for each axis. `radii` replaces `truncate`."""
    result = np.array(array, dtype, order="C")
    for axis, (sigma, length) in enumerate(zip(np.asarray(sigmas).tolist(), result.shape, strict=True)):
        radius = int(truncate * sigma + 0.5) if radii is None else radii[axis]
        if radius and result.size:
            weights = np.exp(-0.5 / (sigma * sigma) * np.arange(-radius, radius + 1) ** 2)
            beyond = np.r_[-radius:0, length : length + radius] % (2 * length)
            padding = (
                np.minimum(beyond, 2 * length - 1 - beyond) if mode == "reflect" else np.full_like(beyond, -1)
            )
            lines = result.reshape(math.prod(result.shape[:axis]), length, -1)
            filter_lines(lines, (weights / weights.sum())[radius:], padding)
    return result
