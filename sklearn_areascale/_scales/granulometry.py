"""The granulometry (area pattern spectrum) of a component tree, and the objects that make it up.

The tree is split into *branches*: at each fork, the largest child continues its parent's branch. Along a
branch, an object's edge shows as a large drop in level with little growth in area, which is a peak of that
branch's own granulometry. Blur widens the peak, but does not move its centre.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import correlate1d, maximum_filter1d
from sklearn.utils import gen_batches

from .._core.arrays import Doubles
from .._core.heights import check_height_range, float_heights
from ..morphology import ComponentTree

# Log area has 4 bins per octave. An edge's contrast is summed over 5 bins, and must be the maximum within 9.
# Its object's height is summed over 13.
_PER_OCTAVE, _EDGE_BINS, _PEAK_BINS, _OBJECT_BINS = 4, 5, 9, 13
# An edge's contrast must reach min(_ABOVE_NOISE * median branch height, _OF_HIGHEST * greatest height).
_ABOVE_NOISE, _OF_HIGHEST = 5, 0.6
# A large image of pure noise passes that threshold a few times, so one edge must pass it by this factor.
_BEYOND_CHANCE = 1.3
# An image with fewer branches than this is taken to be free of noise.
_MIN_BRANCHES = 10


class Objects(NamedTuple):
    """One value for each object."""

    # The mean and the standard deviation of log area across its edge.
    size: Doubles
    blur: Doubles
    # The drop in level across its edge, and over the whole object.
    contrast: NDArray[np.floating[Any]]
    height: NDArray[np.floating[Any]]
    is_dark: NDArray[np.bool_]

    @classmethod
    def join(cls, parts: Iterable["Objects"]) -> "Objects":
        """Concatenate the parts."""
        none = cls(*np.empty((4, 0)), np.empty(0, bool))  # type: ignore[call-arg]
        return cls(*map(np.concatenate, zip(none, *parts, strict=True)))

    def where(self, keep: NDArray[Any] | slice) -> "Objects":
        """Select objects by a mask, indices or a slice."""
        return Objects(*(np.asarray(column[keep]) for column in self))


class Branches:
    """A tree's nodes, each with its area, its branch, and its drop to its parent."""

    def __init__(self, tree: ComponentTree) -> None:
        nodes, is_root = np.arange(len(tree)), tree.parent < 0
        self.area, self.is_dark = tree.area, tree.polarity == "bottom"
        check_height_range(tree.level)
        drop = float_heights(tree.level, tree.level[np.where(is_root, nodes, tree.parent)])
        # Drops are held as float64 in this unit, so that their sums neither overflow nor vanish.
        self.unit = np.ldexp(drop.dtype.type(1), np.frexp(drop.max(initial=0))[1] - 1)
        self.drop = (drop / self.unit).astype(np.float64, copy=False)

        rank = self.area * len(tree) + nodes
        largest_child = np.zeros(len(tree) + 1, np.int64)
        np.maximum.at(largest_child, tree.parent, rank)
        is_last = is_root | (rank != largest_child[tree.parent])
        # Children come first, so the least number at or above a node is the nearest.
        self.branch = tree.propagate(np.where(is_last, np.cumsum(is_last) - 1, len(tree)), "min")
        self.heights = np.bincount(self.branch, self.drop)
        side_heights = self.heights[~is_root[is_last]]
        self.typical_height = self.unit * (
            np.median(side_heights) if side_heights.size >= _MIN_BRANCHES else 0
        )

    def curve(self, length: int, n_pixels: int) -> tuple[NDArray[np.intp], NDArray[np.floating[Any]]]:
        """The areas below `length` at which the granulometry is not zero, and its values there."""
        lost = np.bincount(np.where(self.area < length, self.area, 0), self.drop * self.area)
        areas = np.flatnonzero(lost > 0)
        areas = areas[areas > 0]
        return areas, self.unit * (lost[areas] / n_pixels)

    def objects(self, least_contrast: Any) -> Objects:
        """The objects whose edges have at least this contrast, in grey levels."""
        with np.errstate(over="ignore"):
            least = float(least_contrast / self.unit)
        is_high = (self.heights >= least) & (self.heights > 0)
        nodes = np.flatnonzero(is_high[self.branch])
        if not nodes.size:
            return Objects.join([])
        row = np.cumsum(is_high)[self.branch[nodes]] - 1
        parts = []
        for rows in gen_batches(np.count_nonzero(is_high), 2**14):
            theirs = (row >= rows.start) & (row < rows.stop)
            parts.append(self._edges(nodes[theirs], row[theirs] - rows.start, least))
        return Objects.join(parts)

    def _edges(self, nodes: NDArray[np.intp], row: NDArray[np.intp], least: float) -> Objects:
        """Bin each branch's drops by log area, one branch to a `row`, and measure the peaks."""
        size, drop = np.log(self.area[nodes]), self.drop[nodes]
        column = (size * (_PER_OCTAVE / math.log(2)) + 0.5).astype(np.intp)
        shape = row.max() + 1, column.max() + 1

        def sums(values: Doubles, n_bins: int) -> Doubles:
            curves = np.bincount(row * shape[1] + column, values, math.prod(shape)).reshape(shape)
            return correlate1d(curves, np.ones(n_bins), mode="constant")

        contrast = sums(drop, _EDGE_BINS)
        # Smoothing puts the peak in the middle of a sharp edge, and the slight ramp breaks ties.
        score = correlate1d(contrast, [1, 2, 3, 2, 1], mode="constant") * (1 + 1e-9 * np.arange(shape[1]))
        is_peak = (score == maximum_filter1d(score, _PEAK_BINS)) & (contrast >= least) & (contrast > 0)
        contrast = contrast[is_peak]
        mean, square = (sums(drop * size**power, _EDGE_BINS)[is_peak] / contrast for power in (1, 2))
        return Objects(
            mean,
            np.sqrt(np.maximum(square - mean**2, 0)),
            self.unit * contrast,
            self.unit * sums(drop, _OBJECT_BINS)[is_peak],
            np.full(len(mean), self.is_dark),
        )


def clear_objects(bright: Branches, dark: Branches) -> Objects:
    """The objects of one image that stand out from its noise."""
    # Noise affects both trees alike, while objects raise the branches of only one, so take the lower median.
    noise = min(bright.typical_height, dark.typical_height)
    highest = max(side.unit * side.heights.max() for side in (bright, dark))
    least = _ABOVE_NOISE * min(noise, highest * (_OF_HIGHEST / _ABOVE_NOISE))
    objects = Objects.join(side.objects(least) for side in (bright, dark))
    return objects if objects.contrast.max(initial=0) / _BEYOND_CHANCE >= least else Objects.join([])
