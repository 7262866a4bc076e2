"""Iterated conditional modes: label fields under a Potts prior, and the classes' means and variance."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from .._core.arrays import Doubles
from .._core.grid import padded_grid
from .._core.threads import thread_map
from .._kernels.clustering import icm
from .fuzzy_table import unit_scale


class Pixels(NamedTuple):
    """One image: where its pixels are, and a row of channels for each, in C order."""

    shape: tuple[int, ...]
    valid: NDArray[np.bool_] | None
    rows: NDArray[Any]


class LabelField:
    """One image's labels, laid out for the sweep. They start as the nearest of the `means`."""

    def __init__(self, pixels: Pixels, scale: float, means: Doubles, connectivity: int | None = None) -> None:
        grid = padded_grid(pixels.shape, connectivity or len(pixels.shape))
        self.labels = grid.pad(0 if pixels.valid is None else pixels.valid - np.int8(1), -1, np.int32)
        self.offsets, self.rows = (
            grid.neighbours,
            np.multiply(pixels.rows, scale, dtype=np.float64, order="C"),
        )
        self.sweep(means, 0.0)

    def sweep(self, means: Doubles, penalty: float) -> int:
        """Visit each pixel once, in C order, and return how many changed. Set the kernel's `totals`."""
        self.totals = np.zeros((len(means), means.shape[1] + 2))
        # The squared half-distances between means prune labels. They are reduced a little, to keep ties.
        halfway = cdist(means, means, "sqeuclidean") * (0.25 - 1e-9)
        np.fill_diagonal(halfway, np.inf)
        offsets = self.offsets if penalty else self.offsets[:0]
        return icm.sweep(self.labels, offsets, self.rows, means, halfway, penalty, self.totals)


def fit_classes(
    images: list[Pixels], means: Doubles, beta: float, max_iter: int, connectivity: int | None, n_threads: int
) -> tuple[Doubles, float, int]:
    """Alternate sweeps with new estimates. Return the means, sigma and the number of sweeps."""
    scale = unit_scale(np.array([[image.rows.min(initial=0), image.rows.max(initial=0)] for image in images]))
    fields = [LabelField(image, scale, means * scale, connectivity) for image in images]
    means, variance = _estimate(fields, means * scale)
    n_sweeps, n_changed = 0, 1
    # Sweeps change the fields in place, so they need threads, whichever backend joblib has.
    with thread_map(min(n_threads, len(fields))) as mapper:
        while n_sweeps < max_iter and n_changed:
            n_changed = sum(
                mapper(partial(LabelField.sweep, means=means, penalty=2 * variance * beta), fields)
            )
            means, variance = _estimate(fields, means)
            n_sweeps += 1
    return means / scale, math.sqrt(variance) / scale, n_sweeps


def segment(
    pixels: Pixels, means: Doubles, sigma: float, beta: float, max_iter: int, connectivity: int | None
) -> NDArray[np.int32]:
    """A label for each row, from sweeps with fixed classes."""
    scale = unit_scale(np.append(means, [sigma]))
    field = LabelField(pixels, scale, means * scale, connectivity)
    for _ in range(max_iter):
        if not field.sweep(means * scale, 2 * (sigma * scale) ** 2 * beta):
            break
    return field.labels[field.labels >= 0]


def _estimate(fields: list[LabelField], means: Doubles) -> tuple[Doubles, float]:
    """The means and variance under the labels of the last sweep. An empty class keeps its mean."""
    totals = np.sum([field.totals for field in fields], axis=0)
    gaps, squares, counts = totals[:, :-2], totals[:, -2], totals[:, -1:]
    shifts = gaps / np.maximum(counts, 1)
    return means + shifts, max(squares.sum() - (shifts * gaps).sum(), 0) / (counts.sum() * means.shape[1])
