"""The one driver: from any pixel transformer to the rows that `fit` needs, and to maps of predictions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches
from tqdm.auto import tqdm

from .composites import Source, combine, has_row_steps
from .images import ChannelImage
from .label_maps import hold_fill, to_map
from .pixels import for_each_image, to_mask, visit
from .windows import Box, Grid, Pixels, Region, relative

# Steps such as StandardScaler are fitted on this many pixels at most.
SAMPLE_SIZE = 2**18


class Driver(NamedTuple):
    """Reads a transformer's rows from the sources that `Opener` made of some images."""

    transformer: Any
    sources: list[Source]
    n_threads: int
    verbose: bool

    def rows(self, pixels: Sequence[Pixels | None], fit: bool = False) -> Any:
        """The rows of some pixels of each image; None is all. `fit` fits the steps on rows to them."""
        tables = (source.take(pixels, self.n_threads, self.verbose) for source in self.sources)
        return combine(self.transformer, tables, fit)

    def fit_row_steps(self, sample: Callable[[int], list[Pixels]]) -> None:
        """Fit the steps on rows, if there are any, to a sample of the pixels."""
        if has_row_steps(self.transformer):
            self.rows(sample(SAMPLE_SIZE), fit=True)


class Labeller(NamedTuple):
    """Turns runs of rows into maps. It holds all that a task on another machine needs."""

    transformer: Any
    predict: Callable[[Any], NDArray[Any]]
    # A prediction without rows, for its dtype and width; and what lies beneath a mask.
    empty: NDArray[Any]
    fill: Any
    n_columns: int

    @property
    def run_length(self) -> int:
        """Rows enough to outweigh a forest's overhead, and few enough to stay in the cache."""
        return int(np.clip(2**21 // max(self.n_columns, 1), 2**12, 2**15))

    def label_images(self, driver: Driver, images: list[ChannelImage]) -> list[NDArray[Any]]:
        """A map for each image."""
        n_together = self.run_length // max(image.data[0].size for image in images)
        if len(images) > 1 and n_together > 1:
            small: list[NDArray[Any]] = []
            with tqdm(total=len(images), unit="image", disable=not driver.verbose) as bar:
                for group in gen_batches(len(images), n_together):
                    small += self._small(driver._replace(verbose=False), images, group)
                    bar.update(len(small) - bar.n)
            return small
        maps: list[Any] = [None] * len(images)

        def label(image: int, n_threads: int, progress: Any) -> None:
            readers = [partial(source.readers, image) for source in driver.sources]
            region = Region.whole(images[image])
            maps[image] = self.label_box(readers, region, region.frame, n_threads, progress)

        for_each_image(label, range(len(images)), driver.n_threads, driver.verbose)
        return maps

    def label_box(
        self, readers: list[Any], region: Region, box: Box, n_threads: int, progress: Any = None
    ) -> NDArray[Any]:
        """The map of a box of whole blocks, from a region that holds their windows."""
        image, width = region.image, self.empty.shape[1:]
        if image.valid is None:
            result = np.empty((*image.shape, *width), self.empty.dtype)
        else:
            empty, fill = hold_fill(self.empty, self.fill)
            result = np.full((*image.shape, *width), fill, empty.dtype)
        flat = result.reshape(-1, *width)

        def work(pixels: Pixels, tables: list[Any]) -> None:
            flat[pixels] = self.predict(combine(self.transformer, iter(tables)))

        blocks = Grid(region.shape).blocks(region.frame, image.valid, box)
        visit(readers, blocks, region, work, self.run_length, n_threads, progress)
        inside = relative(box, region.frame)
        result = np.ascontiguousarray(result[inside])
        if image.valid is None:
            return result
        mask = np.broadcast_to(~image.valid[inside][(..., *[np.newaxis] * len(width))], result.shape)
        return np.ma.MaskedArray(result, mask=mask.copy(), fill_value=fill)

    def _small(self, driver: Driver, images: list[ChannelImage], group: slice) -> list[NDArray[Any]]:
        """Label several small images with one call of the estimator."""
        pixels = [np.empty(0, np.intp)] * len(images)
        pixels[group] = map(unmasked_pixels, images[group])
        ends = np.cumsum(list(map(len, pixels[group])))
        values = self.predict(driver.rows(pixels)) if ends[-1] else self.empty
        parts = zip(images[group], np.split(values, ends[:-1]), strict=True)
        return [to_map(image, part, self.fill) for image, part in parts]


def unmasked_pixels(image: ChannelImage) -> Pixels:
    """Their flat indices."""
    return np.arange(image.data[0].size) if image.valid is None else np.flatnonzero(image.valid)


def sample_near(regions: list[Region], labelled: list[Pixels], size: int) -> list[Pixels]:
    """A sample of the blocks that hold labels, without their fades, so that it needs no other window.

    It is the same whether the regions are whole images or crops round those blocks.
    """
    blocks = []
    for index, (region, pixels) in enumerate(zip(regions, labelled, strict=True)):
        grid = Grid(region.shape)
        for block in grid.blocks(region.frame, to_mask(pixels, region.image.shape)):
            sides = [slice(side.start + grid.fade * (side.start > 0), side.stop) for side in block.box]
            blocks.append((index, relative(tuple(sides), region.frame)))
    parts = [regions[index].image.crop(box) for index, box in blocks]
    found: list[list[Pixels]] = [[np.empty(0, np.intp)] for _ in regions]
    for (index, box), part, own in zip(blocks, parts, sample_pixels(parts, size), strict=True):
        places = [at + side.start for at, side in zip(np.unravel_index(own, part.shape), box, strict=True)]
        found[index].append(np.ravel_multi_index(places, regions[index].image.shape))
    return [np.sort(np.concatenate(each)) for each in found]


def sample_pixels(images: list[ChannelImage], size: int) -> list[Pixels]:
    """The same random draw on every run, from the unmasked pixels of all the images. All, if they are few."""
    starts = np.cumsum([0, *(image.n_pixels for image in images)])
    rows = np.sort(np.random.default_rng(0).choice(starts[-1], min(size, starts[-1]), replace=False))
    parts = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    return [
        part - start if image.valid is None else np.flatnonzero(image.valid)[part - start]
        for image, part, start in zip(images, parts, starts, strict=False)
    ]
