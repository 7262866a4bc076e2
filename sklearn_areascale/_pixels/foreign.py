"""Transformers that do not follow the pixel contract. They get a list of arrays, whatever form X had."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import _safe_indexing

from .._core.channels import ChannelImage
from .._core.image import shape_of
from .._core.threads import Mapper
from .._inputs.images import row_numbers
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


def adapt_function(step: Any) -> None:
    """Let a FunctionTransformer take a list of images, even if its function takes one image."""
    if isinstance(step, FunctionTransformer) and step.func is not None:
        step.func, step.check_inverse = partial(call_unless_ambiguous, step.func), False


def call_unless_ambiguous(function: Callable[..., Any], X: Any, **options: Any) -> Any:
    """Call a function on a list of images, or on each in turn if that is what it takes."""
    return _call(partial(function, **options), X, refuse=True)


def call_on_images(function: Callable[..., Any], X: Any, **options: Any) -> Any:
    """The same in models that 0.2.0 stored, where a function that could take either takes one image."""
    return _call(partial(function, **options), X, refuse=False)


def _call(call: Callable[[Any], Any], X: Any, refuse: bool) -> Any:
    if not isinstance(X, list):
        return call(X)
    first = _attempt(call, _NoArray(X[:1]))
    if first is not None and _takes_lists(call, X[0], first, refuse):
        return call(X) if len(X) > 1 or isinstance(first, _NoArray) else first
    results = list(map(call, X))
    if not _are_rows(np.shape(results[0]), X[0]):
        return results
    return results[0] if len(X) == 1 else np.concatenate(results)


def _are_rows(shape: tuple[int, ...], image: Any) -> bool:
    return len(shape) == 2 and (shape[0] == image.size or shape[0] not in (1, *image.shape))


class _NoArray(list[Any]):
    """NumPy would read a plain list of one image as a thin volume, and arithmetic would repeat the list."""

    def _refuse(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("A list of images is no array.")

    __array__ = __add__ = __mul__ = __rmul__ = __imul__ = _refuse

    def __getitem__(self, at: Any) -> Any:
        return self._refuse() if isinstance(at, slice) and at.step else super().__getitem__(at)


def _attempt(call: Callable[[Any], Any], X: Any) -> Any:
    try:
        return call(X)
    except (AttributeError, IndexError, TypeError, ValueError):
        return None


def _takes_lists(call: Callable[[Any], Any], image: Any, of_list: Any, refuse: bool) -> bool:
    """Judge by what it made of a list of the image: a loop over one image's rows or bands takes that too."""
    shape = shape_of(of_list)
    if isinstance(of_list, list) or (_are_rows(shape, image) and (image.ndim < 3 or shape[0] != image.size)):
        return True
    if (alone := _attempt(call, image)) is None:
        return True
    if refuse and (1, *shape_of(alone)) == shape and not np.array_equal(alone, of_list[0]):
        raise ValueError(
            "The FunctionTransformer's function gives different results on an image and on a list of it. If "
            "it takes a list, return a list. If it takes one image, loop over numpy.asarray(image)."
        )
    return shape_of(alone) == shape and _are_rows(shape, image)
