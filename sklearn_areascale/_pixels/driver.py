"""The one driver: from any pixel transformer to the rows that `fit` needs, and to maps of predictions."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches
from tqdm.auto import tqdm

from .._base.estimators import share_threads
from .._core.channels import ChannelImage
from .._core.threads import Mapper
from .._inputs.images import ImageBatch, hold_fill, to_maps
from .composites import Source, combine
from .contract import OwnRows, as_slice
from .windows import Block, Box, Grid, Index, Pixels, ReadRun, Region, read_windows, relative, visit

# From the readers of each source's window to a function from the same pixels in each window to their logits.
# It is also told which pixels lie in a fade, where the best class alone would not do.
WindowLogits = Callable[[list[Any]], Callable[[list[Pixels], NDArray[np.bool_]], NDArray[Any]]]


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


class Labeller(NamedTuple):
    """Turns runs of rows into maps. It holds all that a task on another machine needs."""

    transformer: Any
    predict: Callable[[Any], NDArray[Any]]
    # A prediction without rows, for its dtype and width; and what lies beneath a mask.
    empty: NDArray[Any]
    fill: Any
    n_columns: int
    # If given, `predict` takes logits in place of rows, and it is those that windows cross-fade.
    logits: WindowLogits | None = None

    @property
    def run_length(self) -> int:
        """Pixels enough to outweigh a call, and few enough for their rows, if any, to stay in the cache."""
        return 2**16 if self.logits else int(np.clip(2**21 // max(self.n_columns, 1), 2**12, 2**16))

    def label_images(self, driver: Driver, images: list[ChannelImage]) -> list[NDArray[Any]]:
        """A map for each image."""
        n_together = self.run_length // max(image.data[0].size for image in images)
        if len(images) > 1 and n_together > 1 and not self.logits:
            small: list[NDArray[Any]] = []
            with tqdm(total=len(images), unit="image", disable=not driver.verbose) as bar:
                for group in gen_batches(len(images), n_together):
                    sources = [source.subset(group) for source in driver.sources]
                    small += self._small(driver._replace(sources=sources, verbose=False), images[group])
                    bar.update(len(small) - bar.n)
            return small

        def label(image: int, n_threads: int, progress: Any) -> NDArray[Any]:
            region = Region.whole(images[image])
            return self.label_box(driver.sources, image, region, region.frame, n_threads, progress)

        return share_threads(label, range(len(images)), driver.n_threads, driver.verbose)

    def label_box(
        self, sources: list[Any], at: int, region: Region, box: Box, n_threads: int, progress: Any
    ) -> NDArray[Any]:
        """The map of a box of whole blocks, from a region of the sources' image that holds their windows."""
        image, width = region.image, self.empty.shape[1:]
        if image.valid is None:
            result = np.empty((*image.shape, *width), self.empty.dtype)
        else:
            empty, fill = hold_fill(self.empty, self.fill)
            result = np.full((*image.shape, *width), fill, empty.dtype)
        flat = result.reshape(-1, *width)

        def work(pixels: Pixels, tables: list[Any]) -> None:
            rows = tables[0] if self.logits else combine(self.transformer, iter(tables))
            flat[as_slice(pixels)] = self.predict(rows)

        readers: list[Any] = [partial(source.readers, at) for source in sources]
        if self.logits:
            readers = [partial(_read_logits, self.logits, sources, at)]
        blocks = Grid(region.shape).blocks(region.frame, image.valid, box)
        visit(readers, blocks, region, work, self.run_length, n_threads, progress)
        inside = relative(box, region.frame)
        result = np.ascontiguousarray(result[inside])
        if image.valid is None:
            return result
        mask = np.broadcast_to(~image.valid[inside][(..., *[np.newaxis] * len(width))], result.shape)
        return np.ma.MaskedArray(result, mask=mask.copy(), fill_value=fill)

    def _small(self, driver: Driver, images: list[ChannelImage]) -> list[NDArray[Any]]:
        """Label several small images with one call of the estimator."""
        has_rows = any(image.n_pixels for image in images)
        values = self.predict(driver.rows([None] * len(images))) if has_rows else self.empty
        return to_maps(ImageBatch(images, "list"), values, self.fill)


def _read_logits(
    logits: WindowLogits,
    sources: list[OwnRows],
    image: int,
    blocks: list[Block],
    mapper: Mapper,
    n_threads: int,
) -> Iterator[ReadRun]:
    """As a source's `readers`, for the logits of all the sources together."""
    region = sources[0].regions[image]

    def open_windows(position: Index) -> Callable[[Block], ReadRun]:
        windows = [each.window(image, position, n_threads if len(blocks) == 1 else 1) for each in sources]
        read = logits([reader for reader, _ in windows])

        def read_block(block: Block) -> ReadRun:
            pixels = [block.pixels(box) for _, box in windows]
            is_shared = Grid(region.shape).in_fade(block)
            return lambda run: read([own[run] for own in pixels], is_shared[run])

        return read_block

    return read_windows(open_windows, region, blocks, mapper, n_threads)
