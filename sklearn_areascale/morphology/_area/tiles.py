"""One opening or closing of an array in memory, in tiles that fit the cache and can run on threads."""

import math
from itertools import accumulate, pairwise, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.image import Image
from ..._core.keys import Keys, from_keys, to_keys
from ..._core.threads import Mapper
from .._look_up import look_up
from .seams import Cutoffs, Side, Summary, inner_sides, merge_summaries, summarise_tile

# Smaller tiles spend more on seams; larger ones miss the cache, and need more working memory.
# `find_runs` allows 2**20 at most.
TILE_PIXELS = 2**18


class AreaFilter(NamedTuple):
    """An area opening or closing."""

    threshold: int
    closing: bool
    connectivity: int


class TiledFilter:
    """A filter on one block of an image, in two stages.

    Construction does the work and leaves a `summary` of the seams on the block's `sides`, if it has any.
    `write` then needs the cutoffs that merging that summary gave.
    """

    def __init__(self, image: Image, step: AreaFilter, sides: list[Side], mapper: Mapper = map) -> None:
        self.image, self.step, self.mapper = image, step, mapper
        cuts = cut_into_tiles(image.data.shape)
        grid = tuple(map(len, cuts))
        self.windows = list(product(*cuts))
        indices = list(product(*map(range, grid)))
        # One allocation for all tiles gets large pages, which are much quicker to fault in.
        hills = np.empty(image.data.size, dtype=np.int32)
        ends = accumulate((image.data[window].size for window in self.windows), initial=0)
        self.hills = [hills[start:stop] for start, stop in pairwise(ends)]

        def summarise(tile: int) -> tuple[Cutoffs, Summary]:
            index, window = indices[tile], self.windows[tile]
            outer = [(axis, end) for axis, end in sides if index[axis] == end % grid[axis]]
            keys = to_keys(image.data[window], step.closing)
            valid = None if image.valid is None else image.valid[window]
            seams, hills = inner_sides(index, grid) + outer, self.hills[tile].reshape(keys.shape)
            return summarise_tile(keys, valid, step.connectivity, step.threshold, seams, hills)

        self.cutoffs, summaries = zip(*mapper(summarise, range(len(indices))), strict=True)
        self.inner_cutoffs: list[Cutoffs] | None = None
        self.summary: Summary = summaries[0]
        if len(summaries) > 1:
            self.inner_cutoffs, self.summary = merge_summaries(
                list(summaries), grid, step.connectivity, step.threshold, sides
            )

    def write(self, out: NDArray[Any], seam_cutoffs: Keys | None = None) -> None:
        """Write the filtered block to `out`, which may be the block itself."""
        cut_off = np.maximum if self.step.closing else np.minimum

        def write_tile(tile: int) -> None:
            inner = self.inner_cutoffs
            outside = seam_cutoffs if inner is None else inner[tile].given(seam_cutoffs)
            cutoffs = from_keys(self.cutoffs[tile].given(outside), out.dtype, self.step.closing)
            data, target = self.image.data[self.windows[tile]], out[self.windows[tile]]
            cut_off(data, look_up(cutoffs, self.hills[tile]).reshape(data.shape), out=target)

        list(self.mapper(write_tile, range(len(self.windows))))


def cut_into_tiles(shape: tuple[int, ...]) -> list[list[slice]]:
    """For each axis, the slices of even tiles that are as near to cubes as the shape allows."""
    if math.prod(shape) <= TILE_PIXELS:
        return [[slice(0, side)] for side in shape]
    counts = [1] * len(shape)
    sides = list(shape)
    while math.prod(sides) > TILE_PIXELS:
        axis = sides.index(max(sides))
        counts[axis] += 1
        sides[axis] = -(-shape[axis] // counts[axis])
    return [
        [slice(*ends) for ends in pairwise(side * at // count for at in range(count + 1))]
        for side, count in zip(shape, counts, strict=True)
    ]
