"""Choose *gains*: factors that stretch the differences between scales where a clusterer would overlook them.

Objects of one size show in the difference between two scales. If that varies far less than the image does,
because the objects are few or the light is uneven, a clusterer lowers its objective more by splitting a large
class than by finding them.
"""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._core.heights import float_heights, shares_of_range
from .._core.image import Image
from .peaks import Kind

_N_SAMPLES = 2048
# gain = _STRETCH * ratio, where ratio = (the image's standard deviation) / (the kind's rms). The factor makes
# up for the difference showing in fewer columns than the image's own variation does.
_STRETCH = 3
# The ratio is capped, to keep gains finite.
_MAX_RATIO = 1000
# A kind is rare, and is stretched, if _RARE <= ratio <= min(_DEBRIS, _FEW_DEBRIS * sqrt(n_objects)). With a
# higher ratio it is taken for debris.
_RARE, _DEBRIS, _FEW_DEBRIS = 2, 12, 2.5
# Shading counts if it exceeds both _SHADED * (the weakest kind's rms) and _CHANCE * (the fit's residual).
_SHADED, _CHANCE = 0.25, 0.2
# An area filter separates shading from objects only if each object covers less than this share of the image.
_SMALL = 0.1


class Variation(NamedTuple):
    """How the grey levels of an image vary, outliers aside. The last three are standard deviations."""

    median: Any
    total: Any
    # A quadratic surface is fitted to the background. These describe the surface, and the image minus it.
    shading: Any
    residual: Any


def measure_variation(image: Image) -> Variation:
    """Estimate the variation from a fixed random sample of the pixels."""
    pixels = np.random.default_rng(0).integers(image.n_pixels, size=min(image.n_pixels, _N_SAMPLES))
    if image.valid is not None:
        pixels = np.flatnonzero(image.valid)[pixels]
    position = np.unravel_index(pixels, image.data.shape)
    ordered, n_outliers = np.sort(image.data[position]), len(pixels) // 100
    levels, unit = shares_of_range(image.data[position].clip(ordered[n_outliers], ordered[-1 - n_outliers]))
    axes = [np.ones(len(pixels)), *((along - along.mean()) / (along.std() or 1) for along in position)]
    terms = np.column_stack([first * second for first, second in combinations_with_replacement(axes, 2)])
    # Iteratively reweighted least squares approximates an L1 fit, which objects hardly bias.
    surface = np.full_like(levels, np.median(levels))
    for _ in range(6):
        weights = terms.T / (np.abs(levels - surface) + (levels.std() or 1) / 100)
        surface = terms @ np.linalg.lstsq(weights @ terms, weights @ levels, rcond=None)[0]
    return Variation(
        ordered[len(ordered) // 2], *(unit * x.std() for x in (levels, surface, levels - surface))
    )


def pool_variations(variations: Sequence[Variation], shares: NDArray[np.float64]) -> Variation:
    """Pool all images and channels, weighted by `shares`. Differences between images count as shading."""
    medians, *deviations = (np.reshape(column, shares.shape) for column in zip(*variations, strict=True))
    offsets = float_heights(medians, np.sort(medians, axis=0)[len(medians) // 2])
    between, total, shading, residual = (
        np.hypot.reduce(np.ravel(column * np.sqrt(shares))) for column in (offsets, *deviations)
    )
    return Variation(None, np.hypot(total, between), np.hypot(shading, between), residual)


def is_shaded(kinds: list[Kind], variation: Variation, n_pixels: int) -> bool:
    """Whether uneven light hides a kind, and one more scale above all the objects would isolate that light.

    That needs objects and shading to explain the image. Clumps of touching objects would survive the scale.
    """
    strengths = [kind.rms for kind in kinds]
    return bool(
        kinds[-1].ceiling < _SMALL * n_pixels
        and variation.shading > max(_SHADED * min(strengths), _CHANCE * variation.residual)
        and variation.residual / np.sqrt(2) < np.hypot.reduce(strengths)
    )


def choose_gains(kinds: list[Kind], scales: NDArray[np.int64], variation: Variation) -> NDArray[np.int64]:
    """For each scale, the gain of the difference between it and the next. The last scale's is 1."""
    gains = np.ones_like(scales)
    has_background = kinds[-1].area < scales[-1]
    for kind in kinds:
        below = np.searchsorted(scales, kind.area, side="right") - 1
        ratio = variation.total / max(kind.rms, variation.total / _MAX_RATIO)
        debris = min(_DEBRIS, _FEW_DEBRIS * math.sqrt(kind.n_objects))
        is_rare = kind.is_apart and _RARE <= ratio <= debris
        if 0 <= below < len(scales) - 1 and (has_background or is_rare):
            gains[below] = max(round(float(_STRETCH * ratio)), 1)
    return gains


def holds_gains(dtype: DTypeLike | None) -> bool:
    """Whether this dtype can hold stretched values, which leave the range of the grey levels."""
    return np.dtype(dtype).kind == "f" and np.dtype(dtype).itemsize >= 4


def stretch_differences(table: NDArray[np.floating[Any]], gains: NDArray[np.int64]) -> None:
    """Multiply the differences by their gains, in place. Each channel of a row keeps its mean.

    With gains (3, 1), the row (10, 6) becomes (14, 2). Moving only the finer scale instead would move the
    objects along the direction in which brightness varies, and towards another class.
    """
    n_scales = len(gains)
    for first in range(0, table.shape[1], n_scales):
        columns = table[:, first : first + n_scales].T
        extras = {
            i: int(gain - 1) * (columns[i] - columns[i + 1]) for i, gain in enumerate(gains[:-1]) if gain > 1
        }
        for i, extra in extras.items():
            for scale, column in enumerate(columns):
                column += ((scale <= i) - (i + 1) / n_scales) * extra
