"""The neighbours of a pixel."""

from functools import cache
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray


@cache
def neighbour_steps(ndim: int, connectivity: int) -> NDArray[np.int64]:
    """Every step that moves by one along 1 to `connectivity` axes, in lexical order, as rows."""
    steps = []
    for n_moved in range(1, connectivity + 1):
        for axes, signs in product(combinations(range(ndim), n_moved), product((-1, 1), repeat=n_moved)):
            moves = dict(zip(axes, signs, strict=True))
            steps.append([moves.get(axis, 0) for axis in range(ndim)])
    return np.array(sorted(steps), dtype=np.int64).reshape(len(steps), ndim)
