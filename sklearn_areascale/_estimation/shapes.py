"""What the shapes of X and y say about how X is meant, and the shapes that could mean two things."""

import math
from typing import Any

import numpy as np

from .._core.image import is_lazy, is_on_disk, shape_of

Shape = tuple[int, ...]
# An axis this short is more likely to hold colours than pixels.
MAX_COLOURS = 4
# So is one this short, at the end of an array whose other axes are far longer.
MAX_BANDS = 16


def listed(X: Any) -> list[Any] | None:
    """The items of a list of images, or None if X is no such thing."""
    if isinstance(X, list | tuple):
        return list(X)
    if is_lazy(X) or is_on_disk(X):
        return None
    # NumPy and pandas hold images of different sizes as one column of objects.
    if len(shape := getattr(X, "shape", ())) in (1, 2) and math.prod(shape[1:]) == 1:
        column = np.asarray(X).ravel()
        if column.dtype == object and all(map(shape_of, column)):
            return list(column)
    return None


def is_nested(y: Any) -> bool:
    """Whether this is a list of maps, rather than of labels."""
    return isinstance(y, list | tuple) and len(shape_of(y)) > 1


def spatial_shape(shape: Shape, channel_axis: int | None) -> Shape:
    """An image's shape without its channels."""
    if channel_axis is None:
        return tuple(shape)
    if len(shape) < 2 or not -len(shape) <= channel_axis < len(shape):
        raise ValueError(
            f"channel_axis={channel_axis} does not fit an image of shape {shape}. It counts the axes of one "
            "image, which needs another axis besides."
        )
    return tuple(side for axis, side in enumerate(shape) if axis != channel_axis % len(shape))


def extra_axis(shape: Shape, spatial: Shape) -> int | None:
    """The axis that an image has beyond its `spatial` shape, if there is exactly one more. The last is -1."""
    axes = (-1, *range(len(shape) - 1)) if len(shape) > 1 else ()
    return next((axis for axis in axes if spatial_shape(shape, axis) == spatial), None)


def channel_axis_from_labels(X: Any, y: Any) -> int | None:
    """The axis of the first image that its label map lacks."""
    images, maps = listed(X), listed(y)
    shape, spatial = shape_of(images or X), shape_of(maps or y)
    if shape == spatial:
        return None
    if images:
        return extra_axis(shape[1:], spatial[1:] if spatial[:1] == shape[:1] else spatial)
    if len(shape) == 3:
        return extra_axis(shape, spatial[1:] if maps and len(maps) == 1 else spatial)
    return extra_axis(shape[1:], spatial[1:]) if len(shape) > 3 else None


def refuse_ambiguous_array(shape: Shape, channel_axis: int | None, y: Any) -> None:
    """Refuse a bare array that is probably neither one image nor a stack."""
    if channel_axis is not None:
        if len(shape) < 3:
            raise ValueError(
                f"X has shape {shape}, too few dimensions for an image with channels. Leave channel_axis "
                "out for a grey image; a signal with channels goes in a list: [X]."
            )
    elif len(shape) == 1:
        raise ValueError(f"X has shape {shape}. Reshape your data: one signal goes in a list, [X].")
    elif len(shape) > 2:
        # Also grey with a channel axis of its own, or with alpha, unless all the axes are that small.
        few = shape[-1] in (3, 4) or (shape[-1] < 3 and min(shape[-3:-1]) > MAX_COLOURS)
        if few or (shape[-1] <= MAX_BANDS and min(shape[-3:-1]) >= 8 * shape[-1]):
            raise ValueError(
                f"X has shape {shape}, so its last axis probably holds colour channels. Set channel_axis=-1 "
                f"if it does. If it really is a stack of images {shape[-1]} pixels wide, pass list(X)."
                + _unless_labels(y)
            )
    elif not is_nested(y) and shape_of(y) in (shape[:1], (shape[0], 1)) and shape[1] > 1:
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


def refuse_ambiguous_image(shapes: list[Shape], channel_axis: int | None, y: Any, stacked: bool) -> None:
    """Refuse images whose channels are probably not where `channel_axis` says, unless label maps agree."""
    doubts = {_doubt(shape, channel_axis, stacked) for shape in set(shapes)}
    if None not in doubts and not _labels_agree(y, spatial_shape(shapes[0], channel_axis), channel_axis):
        raise ValueError(f"{_doubt(shapes[0], channel_axis, stacked)}{_unless_labels(y)}")


def _unless_labels(y: Any) -> str:
    """Label maps may have been meant to show where the channels are, and be at fault themselves."""
    maps = listed(y)
    shape = shape_of(maps[0] if maps else y)
    return f" The labels, of shape {shape}, do not settle it." if len(shape) > 1 else ""


def _doubt(shape: Shape, channel_axis: int | None, stacked: bool) -> str | None:
    spatial = spatial_shape(shape, channel_axis)
    short = [axis for axis in (-1, 0) if shape[axis] <= MAX_COLOURS < min(np.delete(shape, axis), default=0)]
    if channel_axis is None:
        # Two slices in a list are a volume more often than they are two channels.
        if len(shape) > 2 and short and (short == [-1] or stacked or shape[0] > 2):
            return (
                f"An image of shape {shape} probably has colour channels: set channel_axis={short[0]}. If it "
                "really is a thin volume, give it a channel axis: volume[..., None] with channel_axis=-1."
            )
        return None
    n_channels = shape[channel_axis]
    if n_channels <= MAX_COLOURS:
        return None
    if len(spatial) == 1 and spatial[0] < 2.5 * n_channels:
        return (
            f"An image of shape {shape} is probably grey, but channel_axis={channel_axis} makes it a signal "
            f"with {n_channels} channels. Leave channel_axis out. If it really is such a signal, pass it "
            "with shape (length, 1, n_channels) and channel_axis=-1."
        )
    if len(spatial) > 1 and short:
        return (
            f"channel_axis={channel_axis} gives an image of shape {shape} {n_channels} channels, but they "
            f"are probably its axis of {shape[short[0]]}: set channel_axis={short[0]}, or leave it out for "
            "a stack of grey images. If it really is that thin, move its short axis to the middle."
        )
    return None


def _labels_agree(y: Any, spatial: Shape, channel_axis: int | None) -> bool:
    maps = listed(y) or y
    if spatial not in (shape_of(maps), shape_of(maps)[1:]) or (len(shape_of(maps)) < 2):
        return False
    if channel_axis is not None or spatial[-1] not in (3, 4):
        return True
    # A picture of the classes, in colours or in grey read as RGB, has the shape of a colour image too.
    first = maps if shape_of(maps) == spatial else maps[0]
    if not isinstance(first, np.ndarray) or (first.dtype == np.uint8 and first.max() > 127):
        return False
    return bool(np.any(first != first[..., :1]))
