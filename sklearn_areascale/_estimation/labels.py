"""Reading y: labels of any type, held as maps, lists of maps or flat arrays."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.image import check_one_frame, holds_lazy, shape_of
from .images import Form, ImageBatch
from .shapes import listed
from .stacks import layers, unwrap


def _refuse_lazy(maps: Any) -> None:
    """Refuse labels that are not in memory."""
    if holds_lazy(maps):
        raise TypeError(
            "Labels and weights in a Dask array would have to be loaded whole. Pass a crop that fits in "
            "memory, such as labels[:2048, :2048].compute()."
        )


def list_label_maps(y: Any, form: Form, shapes: list[tuple[int, ...]]) -> list[Any]:
    """The label map of each image, checked against the image's shape but not loaded."""
    if y is None:
        raise ValueError(
            "This requires y to be passed, but the target y is None. Give a label map for each image: an "
            "array of the image's height and width that holds each labelled pixel's class."
        )
    found, items = shape_of(listed(y) or y), listed(y)
    if items and (form != "single" or (len(items) == 1 and len(found) > len(shapes[0]))):
        given = items
    else:
        is_one = form == "single" or (len(shapes) == 1 and _squeezed(found) == _squeezed(shapes[0]))
        given = [y] if is_one else layers(y)
    if len(given) != len(shapes):
        raise ValueError(
            f"X has {len(shapes)} images, the first of shape {shapes[0]}, but y has shape {shape_of(y)}, "
            f"which makes {len(given)} label maps. Give one map for each image. One volume goes in a list, "
            "[X], and channels need a channel_axis."
        )
    return [_check_map(index, *pair) for index, pair in enumerate(zip(given, shapes, strict=True))]


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [side for side in shape if side != 1]


def _check_map(index: int, labels: Any, shape: tuple[int, ...]) -> Any:
    check_one_frame(labels)
    found, labels = shape_of(labels), unwrap(labels)
    # Labels that were read as a raster of one band.
    for axis in range(len(found)):
        if found == (*shape[:axis], 1, *shape[axis:]):
            return layers(labels, axis)[0]
    if found not in (shape, (math.prod(shape),)):
        coloured = found[:-1] == shape and found[-1] in (3, 4)
        raise ValueError(
            f"Label map {index} has shape {found}, but its image has shape {shape}. y needs one label "
            f"for each pixel{': give each colour a number' if coloured else ''}."
        )
    return labels


def read_label_maps(batch: ImageBatch, y: Any) -> list[NDArray[Any]]:
    """One label map in memory for each image, of that image's shape. Masks on the labels are kept."""
    _refuse_lazy(y)
    shapes = [image.shape for image in batch.images]
    # A palette image's indices are its labels, so Pillow images are not looked up here.
    maps = map(_as_array, list_label_maps(y, batch.form, shapes))
    return [labels.reshape(shape) for labels, shape in zip(maps, shapes, strict=True)]


def _as_array(labels: Any) -> NDArray[Any]:
    return labels if np.ma.isMaskedArray(labels) else np.asarray(labels)


def as_maps(labels: Any) -> list[NDArray[Any]]:
    """The arrays in a list or a column of maps; anything else as one array. Masks are kept."""
    _refuse_lazy(labels)
    column = getattr(labels, "dtype", None) == np.dtype(object) and getattr(labels, "ndim", None) == 1
    nested = (
        (isinstance(labels, list | tuple) or column) and len(labels) > 0 and np.ndim(next(iter(labels))) > 0
    )
    return list(map(_as_array, labels if nested else [labels]))


def flatten(maps: list[NDArray[Any]]) -> NDArray[Any]:
    """All the values, map by map in C order. Masks are kept."""
    if len(maps) == 1:
        return maps[0].ravel()
    join = np.ma.concatenate if any(map(np.ma.isMaskedArray, maps)) else np.concatenate
    return join([part.ravel() for part in maps])


def is_labelled(labels: NDArray[Any], unlabeled: Any) -> NDArray[np.bool_]:
    """Where a label is neither masked nor `unlabeled`. A marker outside the dtype matches nothing."""
    if np.ndim(unlabeled):
        raise TypeError(
            f"unlabeled must be one label, not {unlabeled!r}. To leave out several, mask them: "
            "numpy.ma.masked_where(numpy.isin(y, values), y)."
        )
    values = np.ma.getdata(labels)
    known = ~np.ma.getmaskarray(labels)
    is_nan = values != values
    if unlabeled != unlabeled:
        return known & ~is_nan
    if (known & is_nan).any():
        raise ValueError(
            "The labels contain NaN. To leave those pixels out, set unlabeled=numpy.nan, or pass "
            "numpy.ma.masked_invalid(labels)."
        )
    return known & ~matches(values, unlabeled)


def matches(values: NDArray[Any], marker: Any) -> NDArray[np.bool_]:
    """Where the labels equal a marker of any type."""
    if values.dtype.kind in "US" and marker is not None:
        # NumPy turns the -1 in ["sea", -1] into text.
        marker = np.array(marker).astype(values.dtype.kind)
    elif values.dtype.kind != "O" and (marker is None or isinstance(marker, str)):
        return np.zeros(values.shape, bool)
    return values == marker


def pixel_rows(batch: ImageBatch, maps: Any) -> NDArray[Any]:
    """From one map for each image, the value at each unmasked pixel. The maps' own masks are kept."""
    pairs = zip(batch.images, read_label_maps(batch, maps), strict=True)
    return flatten([image.to_rows(pixel_map) for image, pixel_map in pairs])


def one_for_each_image(values: Any, n_images: int) -> bool:
    """Whether weights or the like are numbers for whole images, rather than maps."""
    return shape_of(listed(values) or values) == (n_images,)


def metadata_maps(batch: ImageBatch, values: Any, name: str) -> list[NDArray[Any]]:
    """A map for each image, from weights or the like: maps as in y, or one number for each image."""
    _refuse_lazy(values)
    if one_for_each_image(values, len(batch.images)):
        pairs = zip(np.asarray(values), batch.images, strict=True)
        return [np.broadcast_to(value, image.shape) for value, image in pairs]
    try:
        return [np.ma.filled(each, 0) for each in read_label_maps(batch, values)]
    except ValueError as error:
        raise ValueError(
            f"{name} must be laid out like y, or have one value for each image. {error}"
        ) from None


def metadata_rows(batch: ImageBatch, values: Any, name: str) -> NDArray[Any]:
    """As `pixel_rows`, for weights and the like."""
    return pixel_rows(batch, metadata_maps(batch, values, name))
