"""Masks and label images, whose objects are there to be read and need no finding."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.border import border_pixels
from ..._core.image import Image

# In a drawing, at least this share of the steps between neighbours lead to or from the background.
ON_BACKGROUND = 2 / 3
# Noise has about as many of those steps as its pixels would have if shuffled, and a drawing under this share.
OF_SHUFFLED = 0.75


def read_drawing(image: Image, sign: int, speck: int) -> tuple[NDArray[np.bool_], int] | None:
    """The pixels of the objects and their sign, if they are flat zones on one level. Otherwise None.

    That level is the least or the greatest, as the sign says. With 0, it is False in a bool image, and in
    others the one with more steps, or else more of the border.
    """
    data, valid = image.data, np.ones(image.data.shape, bool) if image.valid is None else image.valid
    if data.dtype == bool:
        return valid & (data if sign >= 0 else ~data), sign or 1
    values = data if image.valid is None else data[valid]
    if not values.size:
        return None
    (n_steps, n_pairs), border = _count_steps(data, valid), border_pixels(data.shape, image.valid)
    readings = []
    for each, level in ((1, values.min()), (-1, values.max())):
        inside = valid & (data != level)
        readings.append((_count_steps(inside, valid)[0], np.count_nonzero(border & ~inside), each, inside))
    n_outlines, _, found, inside = max(
        (each for each in readings if each[2] != -sign), key=lambda each: each[:3]
    )
    share = np.count_nonzero(inside) / values.size
    is_noise = speck > 1 and n_outlines > OF_SHUFFLED * 2 * share * (1 - share) * n_pairs
    return None if is_noise or n_outlines < ON_BACKGROUND * n_steps else (inside, found)


def _count_steps(values: NDArray[Any], valid: NDArray[np.bool_]) -> tuple[int, int]:
    """The pairs of unmasked neighbours that differ, and all such pairs."""
    n_steps = n_pairs = 0
    for axis in range(values.ndim):
        lines, counts = np.moveaxis(values, axis, 0), np.moveaxis(valid, axis, 0)
        pairs = counts[1:] & counts[:-1]
        n_steps += int(np.count_nonzero((lines[1:] != lines[:-1]) & pairs))
        n_pairs += int(np.count_nonzero(pairs))
    return n_steps, n_pairs
