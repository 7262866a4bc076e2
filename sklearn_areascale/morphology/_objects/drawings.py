"""Masks and label images, whose objects are there to be read and need no finding."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.border import border_pixels
from ..._core.image import Image
from .._hills import Indices
from .steering import Steering
from .zones import count_labels, label_zones

# In a drawing, at least this share of the steps between neighbours lead to or from the background.
ON_BACKGROUND = 2 / 3
# Noise has about as many of those steps as its pixels would have if shuffled, and a drawing under this share.
OF_SHUFFLED = 0.75
# At least this share of a drawing's objects lies in zones that are no specks, unlike counts of a few photons.
IN_ZONES = 0.9


def read_drawing(image: Image, steering: Steering, sign: int) -> tuple[Indices, int] | None:
    """The numbered objects and their sign, if they are flat zones on a background. Otherwise None.

    The background is False in a bool image, and 0 in a label image. Of two levels, it is the one that a
    batch's `sign` says, or else the one that has more of the border. A sign that users ask for comes first.
    """
    data, valid = image.data, np.ones(image.data.shape, bool) if image.valid is None else image.valid
    if data.dtype == bool:
        inside = valid & (data if steering.sign >= 0 else ~data)
        return label_zones(data, inside, steering.connectivity), steering.sign or 1
    values = data if image.valid is None else data[valid]
    if not values.size:
        return None
    low, high = values.min(), values.max()
    if ((values == low) | (values == high)).all():
        border = data[border_pixels(data.shape, image.valid)]
        sign = steering.sign or sign or (1 if 2 * np.count_nonzero(border == low) >= border.size else -1)
    elif low == 0 and steering.sign >= 0:
        sign = 1
    else:
        return None
    inside, speck = valid & (data != (low if sign > 0 else high)), steering.speck(data.ndim)
    (n_steps, n_pairs), (n_outlines, _) = _count_steps(data, valid), _count_steps(inside, valid)
    share = np.count_nonzero(inside) / values.size
    is_noise = speck > 1 and n_outlines > OF_SHUFFLED * 2 * share * (1 - share) * n_pairs
    if is_noise or n_outlines < ON_BACKGROUND * n_steps:
        return None
    zones = label_zones(data, inside, steering.connectivity)
    areas = count_labels(zones)[1:]
    return (zones, sign) if areas[areas >= speck].sum() >= IN_ZONES * areas.sum() else None


def _count_steps(values: NDArray[Any], valid: NDArray[np.bool_]) -> tuple[int, int]:
    """The pairs of unmasked neighbours that differ, and all such pairs."""
    n_steps = n_pairs = 0
    for axis in range(values.ndim):
        lines, counts = np.moveaxis(values, axis, 0), np.moveaxis(valid, axis, 0)
        pairs = counts[1:] & counts[:-1]
        n_steps += int(np.count_nonzero((lines[1:] != lines[:-1]) & pairs))
        n_pairs += int(np.count_nonzero(pairs))
    return n_steps, n_pairs
