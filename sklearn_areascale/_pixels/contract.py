"""The pixel contract: a transformer turns one checked image into a source of rows.

A new pixel transformer derives from `PixelTransformer`, and adds `fit`, `_feature_names` and `_describe`, and
`_margin` if it can work in windows. Threads, masks, scribbles, Dask and Zarr then need no further code.
"""

import math
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.estimators import ImageTransformer, share_threads
from .._core.channels import ChannelImage
from .._core.threads import Mapper, count_threads
from .._inputs.images import ImageBatch
from .windows import (
    Block,
    Box,
    Grid,
    Index,
    Pixels,
    ReadPixels,
    ReadRun,
    Region,
    read_run,
    read_windows,
    relative,
    runs,
    visit,
)

Describe = Callable[[ChannelImage, int], ReadPixels]


class PixelTransformer(ImageTransformer):
    """Base of the transformers from images to one row for each unmasked pixel."""

    n_jobs: int | None
    verbose: bool
    _output = "pixel rows"
    # As `_describe`, of an augmented copy of the image. None if the transformer cannot make one.
    _describe_augmented: Any = None
    # Only where features are area filters, which are exact across Dask's chunks: from one channel to its
    # filtered images, and as `_describe` from those.
    _scale_space: Any = None
    _describe_levels: Any = None

    @abstractmethod
    def _describe(self, image: ChannelImage, n_threads: int) -> ReadPixels:
        """Do the work that concerns the whole image or window, and return a reader of its pixels' rows.

        The reader is never asked for a masked pixel, and may be called from several threads at once.
        """

    def _margin(self) -> int | None:
        """The context that a window needs, in pixels; None to describe each image whole.

        Rows from windows are cross-faded, so they must be floats.
        """
        return None

    def _column_scales(self) -> NDArray[np.float64]:
        """How far each column looks, as a sigma in pixels. Infinity is far, or not known."""
        return np.full(len(self._feature_names()), np.inf)

    def _transform_images(self, batch: ImageBatch) -> NDArray[Any]:
        source = OwnRows(self, [Region.whole(image) for image in batch.images])
        return source.table([None] * len(batch.images), count_threads(self.n_jobs), self.verbose)


class OwnRows:
    """The rows that a fitted pixel transformer gives to some images, computed when they are read."""

    def __init__(self, step: PixelTransformer, regions: list[Region], describe: Describe | None = None):
        self.step, self.regions = step, regions
        self.describe, self.margin = describe or step._describe, step._margin()

    def subset(self, images: slice) -> "OwnRows":
        """Those of some of the images."""
        return OwnRows(self.step, self.regions[images], self.describe)

    def readers(self, image: int, blocks: list[Block], mapper: Mapper, n_threads: int) -> Iterator[ReadRun]:
        """A reader for each of one image's blocks, whose rows are in `set_output`'s container."""
        for read in self._readers(image, blocks, mapper, n_threads):
            yield partial(self._read_in_container, read)
            del read

    def take(self, pixels: Sequence[Pixels | None], n_threads: int, verbose: bool) -> Any:
        """The rows of some pixels of each image, in the container that the user asked for."""
        return self.step._in_container(self.table(pixels, n_threads, verbose))

    def table(self, pixels: Sequence[Pixels | None], n_threads: int, verbose: bool) -> NDArray[Any]:
        """The rows of some pixels of each image, given by ascending flat indices. None is all unmasked."""
        pairs = list(zip(self.regions, pixels, strict=True))
        starts = np.cumsum([0, *(each.image.n_pixels if own is None else len(own) for each, own in pairs)])
        table = _Table(starts[-1])
        n_columns = len(self.step._feature_names())
        # Rows that are merely copied are read in runs that stay in the cache.
        run_length = max(2**17 // max(n_columns, 1), 2**12)

        def fill(image: int, n_threads: int, progress: Any) -> None:
            region, chosen = pairs[image]
            wanted = region.image.valid if chosen is None else to_mask(chosen, region.image.shape)
            if chosen is None and wanted is not None:
                chosen = np.flatnonzero(wanted)
            if self.margin is None and region.image.data[0].size <= run_length:
                # The walk over blocks would take longer than a tile's rows.
                places = np.arange(starts[image + 1] - starts[image])
                read = self.describe(region.image, n_threads)
                table.put(starts[image], places, read(places if chosen is None else chosen))
                progress(1)
                return

            def put(pixels: Pixels, tables: list[Any]) -> None:
                places = pixels if chosen is None else _places(chosen, pixels)
                table.put(starts[image], places, tables[0])

            blocks = self._blocks(region, wanted)
            visit([partial(self._readers, image)], blocks, region, put, run_length, n_threads, progress)

        share_threads(fill, np.flatnonzero(np.diff(starts)).tolist(), n_threads, verbose)
        return np.empty((0, n_columns)) if table.rows is None else table.rows

    def window(self, image: int, position: Index, n_threads: int) -> tuple[ReadPixels, Box]:
        """Describe the window round a block, and say where it lies."""
        region = self.regions[image]
        window = Grid(region.shape).window(position, self.margin or 0)
        return self.describe(region.image.crop(relative(window, region.frame)), n_threads), window

    def _blocks(self, region: Region, wanted: NDArray[np.bool_] | None) -> list[Block]:
        if self.margin is not None:
            return Grid(region.shape).blocks(region.frame, wanted)
        # Any cut gives the same rows here, and slabs are contiguous both in the image and in the table.
        first, *others = region.frame
        shape = region.image.shape
        slabs = runs(shape[0], max(2**18 // math.prod(shape[1:]), 1))
        return [
            Block((), (slice(first.start + slab.start, first.start + slab.stop), *others), part)
            for slab in slabs
            if (part := None if wanted is None else wanted[slab]) is None or part.any()
        ]

    def _readers(self, image: int, blocks: list[Block], mapper: Mapper, n_threads: int) -> Iterator[ReadRun]:
        region = self.regions[image]
        if self.margin is not None:

            def open_window(position: Index) -> Callable[[Block], ReadRun]:
                read, window = self.window(image, position, n_threads if len(blocks) == 1 else 1)
                return lambda block: partial(read_run, read, block.pixels(window))

            yield from read_windows(open_window, region, blocks, mapper, n_threads)
        elif blocks:
            read = self.describe(region.image, n_threads)
            for block in blocks:
                yield partial(read_run, read, block.pixels(region.frame))

    def _read_in_container(self, read: ReadRun, run: slice) -> Any:
        return self.step._in_container(read(run))


class _Table:
    """A table that threads fill. The first rows to arrive tell its width and dtype."""

    def __init__(self, n_rows: int) -> None:
        self.n_rows, self.lock = n_rows, threading.Lock()
        self.rows: NDArray[Any] | None = None

    def put(self, start: int, places: Pixels, rows: NDArray[Any]) -> None:
        with self.lock:
            if self.rows is None:
                self.rows = np.empty((self.n_rows, rows.shape[1]), rows.dtype)
        self.rows[start:][as_slice(places)] = rows


def as_slice(pixels: Pixels) -> Pixels | slice:
    """Ascending indices as a slice if they have no gap, which is much quicker to index with."""
    return slice(pixels[0], pixels[-1] + 1) if pixels[-1] - pixels[0] + 1 == len(pixels) else pixels


def _places(chosen: Pixels, pixels: Pixels) -> Pixels:
    """Where some of the chosen pixels are among them."""
    first, last = np.searchsorted(chosen, pixels[[0, -1]])
    if last - first + 1 == len(pixels):
        return np.arange(first, last + 1)
    return first + np.searchsorted(chosen[first : last + 1], pixels)


def to_mask(pixels: Pixels, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """A map that is True at the pixels with these flat indices."""
    mask = np.zeros(shape, dtype=bool)
    mask.reshape(-1)[pixels] = True
    return mask
