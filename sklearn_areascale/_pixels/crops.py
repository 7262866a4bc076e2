"""From Dask or Zarr images with sparse labels to the crops round those labels, which fit in memory."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.channels import Box, spatial_shape, split_channels
from .._core.image import as_array, holds_lazy, is_lazy, is_on_disk
from .._inputs.images import Form, Frames, ImageBatch
from .._inputs.labels import is_labelled, list_label_maps, one_for_each_image
from .composites import Place
from .windows import Grid, Index, Pixels, box_shape, relative, runs

# More labelled pixels than this are no scribbles, and their rows would not fit in memory.
MAX_LABELLED = 2**26


class Crop(NamedTuple):
    """A block that holds labels, within the windows that have a share in those."""

    image: int
    block: Box
    frame: Box


class Crops(NamedTuple):
    """Images that are not in memory, and the crops of them that are needed."""

    arrays: list[Any]
    form: Form
    frames: Frames
    channel_axis: int | None
    crops: list[Crop]
    # Whether the label maps leave any pixel out.
    has_blanks: bool = False

    @classmethod
    def round_labels(
        cls,
        images: tuple[Form, list[Any], Frames],
        channel_axis: int | None,
        y: Any,
        unlabeled: Any,
        margin: int,
    ) -> "Crops":
        """Read the label maps, chunk by chunk, and none of the images."""
        form, arrays, frames = images
        self = cls(arrays, form, frames, channel_axis, [])
        for image, (labels, shape) in enumerate(zip(self._maps(y), self.shapes, strict=True)):
            grid = Grid(shape)
            corners, n_labelled = _labelled_blocks(labels, grid, unlabeled)
            self = self._replace(has_blanks=self.has_blanks or n_labelled < math.prod(shape))
            for at, corner in sorted(corners.items()):
                self.crops.append(Crop(image, grid.box(at), frame_round(grid, at, corner, margin)))
        if not self.crops:
            raise ValueError(f"y labels no pixel: all are masked or equal unlabeled={unlabeled!r}.")
        return self

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """Of the whole images, channels aside."""
        return [spatial_shape(array.shape, self.channel_axis) for array in self.arrays]

    @property
    def places(self) -> list[Place]:
        """Where each crop lies."""
        shapes = self.shapes
        return [(crop.frame, shapes[crop.image]) for crop in self.crops]

    def load(self, arrays: Sequence[Any], channel_axis: int | None = None) -> list[NDArray[Any]]:
        """Each crop of arrays that are laid over the images, with one pass over those that are Dask's."""
        parts = []
        for crop in self.crops:
            box = list(crop.frame)
            if channel_axis is not None:
                box.insert(channel_axis % (len(box) + 1), slice(None))
            parts.append(arrays[crop.image][tuple(box)])
        if not holds_lazy(parts):
            return parts
        import dask  # It is optional, and is there if one of these is its own.

        return list(dask.compute(*parts))

    def read(self, y: Any, metadata: dict[str, Any]) -> tuple[ImageBatch, list[Any], dict[str, Any]]:
        """The crops, their label maps and their metadata. Each label is in one crop, and masked in others."""
        axis, maps = self.channel_axis, []
        for crop, labels in zip(self.crops, self.load(self._maps(y)), strict=True):
            outside = np.ones(labels.shape, dtype=bool)
            outside[relative(crop.block, crop.frame)] = False
            maps.append(np.ma.MaskedArray(labels, outside))
        metadata = {
            key: np.asarray(values)[[crop.image for crop in self.crops]]
            if one_for_each_image(values, len(self.arrays))
            else self.load(self._maps(values))
            for key, values in metadata.items()
        }
        images = [split_channels(as_array(crop), axis) for crop in self.load(self.arrays, axis)]
        return ImageBatch(images, "list"), maps, metadata

    def order(self, pixels: list[Pixels]) -> Pixels:
        """What sorts some pixels of each crop as they lie in the images, as `fit` in memory has them."""
        keys = []
        for crop, own in zip(self.crops, pixels, strict=True):
            within = np.unravel_index(own, box_shape(crop.frame))
            places = [at + side.start for at, side in zip(within, crop.frame, strict=True)]
            keys.append([*places[::-1], np.full(len(own), crop.image)])
        return np.lexsort(np.hstack(keys))

    def _maps(self, y: Any) -> list[Any]:
        maps = list_label_maps(y, self.form, self.frames, self.shapes)
        return [
            each if is_lazy(each) or is_on_disk(each) else np.asanyarray(each).reshape(shape)
            for each, shape in zip(maps, self.shapes, strict=True)
        ]


def frame_round(grid: Grid, position: Index, corner: Index, margin: int) -> Box:
    """The windows that have a share in a block's labels: one in the fade also needs the window before."""
    first = [
        max(at - (start < edges[at] + grid.fade), 0)
        for at, start, edges in zip(position, corner, grid.edges, strict=True)
    ]
    ends = zip(grid.window(tuple(first), margin), grid.window(position, margin), strict=True)
    return tuple(slice(a.start, b.stop) for a, b in ends)


def labelled_corners(known: NDArray[np.bool_], frame: Box, grid: Grid) -> dict[Index, Index]:
    """For each block that holds a label within a frame, the least coordinate of one along each axis."""
    axes = set(range(known.ndim))
    return {
        position: tuple(
            int(side.start + part.any(axis=tuple(axes - {axis})).argmax()) for axis, side in enumerate(box)
        )
        for position, box, part in grid.blocks(frame, known)
        if part is not None
    }


def _labelled_blocks(labels: Any, grid: Grid, unlabeled: Any) -> tuple[dict[Index, Index], int]:
    """The `labelled_corners` of a whole map, which is read a part at a time, and its number of labels."""
    scan = partial(_scan, grid=grid, unlabeled=unlabeled)
    if is_lazy(labels):
        from .lazy import map_chunks_to_objects  # Dask is optional.

        reports = map_chunks_to_objects(scan, labels).compute().flat
    else:
        step = grid.side * max(8 // len(grid.shape), 1)
        reports = (
            scan(labels[frame], frame) for frame in product(*(runs(side, step) for side in grid.shape))
        )
    corners: dict[Index, Index] = {}
    n_labelled = 0
    for found, count in reports:
        n_labelled += count
        for position, corner in found.items():
            corners[position] = tuple(map(min, corners.get(position, corner), corner))
    if n_labelled > MAX_LABELLED:
        raise ValueError(
            f"y labels {n_labelled:,} of an image's {math.prod(grid.shape):,} pixels, more than the "
            f"{MAX_LABELLED:,} that are read from Dask or Zarr. If 0 marks the pixels without a label, set "
            "unlabeled=0. Otherwise label fewer, or pass a crop."
        )
    return corners, n_labelled


def _scan(labels: NDArray[Any], frame: Box, grid: Grid, unlabeled: Any) -> tuple[dict[Index, Any], int]:
    known = is_labelled(labels, unlabeled)
    return labelled_corners(known, frame, grid) if known.size else {}, int(np.count_nonzero(known))
