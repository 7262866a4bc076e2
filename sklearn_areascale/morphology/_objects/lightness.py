"""An image rebuilt from its edges alone, as in the lightness methods of Land and Horn.

Light changes slowly and objects end abruptly. Without its gentle slopes an image has no uneven light, stains
or halos, and each object is a plateau that one component of the tree can follow.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .edges import Edges
from .levels import Floats, Levels


def edges_only(levels: Levels, edges: Edges) -> Floats:
    """The image whose differences best match the given one's, each damped unless it is on an edge."""
    weights = np.square(edges.steepness)
    weights /= weights + np.float32(edges.threshold**2)
    return _integrate(outflow(levels.blurred(edges.fine_sigma), weights))


def outflow(values: Floats, weights: Floats | NDArray[np.bool_] | None, ceiling: float = np.inf) -> Floats:
    """The sum of each pixel's drops to its neighbours, each up to `ceiling` and times the lesser weight.

    Drops within a region cancel, so the sum over a region is that of the drops across its outline.
    """
    total = np.zeros_like(values)
    for axis in range(values.ndim):
        before, after = ((slice(None),) * axis + (part,) for part in (slice(-1), slice(1, None)))
        drops = np.clip(values[before] - values[after], -ceiling, ceiling)
        if weights is not None:
            drops *= np.minimum(weights[before], weights[after])
        total[before] += drops
        total[after] -= drops
    return total


def _integrate(outflows: Floats) -> Floats:
    """The image of mean 0 with this `outflow`. Cosines are its eigenvectors, so this is one division."""
    spectrum = outflows.astype(np.float64)
    for axis in range(spectrum.ndim):
        spectrum = fft.dct(spectrum, axis=axis, overwrite_x=True)
    along = np.ix_(*(4 * np.sin(np.pi / 2 * np.arange(n) / n) ** 2 for n in spectrum.shape))
    eigenvalues = sum(along, np.zeros(()))
    eigenvalues.flat[0] = np.inf
    spectrum /= eigenvalues
    for axis in range(spectrum.ndim):
        spectrum = fft.idct(spectrum, axis=axis, overwrite_x=True)
    return spectrum.astype(np.float32)
