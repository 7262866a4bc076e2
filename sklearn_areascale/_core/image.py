"""One grey image: from whatever users have to checked values and a mask."""

import math
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from scipy.sparse import issparse

from .named import one_channel, plain

MAX_PIXELS = 2**31 - 1
# An axis this short is more likely to hold colours than pixels.
MAX_COLOURS = 4


class Image(NamedTuple):
    """A checked image. `data` may be the user's own memory, in any layout: never write to it."""

    data: NDArray[Any]
    # C-contiguous, True where a pixel is part of the image. None unless a masked array was given.
    valid: NDArray[np.bool_] | None
    # What the masked array's `filled` puts in: often a raster's no-data value.
    fill_value: Any = None

    @property
    def n_pixels(self) -> int:
        """The number of pixels that are not masked."""
        return self.data.size if self.valid is None else int(np.count_nonzero(self.valid))

    def with_mask(self, result: NDArray[Any]) -> NDArray[Any]:
        """Mask `result`, whose last axes are the image's, wherever the image is masked."""
        if self.valid is None:
            return result
        mask = np.broadcast_to(~self.valid, result.shape).copy()
        fill_value = self.fill_value if result.dtype == self.data.dtype else None
        return np.ma.MaskedArray(result, mask=mask, fill_value=fill_value)


def is_lazy(array: object) -> bool:
    """Whether this is a Dask collection, which `numpy.asarray` would load whole."""
    graph = getattr(array, "__dask_graph__", None)
    return graph is not None and graph() is not None


def holds_lazy(array: object) -> bool:
    """Whether this is a Dask collection, or a list with one in it."""
    return is_lazy(array) or (isinstance(array, list | tuple) and any(map(holds_lazy, array)))


def is_on_disk(array: object) -> bool:
    """Whether this is an array, such as Zarr's or h5py's, that loads only the parts that are sliced."""
    # xarray also has `chunks`, but its slices are not NumPy's.
    return hasattr(array, "chunks") and not hasattr(array, "dims") and not is_lazy(array)


def shape_of(array: Any) -> tuple[int, ...]:
    """The shape, without loading anything. A list is taken to hold items like its first."""
    if isinstance(array, PIL.Image.Image):
        n_bands = len(array.getbands())
        return (array.height, array.width) + (n_bands,) * (n_bands > 1)
    if isinstance(array, list | tuple):
        return (len(array), *(shape_of(array[0]) if array else ()))
    if not hasattr(array, "shape") and hasattr(array, "__array__"):
        return np.asarray(array).shape
    return tuple(getattr(array, "shape", ()))


def check_size_for_shapes(shape: tuple[int, ...]) -> None:
    """Refuse an image that the tree of shapes cannot index."""
    sides = [side for side in shape if side > 1]
    if len(sides) > 3:
        raise ValueError(f"The tree of shapes takes up to 3 dimensions, but the image has shape {shape}.")
    if math.prod(2 * side + 1 for side in sides) > MAX_PIXELS:
        raise ValueError(
            f"An image of shape {shape} is too large for the tree of shapes: its pixels, with the faces and "
            f"corners between them, number more than {MAX_PIXELS:,}. Crop it, or use area_open_close."
        )


def colour_axis(shape: tuple[int, ...], first: range = range(0)) -> int | None:
    """The axis that looks like a colour image's channels: the last, or the first if its length is `first`."""
    if len(shape) > 2 and shape[-1] <= MAX_COLOURS < min(shape[-3:-1]):
        return -1
    return 0 if len(shape) > 2 and shape[0] in first and min(shape[1:]) > MAX_COLOURS else None


def refuse_colours(shape: tuple[int, ...], spacing: Any) -> None:
    """Refuse what looks like RGB or RGBA as one grey array, unless a spacing says that it is a volume."""
    if len(shape) == 3 and colour_axis(shape) and shape[2] > 2 and np.size(spacing) < 3:
        raise ValueError(
            f"The image has shape {shape}, so its last axis probably holds colours: set channel_axis=-1. "
            "If it is a thin volume, put its slices first: numpy.moveaxis(image, -1, 0)."
        )


def check_one_frame(image: Any) -> None:
    """Refuse a Pillow image with several frames, which stands both for the file and for one frame of it."""
    # The further frames of a camera's JPEG are previews, and Photoshop's are layers of the first.
    if not isinstance(image, PIL.Image.Image) or image.format in ("MPO", "PSD"):
        return
    if getattr(image, "n_frames", 1) > 1:
        raise ValueError(
            f"This Pillow image has {getattr(image, 'n_frames', 1)} frames. For all of them, pass "
            "numpy.stack(PIL.ImageSequence.all_frames(image)); for the current one, image.copy()."
        )


def pillow_to_array(image: PIL.Image.Image) -> NDArray[Any]:
    """The pixel values at full depth: a palette is looked up, and stays grey if its used colours are."""
    if image.mode not in ("P", "PA"):
        return np.asarray(image)
    colours = np.asarray(image.convert("RGB"))
    return colours[..., 0] if (colours == colours[..., :1]).all() else colours


def as_array(image: Any) -> NDArray[Any]:
    """Convert to an array of real numbers, keeping any mask. The values are not looked at."""
    if holds_lazy(image):
        raise TypeError(
            "A Dask array would have to be loaded whole here. Only the area filters, area_scale_space, "
            "PixelClassifier, which needs labels to fit on one, and a fitted ObjectSegmenter or "
            "SizeSegmenter are lazy. Pass a crop that fits in memory, such as "
            "image[:2048, :2048].compute()."
        )
    if issparse(image):
        raise TypeError("Sparse input is not supported: convert it with .toarray().")
    for part in image if isinstance(image, list | tuple) else [image]:
        check_one_frame(part)
    array = pillow_to_array(image) if isinstance(image, PIL.Image.Image) else plain(image)
    if isinstance(array, list | tuple) and any(np.ma.isMaskedArray(part) for part in array):
        array = np.ma.stack(array)
    elif not np.ma.isMaskedArray(array):
        array = np.asarray(array)
    check_layout(array.shape, array.dtype)
    return array


def check_layout(shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """Refuse what cannot be an image, whatever its values."""
    if dtype.kind not in "biuf":
        names = {"c": "Complex", "O": "Object", "U": "String", "S": "String", "T": "String"}
        raise ValueError(
            f"{names.get(dtype.kind, 'This')} data not supported (dtype {dtype}): an image is an array of "
            "bool, integer or float values. Convert it, or read it first if it is a file name."
        )
    if not shape:
        raise ValueError("An image needs at least one dimension, but this is a single value.")
    if 0 in shape:
        raise ValueError(f"The image is empty: its shape is {shape}. Every axis needs at least one pixel.")


def check_size(shape: tuple[int, ...]) -> None:
    """Refuse more pixels than the kernels can index."""
    if math.prod(shape) > MAX_PIXELS:
        raise ValueError(
            f"An image of shape {shape} has more than {MAX_PIXELS:,} pixels, the limit in memory. The area "
            "filters, area_scale_space, PixelClassifier and the fitted finders of objects take larger ones "
            "as a Dask array: dask.array.from_array(image)."
        )


def check_no_nan(data: NDArray[Any], valid: NDArray[np.bool_] | None) -> None:
    """Refuse NaN among the pixels that count."""
    if data.dtype.kind == "f" and np.isnan(data.max(where=True if valid is None else valid, initial=0)):
        raise ValueError(
            "The image contains NaN, which has no place among the grey levels. To leave those pixels out, "
            "pass numpy.ma.masked_invalid(image)."
        )


def check_image(image: Any) -> Image:
    """Check one grey image of any dimension, and separate its values from its mask.

    An `Image` is checked already, so the layers above can hand theirs to `morphology` at no cost.
    """
    if isinstance(image, Image):
        return image
    if not holds_lazy(image):
        check_size(shape_of(image))
    array = as_array(one_channel(image)[0])
    if isinstance(image, PIL.Image.Image) and array.ndim > 2:
        raise ValueError(
            f"This Pillow image has colour channels (mode {image.mode}). Pass one channel or "
            "image.convert('L'); label_objects and the estimators also take channel_axis=-1."
        )
    check_size(array.shape)
    valid = np.ascontiguousarray(~np.ma.getmaskarray(array)) if np.ma.isMaskedArray(array) else None
    data = np.asarray(array)
    check_no_nan(data, valid)
    if valid is None:
        return Image(data, None)
    # NumPy's default fill values are out of range for the small dtypes.
    with np.errstate(over="ignore"):
        return Image(data, valid, np.asarray(np.ma.asarray(array).view().fill_value).astype(data.dtype))


def check_finite(image: Image, purpose: str) -> None:
    """Refuse infinities, for a `purpose` that subtracts grey levels."""
    where = True if image.valid is None else image.valid
    if image.data.dtype.kind == "f" and np.isinf(image.data).any(where=where):
        raise ValueError(
            f"The image contains infinity, but {purpose} needs finite heights. Clip it, or leave those "
            "pixels out with numpy.ma.masked_invalid(image)."
        )
