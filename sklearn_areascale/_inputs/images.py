"""Reading X as checked images, and giving results back in the form that the images came in."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from numbers import Integral
from typing import Any, Literal

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from sklearn.utils import check_array

from .._core.channels import ChannelImage, spatial_shape, split_channels
from .._core.image import (
    as_array,
    check_layout,
    check_size,
    holds_lazy,
    is_lazy,
    is_on_disk,
)
from .._core.named import Frame, along, is_named, values_of
from .axes import Layout, check_bare_array, layers, listed, refuse_colour
from .names import arrange, settle_by_names

Form = Literal["single", "list", "stack", "table"]
# One for a bare X, and one for each item of a list. Only a DataArray's is not None.
Frames = Sequence[Frame | None]
Wrap = Callable[[Frame, Any], Any]


@dataclass(frozen=True)
class ImageBatch:
    """The images in X, which share their number of dimensions and of channels, and the form they came in."""

    images: list[ChannelImage]
    form: Form
    # X itself, if it was a table: its width and its columns' names are checked too.
    table: Any = None
    frames: Frames = ()
    # How X was read.
    layout: Layout = Layout()  # noqa: RUF009

    @property
    def ndim(self) -> int:
        """The number of dimensions of each image, channels aside."""
        return len(self.images[0].shape)

    @property
    def n_channels(self) -> int:
        """The number of channels of each image."""
        return len(self.images[0].data)

    def as_given(self, maps: list[NDArray[Any]], wrap: Wrap = Frame.label_map) -> Any:
        """Arrange one map for each image as the images were arranged."""
        arranged = as_given(self.form, self.frames, maps, wrap)
        if self.form == "table":
            return arranged.reshape(len(maps), -1, *arranged.shape[1 + self.ndim :])
        return MapList(arranged) if self.form == "list" else arranged


def as_given(form: Form, frames: Frames, maps: list[Any], wrap: Wrap = Frame.label_map) -> Any:
    """One map for each image, lazy or not, in this form. `wrap` gives it a DataArray's names."""
    if form in ("stack", "table"):
        joined = stack(maps)
        maps = [joined.view(MaskedStack) if np.ma.isMaskedArray(joined) else joined]
    maps = [each if frame is None else wrap(frame, each) for each, frame in zip_longest(maps, frames)]
    return maps if form == "list" else maps[0]


def row_numbers(images: list[ChannelImage], pixels: Sequence[NDArray[np.intp]]) -> NDArray[np.intp]:
    """Where some pixels of each image, given by flat indices, are in the table of all unmasked pixels."""
    starts = np.cumsum([0, *(image.n_pixels for image in images)])
    parts = [
        start + (own if image.valid is None else np.searchsorted(np.flatnonzero(image.valid), own))
        for image, own, start in zip(images, pixels, starts, strict=False)
    ]
    return np.concatenate(parts)


def read_images(X: Any, layout: Layout, y: Any = None) -> ImageBatch:
    """Read X as images, or refuse it with the cause and the fix. An `ImageBatch` has been read already."""
    if isinstance(X, ImageBatch):
        return X
    layout = settle_by_names(layout, X)
    (form, arrays, frames), channel_axis = list_images(X, layout, y), layout.channel_axis
    if not holds_lazy(arrays):
        check_size(max((spatial_shape(array.shape, channel_axis) for array in arrays), key=math.prod))
    images = [split_channels(as_array(array), channel_axis) for array in arrays]
    for image in images if form == "table" else ():
        image.check_finite("a table, by scikit-learn's rules,")
    return ImageBatch(images, form, X if form == "table" else None, frames, layout)


def list_images(X: Any, layout: Layout, y: Any = None) -> tuple[Form, list[Any], Frames]:
    """X's form, its images with their shapes checked, and its frames. Dask and Zarr arrays are not loaded."""
    channel_axis = layout.channel_axis
    if isinstance(channel_axis, bool) or not isinstance(channel_axis, Integral | None):
        raise TypeError(f"channel_axis must be None or an integer, not {channel_axis!r}.")
    if isinstance(X, Iterator):
        raise TypeError("X is an iterator, which can be read only once. Pass list(X).")
    form: Form
    frames: Frames = ()
    if layout.image_shape is not None:
        form, arrays = "table", _unflatten(X, layout.image_shape)
    elif (items := listed(X)) is not None:
        pairs = [_without_names(item, layout, False) for item in items]
        frames = [frame for _, frame in pairs]
        form, arrays = "list", _read_collection([item for item, _ in pairs], channel_axis)
    else:
        array, frame = _without_names(X, layout, True)
        array, frames = _read_array(array, channel_axis), [frame]
        check_bare_array(array.shape, layout, y)
        form, arrays = ("single", [array]) if layout.is_one_image(array.shape) else ("stack", layers(array))

    kinds = []
    for index, array in enumerate(arrays):
        ndim = len(spatial_shape(array.shape, channel_axis))
        kinds.append((ndim, 1 if channel_axis is None else array.shape[channel_axis]))
        if kinds[-1] != kinds[0]:
            # Grey images of several widths also come here, if a channel axis is set by mistake.
            raise ValueError(
                f"Images must have the same number of dimensions and channels, but with channel_axis="
                f"{channel_axis} image 0 has shape {arrays[0].shape} and image {index} has {array.shape}."
            )
    if form != "table":
        refuse_colour([array.shape for array in arrays], layout, y, form == "stack")
    return form, arrays, frames


def _without_names(item: Any, layout: Layout, is_bare: bool) -> tuple[Any, Frame | None]:
    if not is_named(item):
        return item, None
    item, frame = arrange(item, layout, is_bare)
    if not is_lazy(item):
        # Its values may still be on disk.
        is_stack = is_bare and len(frame.pixels) > (layout.n_dims or 2)
        check_size(tuple(item.sizes[dim] for dim in frame.pixels[is_stack:]))
    return values_of(along(item, frame.dims)), frame


def _read_collection(items: list[Any], channel_axis: int | None) -> list[Any]:
    if not items:
        raise ValueError("X is an empty list: give at least one image.")
    if all(isinstance(item, int | float | np.number) for item in items):
        raise ValueError("X is a list of numbers, not of images. For one signal, pass [numpy.asarray(X)].")
    arrays = [_read_array(item, channel_axis) for item in items]
    rows = all(isinstance(item, list | tuple) for item in items) and len(arrays[0].shape) == 1
    if rows and len(items) > 1 and len({array.shape for array in arrays}) == 1:
        raise ValueError(
            "X is a list of equally long lists of numbers, which could be one image or several signals. "
            "Pass numpy.asarray(X) for one image, or image_shape=(-1,) for one signal in each row."
        )
    return arrays


def _read_array(item: Any, channel_axis: int | None) -> Any:
    if is_lazy(item) or is_on_disk(item):
        if any(map(math.isnan, item.shape)):
            raise ValueError(
                "The Dask array's chunk sizes are unknown. Call its compute_chunk_sizes() first."
            )
        check_layout(item.shape, item.dtype)
        return item
    array = as_array(item)
    if isinstance(item, PIL.Image.Image) and channel_axis not in ((-1, 2) if array.ndim == 3 else (None,)):
        raise ValueError(
            f"A Pillow image of mode {item.mode} has shape {array.shape} here. Set channel_axis=-1 for "
            "colour and None for grey, or pass image.convert('L') or image.convert('RGB')."
        )
    return array


def _unflatten(X: Any, image_shape: Any) -> list[NDArray[Any]]:
    sides = np.asarray(image_shape)
    if sides.ndim != 1 or sides.dtype.kind not in "iu" or ((sides < 1) & (sides != -1)).any():
        raise ValueError(
            f"image_shape must be a tuple of positive integers, one of which may be -1, not {image_shape!r}."
        )
    if holds_lazy(X):
        X = as_array(X)
    elif isinstance(X, list | tuple) and any(map(np.ma.isMaskedArray, X)):
        X = np.ma.stack(X)
    # NaN and infinity are judged later, image by image, when the mask is known.
    table = as_array(check_array(X, ensure_all_finite=False, input_name="X"))
    if np.ma.isMaskedArray(X):
        table = np.ma.MaskedArray(table, mask=np.ma.getmaskarray(X))
    try:
        return list(table.reshape(len(table), *sides))
    except ValueError:
        raise ValueError(
            f"X has {table.shape[1]} features in each row, which do not make an image of "
            f"image_shape={tuple(image_shape)}."
        ) from None


def hold_fill(values: NDArray[Any], fill: Any) -> tuple[NDArray[Any], Any]:
    """The values in a dtype that also holds `fill`, and the fill. Zero stands in if no dtype holds both."""
    marker = np.array(fill, dtype=np.min_scalar_type(fill))
    if values.dtype.kind == "O":
        return values, fill
    if values.dtype.kind in "US" and fill is not None:
        marker = np.array(np.array(fill).astype(values.dtype.kind).item())
    elif marker.dtype.kind not in "biuf":
        return values, np.zeros((), values.dtype).item()
    dtype = np.result_type(values.dtype, marker.dtype)
    if dtype.kind == "f" and values.dtype.kind in "iu" and marker.dtype.kind in "iu":
        # NumPy joins uint64 and signed integers as floats, which would round large labels.
        return values, 0
    return values.astype(dtype, copy=False), marker.item()


def to_map(image: ChannelImage, values: NDArray[Any], fill: Any) -> NDArray[Any]:
    """One image's map. Masked pixels come back masked, with `fill` beneath."""
    return image.to_map(values, None) if image.valid is None else image.to_map(*hold_fill(values, fill))


def to_maps(batch: ImageBatch, values: NDArray[Any], fill: Any) -> Any:
    """Cut the values of all unmasked pixels into maps."""
    parts = np.split(values, np.cumsum([image.n_pixels for image in batch.images])[:-1])
    return batch.as_given(list(map(to_map, batch.images, parts, [fill] * len(parts))))


def sample_pixels(images: list[ChannelImage], size: int) -> list[NDArray[np.intp]]:
    """The same random draw on every run, from the unmasked pixels of all the images. All, if they are few."""
    starts = np.cumsum([0, *(image.n_pixels for image in images)])
    rows = np.sort(np.random.default_rng(0).choice(starts[-1], min(size, starts[-1]), replace=False))
    parts = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    return [
        part - start if image.valid is None else np.flatnonzero(image.valid)[part - start]
        for image, part, start in zip(images, parts, starts, strict=False)
    ]


def stack(arrays: list[Any]) -> Any:
    """As `numpy.stack`, but masks are kept."""
    return np.ma.stack(arrays) if any(map(np.ma.isMaskedArray, arrays)) else np.stack(arrays)


class _Joinable:
    """Maps that `cross_val_predict` can join.

    It joins its folds with `numpy.concatenate`, which refuses maps of different sizes, and drops masks. Every
    other NumPy call works as usual.
    """

    def __array_function__(self, func: Callable[..., Any], types: Any, args: Any, kwargs: Any) -> Any:
        is_join = func is np.concatenate and len(args) == 1 and not kwargs
        if not is_join or not all(isinstance(fold, _Joinable) for fold in args[0]):
            return np.empty(0).__array_function__(func, (np.ndarray,), args, kwargs)
        maps = [one for fold in args[0] for one in fold]
        return stack(maps) if len({np.shape(one) for one in maps}) == 1 else np.fromiter(maps, dtype=object)


class MapList(_Joinable, list[NDArray[Any]]):
    """A list of maps."""


class MaskedStack(_Joinable, np.ma.MaskedArray):
    """A stack of masked maps."""
