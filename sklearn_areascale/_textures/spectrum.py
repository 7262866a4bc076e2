"""Texture features from a grey image's component trees: an area pattern spectrum, with mean attributes."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.checks import POLARITIES
from .._core.grid import PaddedGrid, padded_grid
from .._core.image import Image
from .._kernels.texture.slices import bin_areas
from .._kernels.texture.sources import pool_sources
from .._kernels.texture.windows import ATTRIBUTES
from .fourier_bands import band_names, fourier_bands
from .levels import GreyLevels, grey_levels, smoothed

# The size windows are Gaussians over log area with this sigma, in octaves.
WINDOW_OCTAVES = 1.4
# The smallest and largest window for each source image. Above those, and above LARGEST_FOR_TRENDS for trends,
# slices are too few for a stable mean. The gradient is blurred, so its smallest slices are only noise.
AREA_RANGES = {"image": (0, math.inf), "highpass": (0, 128), "gradient": (4, 128)}
LARGEST_FOR_TRENDS = 32
SOURCES = (*AREA_RANGES, "fourier", "mean")
# The global features that each source adds.
SUMMARIES = {"highpass": ("fineness",), "gradient": ("steepness", "evenness")}
# These attributes are left out in 1-D, where every slice has the same shape.
SHAPES = ("roundness", "elongation", "raggedness", "alignment")


class Source(NamedTuple):
    """An 8-bit image that is made from the grey one, and how its hats are measured."""

    # Its place in `SOURCES`.
    kind: int
    # The levels that its root mean square is scaled to.
    scale: float
    # The levels from which its top and its bottom hats start.
    floors: tuple[int, int]
    # The zero and the unit of heights.
    mean: float
    deviation: float


HIGH_PASS = Source(1, scale=10, floors=(129, 127), mean=128, deviation=10)
GRADIENT = Source(2, scale=40, floors=(34, 34), mean=34, deviation=10)


@dataclass(frozen=True)
class HatSpectrum:
    """The attributes of an image's slices in windows of area, and then features of the whole image."""

    polarities: tuple[str, ...]
    connectivity: int
    smoothing: float
    areas: tuple[int, ...]
    sources: tuple[str, ...]
    oriented: bool

    def names(self, ndim: int) -> list[str]:
        """The names of the features."""
        summaries = [name for source in self.sources for name in SUMMARIES.get(source, ())]
        bands = band_names(ndim) if "fourier" in self.sources else []
        return [*_columns(self, ndim)[0], *self.exposure_names(), *summaries, *bands]

    def exposure_names(self) -> list[str]:
        """The features that depend on absolute grey levels. They are attributes of `GreyLevels`."""
        return ["brightness", "contrast", *["signed_brightness"] * ("mean" in self.sources)]

    def exposure(self, grey: GreyLevels) -> list[float]:
        """The values of `exposure_names`."""
        return [getattr(grey, name) for name in self.exposure_names()]

    def __call__(self, image: Image) -> NDArray[np.float64]:
        """The features of a finite grey image."""
        ndim, grey = image.data.ndim, smoothed(grey_levels(image), self.smoothing)
        names, used = _columns(self, ndim)
        exposure = self.exposure(grey)
        if not grey.deviation:
            features = np.zeros(len(self.names(ndim)))
            features[len(names) : len(names) + len(exposure)] = exposure
            return features
        pooled, summaries = self._pool(grey)
        bands = fourier_bands(grey) if "fourier" in self.sources else ()
        return np.concatenate([pooled.take(used), exposure + summaries, bands])

    def _pool(self, grey: GreyLevels) -> tuple[NDArray[np.float64], list[float]]:
        """All the attributes of each source of hats, and the sources' `SUMMARIES`."""
        levels, valid, _ = grey.image
        known = Source(0, 1, (0, 255), grey.mean, grey.deviation), HIGH_PASS, GRADIENT
        sources = [source for source in known if SOURCES[source.kind] in self.sources]
        unmasked = None if valid is None else valid.view(np.uint8).ravel()
        layout = _layout(levels.shape, self.connectivity)
        pooled, sizes, mean, _ = pool_sources(
            levels.ravel(), unmasked, *layout, _windows(self.areas), sources
        )
        summaries = [math.sqrt(rms / grey.deviation) for rms in sizes["image" in self.sources :]]
        if "gradient" in self.sources:
            summaries.append(mean / GRADIENT.scale)
        return pooled, summaries


# Copies are cropped at random, so they have many shapes.
@lru_cache(maxsize=256)
def _layout(shape: tuple[int, ...], connectivity: int) -> tuple[PaddedGrid, NDArray[np.int64]]:
    return padded_grid(shape, connectivity, reach=2), axis_shifts(shape)


def axis_shifts(shape: tuple[int, ...]) -> NDArray[np.int64]:
    """For each axis longer than 1, the padded grid's steps of one pixel and of two; 0 if two do not fit."""
    strides, sides = padded_grid(shape, 1, reach=2).strides, np.array(shape)
    return np.column_stack([strides, 2 * strides * (sides > 2)])[sides > 1]


@lru_cache(maxsize=64)
def _windows(areas: tuple[int, ...]) -> NDArray[np.float64]:
    """The weight of each bin of area in each window."""
    return np.exp(-0.5 * (np.log2(bin_areas() / np.c_[list(areas)]) / WINDOW_OCTAVES) ** 2)


@lru_cache(maxsize=64)
def _columns(spectrum: HatSpectrum, ndim: int) -> tuple[tuple[str, ...], NDArray[np.intp]]:
    """The names of the features that have an area, and their indices in the kernels' output."""
    directions = [f"lean_{axis}" for axis in range(ndim)]
    directions += [f"orientation_{a}_{b}" for a, b in combinations_with_replacement(range(ndim), 2)]

    def is_used(source: str, polarity: str, area: int, attribute: str) -> bool:
        least, greatest = AREA_RANGES[source]
        if polarity not in spectrum.polarities or not least <= area <= greatest:
            return False
        if attribute in directions:
            # The orientation tensor's diagonal sums to zero, so its last entry is redundant.
            return spectrum.oriented and attribute != directions[-1]
        if attribute.endswith("_trend") and area > LARGEST_FOR_TRENDS:
            return False
        if attribute == "cross_alignment":
            return ndim == 2
        return ndim > 1 or not attribute.startswith(SHAPES)

    table = [
        (source, polarity, area, attribute)
        for source in AREA_RANGES
        if source in spectrum.sources
        for polarity in POLARITIES
        for area in spectrum.areas
        for attribute in (*ATTRIBUTES, *directions)
    ]
    used = np.flatnonzero([is_used(*column) for column in table])
    return tuple("{}_{}_area{}_{}".format(*table[index]) for index in used), used
