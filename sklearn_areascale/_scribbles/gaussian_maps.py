"""Gaussian derivatives of one channel at several scales, and their local statistics."""

from collections.abc import Iterator
from itertools import combinations, groupby
from typing import NamedTuple

import numpy as np

from .._core.arrays import Doubles, Floats
from .._core.gaussian import gaussian_blur
from .feature_maps import (
    CellMap,
    Differences,
    FeatureMap,
    Integers,
    PlaneMap,
    aligned_margin,
    cell_means,
    shifts_for,
)

# This is added to denominators, in noise units, so that ratios of derivatives are zero in flat regions.
EPSILON = np.float32(1e-2)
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
    shape, sides = plane.shape, scales.sides
    shifts = np.zeros(plane.ndim, np.intp)
    local, products = [(shifts, [plane])], []
    finer = plane
    for sigma in scales.sigmas:
        coarser = shifts_for(sigma / sides)
        plane, finer = cell_means(plane, coarser - shifts), cell_means(finer, coarser - shifts)
        shifts = coarser
        in_cells = sigma / sides / 2.0**shifts
        smooth = gaussian_blur(plane, in_cells)
        contexts = [context for context in scales.contexts if _is_pooled(sigma, context)]
        derivatives, moments = _derivatives(smooth, in_cells, bool(contexts))
        local.append((shifts, [smooth, finer - smooth, *derivatives]))
        finer = smooth
        if contexts:
            grid = shifts_for(contexts[0] / sides)
            cells = np.stack([cell_means(moment, grid - shifts) for moment in moments], axis=-1)
            products.append((sigma, CellMap(cells, grid, shape)))

    maps: list[FeatureMap] = []
    for _, group in groupby(local, key=lambda scale: tuple(scale[0])):
        grids, parts = zip(*group, strict=True)
        maps.append(_as_map([part for scale in parts for part in scale], grids[0], shape))
    n_local = len(local[-1][1])
    first, *others = range(-n_local * len(scales.sigmas), 0, n_local)
    maps.append(Differences(first, others))
    for context in scales.contexts:
        means = [each.blurred(context / sides) for sigma, each in products if _is_pooled(sigma, context)]
        if means:
            columns = [column for each in means for column in _statistics(each.cells)]
            maps.append(_as_map(columns, means[0].shifts, shape))
    return maps


def channel_maps(planes: Floats, sides: Doubles) -> list[FeatureMap]:
    """The level of every channel, and then the mean of every channel at `CHANNEL_SIGMA`."""
    shifts = shifts_for(CHANNEL_SIGMA / sides)
    means = [
        gaussian_blur(cell_means(plane, shifts), CHANNEL_SIGMA / sides / 2.0**shifts) for plane in planes
    ]
    return [PlaneMap(planes.copy()), _as_map(means, shifts, planes.shape[1:])]


def _is_pooled(sigma: float, context: float) -> bool:
    return 2 * sigma <= context * (1 + 1e-9)


def _entries(ndim: int) -> list[tuple[int, int]]:
    """The independent entries of a symmetric matrix whose trace is known."""
    return [*((axis, axis) for axis in range(ndim - 1)), *combinations(range(ndim), 2)]


def _as_map(planes: list[Floats], shifts: Integers, shape: tuple[int, ...]) -> FeatureMap:
    stack = np.stack(planes)
    return CellMap(np.moveaxis(stack, 0, -1).copy(), shifts, shape) if shifts.any() else PlaneMap(stack)


def _derivatives(smooth: Floats, sigmas: Doubles, pooled: bool) -> tuple[list[Floats], list[Floats]]:
    """Scale-normalised derivatives by central differences; and, if `pooled`, the maps to average locally."""
    ndim = smooth.ndim
    padded, unit = np.pad(smooth, 1, "edge"), sigmas.astype(np.float32)

    def moved(*steps: tuple[int, int]) -> Floats:
        by = dict(steps)
        return padded[
            tuple(slice(1 + by.get(a, 0), 1 + by.get(a, 0) + n) for a, n in enumerate(smooth.shape))
        ]

    slopes = [(moved((a, 1)) - moved((a, -1))) * (unit[a] / 2) for a in range(ndim)]
    twice = smooth + smooth
    second_derivatives = [(moved((a, 1)) + moved((a, -1)) - twice) * unit[a] ** 2 for a in range(ndim)]
    squares = [slope * slope for slope in slopes]
    energy, curvature = (
        sum(squares[1:], squares[0]),
        sum(second_derivatives[1:], second_derivatives[0]) / ndim,
    )
    if ndim == 1:
        return [np.sqrt(energy), curvature], [energy, np.abs(curvature)]
    hessian = [second - curvature for second in second_derivatives[:-1]]
    for a, b in combinations(range(ndim), 2):
        mixed = (
            moved((a, 1), (b, 1)) + moved((a, -1), (b, -1)) - moved((a, 1), (b, -1)) - moved((a, -1), (b, 1))
        )
        hessian.append(mixed * (unit[a] * unit[b] / 4))
    anisotropy = _anisotropy(hessian, ndim)
    local = [np.sqrt(energy), curvature + anisotropy, curvature - anisotropy, *hessian]
    if not pooled:
        return local, []
    tensor = [squares[a] if a == b else slopes[a] * slopes[b] for a, b in _entries(ndim)]
    return local, [energy, np.abs(curvature), anisotropy, *tensor]


def _anisotropy(entries: list[Floats], ndim: int) -> Floats:
    """The Frobenius norm of a traceless symmetric matrix over sqrt(2). In 2-D it is the larger eigenvalue."""
    if ndim == 2:
        return np.sqrt(entries[0] ** 2 + entries[1] ** 2)
    diagonal, others = entries[: ndim - 1], entries[ndim - 1 :]
    return np.sqrt((sum(diagonal) ** 2 + sum(d * d for d in diagonal)) / 2 + sum(o * o for o in others))


def _statistics(means: Floats) -> Iterator[Floats]:
    ndim = means.ndim - 1
    energy, laplacian, *others = np.moveaxis(means, -1, 0).copy()
    yield from (np.sqrt(energy), laplacian)
    if others:
        anisotropy, *tensor = others
        direction = [
            (entry - energy / ndim if a == b else entry) / (energy + EPSILON**2)
            for entry, (a, b) in zip(tensor, _entries(ndim), strict=True)
        ]
        yield from (
            anisotropy / (anisotropy + laplacian + EPSILON),
            2 * _anisotropy(direction, ndim),
            *direction,
        )
