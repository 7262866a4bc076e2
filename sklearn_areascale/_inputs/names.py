"""The rule for DataArrays in X: their names settle the layout, and a fitted model keeps those that it saw."""

import math
from collections.abc import Hashable
from typing import Any

from .._core.image import shape_of
from .._core.named import Frame, channel_dim, find_channels, is_named, is_space, pixel_dims
from .axes import Layout, listed


def settle_by_names(layout: Layout, X: Any, y: Any = None) -> Layout:
    """The layout that X's names give. With label maps, a dimension that they lack holds the channels."""
    items = listed(X)
    first = items[0] if items else X
    if layout.settled or layout.image_shape is not None or not is_named(first):
        return layout
    if channel_dim(first) is None and not any(map(is_space, first.dims)):
        return layout
    channel, axis = _channel(first, layout, not items), layout.channel_axis
    if channel is None and y is not None:
        ratio = math.prod(shape_of(items or X)) / max(math.prod(shape_of(listed(y) or y)), 1)
        lacking = [dim for dim in first.dims if first.sizes[dim] == ratio > 1 and not is_space(dim)]
        channel = lacking[-1] if lacking else None
    dims = pixel_dims(first, channel, layout.n_dims)
    if not items and len(dims) > (layout.n_dims or 2) and not all(map(is_space, dims)):
        dims = dims[1:]
    if axis is None and channel is not None and first.sizes[channel] > 1:
        axis = sum(dim in dims for dim in first.dims[: first.dims.index(channel)])
        axis = -1 if axis == len(dims) else axis
    settled = channel is not None or all(map(is_space, dims))
    n_dims = layout.n_dims or (len(dims) if settled else None)
    return Layout(axis, None, n_dims, settled, (channel, dims, _bands(first, channel)))


def arrange(array: Any, layout: Layout, is_bare: bool) -> tuple[Any, Frame]:
    """A DataArray with its channels in the order of `fit`, and the frame that gives it this layout."""
    _, seen, bands = layout.names or (None, (), ())
    channel, axis = _channel(array, layout, is_bare), layout.channel_axis
    dims = pixel_dims(array, channel, layout.n_dims)
    stack = dims[:1] if is_bare and len(dims) > (layout.n_dims or 2) else ()
    own = list(seen if set(seen) == set(dims[len(stack) :]) else dims[len(stack) :])
    if any(map(is_space, stack)) or (len(own) > 2 and is_space(own[-2]) and not is_space(own[-1])):
        raise ValueError(
            f"X has the dimensions {array.dims}, which do not make {layout.n_dims or 2}-D images. Name its "
            "channels 'band' or 'channel', and the slices of a volume 'z'. A dimension that runs over "
            "images comes first, and is named as neither."
        )
    if channel is not None and axis is not None:
        own.insert(axis % (len(own) + 1), channel)
    elif channel is not None and array.sizes[channel] > 1:
        raise ValueError(
            f"X has {array.sizes[channel]} channels along {channel!r}, but the images at fit, or the first "
            f"of them, were grey. Pass one channel: X.isel({channel}=0)."
        )
    if len(bands) > 1 and (found := _bands(array, channel)) and found != tuple(bands):
        if len(found) == len(set(bands)) == len(bands) and set(found) == set(bands):
            array = array.isel({channel: list(map(found.index, bands))})
        elif isinstance(found[0], str) and isinstance(bands[0], str):
            raise ValueError(
                f"X has the channels {list(found)}, but the first image at fit had {list(bands)}. Select "
                f"those; or, if only their names differ, pass X.drop_vars({channel!r})."
            )
    return array, Frame.of(array, (*stack, *own), channel)


def _channel(array: Any, layout: Layout, is_bare: bool) -> Hashable | None:
    """The dimension that held the channels at `fit`, or else the one that `find_channels` gives."""
    if layout.names and layout.names[0] in array.dims:
        return layout.names[0]
    axis, n_unknown = layout.channel_axis, sum(not is_space(dim) for dim in array.dims)
    is_stack = is_bare and not layout.is_one_image(array.shape) and n_unknown > 1
    return find_channels(array, axis + 1 if is_stack and axis is not None and axis >= 0 else axis)


def _bands(array: Any, channel: Hashable | None) -> tuple[Any, ...]:
    """The channels' names or wavelengths. Numbers that only count them, from 0 or 1, are neither."""
    if channel not in array.coords or (values := array[channel].values).dtype.kind not in "iufSUO":
        return ()
    names = (values.astype(str) if values.dtype.kind == "S" else values).tolist()
    return () if set(names) <= set(range(len(names) + 1)) else tuple(names)
