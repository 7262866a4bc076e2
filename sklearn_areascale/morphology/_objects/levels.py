"""The grey levels that objects are sought in: free of specks, and of the image's dtype and unit."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..._core.arrays import Floats
from ..._core.gaussian import gaussian_blur
from ..._core.heights import shares_of_range
from ..._core.image import Image
from .._filters import area_closing, area_opening

# Slopes are measured after the blurs, so their kernels reach as far as SciPy's do by default.
TRUNCATE = 4


class Levels(NamedTuple):
    """An image with no axis of one pixel."""

    # From 0 to 1. A masked pixel copies the nearest that is not, so that no filter sees an edge there.
    values: Floats
    valid: NDArray[np.bool_] | None
    # The least pixel side over each axis's own: a blur of 1 is this many pixels along each axis.
    aspect: NDArray[np.float64]
    # The step that the values were rounded to, as far as it matters.
    step: float
    # Whether the image was drawn in two levels.
    is_binary: bool
    # The standard deviation if neighbours are no more alike than any two pixels, and otherwise 0.
    white_noise: float

    def blurred(self, sigma: float) -> Floats:
        """The values under a Gaussian that is round in physical units."""
        return gaussian_blur(self.values, sigma * self.aspect, truncate=TRUNCATE)


def read_levels(image: Image, sides: NDArray[np.float64], least_area: int) -> Levels | None:
    """Remove bright and dark specks of under `least_area` pixels, and rescale. None if nothing is left."""
    # Corners connect here, or a thin diagonal line would be a row of specks.
    opened, closed = (
        np.asarray(remove(image, least_area, image.data.ndim))  # type: ignore[arg-type]
        for remove in (area_opening, area_closing)
    )
    cleaned = _filled(np.where(opened < image.data, opened, closed), image.valid)
    low, high = cleaned.min(), cleaned.max()
    if low == high:
        return None
    values = _shares(cleaned)
    step = float(np.diff(np.unique(values)).min())
    # Few levels are a drawing, unless they are neighbouring counts. Label maps count from 0 or 1.
    is_drawn = step >= 1 / 4 and not (cleaned.dtype.kind in "iu" and low > 1 and high - low <= 4)
    # Removing specks makes neighbours alike, so they stay for this, though hot pixels are clipped.
    specked = _shares(np.where(True if image.valid is None else image.valid, image.data, low).clip(low, high))
    white_noise = _white_noise(specked, image.valid)
    # Scattered pixels are noise, unless single pixels were asked for.
    is_binary = is_drawn and step == 1 and (least_area <= 1 or not white_noise)
    step = 1 / 16 if is_drawn else max(step, 1e-4)
    return Levels(values, image.valid, sides.min() / sides, step, is_binary, white_noise)


def _filled(data: NDArray[Any], valid: NDArray[np.bool_] | None) -> NDArray[Any]:
    if valid is None:
        return data
    return data[tuple(ndimage.distance_transform_edt(~valid, return_distances=False, return_indices=True))]


def _shares(data: NDArray[Any]) -> Floats:
    shares = shares_of_range(data.ravel())[0]
    return (shares / shares.max()).astype(np.float32).reshape(data.shape)


def _white_noise(values: Floats, valid: NDArray[np.bool_] | None) -> float:
    """The standard deviation, or 0 if neighbours along some axis are correlated by 4 standard errors."""
    counts = np.ones(values.shape, bool) if valid is None else valid
    centred = (values - np.float32(values.mean(where=counts, dtype=np.float64))) * counts
    n_pixels, scatter = np.count_nonzero(counts), np.square(centred).sum()
    # The cap is for images too small for any correlation to be significant.
    chance = min(4 / math.sqrt(n_pixels), 0.25) * scatter
    lines = (np.moveaxis(centred, axis, 0) for axis in range(values.ndim))
    is_white = all((line[1:] * line[:-1]).sum() < chance for line in lines)
    return math.sqrt(scatter / n_pixels) if is_white else 0.0


def steepness(values: Floats) -> Floats:
    """The magnitude of the gradient, from both sides: a central difference would miss a single slice."""
    squares = np.zeros_like(values)
    for axis in range(values.ndim):
        lines = np.moveaxis(squares, axis, 0)
        halves = np.moveaxis(np.square(np.diff(values, axis=axis)) / 2, axis, 0)
        lines[:-1] += halves
        lines[1:] += halves
        lines[0] += halves[0]
        lines[-1] += halves[-1]
    return np.sqrt(squares, out=squares)
