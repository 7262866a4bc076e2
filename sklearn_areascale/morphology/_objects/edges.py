"""Whether an image has edges at all, the blur at which they stand out, and the slope that makes one."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special
from skimage.filters import threshold_otsu

from .levels import Floats, Levels

# The blurs to try, in pixels. Each halves the variance of white noise, in 2-D.
SIGMAS = 1.4 * math.sqrt(2) ** np.arange(7)
# Edges this many times as steep as noise gets need no more blur.
CLEAR = 2.0
# The share of the slopes taken for edges that may be noise, and the allowance for an error in its spread.
FALSE_SHARE, ALLOWANCE = 0.1, 1.2
# The threshold slope is this share of Otsu's, and no less than these of a typical edge and of noise.
OF_OTSU, OF_EDGE, OF_NOISE = 0.7, 0.25, 0.45


class Edges(NamedTuple):
    """What `find_edges` learns. Slopes are per pixel, in the image under the blur `sigma`."""

    sigma: float
    # The lesser blur that leaves outlines smooth.
    fine_sigma: float
    # The slope that is as likely an edge as not.
    threshold: float


class Slopes(NamedTuple):
    """The slopes along the axes under one blur."""

    sigma: float
    # The slope of a typical edge, or 0 if noise explains them all.
    edge: float
    # The steepest that noise explains.
    noise: float

    @property
    def clarity(self) -> float:
        return self.edge / self.noise


def find_edges(levels: Levels) -> Edges | None:
    """None if the image is blank or noise."""
    best = _measure_slopes(levels, SIGMAS[0])
    is_crowded = best.clarity < CLEAR and _is_crowded(levels)
    for sigma in SIGMAS[1:][SIGMAS[1:] * 24 <= max(levels.values.shape)]:
        if best.clarity >= CLEAR:
            break
        slopes = _measure_slopes(levels, sigma)
        if slopes.clarity > best.clarity and (best.edge or not is_crowded):
            best = slopes
        elif is_crowded or best.clarity > 1.5:
            break
    # White noise need not be Gaussian, so edges in it must be clear.
    if not is_crowded and best.clarity < (3 if levels.is_white else 1.2):
        return None
    # The square root keeps a few very steep edges from making a class of their own.
    threshold = OF_OTSU * threshold_otsu(np.sqrt(levels.unmasked(steepness(levels.blurred(best.sigma))))) ** 2
    # Where edges are rare, Otsu's rule splits the noise instead.
    threshold = max(threshold, OF_EDGE * best.edge, 0 if is_crowded else OF_NOISE * best.noise)
    fine_sigma = max(0.5, best.sigma / max(best.clarity, 1.7))
    return Edges(best.sigma, fine_sigma, float(threshold))


def steepness(values: Floats) -> Floats:
    """The magnitude of the gradient."""
    squares = np.zeros_like(values)
    for axis in range(values.ndim):
        squares += np.square(np.gradient(values, axis=axis))
    return np.sqrt(squares, out=squares)


def _inner(levels: Levels, pixel_map: Floats, sigma: float) -> Floats:
    """A map's values away from the border and the mask, where a blur averages fewer pixels' noise."""
    margins = np.minimum(np.ceil(sigma * levels.aspect).astype(int), np.array(pixel_map.shape) // 4)
    box = tuple(slice(margin, side - margin) for margin, side in zip(margins, pixel_map.shape, strict=True))
    if levels.valid is None:
        return pixel_map[box].ravel()
    inner = ndimage.minimum_filter(levels.valid, 2 * margins + 1, mode="constant")
    return pixel_map[inner if 4 * inner.sum() > levels.valid.sum() else levels.valid]


def _rounding_slope(levels: Levels, sigma: float) -> float:
    """Half the slope of a step of one grey level. An image of very few levels was drawn, not rounded."""
    return min(max(levels.step, 1e-4), 1 / 8) / (2 * math.sqrt(2 * math.pi) * sigma)


def _measure_slopes(levels: Levels, sigma: float) -> Slopes:
    """Tell edges from noise by Benjamini and Hochberg's test.

    Blurred noise has Gaussian slopes along any one axis, however it is correlated. Their spread is read from
    the gentlest quarter, where there are no edges.
    """
    blurred, rounding = levels.blurred(sigma), _rounding_slope(levels, sigma)
    edges, noise = [np.empty(0, np.float32)], rounding
    for axis in range(blurred.ndim):
        slopes = _inner(levels, np.gradient(blurred, axis=axis), sigma)
        # Saturated and padded areas say nothing of the noise.
        slopes = slopes[slopes != 0]
        if not len(slopes):
            continue
        slopes = np.sort(np.abs(slopes - np.median(slopes)))[::-1]
        spread = ALLOWANCE * max(slopes[len(slopes) * 3 // 4] / special.ndtri(5 / 8), rounding)
        steep = slopes[: np.count_nonzero(slopes > spread)]
        by_chance = len(slopes) * special.erfc(steep / (math.sqrt(2) * spread))
        n_edges = np.flatnonzero(by_chance < FALSE_SHARE * np.arange(1, len(steep) + 1)).max(initial=-1) + 1
        edges.append(steep[:n_edges].copy())
        noise = max(noise, -spread * special.ndtri(FALSE_SHARE * max(n_edges, 1) / len(slopes) / 2))
    pooled = np.sort(np.concatenate(edges))
    rise = np.cumsum(pooled, dtype=np.float64)
    return Slopes(sigma, float(pooled[np.searchsorted(rise, rise[-1] / 2)]) if len(rise) else 0.0, noise)


def _is_crowded(levels: Levels) -> bool:
    """Whether objects lie so close that even the gentlest slopes are theirs, and not noise.

    Most of the image's detail is then coarser than a pixel, and yet lopsided or two-sided where a Gaussian's
    would be neither.
    """
    sigma = SIGMAS[0]
    blurred = levels.blurred(sigma)
    detail = _inner(levels, blurred - levels.blurred(2 * sigma), 4 * sigma)
    detail -= np.median(detail)
    spread = np.median(np.abs(detail)) / special.ndtri(3 / 4)
    finest = _inner(levels, levels.values - ndimage.uniform_filter(levels.values, 3), 1)
    if levels.is_white or spread < max(_rounding_slope(levels, sigma), 0.3 * finest.std()):
        return False
    detail = np.clip(detail / spread, -3, 3)
    detail = (detail - detail.mean()) / detail.std()
    squares = np.square(detail)
    skewness, kurtosis = np.mean(squares * detail), np.mean(squares * squares) - 3
    # About one independent value for each patch as wide as the detail is.
    width = 2 * spread / _inner(levels, steepness(blurred - levels.blurred(2 * sigma)), 4 * sigma).mean()
    error = math.sqrt(6 * width**blurred.ndim / len(detail))
    return bool(abs(skewness) > 0.1 + 4 * error or kurtosis < -0.3 - 8 * error)
