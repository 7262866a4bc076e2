"""Labels of any type, held as maps, lists of maps or flat arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.image import holds_lazy
from .images import ImageBatch


def _refuse_lazy(maps: Any) -> None:
    if holds_lazy(maps):
        raise TypeError(
            "Labels and weights in a Dask array would have to be loaded whole. Pass a crop that fits in "
            "memory, such as labels[:2048, :2048].compute()."
        )


def as_maps(labels: Any) -> list[NDArray[Any]]:
    """The arrays in a list or a column of maps; anything else as one array. Masks are kept."""
    _refuse_lazy(labels)
    column = getattr(labels, "dtype", None) == np.dtype(object) and getattr(labels, "ndim", None) == 1
    listed = isinstance(labels, list | tuple) or column
    nested = listed and len(labels) > 0 and np.ndim(next(iter(labels))) > 0
    return [
        part if np.ma.isMaskedArray(part) else np.asarray(part) for part in (labels if nested else [labels])
    ]


def flatten(maps: list[NDArray[Any]]) -> NDArray[Any]:
    """All the values, map by map in C order. Masks are kept."""
    if len(maps) == 1:
        return maps[0].ravel()
    join = np.ma.concatenate if any(map(np.ma.isMaskedArray, maps)) else np.concatenate
    return join([part.ravel() for part in maps])


def is_labelled(labels: NDArray[Any], unlabeled: Any) -> NDArray[np.bool_]:
    """Where a label is neither masked nor `unlabeled`. A marker outside the dtype matches nothing."""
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
    if values.dtype.kind in "US" and unlabeled is not None:
        # NumPy turns the -1 in ["sea", -1] into text.
        unlabeled = np.array(unlabeled).astype(values.dtype.kind)
    elif values.dtype.kind != "O" and (unlabeled is None or isinstance(unlabeled, str)):
        return known
    return known & (values != unlabeled)


def pixel_rows(batch: ImageBatch, maps: Any) -> NDArray[Any]:
    """From one map for each image, the value at each unmasked pixel. The maps' own masks are kept."""
    _refuse_lazy(maps)
    pairs = zip(batch.images, batch.read_label_maps(maps), strict=True)
    return flatten([image.to_rows(pixel_map) for image, pixel_map in pairs])


def metadata_rows(batch: ImageBatch, values: Any, name: str) -> NDArray[Any]:
    """As `pixel_rows`, for weights and the like, which may also be one number for each image."""
    parts = as_maps(values)
    if len(parts) == 1 and parts[0].shape == (len(batch.images),):
        return np.repeat(parts[0], [image.n_pixels for image in batch.images])
    try:
        return np.ma.filled(pixel_rows(batch, values), 0)
    except ValueError as error:
        raise ValueError(
            f"{name} must be laid out like y, or have one value for each image. {error}"
        ) from None
