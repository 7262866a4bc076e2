"""The pixels on an image's border, or beside its mask."""

import numpy as np
from numpy.typing import NDArray


def border_pixels(shape: tuple[int, ...], valid: NDArray[np.bool_] | None) -> NDArray[np.bool_]:
    """The unmasked pixels that have a face on the border or the mask. An axis of one pixel has no border."""
    counts = np.ones(shape, bool) if valid is None else valid
    border = np.zeros(shape, bool)
    for axis in np.flatnonzero(np.array(shape) > 1):
        lines, beside = np.moveaxis(border, axis, 0), np.moveaxis(counts, axis, 0)
        lines[[0, -1]] = True
        lines[1:-1] |= ~(beside[:-2] & beside[2:])
    return border & counts
