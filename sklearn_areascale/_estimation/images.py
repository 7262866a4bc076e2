"""The one rule by which estimators and metrics read X as images, and y as label maps."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from sklearn.utils import check_array

from .._core.image import Image, as_array, check_finite, check_no_nan, check_size, holds_lazy, is_lazy


class ChannelImage(NamedTuple):
    """A checked image with its channels on the first axis; a grey image has one."""

    data: NDArray[Any]
    # As in `Image`. A pixel that is masked in any channel is masked in all.
    valid: NDArray[np.bool_] | None

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one channel."""
        return self.data.shape[1:]

    @property
    def channels(self) -> list[Image]:
        """Each channel as a grey image."""
        return [Image(channel, self.valid) for channel in self.data]

    @property
    def n_pixels(self) -> int:
        """The number of pixels that are not masked, and so of rows in a pixel table."""
        return Image(self.data[0], self.valid).n_pixels

    def to_rows(self, pixel_map: NDArray[Any]) -> NDArray[Any]:
        """One row for each unmasked pixel of a map whose first axes are the image's."""
        if self.valid is None:
            return pixel_map.reshape(-1, *pixel_map.shape[len(self.shape) :])
        return pixel_map[self.valid]

    def to_map(self, rows: NDArray[Any], fill: Any) -> NDArray[Any]:
        """The inverse of `to_rows`. Masked pixels come back masked, with `fill` beneath."""
        if self.valid is None:
            return rows.reshape(*self.shape, *rows.shape[1:])
        data = np.full((*self.shape, *rows.shape[1:]), fill, dtype=rows.dtype)
        data[self.valid] = rows
        mask = np.ones(data.shape, dtype=bool)
        mask[self.valid] = False
        return np.ma.MaskedArray(data, mask=mask, fill_value=fill)


@dataclass(frozen=True)
class ImageBatch:
    """The images in X, which share their number of dimensions and of channels, and the form they came in."""

    images: list[ChannelImage]
    form: Literal["single", "list", "stack", "table"]

    @property
    def ndim(self) -> int:
        """The number of dimensions of each image, channels aside."""
        return len(self.images[0].shape)

    @property
    def n_channels(self) -> int:
        """The number of channels of each image."""
        return len(self.images[0].data)

    def as_given(self, maps: list[NDArray[Any]]) -> Any:
        """Arrange one map for each image as the images were arranged."""
        if self.form == "single":
            return maps[0]
        if self.form == "list":
            return maps
        stack = np.ma.stack(maps) if any(map(np.ma.isMaskedArray, maps)) else np.stack(maps)
        if self.form == "table":
            return stack.reshape(len(maps), -1, *stack.shape[1 + self.ndim :])
        return stack

    def read_label_maps(self, y: Any) -> list[NDArray[Any]]:
        """One label map for each image, of that image's shape. Masks on the labels are kept."""
        if y is None:
            raise ValueError("This requires y to be passed, but the target y is None: give the label maps.")
        if self.form == "single":
            listed = isinstance(y, list | tuple) and len(y) == 1 and np.ndim(y[0]) == self.ndim
            given = list(y) if listed else [y]
        else:
            given = list(y if isinstance(y, list | tuple) else np.asanyarray(y))
        if len(given) != len(self.images):
            raise ValueError(f"X has {len(self.images)} images but y has {len(given)} label maps.")
        maps = []
        for index, (image, labels) in enumerate(zip(self.images, given, strict=True)):
            # A palette image's indices are its labels, so Pillow images are not looked up here.
            labels = labels if np.ma.isMaskedArray(labels) else np.asarray(labels)
            if labels.shape not in (image.shape, (math.prod(image.shape),)):
                raise ValueError(
                    f"Label map {index} has shape {labels.shape}, but its image has shape {image.shape}. "
                    "y needs one label for each pixel."
                )
            maps.append(labels.reshape(image.shape))
        return maps


def read_images(
    X: Any, *, channel_axis: int | None = None, image_shape: Sequence[int] | None = None, y: Any = None
) -> ImageBatch:
    """Read X as images, or refuse it with the cause and the fix. `y` only helps to spot flattened images."""
    if channel_axis is not None and (
        isinstance(channel_axis, bool) or not isinstance(channel_axis, Integral)
    ):
        raise TypeError(f"channel_axis must be None or an integer, not {channel_axis!r}.")
    if isinstance(X, Iterator):
        raise TypeError("X is an iterator, which can be read only once. Pass list(X).")
    form: Literal["single", "list", "stack", "table"]
    if image_shape is not None:
        form, arrays = "table", _unflatten(X, image_shape)
    elif (items := _listed(X)) is not None:
        form, arrays = "list", _read_collection(items, channel_axis)
    else:
        array = _read_array(X, channel_axis)
        refuse_ambiguous(array, channel_axis, y)
        single = array.ndim == 2 + (channel_axis is not None)
        form, arrays = ("single", [array]) if single else ("stack", list(array))

    images = [_split_channels(array, channel_axis) for array in arrays]
    if form == "table":
        for image in images:
            check_finite(Image(image.data, image.valid), "a table, by scikit-learn's rules,")
    batch = ImageBatch(images, form)
    for index, image in enumerate(images):
        if (len(image.shape), len(image.data)) != (batch.ndim, batch.n_channels):
            raise ValueError(
                f"Images must have the same number of dimensions and channels, but image 0 has shape "
                f"{arrays[0].shape} and image {index} has shape {arrays[index].shape}."
            )
    return batch


def _listed(X: Any) -> list[Any] | None:
    """The items of a list of images, or None if X is no such thing."""
    if isinstance(X, list | tuple):
        return list(X)
    # NumPy and pandas hold images of different sizes as one column of objects.
    if not is_lazy(X) and len(shape := getattr(X, "shape", ())) in (1, 2) and math.prod(shape[1:]) == 1:
        column = np.asarray(X).ravel()
        if column.dtype == object and all(np.ndim(item) > 0 for item in column):
            return list(column)
    return None


def _read_collection(items: list[Any], channel_axis: int | None) -> list[NDArray[Any]]:
    if not items:
        raise ValueError("X is an empty list: give at least one image.")
    if all(isinstance(item, int | float | np.number) for item in items):
        raise ValueError("X is a list of numbers, not of images. For one signal, pass [numpy.asarray(X)].")
    arrays = [_read_array(item, channel_axis) for item in items]
    rows = all(isinstance(item, list | tuple) for item in items) and arrays[0].ndim == 1
    if rows and len(items) > 1 and len({array.shape for array in arrays}) == 1:
        raise ValueError(
            "X is a list of equally long lists of numbers, which could be one image or several signals. "
            "Pass numpy.asarray(X) for one image, or image_shape=(-1,) for one signal in each row."
        )
    return arrays


def _read_array(item: Any, channel_axis: int | None) -> NDArray[Any]:
    array = as_array(item)
    if isinstance(item, PIL.Image.Image):
        if array.ndim == 3 and channel_axis not in (-1, 2):
            raise ValueError(
                f"A Pillow image of mode {item.mode} has colour channels. Set channel_axis=-1, or pass "
                "image.convert('L')."
            )
        if array.ndim == 2 and channel_axis is not None:
            raise ValueError(
                f"A Pillow image of mode {item.mode} is grey here, but channel_axis is set. Leave "
                "channel_axis out, or pass image.convert('RGB')."
            )
    return array


def refuse_ambiguous(array: NDArray[Any], channel_axis: int | None, y: Any) -> None:
    shape = array.shape
    if channel_axis is not None:
        if array.ndim < 3:
            raise ValueError(
                f"X has shape {shape}, too few dimensions for an image with channels. Leave channel_axis "
                "out for a grey image; a signal with channels goes in a list: [X]."
            )
    elif array.ndim == 1:
        raise ValueError(f"X has shape {shape}. Reshape your data: one signal goes in a list, [X].")
    elif array.ndim > 2:
        # Also grey with a channel axis of its own, or with alpha, unless all the axes are that small.
        if shape[-1] in (3, 4) or (shape[-1] < 3 and min(shape[-3:-1]) > 4):
            raise ValueError(
                f"X has shape {shape}, so its last axis probably holds colour channels. Set channel_axis=-1 "
                f"if it does. If it really is a stack of images {shape[-1]} pixels wide, pass list(X); "
                "one volume goes in a list, [X]."
            )
    elif y is not None and not _is_nested(y) and np.shape(y) in (shape[:1], (shape[0], 1)) and shape[1] > 1:
        raise ValueError(
            f"X has shape {shape} and y has one label for each row, so the rows are probably flattened "
            "images. Set image_shape, such as (8, 8), or (-1,) for signals. One image goes in a list: [X]."
        )
    elif shape[1] <= 1024 and shape[0] >= max(256, (64 if shape[1] <= 64 else 128) * shape[1]):
        raise ValueError(
            f"X has shape {shape}, which looks like a pixel table rather than an image: were two scale-space "
            "steps chained? Use one, or set them side by side in a FeatureUnion. If it is one tall image, "
            "pass [X]; if its rows are flattened images, set image_shape."
        )


def _is_nested(y: Any) -> bool:
    return isinstance(y, list | tuple) and len(y) > 0 and np.ndim(y[0]) > 0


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


def _split_channels(array: NDArray[Any], channel_axis: int | None) -> ChannelImage:
    if channel_axis is None:
        array = array[np.newaxis]
    elif array.ndim < 2 or not -array.ndim <= channel_axis < array.ndim:
        raise ValueError(
            f"channel_axis={channel_axis} does not fit an image of shape {array.shape}. It counts the axes "
            "of one image, which needs another axis besides."
        )
    else:
        array = np.moveaxis(array, channel_axis, 0)
    check_size(array.shape[1:])
    valid = None
    if np.ma.isMaskedArray(array):
        valid = np.ascontiguousarray(~np.ma.getmaskarray(array).any(axis=0))
    data = np.asarray(array)
    check_no_nan(data, valid)
    return ChannelImage(data, valid)
