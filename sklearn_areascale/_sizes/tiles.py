"""Find a large image's objects tile by tile, so that each comes once and whole.

The tiles depend on the image's shape alone. Each is searched with a margin, and offers the objects that meet
it. Tiles take turns in a chequered order, and one gives up what an earlier neighbour has taken. Objects are
held as runs of pixels, so those of a whole slide fit in memory until they are numbered.
"""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._core.arrays import Floats
from .._core.channels import Box, ChannelImage

Labels = NDArray[np.int32]
Tile = tuple[int, ...]
# A tile's pixels, unless the objects need more; and the least margin, as a share of its side.
TILE_PIXELS, LEAST_MARGIN = 2**21, 1 / 16
# An object is given up if earlier tiles hold more than this share of it.
MOST_TAKEN = 0.25


def widths_of(labels: Labels) -> NDArray[np.int64]:
    """The greatest extent of an object along each axis."""
    boxes = filter(None, ndimage.find_objects(labels))
    return np.max([[0] * labels.ndim, *([side.stop - side.start for side in box] for box in boxes)], axis=0)


def widest_whole(widths: NDArray[np.int64]) -> NDArray[np.int64]:
    """The extents that tiles are to keep whole, where objects of these were seen."""
    return 2 * np.maximum(widths, int(LEAST_MARGIN * TILE_PIXELS ** (1 / len(widths)))).astype(np.int64)


class Tiling:
    """The tiles of an image of some shape, for objects up to `max_width` across."""

    def __init__(self, shape: Sequence[int], max_width: NDArray[np.int64]) -> None:
        self.shape, margins = tuple(shape), (np.asarray(max_width) // 2 + 1).tolist()
        self.cores: list[list[slice]] = [[] for _ in shape]
        room = float(TILE_PIXELS)
        # What a short axis leaves goes to the longer ones.
        for done, axis in enumerate(np.argsort(shape).tolist()):
            side, margin = shape[axis], margins[axis]
            count = math.ceil((side - 2 * margin) / room ** (1 / (len(shape) - done)))
            # Only next neighbours' frames may overlap.
            count = max(min(count, side // (2 * margin)), 1)
            self.cores[axis] = [
                slice(a * side // count, b * side // count) for a, b in pairwise(range(count + 1))
            ]
            room = max(room * count / side, 1)
        self.frames = [
            [slice(max(core.start - margin, 0), min(core.stop + margin, side)) for core in cores]
            for cores, margin, side in zip(self.cores, margins, shape, strict=True)
        ]
        self.tiles: list[Tile] = list(product(*(range(len(cores)) for cores in self.cores)))

    def core(self, tile: Tile) -> Box:
        return tuple(cores[at] for cores, at in zip(self.cores, tile, strict=True))

    def frame(self, tile: Tile) -> Box:
        return tuple(frames[at] for frames, at in zip(self.frames, tile, strict=True))

    def around(self, tile: Tile) -> Iterator[Tile]:
        """The tile and its neighbours."""
        pairs = zip(self.cores, tile, strict=True)
        return product(*(range(max(at - 1, 0), min(at + 2, len(cores))) for cores, at in pairs))


class Runs(NamedTuple):
    """Objects as runs along the last axis, in C order. Those of -1 are masked pixels."""

    # Each run's first pixel in the whole image, its length, and its object's number from 1.
    starts: NDArray[np.int32]
    lengths: NDArray[np.int32]
    numbers: Labels
    scores: Floats

    @classmethod
    def of(cls, labels: Labels, frame: Box, scores: Floats, is_kept: NDArray[np.bool_]) -> "Runs":
        """The objects that are kept of a label image, which shows that frame."""
        is_first = np.ones(labels.shape, bool)
        np.not_equal(labels[..., 1:], labels[..., :-1], out=is_first[..., 1:])
        firsts = np.flatnonzero(is_first)
        numbers = np.r_[0, np.cumsum(is_kept) * is_kept, -1].astype(np.int32)[labels.ravel()[firsts]]
        lengths, used = np.diff(firsts, append=labels.size).astype(np.int32), numbers != 0
        starts = np.column_stack(np.unravel_index(firsts[used], labels.shape)) + _corner(frame)
        return cls(starts.astype(np.int32), lengths[used], numbers[used], scores[is_kept])

    @property
    def areas(self) -> NDArray[np.int64]:
        return np.bincount(self.numbers.clip(0), self.lengths, len(self.scores) + 1)[1:].astype(np.int64)

    def paint(self, box: Box, values: NDArray[Any], out: Labels) -> None:
        """Write each object's value on its pixels in an array that shows the box, and -1 on masked ones."""
        starts = self.starts - _corner(box)
        stops = (starts[:, -1] + self.lengths).clip(0, out.shape[-1])
        starts[:, -1] = starts[:, -1].clip(0)
        is_seen = ((starts >= 0) & (starts < out.shape)).all(axis=1)
        lengths = (stops - starts[:, -1])[is_seen]
        before = np.ravel_multi_index(tuple(starts[is_seen].T), out.shape) - (np.cumsum(lengths) - lengths)
        own = np.r_[0, values, -1].astype(np.int32)[self.numbers[is_seen]]
        out.flat[np.repeat(before, lengths) + np.arange(lengths.sum())] = np.repeat(own, lengths)


def offer(
    find: Callable[[ChannelImage], Any], core: Box, frame: Box, shape: Tile, image: ChannelImage
) -> Runs:
    """The objects in a frame that are centred in its core, or that meet the core and are whole."""
    found = find(image)
    labels, corner = found.labels, _corner(frame)
    inner = tuple(slice(side.start - at, side.stop - at) for side, at in zip(core, corner, strict=True))
    boxes = [[(side.start, side.stop) for side in box] for box in ndimage.find_objects(labels)]
    lows, highs = np.moveaxis(np.array(boxes, int).reshape(-1, labels.ndim, 2), -1, 0) + corner
    ends, middles = corner + labels.shape, (lows + highs) // 2
    is_cut = (((lows == corner) & (corner > 0)) | ((highs == ends) & (ends < shape))).any(axis=1)
    is_centred = ((middles >= _corner(core)) & (middles < [side.stop for side in core])).all(axis=1)
    if (is_cut & is_centred).any():
        warnings.warn(
            "An object is wider than max_width_, so the tiles of this large image may cut it. Fit on an "
            "image that holds one of the widest objects.",
            stacklevel=2,
        )
    meets = np.bincount(labels[inner].ravel(), minlength=len(boxes) + 1)[1:] > 0
    labels = labels if image.valid is None else np.where(image.valid, labels, -1)
    return Runs.of(labels, frame, found.scores, is_centred | (meets & ~is_cut))


class Assembly(NamedTuple):
    """Each tile's part of the map, in C order; and the objects' scores in the order of their numbers."""

    blocks: list[Any]
    scores: Any


def assemble(
    tiling: Tiling,
    offers: Sequence[Any],
    classify: Callable[[NDArray[np.int64]], NDArray[Any]] | None,
    call: Callable[..., Any] = lambda function, *arguments: function(*arguments),
) -> Assembly:
    """Give each object its number, or the class of its area. `call` may put each step off until later."""
    kept: dict[Tile, Any] = {}
    for tile, own in sorted(
        zip(tiling.tiles, offers, strict=True), key=lambda pair: [at % 2 for at in pair[0]]
    ):
        earlier = [kept[other] for other in tiling.around(tile) if other in kept]
        kept[tile] = call(partial(_give_way, tiling.frame(tile)), own, earlier) if earlier else own
    numbered = call(
        _number, [call(partial(_list_objects, tiling.shape), kept[tile]) for tile in tiling.tiles]
    )
    values = {
        tile: call(partial(_classes, classify), kept[tile])
        if classify
        else call(partial(_numbers, at), numbered)
        for at, tile in enumerate(tiling.tiles)
    }
    blocks = [
        call(
            partial(_paint, tiling.core(tile)),
            *([part[other] for other in tiling.around(tile)] for part in (kept, values)),
        )
        for tile in tiling.tiles
    ]
    return Assembly(blocks, call(_scores, numbered))


def _corner(box: Box) -> NDArray[np.intp]:
    return np.array([side.start for side in box])


def _paint(box: Box, parts: Sequence[Runs], values: Sequence[NDArray[Any]] | None = None) -> Labels:
    labels = np.zeros([side.stop - side.start for side in box], np.int32)
    for at, runs in enumerate(parts):
        runs.paint(box, 1 + np.arange(len(runs.scores)) if values is None else values[at], labels)
    return labels


def _give_way(frame: Box, own: Runs, earlier: Sequence[Runs]) -> Runs:
    labels = _paint(frame, [own])
    is_taken = (_paint(frame, earlier) > 0) & (labels > 0)
    n_taken = np.bincount(labels[is_taken], minlength=len(own.scores) + 1)[1:]
    labels[is_taken] = 0
    return Runs.of(labels, frame, own.scores, n_taken <= MOST_TAKEN * own.areas)


Listed = tuple[NDArray[np.intp], Floats]
Numbered = tuple[list[NDArray[np.intp]], Floats]


def _list_objects(shape: Tile, runs: Runs) -> Listed:
    """Each object's first pixel, and its score."""
    numbers, firsts = np.unique(runs.numbers, return_index=True)
    return np.ravel_multi_index(tuple(runs.starts[firsts[numbers > 0]].T), shape), runs.scores


def _number(parts: Sequence[Listed]) -> Numbered:
    firsts, scores = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(firsts)
    return np.split(np.argsort(order) + 1, np.cumsum([len(own) for own, _ in parts])[:-1]), scores[order]


def _numbers(at: int, numbered: Numbered) -> NDArray[np.intp]:
    return numbered[0][at]


def _scores(numbered: Numbered) -> Floats:
    return numbered[1]


def _classes(classify: Callable[[NDArray[np.int64]], NDArray[Any]], runs: Runs) -> NDArray[Any]:
    return classify(runs.areas)
