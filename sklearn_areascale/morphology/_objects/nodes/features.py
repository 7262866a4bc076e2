"""Describe each region by features without units, which are alike for a bright object and a dark one."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...._core.arrays import Doubles, Floats
from .filters import LEAST_SLOPE
from .octaves import FINE, FINE_SLOPE, LIGHTNESS, MEDIUM, RIDGE, ROUGHNESS, SLOPE, WIDE, Octave
from .regions import PIECES, Regions
from .sums import (
    ABSOLUTE_DROPS,
    ALIGNMENTS,
    DROPS,
    FINE_SQUARED,
    INNER_BAND,
    LIGHTNESS_SQUARED,
    OUTER_BAND,
    SLOPE_ROOT,
    SLOPE_SQUARED,
    Sums,
    sum_regions,
)

# The first features are a region's *traits*, which mean the same in every octave of every image: its size,
# thickness, contrast over the noise, level, elongation, fit to an ellipse, and unevenness inside.
N_TRAITS = 7
SIZE, CONTRAST = 0, 2
# The greatest and the least share of the image's sides that a region spans.
EXTENTS = slice(13, 15)
N_FEATURES = 114


class Described(NamedTuple):
    """Each array's last axis runs over the regions."""

    features: Floats
    sign: NDArray[np.int8]
    # The number of the octave's pixels.
    n_pixels: Doubles


def describe(octave: Octave, regions: Regions, first: Octave) -> Described:
    """`first` is the octave of the image's own resolution."""
    sums = sum_regions(octave, regions)
    drop = sums.outline[DROPS][MEDIUM]
    sign = np.where(drop < 0, -1, 1) if regions.sign == 0 else np.full(len(drop), regions.sign)
    described = Described(np.empty((N_FEATURES, len(sign)), np.float32), sign.astype(np.int8), sums.n_pixels)
    for row, values in zip(
        described.features, _rows(octave, regions, first, sums, described.sign), strict=True
    ):
        row[:] = values
    return described


def _rows(
    octave: Octave, regions: Regions, first: Octave, sums: Sums, sign: NDArray[np.int8]
) -> Iterator[Any]:
    size, thickness, elongation, fit, convexity, *form = _shape(octave, sums)
    edge = np.float32(sums.outline[SLOPE]).clip(0) + np.float32(LEAST_SLOPE)
    level, rim = sums.inside[FINE], sums.outline[FINE]
    spread = _deviation(sums.inside[FINE_SQUARED], level)
    contrast = np.log(edge + np.abs(level - rim) / 4)
    zoom = octave.number * np.log(2)
    alignment = sign * sums.outline[ALIGNMENTS]
    inner_slope = np.log(sums.inside[SLOPE].clip(0) + LEAST_SLOPE)
    # The traits.
    yield from (size + zoom, thickness + zoom, contrast - np.log(first.slopes[0]))
    yield np.arcsinh(sign * (level - first.quartiles[1]) / first.slopes[3])
    yield from (elongation, fit, np.log(spread + edge / 8) - contrast)
    # Its shape in this octave, and its levels against its own edge.
    yield from (size, thickness, convexity, *form, *alignment)
    yield from (
        np.arcsinh(4 * each.astype(np.float32) / edge) for each in _in_grey_levels(sums, sign, spread)
    )
    yield np.square(sums.outline[SLOPE_ROOT]) / edge
    # Against the whole image.
    yield from np.log(edge) - np.log(octave.slopes)[:, None]
    yield from inner_slope - np.log(octave.slopes[:2, None])
    for means in (sums.inside, sums.outline):
        yield np.log(means[ROUGHNESS].clip(0) + LEAST_SLOPE) - np.log(octave.slopes[-1])
    yield from np.arcsinh(sign * (np.array([level, rim]) - octave.quartiles[1]) / (2 * edge))
    yield np.arcsinh(sign * (level - octave.quartiles[1]) / (np.ptp(octave.quartiles) + octave.slopes[0]))
    # Along its branch.
    looks = np.array(
        [np.log(sums.n_pixels), np.log(edge), inner_slope, alignment[1], fit, convexity], np.float32
    )
    yield from _family(regions, sums.n_pixels, looks, rim.astype(np.float32), sign / edge)
    # Where it comes from.
    yield from (regions.kind == kind for kind in range(PIECES + 1))
    yield from (octave.number > number for number in range(3))
    yield from (len(octave.shape) < 2, len(octave.shape) > 2, np.log(octave.sides.max()))


def _shape(octave: Octave, sums: Sums) -> list[Doubles]:
    ndim, area = len(octave.shape), sums.n_pixels * octave.sides.prod()
    perimeter, box = sums.length + sums.border, sums.box.prod(axis=0)
    # The root mean square of the semi-axes of inertia, and their geometric mean.
    radius, mean_axis = (
        np.log(np.trace(sums.covariance) / ndim) / 2,
        _log_determinant(sums.covariance) / 2 / ndim,
    )
    size, extent = np.log(area) / ndim, sums.box / (octave.shape * octave.sides)[:, None]
    return [
        size,
        np.log(2 * ndim * area / perimeter),
        np.sqrt((radius - mean_axis).clip(0)),
        np.sqrt((mean_axis - size + _BALLS[min(ndim, 3)]).clip(0)),
        # The faces of a convex region cover its bounding box at most once.
        np.log(perimeter / (2 * (box / sums.box).sum(axis=0))),
        np.log(perimeter) - (ndim - 2) * size - radius,
        np.log(area / box) / ndim,
        np.sqrt(sums.border / perimeter),
        extent.max(axis=0),
        extent.min(axis=0),
    ]


# The log of a ball's volume ** (1 / ndim) over the deviation of a coordinate in it, which no shape exceeds.
_BALLS = {1: np.log(12) / 2, 2: np.log(4 * np.pi) / 2, 3: np.log(4 * np.pi / 3) / 3 + np.log(5) / 2}


def _log_determinant(matrices: Doubles) -> Doubles:
    """By elimination, for positive definite matrices that lie along the last axis."""
    pivot = matrices[0, 0].clip(1e-12)
    if len(matrices) == 1:
        return np.log(pivot)
    return np.log(pivot) + _log_determinant(matrices[1:, 1:] - matrices[1:, :1] * matrices[:1, 1:] / pivot)


def _in_grey_levels(sums: Sums, sign: NDArray[np.int8], spread: Doubles) -> Iterator[Doubles]:
    """The features that are then divided by the slope on the region's own outline."""
    inside, outline = sums.inside, sums.outline
    yield from sign * outline[DROPS][[*range(WIDE + 1), LIGHTNESS]]
    yield from outline[ABSOLUTE_DROPS]
    yield from 4 * outline[DROPS][[FINE_SLOPE, SLOPE, ROUGHNESS]]
    for means, band in ((inside, INNER_BAND), (outline, OUTER_BAND)):
        yield from sign * (means[FINE:WIDE] - means[MEDIUM : WIDE + 1])
        yield from means[[FINE_SLOPE, ROUGHNESS, RIDGE, band]]
        yield _deviation(means[SLOPE_SQUARED], means[SLOPE])
        yield _deviation(means[LIGHTNESS_SQUARED], means[LIGHTNESS])
    yield from (inside[SLOPE], spread, _deviation(outline[FINE_SQUARED], outline[FINE]))
    yield from sign * (inside[[FINE, LIGHTNESS]] - outline[[FINE, LIGHTNESS]])
    yield from sign * np.array([inside[LIGHTNESS], outline[LIGHTNESS]]) / 4
    yield np.where(sign > 0, sums.highest - inside[FINE], inside[FINE] - sums.lowest) / 4
    yield np.where(sign < 0, sums.highest - outline[FINE], outline[FINE] - sums.lowest) / 4
    variance = np.trace(sums.covariance)
    yield np.sqrt(np.square(sums.tilt).sum(axis=0) / variance)
    yield sign * sums.bowl / variance


def _deviation(mean_square: Doubles, mean: Doubles) -> Doubles:
    return np.sqrt((mean_square - np.square(mean)).clip(0))


def _family(regions: Regions, count: Doubles, looks: Floats, rim: Floats, scale: Any) -> Iterator[Any]:
    """How a region's `looks` change one and three steps up and down its branch, and how the branch forks."""
    own, parent = np.arange(len(count)), regions.parent[:-1]
    largest = np.zeros(len(count) + 1)
    np.maximum.at(largest, parent, count)
    is_heir = count == largest[parent]
    down = np.append(own, 0)
    np.minimum.at(down, parent[is_heir], own[is_heir])
    up = np.where(parent == len(count), own, parent)
    for step in (up, down[:-1]):
        for relative in (step, step[step[step]]):
            yield from np.arcsinh(2 * (looks.take(relative, axis=1) - looks))
            yield np.arcsinh(2 * scale * (rim[relative] - rim))
    # The share of a region that lies off the branch of its largest children, a step and three steps down.
    aside = (np.bincount(parent, count, len(largest)) - largest)[:-1]
    down = down[:-1]
    yield np.sqrt(aside / count)
    yield np.sqrt((aside + aside[down] + aside[down[down]]) / count)
    yield np.sqrt(aside[up] / count[up])
