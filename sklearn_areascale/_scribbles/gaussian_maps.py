"""Gaussian derivatives of one channel at several scales, and their local statistics."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .._core.arrays import Doubles, Floats
from .._core.gaussian import gaussian_blur
from .._kernels.profiles.derivatives import summarise
from .feature_maps import (
    CellMap,
    DerivativeMap,
    Differences,
    FeatureMap,
    Integers,
    PlaneMap,
    Rows,
    aligned_margin,
    cell_means,
    shifts_for,
)

# This is added to denominators, in noise units, so that ratios of derivatives are zero in flat regions.
EPSILON = 1e-2
# The one sigma at which kept channels are described, in pixels.
CHANNEL_SIGMA = 3


class GaussianScales(NamedTuple):
    """What is measured. Lengths are in units of a pixel's shortest side, and ascend."""

    sigmas: Doubles
    contexts: Doubles
    sides: Doubles

    @property
    def margin(self) -> int:
        """Twice the largest sigma, beyond which a Gaussian has 2 % of its weight on each side."""
        widest = max([*self.sigmas, *self.contexts])
        return aligned_margin(max(2 * widest, 4), widest)


def gaussian_names(sigmas: Doubles, contexts: Doubles, ndim: int) -> list[str]:
    """The columns of `gaussian_maps`, for lengths in the user's units."""
    entries = [f"{a}{b}" for a, b in _entries(ndim)]
    local = ["mean", "detail", "gradient", "curvature_high"]
    pooled = ["gradient", "laplacian"]
    if ndim > 1:
        local += ["curvature_low", *(f"hessian{entry}" for entry in entries)]
        pooled += ["ridgeness", "coherence", *(f"direction{entry}" for entry in entries)]
    names = ["level", *(f"{name}_sigma{sigma:g}" for sigma in sigmas for name in local)]
    names += [f"contrast_sigma{sigma:g}" for sigma in sigmas[1:]]
    for context in contexts:
        within = [sigma for sigma in sigmas if _is_pooled(sigma, context)]
        names += [f"around_{name}_sigma{sigma:g}_over{context:g}" for sigma in within for name in pooled]
    return names


def gaussian_maps(plane: Floats, scales: GaussianScales) -> list[FeatureMap]:
    """The maps of one channel, whose masked pixels have been filled."""
    shape, sides, shifts = plane.shape, scales.sides, np.zeros(plane.ndim, np.intp)
    plane = finer = plane.copy()
    maps: list[FeatureMap] = [PlaneMap(plane[np.newaxis])]
    moments = []
    for sigma in scales.sigmas:
        coarser = shifts_for(sigma / sides)
        plane, finer = cell_means(plane, coarser - shifts), cell_means(finer, coarser - shifts)
        shifts, in_cells = coarser, sigma / sides / 2.0**coarser
        local = DerivativeMap(gaussian_blur(plane, in_cells), finer, in_cells.astype(np.float32))
        maps.append(_on_grid(local, plane.shape, shifts, shape))
        finer = local.smooth
        if contexts := [context for context in scales.contexts if _is_pooled(sigma, context)]:
            grid = shifts_for(contexts[0] / sides)
            moments.append((sigma, CellMap(local.moments(grid - shifts), grid, shape)))

    first, *others = range(-local.width * len(scales.sigmas), 0, local.width)
    maps.append(Differences(first, others))
    for context in scales.contexts:
        means = [each.blurred(context / sides) for sigma, each in moments if _is_pooled(sigma, context)]
        if means:
            maps.append(_statistics(means))
    return maps


def channel_maps(planes: Floats, sides: Doubles) -> list[FeatureMap]:
    """The level of every channel, and then the mean of every channel at `CHANNEL_SIGMA`."""
    shifts = shifts_for(CHANNEL_SIGMA / sides)
    means = [
        gaussian_blur(cell_means(plane, shifts), CHANNEL_SIGMA / sides / 2.0**shifts) for plane in planes
    ]
    return [
        PlaneMap(planes.copy()),
        _on_grid(PlaneMap(np.stack(means)), means[0].shape, shifts, planes.shape[1:]),
    ]


def _is_pooled(sigma: float, context: float) -> bool:
    return 2 * sigma <= context * (1 + 1e-9)


def _entries(ndim: int) -> list[tuple[int, int]]:
    """The independent entries of a symmetric matrix whose trace is known."""
    return [*((axis, axis) for axis in range(ndim - 1)), *combinations(range(ndim), 2)]


def _on_grid(
    cells: FeatureMap, grid: tuple[int, ...], shifts: Integers, shape: tuple[int, ...]
) -> FeatureMap:
    """From the map of a grid's cells, that of the image of `shape`."""
    if not shifts.any():
        return cells
    return CellMap(Rows([cells])(np.arange(math.prod(grid))).reshape(*grid, -1), shifts, shape)


def _statistics(means: list[CellMap]) -> FeatureMap:
    """One map of what the mean moments at each sigma tell. They lie on one grid."""
    cells, shifts, shape = means[0]
    n_each = cells.shape[-1] + (len(shape) > 1)
    columns = np.empty((math.prod(cells.shape[:-1]), len(means), n_each), np.float32)
    for at, each in enumerate(means):
        summarise(each.cells.reshape(len(columns), -1), len(shape), EPSILON, columns[:, at])
    return CellMap(columns.reshape(*cells.shape[:-1], -1), shifts, shape)
