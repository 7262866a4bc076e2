"""From one result for each pixel back to maps, in the form that the images came in."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .images import ChannelImage, ImageBatch


class MapList(list[NDArray[Any]]):
    """A list of maps that `cross_val_predict` can join.

    It joins its folds with `numpy.concatenate`, which refuses plain lists of maps of different sizes, and
    drops masks. To every other NumPy call this is an ordinary list.
    """

    def __array_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if func is not np.concatenate or len(args) != 1 or kwargs or set(types) != {MapList}:
            return np.empty(0).__array_function__(func, (np.ndarray,), args, kwargs)
        maps = [one for fold in args[0] for one in fold]
        if len({one.shape for one in maps}) > 1:
            return np.fromiter(maps, dtype=object)
        return np.ma.stack(maps) if any(map(np.ma.isMaskedArray, maps)) else np.stack(maps)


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
    return batch.as_given(MapList(map(to_map, batch.images, parts, [fill] * len(parts))))
