"""Data augmentation for pixels: a copy of an image that changes their features, but not their positions.

The copy is cut in two along each long axis, and each piece is described alone, because the areas of the
largest components depend on where an image ends. Alternate pieces also get noise.
"""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from .._core.arrays import Floats
from .feature_maps import Integers
from .principal_axes import MAX_MAGNITUDE

Read = Callable[[Integers], Floats]
Piece = tuple[tuple[slice, ...], Read]
# An axis with fewer pixels than this is not cut.
MIN_SIDE = 32
# Across a piece, the noise's standard deviation rises from the first to the second multiple of the plane's.
NOISE = (0.1, 3.0)


def describe_augmented(
    describe: Callable[[Floats, NDArray[np.bool_] | None], Read],
    planes: Floats,
    valid: NDArray[np.bool_] | None,
) -> Read:
    """A reader of the augmented copy's rows. The copy depends only on the planes and their mask."""
    shape = planes.shape[1:]
    halves = [[slice(0, n // 2), slice(n // 2, n)] if n >= MIN_SIDE else [slice(0, n)] for n in shape]
    stds = np.array([plane.std() for plane in planes]).reshape(-1, *[1] * len(shape))
    random, pieces = np.random.default_rng(0), []
    for box in product(*halves):
        piece = planes[:, *box].copy()
        if sum(side.start > 0 for side in box) % 2 == 0:
            ramp = np.geomspace(*NOISE, piece[0].size, dtype=np.float32).reshape(piece.shape[1:])
            piece += stds * ramp * random.standard_normal(piece.shape, np.float32)
        own = None if valid is None else valid[box].copy()
        pieces.append((box, describe(piece.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE), own)))
    return partial(_read_pieces, pieces, shape)


def _read_pieces(pieces: list[Piece], shape: tuple[int, ...], pixels: Integers) -> Floats:
    at = np.array(np.unravel_index(pixels, shape))
    places, parts = [], []
    for box, read in pieces:
        starts, stops = np.array([[side.start, side.stop] for side in box]).T
        inside = np.flatnonzero(((starts <= at.T) & (stops > at.T)).all(axis=1))
        places.append(inside)
        parts.append(read(np.ravel_multi_index(tuple(at[:, inside] - starts[:, np.newaxis]), stops - starts)))
    return np.concatenate(parts)[np.argsort(np.concatenate(places))]
