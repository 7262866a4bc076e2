"""Whether an image has edges at all, the blur at which they stand out, and the slope that makes one."""

from typing import NamedTuple

import numpy as np
from skimage.filters import threshold_otsu

from ..._core.arrays import Floats
from .levels import Levels, steepness
from .noise import Slopes, is_crowded, measure_slopes

# The usual blur in pixels, and the others to try. Each step doubles the pixels averaged, in 2-D.
SIGMA, FINER, COARSER = 1.4, (1.0, 0.7), (2.0, 2.8, 4.0, 5.6, 8.0, 11.0)
# How many times as steep as noise a typical edge is when it is there at all, when it is beyond doubt, and
# when it needs no more blur.
FAINT, SURE, CLEAR = 1.2, 1.6, 2.0
# The threshold slope is this share of Otsu's, and no less than these shares of a typical edge and of noise.
OF_OTSU, OF_EDGE, OF_NOISE = 0.7, 0.25, 0.45
# A tile, this many blurs wide, is an outlier if it is this many times as steep as three quarters of the rest.
TILE, OUTLIER = 16, 4
# An edge that keeps this share of its slope over one more step of blur is wider than the blur.
WIDE = 0.82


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
    slopes = _less_blurred(levels, measure_slopes(levels, SIGMA))
    crowded = slopes.clarity < CLEAR and is_crowded(levels, SIGMA)
    if slopes.sigma == SIGMA and (_are_real(slopes, levels) or not crowded):
        slopes = _more_blurred(levels, slopes)
    if crowded and slopes.clarity < FAINT:
        # What was taken for noise is the objects themselves, and a blur would close the gaps between them.
        slopes = measure_slopes(levels, FINER[-1])
    if not (crowded or _are_real(slopes, levels)):
        return None
    steep = steepness(levels.blurred(slopes.sigma))
    usual, ceiling = _without_outliers(steep, levels, slopes)
    # The square root keeps the steepest edges from making a class of their own.
    otsu = threshold_otsu(np.sqrt(usual)) ** 2
    # Where edges are rare, Otsu's rule splits the noise instead.
    floor = max(OF_EDGE * min(slopes.edge, ceiling), 0 if crowded else OF_NOISE * slopes.noise)
    fine_sigma = max(0.5, slopes.sigma / max(slopes.clarity, SURE))
    return Edges(slopes.sigma, fine_sigma, float(max(OF_OTSU * otsu, floor)), ceiling, steep)


def _are_real(slopes: Slopes, levels: Levels) -> bool:
    """Whether the edges are too steep to be a fluke, or too many."""
    if levels.white_noise:
        # It has long tails of many kinds.
        return slopes.clarity >= SURE
    return slopes.clarity >= FAINT or (slopes.share >= 0.003 and slopes.n_independent >= 4)


def _less_blurred(levels: Levels, best: Slopes) -> Slopes:
    """For fine objects, whose edges the blur harms more than it does noise."""
    for sigma in FINER:
        slopes = measure_slopes(levels, sigma)
        is_clearer = slopes.clarity >= max(1.1 * best.clarity, FAINT) and slopes.share >= 0.92 * best.share
        # Clear edges need no help, unless they are those of thin lines, which steepen fast.
        if not is_clearer or (best.clarity >= CLEAR and slopes.edge < 1.25 * best.edge):
            break
        best = slopes
    return best


def _more_blurred(levels: Levels, best: Slopes) -> Slopes:
    """While each step brings many more edges out of the noise, or clears edges too wide to be harmed."""
    for sigma in COARSER:
        if 24 * sigma > max(levels.values.shape):
            break
        slopes = measure_slopes(levels, sigma)
        is_noisy = best.clarity < CLEAR and best.share < 0.1 and slopes.share > 1.25 * best.share
        if is_noisy or (slopes.edge > WIDE * best.edge > 0 and slopes.clarity > best.clarity):
            best = slopes
        elif _are_real(best, levels):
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
