"""Which of an image's slopes are too steep to be noise."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special

from ..._core.arrays import Floats
from .levels import Levels, steepness

# The share of the slopes taken for edges that may be noise.
FALSE_SHARE = 0.1
# Real noise is not quite Gaussian, nor equally strong everywhere.
ALLOWANCE = 1.15


class Slopes(NamedTuple):
    """The slopes along the axes, per pixel, under the blur `sigma`."""

    sigma: float
    # That of a typical edge, or 0 if noise explains them all.
    edge: float
    # The steepest that noise explains.
    noise: float
    # The share of the slopes that are edges, and about how many of those are independent.
    share: float
    n_independent: float

    @property
    def clarity(self) -> float:
        return self.edge / self.noise


def measure_slopes(levels: Levels, sigma: float) -> Slopes:
    """Tell edges from noise by Benjamini and Hochberg's test.

    Blurred noise has Gaussian slopes along any one axis, however it is correlated. Their spread is read from
    the gentlest quarter, where there are no edges.
    """
    blurred, rounding = levels.blurred(sigma), _rounding_slope(levels, sigma)
    widths = sigma * levels.aspect
    # The number of pixels whose noise the blur averages.
    support = np.clip(2 * math.sqrt(math.pi) * widths, 1, blurred.shape).prod()
    edges, noise, n_slopes = [np.empty(0, np.float32)], rounding, 0
    for axis, side in enumerate(blurred.shape):
        # Along a short axis, the blur's reflections at the two ends reach every pixel.
        if side < min(10 * widths[axis], max(blurred.shape)):
            continue
        slopes = _inner(levels, np.gradient(blurred, axis=axis), sigma)
        # Saturated and padded areas say nothing of the noise.
        slopes = slopes[slopes != 0]
        if not len(slopes):
            continue
        slopes = np.sort(np.abs(slopes - np.median(slopes)))[::-1]
        white = levels.white_noise / math.sqrt(2 * support) / max(widths[axis], 1)
        spread = max(float(slopes[len(slopes) * 3 // 4]) / special.ndtri(5 / 8), white, rounding)
        # A spread read from few values may be too small.
        spread *= ALLOWANCE + 2 * math.sqrt(support / len(slopes))
        n_edges = _count_discoveries(slopes, spread)
        n_slopes += len(slopes)
        edges.append(slopes[:n_edges].copy())
        noise = max(noise, -spread * special.ndtri(FALSE_SHARE * max(n_edges, 1) / len(slopes) / 2))
    # A wide edge has more pixels than a sharp one of the same height, so each counts by its slope.
    pooled = np.sort(np.concatenate(edges))
    rise = np.cumsum(pooled, dtype=np.float64)
    edge = float(pooled[np.searchsorted(rise, rise[-1] / 2)]) if len(rise) else 0.0
    return Slopes(sigma, edge, float(noise), len(pooled) / max(n_slopes, 1), len(pooled) / support)


def is_crowded(levels: Levels, sigma: float) -> bool:
    """Whether objects lie so close that even the gentlest slopes may be theirs, and not noise.

    The bulk of the image's detail is then coarser than a pixel, and skewed or two-humped.
    """
    if levels.white_noise:
        return False
    band = levels.blurred(sigma) - levels.blurred(2 * sigma)
    detail = _inner(levels, band, 2 * sigma)
    detail = detail - np.median(detail)
    spread = float(np.median(np.abs(detail))) / special.ndtri(3 / 4)
    finest = _inner(levels, levels.values - ndimage.uniform_filter(levels.values, 3), sigma)
    # In white noise, the band has a tenth of the spread of the finest detail.
    if spread < max(_rounding_slope(levels, sigma), 0.3 * finest.std()):
        return False
    detail = np.clip(detail / np.float32(spread), -3, 3)
    detail = (detail - detail.mean()) / detail.std()
    squares = np.square(detail)
    skewness, kurtosis = np.mean(squares * detail), np.mean(squares * squares) - 3
    # There is about one independent value for each patch as wide as the detail is.
    width = 2 * spread / max(_inner(levels, steepness(band), 2 * sigma).mean(), spread / len(detail))
    error = math.sqrt(6 * width**band.ndim / len(detail))
    # Each bar is the least that matters plus four standard errors; the kurtosis's is twice the skewness's.
    return bool(abs(skewness) > 0.1 + 4 * error or kurtosis < -0.3 - 8 * error)


def _count_discoveries(falling: Floats, spread: float) -> int:
    """The most of the first slopes of which Gaussian noise would give under `FALSE_SHARE`."""
    steep = falling[: np.count_nonzero(falling > 1.5 * spread)]
    by_chance = len(falling) * special.erfc(steep / np.float32(math.sqrt(2) * spread))
    return int(np.flatnonzero(by_chance < FALSE_SHARE * np.arange(1, len(steep) + 1)).max(initial=-1)) + 1


def _inner(levels: Levels, pixel_map: Floats, sigma: float) -> Floats:
    """A map's values away from the border and the mask, where a blur bends ramps and averages less noise."""
    margins = np.minimum(np.ceil(2.5 * sigma * levels.aspect).astype(int), np.array(pixel_map.shape) // 6)
    if levels.valid is None:
        return pixel_map[tuple(map(slice, margins, pixel_map.shape - margins))].ravel()
    inner = ndimage.minimum_filter(levels.valid, 2 * margins + 1, mode="constant")
    # A mask of scattered pixels leaves few that are far from it, and does little harm.
    return pixel_map[inner if 4 * inner.sum() > levels.valid.sum() else levels.valid]


def _rounding_slope(levels: Levels, sigma: float) -> float:
    """Most of the slope of a step of one grey level."""
    return levels.step / (4 * sigma)
