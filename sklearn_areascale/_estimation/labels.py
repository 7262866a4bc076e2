"""Labels of any type, held as maps, lists of maps or flat arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.image import holds_lazy, shape_of
from .images import ImageBatch
from .shapes import listed


def refuse_lazy(maps: Any) -> None:
    """Refuse labels that are not in memory."""
    if holds_lazy(maps):
        raise TypeError(
            "Labels and weights in a Dask array would have to be loaded whole. Pass a crop that fits in "
            "memory, such as labels[:2048, :2048].compute()."
        )


def as_maps(labels: Any) -> list[NDArray[Any]]:
    """The arrays in a list or a column of maps; anything else as one array. Masks are kept."""
    refuse_lazy(labels)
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
    if values.dtype.kind in "US" and unlabeled is not None:
        # NumPy turns the -1 in ["sea", -1] into text.
        unlabeled = np.array(unlabeled).astype(values.dtype.kind)
    elif values.dtype.kind != "O" and (unlabeled is None or isinstance(unlabeled, str)):
        return known
    return known & (values != unlabeled)


def pixel_rows(batch: ImageBatch, maps: Any) -> NDArray[Any]:
    """From one map for each image, the value at each unmasked pixel. The maps' own masks are kept."""
    refuse_lazy(maps)
    pairs = zip(batch.images, batch.read_label_maps(maps), strict=True)
    return flatten([image.to_rows(pixel_map) for image, pixel_map in pairs])


def one_for_each_image(values: Any, n_images: int) -> bool:
    """Whether weights or the like are numbers for whole images, rather than maps."""
    return shape_of(listed(values) or values) == (n_images,)


def metadata_maps(batch: ImageBatch, values: Any, name: str) -> list[NDArray[Any]]:
    """A map for each image, from weights or the like: maps as in y, or one number for each image."""
    refuse_lazy(values)
    if one_for_each_image(values, len(batch.images)):
        pairs = zip(np.asarray(values), batch.images, strict=True)
        return [np.broadcast_to(value, image.shape) for value, image in pairs]
    try:
        return [np.ma.filled(each, 0) for each in batch.read_label_maps(values)]
    except ValueError as error:
        raise ValueError(
            f"{name} must be laid out like y, or have one value for each image. {error}"
        ) from None


def metadata_rows(batch: ImageBatch, values: Any, name: str) -> NDArray[Any]:
    """As `pixel_rows`, for weights and the like."""
    return pixel_rows(batch, metadata_maps(batch, values, name))
