"""From one result for each pixel back to maps, in the form that the images came in."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .images import ChannelImage, ImageBatch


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
