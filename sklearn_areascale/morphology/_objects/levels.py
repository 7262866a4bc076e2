"""The grey levels that objects are sought in: free of specks, and of the image's dtype and unit."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..._core.heights import shares_of_range
from ..._core.image import Image
from .._filters import area_closing, area_opening

Floats = NDArray[np.float32]


class Levels(NamedTuple):
    """An image with no axis of one pixel."""

    # From 0 to 1. A masked pixel copies the nearest that is not, so that no filter sees an edge there.
    values: Floats
    valid: NDArray[np.bool_] | None
    # The least pixel side over each axis's own: a blur of 1 is this many pixels along each axis.
    aspect: NDArray[np.float64]
    # The least difference between two values, which is 1 in a binary image.
    step: float
    # Whether neighbours are no more alike than any two pixels.
    is_white: bool

    def blurred(self, sigma: float) -> Floats:
        """The values under a Gaussian that is round in physical units."""
        return ndimage.gaussian_filter(self.values, sigma * self.aspect)

    def unmasked(self, pixel_map: NDArray[Any]) -> NDArray[Any]:
        """A map's values at the pixels that count, flat."""
        return pixel_map.ravel() if self.valid is None else pixel_map[self.valid]


def read_levels(image: Image, sides: NDArray[np.float64], least_area: int) -> Levels | None:
    """Remove bright and dark specks of under `least_area` pixels, and rescale. None if nothing is left."""
    # Corners connect here, or a thin diagonal line would be a row of specks.
    opened, closed = (
        np.asarray(remove(image, least_area, image.data.ndim))  # type: ignore[arg-type]
        for remove in (area_opening, area_closing)
    )
    cleaned = _filled(np.where(opened < image.data, opened, closed), image.valid)
    if cleaned.min() == cleaned.max():
        return None
    values = _shares(cleaned)
    step = float(np.diff(np.unique(values)).min())
    # Removing specks makes neighbours alike, so this looks at the image as it came.
    is_white = _is_white(_shares(_filled(image.data, image.valid)), image.valid)
    return Levels(values, image.valid, sides.min() / sides, step, is_white)


def _filled(data: NDArray[Any], valid: NDArray[np.bool_] | None) -> NDArray[Any]:
    if valid is None:
        return data
    return data[tuple(ndimage.distance_transform_edt(~valid, return_distances=False, return_indices=True))]


def _shares(data: NDArray[Any]) -> Floats:
    shares = shares_of_range(data.ravel())[0]
    return (shares / shares.max()).astype(np.float32).reshape(data.shape)


def _is_white(values: Floats, valid: NDArray[np.bool_] | None) -> bool:
    """Whether the correlation of neighbours is within 4 standard errors of 0, along every axis."""
    counts = np.ones(values.shape, bool) if valid is None else valid
    centred = (values - values.mean(where=counts)) * counts
    # The cap is for images too small for any correlation to be significant.
    chance = min(4 / math.sqrt(np.count_nonzero(counts)), 0.25) * np.square(centred).sum()
    lines = (np.moveaxis(centred, axis, 0) for axis in range(values.ndim))
    return all((line[1:] * line[:-1]).sum() < chance for line in lines)
