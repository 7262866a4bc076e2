"""The rule for axes: what settles the layout of X, and the shapes that are refused if nothing does."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.image import MAX_COLOURS, colour_axis, is_lazy, is_on_disk, shape_of
from .._core.named import is_named

Shape = tuple[int, ...]


class Layout(NamedTuple):
    """How X is to be read."""

    channel_axis: int | None = None
    image_shape: Any = None
    # Of each image, channels aside, if that is known. Otherwise a bare array's images are 2-D.
    n_dims: int | None = None
    # Whether `fit`, names or label maps have confirmed it.
    settled: bool = False
    # Of a DataArray: the dimension of its channels, those of its pixels, and the channels' names.
    names: tuple[Any, ...] | None = None

    def is_one_image(self, shape: Shape) -> bool:
        """Whether a bare array is one image, rather than a stack."""
        return len(shape) <= (self.n_dims or 2) + (self.channel_axis is not None)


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


def extra_axes(shape: Shape, spatial: Shape) -> list[int]:
    """The axes that `spatial` may lack or have reduced to 1, and is otherwise `shape`. The last is -1."""
    return [
        axis if axis < len(shape) - 1 else -1
        for axis in np.roll(range(len(shape)), 1).tolist()
        if spatial in (shape[:axis] + shape[axis + 1 :], (*shape[:axis], 1, *shape[axis + 1 :]))
    ]


def settle_by_labels(layout: Layout, X: Any, y: Any, find_channels: bool) -> Layout:
    """The first reading of X under which y is its label maps. `layout` itself if there is none."""
    if layout.settled:
        return layout
    images, maps = listed(X), listed(y)
    shape, labels = shape_of(images or X), shape_of(maps or y)
    readings = [(shape[1:], labels[1:])] if shape[:1] == labels[:1] else []
    if not images or len(images) == 1:
        readings.append((shape[bool(images) :], labels[bool(maps) and len(maps or ()) == 1 :]))
    for image, own in readings if layout.image_shape is None else ():
        axes: list[Any] = extra_axes(image, own)
        if (given := layout.channel_axis) is not None:
            axes = [given for at in axes if given in (at, at % len(image), at % len(image) - len(image))]
        elif image == own and not (len(image) > 2 and image[-1] == 1):
            # A picture of the classes has the shape of a colour image too.
            kind = np.dtype(getattr(maps[0] if maps else y, "dtype", np.uint8))
            axes = [] if colour_axis(image) == -1 and (kind == np.uint8 or kind.kind == "f") else [None]
        elif not find_channels:
            axes = []
        for axis in axes:
            n_dims = len(image) - (axis is not None)
            if n_dims >= (1 if images else 2) and layout.n_dims in (None, n_dims):
                return Layout(axis, None, n_dims, True, layout.names)
    return layout


def check_bare_array(shape: Shape, layout: Layout, y: Any) -> None:
    """Refuse an array that is probably neither one image nor a stack."""
    axis = layout.channel_axis
    if len(shape) < min(layout.n_dims or 2, 2) + (axis is not None):
        raise ValueError(
            f"X has shape {shape}, too few dimensions for an image with channel_axis={axis}. Reshape your "
            "data: a grey image needs no channel_axis, and one signal goes in a list, [X]."
        )
    if layout.is_one_image(shape):
        if axis is None and len(shape) == 2 and shape[1] > 1 and shape_of(y) in (shape[:1], (shape[0], 1)):
            raise ValueError(
                f"X has shape {shape} and y has one label for each row, so the rows are probably flattened "
                "images. Set image_shape, such as (8, 8), or (-1,) for signals. For one image, pass [X]."
            )
    elif axis is None:
        if len(shape) > 2 >= (layout.n_dims or 2) and (shape[-1] in (3, 4) or colour_axis(shape) == -1):
            raise ValueError(
                f"X has shape {shape}, so its last axis probably holds colour channels. Set channel_axis=-1, "
                f"or convert it to grey with rgb2gray. If it is a stack of images {shape[-1]} pixels wide, "
                f"pass list(X).{_unless_labels(y)}"
            )
    elif not layout.settled and axis not in (0, -1) and 1 - len(shape) < axis < len(shape) - 2:
        raise ValueError(
            f"X has shape {shape}, and channel_axis={axis} counts the axes of one image, where it is in the "
            "middle. Set channel_axis=0 if each image has its channels first. Otherwise pass list(X) for a "
            "stack, or [X] for one volume."
        )


def refuse_colour(shapes: list[Shape], layout: Layout, y: Any, stacked: bool) -> None:
    """Refuse volumes that all look like colour images, unless something says that they are volumes."""
    if layout.channel_axis is not None or layout.settled or layout.n_dims == len(shapes[0]):
        return
    # One or two slices in a list are a volume more often than they are channels.
    axes = [colour_axis(shape, range(1 if stacked else 3, MAX_COLOURS + 1)) for shape in shapes]
    if None not in axes:
        raise ValueError(
            f"An image of shape {shapes[0]} probably has colour channels: set channel_axis={axes[0]}. If it "
            f"is a thin volume, pass volume[..., None] with channel_axis=-1.{_unless_labels(y)}"
        )


def _unless_labels(y: Any) -> str:
    """Label maps may have been meant to show where the channels are, and be at fault themselves."""
    shape = shape_of((listed(y) or [y])[0])
    return f" The labels, of shape {shape}, do not settle it." if len(shape) > 1 else ""


class _Layer:
    """One image of a stack on disk, which loads only what is sliced from it."""

    def __init__(self, stack: Any, index: int, axis: int) -> None:
        self.stack, self.index, self.axis = stack, index, axis
        self.shape = (*stack.shape[:axis], *stack.shape[axis + 1 :])
        self.ndim, self.dtype, self.chunks = len(self.shape), stack.dtype, None

    def __getitem__(self, box: tuple[slice, ...]) -> NDArray[Any]:
        return self.stack[(*box[: self.axis], self.index, *box[self.axis :])]

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.asarray(self[(slice(None),) * self.ndim], dtype)


def layers(stack: Any, axis: int = 0) -> list[Any]:
    """The items along an axis. Those of a Dask or Zarr array are not loaded."""
    if is_on_disk(stack):
        return [_Layer(stack, index, axis) for index in range(stack.shape[axis])]
    stack = stack if is_lazy(stack) or is_named(stack) else np.asanyarray(stack)
    return [stack[(*[slice(None)] * axis, index)] for index in range(stack.shape[axis])]
