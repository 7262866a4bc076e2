"""An image rebuilt from its edges alone, as in the lightness methods of Land and Horn.

Light changes slowly and objects end abruptly. Without its gentle slopes an image has no uneven light, stains
or halos, and each object is a plateau that one component of the tree can follow.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from ..._core.arrays import Floats
from ..._core.gaussian import filter_axes, gaussian_blur
from .edges import Edges
from .levels import TRUNCATE, Levels, steepness

# The slope of the light is measured over this many blurs.
LIGHT_WIDTH = 40
# The pixels before and after the faces across one axis.
Sides = tuple[tuple[slice, ...], tuple[slice, ...]]


def edges_only(levels: Levels, edges: Edges) -> Floats:
    """The image whose drops best match the given one's, each damped unless it is on an edge."""
    values = levels.blurred(edges.fine_sigma)
    size = 2 * (LIGHT_WIDTH * edges.sigma * levels.aspect / 2).astype(int) + 1
    on_edge = _edge_weights(edges.steepness, edges.threshold)

    def light(sides: Sides) -> Floats:
        between = np.maximum(1 - _least(on_edge, sides), np.float32(1e-3))
        total = filter_axes(ndimage.uniform_filter1d, between * _drops(values, sides), size)
        return total / filter_axes(ndimage.uniform_filter1d, between, size)

    # The light goes first, or edges that slope its way would seem steeper than those that slope against it.
    values -= _integrate(_summed(values.shape, light))
    on_edge = _edge_weights(steepness(blur_fully(values, levels, edges)), edges.threshold)
    return _integrate(_summed(values.shape, lambda sides: _least(on_edge, sides) * _drops(values, sides)))


def blur_fully(values: Floats, levels: Levels, edges: Edges) -> Floats:
    """Bring values from the fine blur to the one that slopes are measured under."""
    sigma = math.sqrt(edges.sigma**2 - edges.fine_sigma**2)
    return gaussian_blur(values, sigma * levels.aspect, truncate=TRUNCATE)


def divergence(values: Floats, valid: NDArray[np.bool_] | None, ceiling: float = np.inf) -> Floats:
    """The sum of each pixel's drops, of at most `ceiling`, to its unmasked neighbours.

    Drops within a region cancel, so the sum over a region is that of the drops across its outline.
    """

    def drops(sides: Sides) -> Floats:
        clipped = _drops(values, sides).clip(-ceiling, ceiling)
        return clipped if valid is None else clipped * _least(valid, sides)

    return _summed(values.shape, drops)


def _edge_weights(slopes: Floats, threshold: float) -> Floats:
    """From 0 on the flat to 1 on a cliff, with a half at the threshold."""
    weights = np.square(slopes)
    weights /= weights + np.float32(threshold**2)
    return weights


def _drops(values: Floats, sides: Sides) -> Floats:
    return values[sides[0]] - values[sides[1]]


def _least(weights: NDArray[Any], sides: Sides) -> NDArray[Any]:
    return np.minimum(weights[sides[0]], weights[sides[1]])


def _summed(shape: tuple[int, ...], flow: Callable[[Sides], Floats]) -> Floats:
    """What leaves each pixel, given the flow through the faces across each axis."""
    total = np.zeros(shape, np.float32)
    for axis in range(len(shape)):
        before, after = ((*[slice(None)] * axis, part) for part in (slice(-1), slice(1, None)))
        through = flow((before, after))
        total[before] += through
        total[after] -= through
    return total


def _integrate(divergences: Floats) -> Floats:
    """The image of mean 0 with this `divergence`. Cosines are its eigenvectors, so this is one division."""
    spectrum = divergences.astype(np.float64)
    for axis in range(spectrum.ndim):
        spectrum = fft.dct(spectrum, axis=axis, overwrite_x=True)
    along = np.ix_(*(4 * np.sin(np.pi / 2 * np.arange(n) / n) ** 2 for n in spectrum.shape))
    eigenvalues = sum(along, np.zeros(()))
    eigenvalues.flat[0] = np.inf
    spectrum /= eigenvalues
    for axis in range(spectrum.ndim):
        spectrum = fft.idct(spectrum, axis=axis, overwrite_x=True)
    return spectrum.astype(np.float32)
