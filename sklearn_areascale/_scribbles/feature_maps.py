"""Compact storage for pixel features: per tree node, per pixel, or on a coarse grid.

A heavily blurred map can be subsampled. The cells of such a coarse grid start at the origin, and are
``2 ** shift`` pixels long, with a shift for each axis.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.arrays import Doubles, Floats
from .._core.gaussian import TRUNCATE
from .._kernels.profiles import maps as kernels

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

    def read(self, pixels: Integers, rows: Floats, column: int) -> None:
        kernels.read_nodes(self.table, self.node_map.reshape(-1), pixels, rows, column)


class PlaneMap(NamedTuple):
    """One image for each column."""

    planes: Floats

    @property
    def width(self) -> int:
        return len(self.planes)

    def read(self, pixels: Integers, rows: Floats, column: int) -> None:
        kernels.read_planes(self.planes.reshape(self.width, -1), pixels, rows, column)


class CellMap(NamedTuple):
    """A row for each cell of a grid over an image of `shape`. Pixels interpolate between cells."""

    cells: Floats
    shifts: Integers
    shape: tuple[int, ...]

    @property
    def width(self) -> int:
        return self.cells.shape[-1]

    def read(self, pixels: Integers, rows: Floats, column: int) -> None:
        shape = np.array(self.shape, np.intp)
        kernels.read_cells(self.cells.reshape(-1, self.width), shape, self.shifts, pixels, rows, column)

    def blurred(self, sigmas: Doubles) -> "CellMap":
        """Blur by `sigmas` pixels, onto the grid that suits them. Kernels are renormalised at the border."""
        shifts = np.maximum(shifts_for(sigmas), self.shifts)
        cells = self.cells
        for axis, (sigma, old, new) in enumerate(zip(sigmas, self.shifts, shifts, strict=True)):
            cells = _along(cells, axis, *_gaussian_taps(cells.shape[axis], 1 << (new - old), sigma / 2**old))
        return CellMap(cells, shifts, self.shape)


class Differences(NamedTuple):
    """One earlier column minus each of some others. Indices are relative to this map's first column."""

    first: int
    others: list[int]

    @property
    def width(self) -> int:
        return len(self.others)

    def read(self, pixels: Integers, rows: Floats, column: int) -> None:
        kernels.subtract_columns(rows, column + self.first, column + np.array(self.others, np.intp), column)


FeatureMap = NodeMap | PlaneMap | CellMap | Differences


def read_rows(maps: Sequence[FeatureMap], pixels: Integers) -> Floats:
    """The maps' columns side by side, at ascending flat indices."""
    rows = np.empty((len(pixels), sum(each.width for each in maps)), np.float32)
    pixels, column = np.ascontiguousarray(pixels, np.intp), 0
    for each in maps:
        each.read(pixels, rows, column)
        column += each.width
    return rows


def shifts_for(sigmas: Doubles) -> Integers:
    """The coarsest grid on which each sigma, given in pixels, is at least 1.5 cells."""
    return np.log2(np.maximum(sigmas / 1.5, 1) + 1e-9).astype(np.intp).clip(max=MAX_SHIFT)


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
            planes = _along(planes, axis, *_box_taps(planes.shape[axis], 1 << shift))
    return planes


def _along(array: Floats, axis: int, first: Integers, weights: Floats) -> Floats:
    before, length, after = array.shape[:axis], array.shape[axis], array.shape[axis + 1 :]
    lines = np.ascontiguousarray(array).reshape(math.prod(before), length, -1)
    return kernels.combine_lines(lines, first, weights).reshape(*before, len(first), *after)


def _taps(length: int, factor: int, radius: float) -> tuple[Integers, Doubles]:
    """For downsampling by `factor`: each output cell's first input cell, and its distance to each tap."""
    centres = np.arange(0, length, factor) + (factor - 1) / 2
    n_taps = min(int(2 * radius) + 1, length)
    first = np.ceil(centres - radius).astype(np.intp).clip(0, length - n_taps)
    return first, np.abs(first[:, np.newaxis] + np.arange(n_taps) - centres[:, np.newaxis])


def _normalised(weights: NDArray[np.generic]) -> Floats:
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _box_taps(length: int, factor: int) -> tuple[Integers, Floats]:
    first, distances = _taps(length, factor, (factor - 1) / 2)
    return first, _normalised(distances < factor / 2)


def _gaussian_taps(length: int, factor: int, sigma: float) -> tuple[Integers, Floats]:
    first, distances = _taps(length, factor, TRUNCATE * sigma)
    return first, _normalised(np.exp(-0.5 * (distances / sigma) ** 2) * (distances <= TRUNCATE * sigma))
