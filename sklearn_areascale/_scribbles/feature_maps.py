"""Compact storage for pixel features: per tree node, per pixel, or on a coarse grid.

A heavily blurred map can be subsampled. The cells of such a coarse grid start at the origin, and are
``2 ** shift`` pixels long, with a shift for each axis.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.arrays import Doubles, Floats
from .._core.gaussian import TRUNCATE
from .._kernels.profiles import maps as kernels
from .._kernels.profiles.cells import Cells
from .._kernels.profiles.derivatives import Derivatives
from .._kernels.profiles.lines import combine_lines

Integers = NDArray[np.intp]
# Windows start at multiples of the longest cell, so that their grids are the whole image's.
MAX_SHIFT = 5


class NodeMap(NamedTuple):
    """A row for each node of a tree, and each pixel's node."""

    table: Floats
    node_map: NDArray[np.int32]

    @property
    def width(self) -> int:
        return self.table.shape[1]

    def reader(self, pixels: Integers, columns: Integers) -> kernels.Reader:
        return kernels.Nodes(self.table, self.node_map.reshape(-1), pixels, columns)


class PlaneMap(NamedTuple):
    """One image for each column."""

    planes: Floats

    @property
    def width(self) -> int:
        return len(self.planes)

    def reader(self, pixels: Integers, columns: Integers) -> kernels.Reader:
        return kernels.Planes(self.planes.reshape(self.width, -1), pixels, columns)


class CellMap(NamedTuple):
    """A row for each cell of a grid over an image of `shape`. Pixels interpolate between cells."""

    cells: Floats
    shifts: Integers
    shape: tuple[int, ...]

    @property
    def width(self) -> int:
        return self.cells.shape[-1]

    def reader(self, pixels: Integers, columns: Integers) -> kernels.Reader:
        shape = np.array(self.shape, np.intp)
        return Cells(self.cells.reshape(-1, self.width), shape, self.shifts, pixels, columns)

    def blurred(self, sigmas: Doubles) -> "CellMap":
        """Blur by `sigmas` pixels, onto the grid that suits them. Kernels are renormalised at the border."""
        shifts = np.maximum(shifts_for(sigmas), self.shifts)
        cells = self.cells
        for axis, (sigma, old, new) in enumerate(zip(sigmas, self.shifts, shifts, strict=True)):
            factor = 1 << int(new - old)
            cells = _along(cells, axis, factor, _gaussian_taps(cells.shape[axis], factor, sigma / 2**old))
        return CellMap(cells, shifts, self.shape)


class DerivativeMap(NamedTuple):
    """A blurred image's level, detail and derivatives, which are computed as they are read."""

    smooth: Floats
    finer: Floats
    sigmas: Floats

    @property
    def width(self) -> int:
        return 4 + (self.smooth.ndim > 1) * math.comb(self.smooth.ndim + 1, 2)

    def reader(self, pixels: Integers, columns: Integers) -> Derivatives:
        shape = np.array(self.smooth.shape, np.intp)
        lines = self.smooth.reshape(-1, shape[-1]), self.finer.reshape(-1, shape[-1])
        return Derivatives(*lines, shape, self.sigmas, pixels, columns)

    def moments(self, shifts: Integers) -> Floats:
        """The means over cells of the derivatives' moments."""
        grid = grid_shape(self.smooth.shape, shifts)
        means = np.zeros((*grid, self.width - 2), np.float32)
        self.reader(np.arange(0), np.arange(0)).add_moments(shifts, means.reshape(-1, *means.shape[-2:]))
        return means


class Differences(NamedTuple):
    """One earlier column minus each of some others. Indices are relative to this map's first column."""

    first: int
    others: list[int]

    @property
    def width(self) -> int:
        return len(self.others)

    def reader(self, pixels: Integers, columns: Integers) -> kernels.Reader:
        return kernels.Differences(self.first, np.array(self.others, np.intp), columns)


FeatureMap = NodeMap | PlaneMap | CellMap | DerivativeMap | Differences


@dataclass
class Rows:
    """The reader of a window's rows, which are its maps' columns side by side."""

    maps: Sequence[FeatureMap]

    def __call__(self, pixels: Integers) -> Floats:
        """The rows at ascending flat indices."""
        rows = np.empty((len(pixels), sum(each.width for each in self.maps)), np.float32)
        pixels = np.ascontiguousarray(pixels, np.intp)
        kernels.read_rows([each.reader(pixels, np.arange(each.width)) for each in self.maps], rows)
        return rows


def shifts_for(sigmas: Doubles) -> Integers:
    """The coarsest grid on which each sigma, given in pixels, is at least 1.5 cells."""
    return np.minimum(np.log2(np.maximum(sigmas / 1.5, 1) + 1e-9).astype(np.intp), MAX_SHIFT)


def aligned_margin(reach: float, sigma: float) -> int:
    """Round `reach` pixels up to a whole number of cells of the grid for `sigma`."""
    step = 1 << int(shifts_for(np.array(sigma)))
    return math.ceil(reach / step - 1e-9) * step


def grid_shape(shape: tuple[int, ...], shifts: Integers) -> tuple[int, ...]:
    return tuple(int((side - 1) >> shift) + 1 for side, shift in zip(shape, shifts, strict=True))


def cell_indices(
    at: Sequence[NDArray[np.int32]], shape: tuple[int, ...], shifts: Integers
) -> NDArray[np.int32]:
    """The flat index of the cell at each position, given as one array of pixel indices for each axis."""
    cell = np.zeros((), np.int32)
    for index, n_cells, shift in zip(at, grid_shape(shape, shifts), shifts, strict=True):
        cell = cell * n_cells + (index >> int(shift))
    return cell.reshape(-1)


def cell_means(planes: Floats, shifts: Integers) -> Floats:
    """The means over cells of an image, or of each image in a stack."""
    for axis, shift in enumerate(shifts, planes.ndim - len(shifts)):
        if shift:
            planes = _along(planes, axis, 1 << shift, np.ones(1 << shift))
    return planes


def _along(array: Floats, axis: int, factor: int, taps: Doubles) -> Floats:
    before, length, after = array.shape[:axis], array.shape[axis], array.shape[axis + 1 :]
    lines = np.ascontiguousarray(array).reshape(math.prod(before), length, -1)
    return combine_lines(lines, factor, taps).reshape(*before, -1, *after)


def _gaussian_taps(length: int, factor: int, sigma: float) -> Doubles:
    """Those that are within reach of the middle of `factor` cells, and can meet one of `length`."""
    middle = (factor - 1) / 2
    reach = middle + min(math.floor(TRUNCATE * sigma - middle), length)
    return np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
