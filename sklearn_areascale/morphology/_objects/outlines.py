"""Outlines moved from the one level of their component to the level that suits each place along them."""

import numpy as np
from numpy.typing import NDArray

from ..._core.arrays import Floats
from ..._core.border import border_pixels
from ..._core.grid import padded_grid
from ..._kernels.tree.objects import find_moves, make_moves
from .selection import label_pixels

# The most pixels that an outline moves, and how far to each side levels are compared.
N_MOVES, REACH = 12, 2
# An outline lies this far up from the background's level to the object's: just under half, since objects vary
# more than their background.
SHARE = 0.45
# A hole of under this share of the object around it is a shadow in its relief.
PINHOLE = 0.02
# Pixels in one call of the kernel, so that Ctrl-C is heard.
_BLOCK = 2**20


def refine_outlines(
    labels: NDArray[np.int32], values: Floats, valid: NDArray[np.bool_] | None, connectivity: int
) -> NDArray[np.bool_]:
    """The pixels of the objects, which are bright in `values`. Objects that were apart stay apart."""
    grid = padded_grid(labels.shape, connectivity, REACH)
    padded = grid.pad(labels if valid is None else np.where(valid, labels, -1), -1, np.int32)
    levels = grid.pad(values, 0, np.float32)
    reaches = np.minimum(REACH, np.array(labels.shape) - 1)
    offsets = [
        stride * np.arange(-reach, reach + 1) for stride, reach in zip(grid.strides, reaches, strict=True)
    ]
    window, neighbours = np.ravel(sum(np.ix_(*offsets))).astype(np.intp), grid.neighbours.astype(np.intp)
    unsettled = padded >= 0
    for _ in range(N_MOVES):
        blocks = (
            start + np.flatnonzero(unsettled[start : start + _BLOCK])
            for start in range(0, len(padded), _BLOCK)
        )
        moves = np.concatenate(
            [find_moves(padded, levels, block, neighbours, window, SHARE) for block in blocks]
        )
        make_moves(padded, moves, neighbours)
        # Only a pixel whose window has changed can change its side.
        unsettled[:] = False
        for offset in window:
            unsettled[moves + offset] = True
    return grid.inside(padded) > 0


def fill_pinholes(
    inside: NDArray[np.bool_], valid: NDArray[np.bool_] | None, connectivity: int
) -> NDArray[np.bool_]:
    """The pixels of the objects and of their small holes. A gap in a signal is no hole."""
    if inside.ndim == 1:
        return inside
    labels = label_pixels(inside, connectivity)
    # With the other connectivity, what surrounds a hole is one object.
    holes = label_pixels(
        ~inside if valid is None else ~inside & valid, inside.ndim if connectivity == 1 else 1
    )
    areas = np.bincount(holes.ravel())
    around, roofs = np.zeros_like(areas), inside[:-1] & ~inside[1:]
    np.maximum.at(around, holes[1:][roofs], np.bincount(labels.ravel())[labels[:-1][roofs]])
    around[0] = around[holes[border_pixels(inside.shape, valid)]] = 0
    return inside | (areas < PINHOLE * around)[holes]
