"""The hat spectrum: a fixed number of texture features from the component trees of one grey image."""

import math
from functools import cache
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from .._core.checks import POLARITIES
from .._core.image import Image
from .._kernels.texture.grey_levels import high_pass
from .._kernels.texture.hat_spectrum import ATTRIBUTES, bin_areas, pool_slices
from .spectrum_images import grey_levels, padded_grid

# The centres of the size windows, which are Gaussians over log area with this deviation.
AREAS = (2, 8, 32, 128, 512, 2048)
WINDOW_OCTAVES = 1.4
WINDOWS = np.exp(-0.5 * (np.log2(bin_areas() / np.c_[list(AREAS)]) / WINDOW_OCTAVES) ** 2)
# Each source's largest window, and that for trends: beyond them, too few slices are left for a steady figure.
SOURCES = {"image": 2048, "highpass": 128}
LARGEST_FOR_TRENDS = 32
WHOLE_IMAGE = ("brightness", "contrast", "fineness")
# In a signal, every slice has the same shape.
SHAPES = ("roundness", "elongation", "raggedness", "alignment")
# The high-pass image's levels for each deviation, its zero, and the levels that its hats start from.
FINE_DEVIATION = 10
FINE_ZERO = 128
FINE_FLOORS = (FINE_ZERO + 1, FINE_ZERO - 1)


@cache
def spectrum_columns(
    ndim: int, polarities: tuple[str, ...], oriented: bool
) -> tuple[tuple[str, ...], NDArray[np.intp]]:
    """The features' names, and where those that have a size lie among all that the kernel gives."""
    directions = [f"lean_{axis}" for axis in range(ndim)]
    directions += [f"orientation_{a}_{b}" for a, b in combinations_with_replacement(range(ndim), 2)]

    def is_used(source: str, polarity: str, area: int, attribute: str) -> bool:
        if polarity not in polarities or area > SOURCES[source]:
            return False
        if attribute in directions:
            # The orientation tensor's diagonal sums to zero, so its last entry says nothing new.
            return oriented and attribute != directions[-1]
        if attribute.endswith("_trend") and area > LARGEST_FOR_TRENDS:
            return False
        if attribute == "cross_alignment":
            return ndim == 2
        return ndim > 1 or not attribute.startswith(SHAPES)

    table = [
        (source, polarity, area, attribute)
        for source in SOURCES
        for polarity in POLARITIES
        for area in AREAS
        for attribute in (*ATTRIBUTES, *directions)
    ]
    used = np.flatnonzero([is_used(*column) for column in table])
    return (*("{}_{}_area{}_{}".format(*table[index]) for index in used), *WHOLE_IMAGE), used


def hat_spectrum(
    image: Image, connectivity: int, polarities: tuple[str, ...], oriented: bool
) -> NDArray[np.float64]:
    """The features that `spectrum_columns` names, of a finite image."""
    used = spectrum_columns(image.data.ndim, polarities, oriented)[1]
    grey = grey_levels(image)
    if not grey.deviation:
        return np.append(np.zeros(len(used)), [grey.brightness, 0, 0])

    grid = padded_grid(image.data.shape, connectivity)
    levels, valid = grid.pad(grey.levels, image.valid)
    fine, fine_rms = high_pass(levels, valid, grid.shifts, FINE_DEVIATION)
    layout = (valid, grid.strides, grid.faces, grid.neighbours)
    pooled = [
        pool_slices(levels, *layout, 0, 255, grey.mean, grey.deviation, WINDOWS),
        pool_slices(fine, *layout, *FINE_FLOORS, FINE_ZERO, FINE_DEVIATION, WINDOWS),
    ]
    fineness = math.sqrt(fine_rms / grey.deviation)
    return np.concatenate([np.ravel(pooled)[used], (grey.brightness, grey.contrast, fineness)])
