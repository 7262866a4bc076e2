"""Regions from many trees and octaves, kept with their pixels on one canvas so that they can be compared."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.arrays import Floats
from ..._kernels.objects.overlaps import choose_apart, commonest_label, read_means, read_rivals
from ..._kernels.objects.regions import list_pixels
from .._hills import Indices
from .nodes.features import N_FEATURES, Described
from .nodes.regions import Regions
from .zones import count_labels

# A candidate is left out if better ones hold more than this share of it.
MOST_OVERLAP = 0.25
# The cells of a candidate that are read, at most, to estimate a mean over it; and for one that is learnt.
N_SAMPLES, N_TRUE_SAMPLES = 32, 128
# A rival is passed over if it would raise the best scores within it by less than this, on average.
LEAST_GAIN = 0.03


class Canvas:
    """The image's grid, extended to whole blocks of every octave."""

    def __init__(self, image_shape: tuple[int, ...], blocks: Sequence[tuple[int, ...]]) -> None:
        self.image = tuple(map(slice, image_shape))
        self.blocks = blocks
        self.shape = tuple(
            -(-side // step) * step for side, step in zip(image_shape, blocks[-1], strict=True)
        )
        self.size = math.prod(self.shape)
        self.offsets = np.concatenate([self._cells(block, [1] * len(block)) for block in blocks])
        self.first_offsets = np.cumsum([0, *map(math.prod, blocks)])
        # For each octave, the first cell of each of its rows.
        self.row_starts = [self._cells([*image_shape[:-1], 1], block) for block in blocks]

    def extend(self, values: NDArray[Any]) -> NDArray[Any]:
        """A map of the image's shape on the canvas, flat."""
        widths = [(0, n) for n in np.subtract(self.shape, values.shape)]
        return np.ravel(values if values.shape == self.shape else np.pad(values, widths, "edge"))

    def _cells(self, stops: Sequence[int], steps: Sequence[int]) -> Indices:
        along = np.ix_(*(np.arange(0, stop, step) for stop, step in zip(stops, steps, strict=True)))
        strides = (math.prod(self.shape[axis + 1 :]) for axis in range(len(along)))
        return np.ravel(sum(np.int32(line * stride) for line, stride in zip(along, strides, strict=True)))


class Candidates(NamedTuple):
    """All arrays but `corners` have one row for each candidate."""

    canvas: Canvas
    corners: Indices
    # As the kernels take them: a run of `corners`, and a run of the canvas's offsets.
    spans: NDArray[np.int64]
    octave: NDArray[np.int8]
    sign: NDArray[np.int8]
    features: Floats

    @property
    def area(self) -> NDArray[np.int64]:
        """In the image's pixels."""
        return (self.spans[:, 1] - self.spans[:, 0]) * (self.spans[:, 3] - self.spans[:, 2])

    def take(self, rows: NDArray[Any]) -> "Candidates":
        return Candidates(self.canvas, self.corners, *(array[rows] for array in self[2:]))  # type: ignore[index]

    def choose(
        self, scores: NDArray[Any], allowed: NDArray[np.bool_], most_overlap: float = MOST_OVERLAP
    ) -> tuple[NDArray[np.intp], Indices]:
        """The allowed candidates, best first, that better ones leave room for; and their flat label image."""
        order = np.flatnonzero(allowed)[np.argsort(-scores[allowed], kind="stable")]
        painted = np.zeros(self.canvas.size, np.int32)
        taken = choose_apart(*self._cells(order), N_SAMPLES, most_overlap, painted)
        return order[taken], painted

    def overlaps(self, labels: Indices, n_samples: int = N_SAMPLES) -> tuple[Indices, Floats, Floats]:
        """For each candidate: the object of a flat label image that holds most of it, their IoU, and shares.

        The shares are those of it in that object and in any, and its IoU with the objects mostly within it.
        """
        areas = count_labels(labels).astype(float)
        label, shares = commonest_label(*self._cells(), n_samples, labels, areas)
        common = np.minimum(shares[:, 0] * self.area, areas[label])
        return label, (common / (self.area + areas[label] - common)).astype(np.float32), shares

    def means(self, values: NDArray[Any]) -> Floats:
        """The mean over each one of a map of the image's shape."""
        flat = self.canvas.extend(values.astype(np.float32, copy=False))
        return read_means(*self._cells(), N_SAMPLES, flat)

    def rivals(self, scores: Floats, rank: NDArray[Any], lead: float) -> Floats:
        """The mean and the greatest, over each one, of the best score of those ranked `lead` below it."""
        order = np.argsort(rank, kind="stable")
        n_rivals = np.searchsorted(rank[order], rank[order] - lead).astype(np.int64)
        # Scores are painted as bytes, so that the canvas stays in the cache.
        found, painted = np.empty((len(order), 2), np.float32), np.zeros(self.canvas.size, np.uint8)
        steps = np.rint(255 * scores[order]).astype(np.uint8)
        found[order] = read_rivals(
            *self._cells(order), N_SAMPLES // 2, steps, n_rivals, 255 * LEAST_GAIN, painted
        )
        return found / np.float32(255)

    def _cells(self, rows: Any = ...) -> tuple[Indices, Indices, NDArray[np.int64]]:
        """The first arguments of each kernel."""
        return self.corners, self.canvas.offsets, self.spans[rows]


def no_candidates(canvas: Canvas) -> Candidates:
    small, features = np.empty(0, np.int8), np.empty((0, N_FEATURES), np.float32)
    return Candidates(canvas, np.empty(0, np.int32), np.empty((0, 4), np.int64), small, small, features)


def keep_regions(
    canvas: Canvas,
    number: int,
    regions: Regions,
    is_kept: NDArray[np.bool_],
    described: Described,
) -> Candidates:
    """Some of the regions of one octave. Their pixels are listed once, so that each region is a run."""
    features, sign, count, _ = described
    rows, step = regions.owner.reshape(-1, regions.owner.shape[-1]), canvas.blocks[number][-1]
    corners, starts = list_pixels(
        rows, regions.parent, count, is_kept.view(np.uint8), canvas.row_starts[number], step
    )
    spans = np.empty((np.count_nonzero(is_kept), 4), np.int64)
    spans[:, 0] = starts[is_kept]
    spans[:, 1] = spans[:, 0] + count[is_kept]
    spans[:, 2:] = canvas.first_offsets[number : number + 2]
    return Candidates(
        canvas, corners, spans, np.full(len(spans), number, np.int8), sign[is_kept], features[is_kept]
    )


def join(parts: Sequence[Candidates]) -> Candidates:
    """The candidates of all the parts, in turn."""
    corners, spans, *rest = (
        np.concatenate(arrays) for arrays in zip(*(part[1:] for part in parts), strict=True)
    )
    starts = np.cumsum([0, *(len(part.corners) for part in parts[:-1])])
    spans[:, :2] += np.repeat(starts, [len(part.spans) for part in parts])[:, None]
    return Candidates(parts[0].canvas, corners, spans, *rest)
