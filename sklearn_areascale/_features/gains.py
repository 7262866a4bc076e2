"""Stretch the differences between scales where a clusterer would overlook them.

A kind of object shows in the difference between two scales. If that varies far less than the image does,
because the objects are few or the light is uneven, a clusterer gains more by halving a large class.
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
# A gain brings a difference to this many times the image's deviation, since it shows in fewer columns.
_STRETCH = 3
# This keeps gains finite.
_MOST = 1000
# A kind is rare if the image deviates at least this many times as much as its rms. Beyond the second
# multiple it is debris, and so it is beyond the third times the square root of the number of its objects.
_RARE, _DEBRIS, _FEW_DEBRIS = 2, 12, 2.5
# Shading matters from this share of a kind's rms on. Under this share of the rest, it is chance.
_SHADED, _CHANCE = 0.25, 0.2
# Area tells shading from objects only if they take under this share of an image.
_SMALL = 0.1


class Variation(NamedTuple):
    """How the grey levels of an image vary, outliers aside. The last three are standard deviations."""

    median: Any
    total: Any
    # That of a quadratic surface through the background, and of what the surface leaves.
    shading: Any
    rest: Any


def measure_variation(image: Image) -> Variation:
    """From a fixed sample of the pixels."""
    pixels = np.random.default_rng(0).integers(image.n_pixels, size=min(image.n_pixels, _N_SAMPLES))
    if image.valid is not None:
        pixels = np.flatnonzero(image.valid)[pixels]
    position = np.unravel_index(pixels, image.data.shape)
    ordered, n_outliers = np.sort(image.data[position]), len(pixels) // 100
    levels, unit = shares_of_range(image.data[position].clip(ordered[n_outliers], ordered[-1 - n_outliers]))
    axes = [np.ones(len(pixels)), *((along - along.mean()) / (along.std() or 1) for along in position)]
    terms = np.column_stack([first * second for first, second in combinations_with_replacement(axes, 2)])
    # Reweighting leads to the least absolute errors, and so to a surface that objects do not lift.
    surface = np.full_like(levels, np.median(levels))
    for _ in range(6):
        weights = terms.T / (np.abs(levels - surface) + (levels.std() or 1) / 100)
        surface = terms @ np.linalg.lstsq(weights @ terms, weights @ levels, rcond=None)[0]
    return Variation(
        ordered[len(ordered) // 2], *(unit * x.std() for x in (levels, surface, levels - surface))
    )


def pool_variations(variations: Sequence[Variation], shares: NDArray[np.float64]) -> Variation:
    """That of the whole, given each image's channels' `shares`. Differences between images are shading."""
    medians, *deviations = (np.reshape(column, shares.shape) for column in zip(*variations, strict=True))
    offsets = float_heights(medians, np.sort(medians, axis=0)[len(medians) // 2])
    between, total, shading, rest = (
        np.hypot.reduce(np.ravel(column * np.sqrt(shares))) for column in (offsets, *deviations)
    )
    return Variation(None, np.hypot(total, between), np.hypot(shading, between), rest)


def is_shaded(kinds: list[Kind], variation: Variation, n_pixels: int) -> bool:
    """Whether uneven light hides a kind, and one more scale would hold that light alone.

    It would if objects and shading are all that there is. Objects that run into each other outlast it.
    """
    strengths = [kind.rms for kind in kinds]
    return bool(
        kinds[-1].ceiling < _SMALL * n_pixels
        and variation.shading > max(_SHADED * min(strengths), _CHANCE * variation.rest)
        and variation.rest / np.sqrt(2) < np.hypot.reduce(strengths)
    )


def choose_gains(kinds: list[Kind], scales: NDArray[np.int64], variation: Variation) -> NDArray[np.int64]:
    """For each scale, the gain of the difference between it and the next. The last has none."""
    gains = np.ones_like(scales)
    has_background = kinds[-1].area < scales[-1]
    for kind in kinds:
        below = np.searchsorted(scales, kind.area, side="right") - 1
        ratio = variation.total / max(kind.rms, variation.total / _MOST)
        debris = min(_DEBRIS, _FEW_DEBRIS * math.sqrt(kind.n_objects))
        is_rare = kind.is_apart and _RARE <= ratio <= debris
        if 0 <= below < len(scales) - 1 and (has_background or is_rare):
            gains[below] = max(round(float(_STRETCH * ratio)), 1)
    return gains


def holds_gains(dtype: DTypeLike | None) -> bool:
    """Whether a table of this dtype has room for more than the grey levels."""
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
