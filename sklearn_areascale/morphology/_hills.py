"""The first stage of every tree and filter: from a pixel grid to hills and links."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.grid import neighbour_steps
from .._core.keys import Keys
from .._kernels.hills import find_hills
from .._kernels.sorting import sort_descending

Indices = NDArray[np.int32]


class Links(NamedTuple):
    """Pairs of hills that touch from some level down."""

    levels: Keys
    # Of shape (n_links, 2).
    ends: Indices

    @staticmethod
    def join(parts: list["Links"]) -> "Links":
        """All the links of the parts."""
        return Links(*map(np.concatenate, zip(*parts, strict=True)))

    def sorted(self) -> "Links":
        """The same links, highest first."""
        levels, pairs = sort_descending(self.levels, self.ends.reshape(-1).view(np.int64))
        return Links(levels, pairs.view(np.int32).reshape(-1, 2))


class Face(NamedTuple):
    """The outermost pixels on one side of a block."""

    keys: Keys
    # -1 where masked.
    hills: Indices

    def shifted(self, start: int) -> "Face":
        """The same face, with its hills numbered from `start`."""
        return Face(self.keys, np.where(self.hills < 0, self.hills, self.hills + start))


def label_hills(
    keys: Keys, valid: NDArray[np.bool_] | None, connectivity: int, out: Indices, flat: bool = False
) -> tuple[int, Links]:
    """Write each pixel's hill to `out`; return their number and links. `flat` hills have one level each."""
    # Axes of length 1 hold no neighbours, and would only make the rows short.
    shape = [side for side in keys.shape if side > 1] or [1]
    steps = neighbour_steps(len(shape), min(connectivity, len(shape)))
    n_hills, levels, ends = find_hills(
        keys.reshape(-1),
        None if valid is None else np.ascontiguousarray(valid).view(np.uint8).reshape(-1),
        np.array(shape, dtype=np.int64),
        steps[: len(steps) // 2],
        flat,
        out.reshape(-1),
    )
    return n_hills, Links(levels, ends)


def link_faces(before: Face, after: Face, axis: int, connectivity: int) -> list[Links]:
    """A link for each pair of unmasked neighbours across a seam."""
    steps = neighbour_steps(before.keys.ndim, connectivity)
    window = {-1: slice(1, None), 0: slice(None), 1: slice(None, -1)}
    links = []
    for step in steps[steps[:, axis] == 1].tolist():
        step[axis] = 0
        here: Any = tuple(window[move] for move in step)
        there: Any = tuple(window[-move] for move in step)
        a, b = before.hills[here], after.hills[there]
        unmasked = (a >= 0) & (b >= 0)
        levels = np.minimum(before.keys[here], after.keys[there])
        links.append(Links(levels[unmasked], np.stack([a[unmasked], b[unmasked]], axis=1)))
    return links
