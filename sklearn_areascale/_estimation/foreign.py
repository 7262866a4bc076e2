"""Transformers that do not follow the pixel contract. They get a list of arrays, whatever form X had."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import _safe_indexing

from .._core.image import shape_of
from .._core.threads import Mapper
from .images import ChannelImage, row_numbers
from .steps import active_steps, gives_pixel_rows
from .windows import Block, Pixels, ReadRun, read_run, whole_box


class ForeignRows:
    """A finished table with a row for each unmasked pixel, in any container, read as `OwnRows` is."""

    def __init__(self, rows: Any, images: list[ChannelImage]) -> None:
        self.starts = np.cumsum([0, *(image.n_pixels for image in images)])
        shape = shape_of(rows)
        if isinstance(rows, list) or len(shape) != 2 or shape[0] != self.starts[-1]:
            raise ValueError(
                f"The transformer gave shape {shape} for {self.starts[-1]} unmasked pixels. PixelClassifier "
                "needs one row for each pixel. For a function from an image to feature maps, use "
                "PixelFeatures(function). To classify whole images, use a Pipeline."
            )
        self.rows, self.images = rows.tocsr() if issparse(rows) else rows, images

    def subset(self, images: slice) -> "ForeignRows":
        """Those of some of the images."""
        rows = np.arange(self.starts[images.start], self.starts[images.stop])
        return ForeignRows(_safe_indexing(self.rows, rows), self.images[images])

    def readers(self, image: int, blocks: list[Block], mapper: Mapper, n_threads: int) -> Iterator[ReadRun]:
        """A reader for each of one image's blocks."""
        frame = whole_box(self.images[image].shape)
        pixels = [block.pixels(frame) for block in blocks]
        if pixels:
            rows = self.starts[image] + row_numbers([self.images[image]], [np.concatenate(pixels)])
            for part in np.split(rows, np.cumsum(list(map(len, pixels)))[:-1]):
                yield partial(read_run, partial(_safe_indexing, self.rows), part)

    def take(self, pixels: Sequence[Pixels | None], n_threads: int, verbose: bool) -> Any:
        """The rows of some pixels of each image, or of all if those are None."""
        chosen = [own for own in pixels if own is not None]
        return _safe_indexing(self.rows, row_numbers(self.images, chosen)) if chosen else self.rows


def adapt_functions(transformer: Any) -> None:
    """Let each FunctionTransformer that may be handed images take a list, if its function takes one image."""
    if isinstance(transformer, FunctionTransformer) and transformer.func is not None:
        transformer.func = partial(call_on_images, transformer.func)
    elif isinstance(transformer, Pipeline | FeatureUnion):
        for _, part in active_steps(transformer):
            adapt_functions(part)
            if isinstance(transformer, Pipeline) and gives_pixel_rows(part):
                break


def call_on_images(function: Callable[..., Any], X: Any, **options: Any) -> Any:
    """Call a function on a list of images, or on each in turn if that is what it takes.

    Stored models name this function, so it stays where it is.
    """
    if not isinstance(X, list) or _takes_lists(partial(function, **options), X[0]):
        return function(X, **options)
    results = [function(image, **options) for image in X]
    shape = np.shape(results[0])
    if len(shape) != 2 or (shape[0] in X[0].shape and shape[0] != X[0].size):
        # These are images again, and not rows.
        return results
    return results[0] if len(X) == 1 else np.concatenate(results)


def _takes_lists(function: Callable[[Any], Any], image: Any) -> bool:
    """Try it on two images of different sizes.

    One image would not tell: NumPy reads a list of one as a thin volume, and a loop reads a bare image as a
    list of signals, both without a word.
    """
    long_axis = int(np.argmax(image.shape))
    crop = image.take(np.arange(min(image.shape[long_axis], 64)), long_axis)
    try:
        function([crop, np.concatenate([crop, crop], long_axis)])
    except (AttributeError, IndexError, TypeError, ValueError):
        return False
    return True
