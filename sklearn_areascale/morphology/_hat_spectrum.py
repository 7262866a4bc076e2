"""The hat spectrum: a fixed number of texture features from the component trees of one grey image."""

import math
from functools import cache
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._kernels.grey_levels import high_pass, quantise, value_range
from .._kernels.hat_spectrum import ATTRIBUTES, bin_areas, pool_slices
from ._hat_tree import heights
from ._tree import component_tree
from ._validation import Image

# The centres of the size windows, which are Gaussians over log area, `WINDOW_OCTAVES` wide.
AREAS = (1, 4, 16, 64, 256, 1024, 4096)
WINDOW_OCTAVES = 1.4
WINDOWS = np.exp(-0.5 * (np.log2(np.maximum(bin_areas(), 1) / np.c_[list(AREAS)]) / WINDOW_OCTAVES) ** 2)
SOURCES = ("image", "highpass")
GLOBALS = ("brightness", "contrast", "fineness")
# The largest window used for each source. Beyond it there are too few slices for a steady figure.
LARGEST = {"image": 4096, "highpass": 256}
LARGEST_FOR_TRENDS = 64
# In a signal, every component has the same shape.
SHAPES = ("roundness", "elongation", "raggedness", "alignment")
# As `LEVELS_PER_DEVIATION` in the kernel.
HIGH_PASS_DEVIATION = 40
# Values further than this many times the spread of the central 98 % from it are clipped.
OUTLIER_DISTANCE = 4


@cache
def spectrum_columns(
    ndim: int, polarities: tuple[str, ...], oriented: bool
) -> tuple[tuple[str, ...], NDArray[np.intp]]:
    """The features' names, and where those that have a size lie among all that the kernel gives."""
    directions = [f"lean_{axis}" for axis in range(ndim)]
    directions += [f"orientation_{a}_{b}" for a, b in combinations_with_replacement(range(ndim), 2)]

    def is_used(source: str, polarity: str, area: int, attribute: str) -> bool:
        if polarity not in polarities or area > LARGEST[source]:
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
        for polarity in ("top", "bottom")
        for area in AREAS
        for attribute in (*ATTRIBUTES, *directions)
    ]
    used = np.flatnonzero([is_used(*column) for column in table])
    return (*("{}_{}_area{}_{}".format(*table[index]) for index in used), *GLOBALS), used


def hat_spectrum(
    image: Image, connectivity: int, polarities: tuple[str, ...], oriented: bool
) -> NDArray[np.float64]:
    """The features that `spectrum_columns` names, of a finite image."""
    ndim = image.data.ndim
    names, used = spectrum_columns(ndim, polarities, oriented)
    features = np.zeros(len(names))
    levels, mean, deviation, features[-3], features[-2] = _grey_levels(image)
    if not deviation:
        return features

    shape = np.array(image.data.shape, dtype=np.int64)
    valid = None if image.valid is None else image.valid.view(np.uint8).ravel()

    def pool(
        levels: NDArray[np.uint8], side: Any, connectivity: int, sign: int, mean: float, deviation: float
    ) -> NDArray[np.float64]:
        tree = component_tree(Image(levels.reshape(image.data.shape), image.valid), connectivity, sign < 0)
        arrays = (tree.node.ravel(), tree.parent, tree.pixel, tree.area, levels, valid, side, shape)
        return pool_slices(*arrays, sign, mean, deviation, WINDOWS)

    distance, below, fine_deviation = high_pass(levels, valid, shape)
    fine = pool(distance, below, 1, 1, 0, HIGH_PASS_DEVIATION)
    top, bottom = (
        pool(levels, None, connectivity, sign, mean, deviation) if polarity in polarities else fine[:1]
        for polarity, sign in (("top", 1), ("bottom", -1))
    )
    features[:-3] = np.concatenate([top, bottom, fine]).ravel()[used]
    features[-1] = math.sqrt(fine_deviation / deviation)
    return features


def full_scale(dtype: np.dtype[Any]) -> int:
    """The value of white: the largest for 8 and 16 bits, as images are stored, and otherwise 1."""
    return int(np.iinfo(dtype).max) if dtype.kind in "iu" and dtype.itemsize <= 2 else 1


def _grey_levels(image: Image) -> tuple[NDArray[np.uint8], float, float, float, float]:
    """The image on 256 levels (flat), their mean and deviation, and the image's brightness and contrast."""
    given = image.data if image.valid is None else image.data[image.valid]
    values, offset, log_unit = _as_floats(given)
    low, high = value_range(values)
    if not low < high:
        level = abs(offset + low) if given.size else 0
        return np.empty(0, np.uint8), 0, 0, math.log(level) + log_unit if level else -12, 0

    levels, mean, deviation, bulk = quantise(values, low, high)
    # A few wild pixels must not squeeze the texture into a few levels.
    if bulk < 255 // OUTLIER_DISTANCE:
        ranks = [len(values) // 100, len(values) - 1 - len(values) // 100]
        first, last = np.partition(values, ranks)[ranks].tolist()
        margin = OUTLIER_DISTANCE * (last - first)
        if margin > 1e-300:
            low, high = max(low, first - margin), min(high, last + margin)
            levels, mean, deviation, bulk = quantise(values, low, high)
    if image.valid is not None:
        levels, inside = np.zeros(image.data.size, np.uint8), levels
        levels[image.valid.ravel()] = inside

    step = (high - low) / 255
    magnitude = math.hypot(offset + low + mean * step, deviation * step)
    return levels, mean, deviation, math.log(magnitude) + log_unit, deviation * step / magnitude


def _as_floats(data: NDArray[Any]) -> tuple[NDArray[np.float64], float, float]:
    """Flat `values`, `offset` and `log_unit`: data / white = (values + offset) * exp(log_unit)."""
    if data.dtype.itemsize <= 4 or not data.size:
        return data.astype(np.float64, order="C").ravel(), 0, -math.log(full_scale(data.dtype))
    if data.dtype.kind in "iu":
        low = data.min()
        above = heights(data, low, np.dtype(np.uint64))
        return above.astype(np.float64, order="C").ravel(), float(low), 0
    # A power of two changes no digits, and leaves room for every difference.
    exponent = int(np.frexp(max(data.max(), -data.min()))[1])
    if data.dtype.itemsize == 8 and abs(exponent) < 500:
        return np.require(data, np.float64, ["C", "A"]).ravel(), 0, 0
    return np.ldexp(data, -exponent).astype(np.float64, order="C").ravel(), 0, exponent * math.log(2)
