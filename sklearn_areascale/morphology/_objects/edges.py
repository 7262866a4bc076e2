"""Whether an image has edges at all, the blur at which they stand out, and the slope that makes one."""

import math
from typing import NamedTuple

import numpy as np
from skimage.filters import threshold_otsu

from .levels import Floats, Levels, steepness
from .noise import Slopes, is_crowded, measure_slopes

# The blurs to try, in pixels. Each averages twice as many pixels as the last, in 2-D.
SIGMAS = tuple(1.4 * math.sqrt(2) ** step for step in range(7))
# How many times as steep as noise a typical edge is when it is there at all, when it is beyond doubt, and
# when it needs no more blur.
FAINT, SURE, CLEAR = 1.2, 1.6, 2.0
# The threshold slope is this share of Otsu's, and no less than these shares of a typical edge and of noise.
OF_OTSU, OF_EDGE, OF_NOISE = 0.7, 0.25, 0.45
# A tile, this many blurs wide, is an outlier if it is this many times as steep as three quarters of the rest.
TILE, OUTLIER = 16, 4


class Edges(NamedTuple):
    """What `find_edges` learns. Slopes are per pixel, in the image under the blur `sigma`."""

    sigma: float
    # The lesser blur that is enough to leave outlines smooth.
    fine_sigma: float
    # The least slope of an edge.
    threshold: float
    # The slope of the image's steepest edges, outliers aside.
    ceiling: float
    # The slope at each pixel.
    steepness: Floats


def find_edges(levels: Levels) -> Edges | None:
    """None if the image is blank or noise."""
    slopes = measure_slopes(levels, SIGMAS[0])
    crowded = slopes.clarity < CLEAR and is_crowded(levels, SIGMAS[0])
    slopes = _clearest(levels, slopes, crowded)
    # White noise has long tails of many kinds, so edges in it must be beyond doubt.
    if not crowded and slopes.clarity < (SURE if levels.white_noise else FAINT):
        return None
    steep = steepness(levels.blurred(slopes.sigma))
    usual, ceiling = _without_outliers(steep, levels, slopes)
    # The square root keeps the steepest edges from making a class of their own.
    otsu = threshold_otsu(np.sqrt(usual)) ** 2
    # Where edges are rare, Otsu's rule splits the noise instead.
    floor = max(OF_EDGE * min(slopes.edge, ceiling), 0 if crowded else OF_NOISE * slopes.noise)
    fine_sigma = max(0.5, slopes.sigma / max(slopes.clarity, SURE))
    return Edges(slopes.sigma, fine_sigma, float(max(OF_OTSU * otsu, floor)), ceiling, steep)


def _clearest(levels: Levels, best: Slopes, crowded: bool) -> Slopes:
    """Blur more until edges are clear, or more blur stops helping."""
    for sigma in SIGMAS[1:]:
        if best.clarity >= CLEAR or 24 * sigma > max(levels.values.shape) or (crowded and not best.edge):
            break
        slopes = measure_slopes(levels, sigma)
        if slopes.clarity > best.clarity:
            best = slopes
        elif crowded or best.clarity > SURE:
            break
    return best


def _without_outliers(steep: Floats, levels: Levels, slopes: Slopes) -> tuple[Floats, float]:
    """The slopes outside the few tiles that are far steeper than others with edges, and their ceiling.

    A scale bar, a caption or a grain of dirt would otherwise set a threshold that no object reaches.
    """
    side = round(TILE * slopes.sigma)
    peaks = steep if levels.valid is None else steep * levels.valid
    for axis, length in enumerate(steep.shape):
        peaks = np.maximum.reduceat(peaks, np.arange(0, length, side), axis)
    with_edges = peaks[peaks >= min(SURE * slopes.noise, peaks.max())]
    limit = OUTLIER * np.quantile(with_edges, 0.75)
    is_usual = (peaks <= limit)[np.ix_(*(np.arange(length) // side for length in steep.shape))]
    usual = steep[is_usual if levels.valid is None else is_usual & levels.valid]
    return usual, float(np.quantile(with_edges[with_edges <= limit], 0.9))
