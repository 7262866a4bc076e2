"""Outlines moved from the one level of their component to the level that suits each place along them."""

import numpy as np
from numpy.typing import NDArray

from ..._core.grid import padded_grid
from ..._kernels.tree.objects import find_moves, make_moves
from .levels import Floats

# The most pixels that an outline moves, and how far to each side levels are compared.
N_MOVES, REACH = 12, 2
# An outline lies this far up from the background's level to the object's: just under half, since objects vary
# more than their background.
SHARE = 0.45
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
