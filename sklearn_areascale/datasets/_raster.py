"""What a reader makes of one file, and the steps from there to an image."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Bunch

# ITU-R BT.709, as in skimage.color.rgb2gray.
LUMINANCE = (0.2125, 0.7154, 0.0721)


class Raster(NamedTuple):
    """A file's pixels, in the order in which they are stored."""

    pixels: NDArray[Any]  # of shape ([slices,] rows, columns, channels), without opacity
    missing: Any  # False, or a mask whose last axis has one item, or one for each channel
    is_rgb: bool  # and not just any three bands
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    orientation: int = 1  # the EXIF code, 1 to 8
    palette: NDArray[Any] | None = None  # a colour in each row, if the pixels are indices
    parts: frozenset[Path] = frozenset()  # the files that the pixels came from, if they are several
    channel_axis: int | None = None  # where the channels were in an array that `save_image` was given


def transparent(alpha: NDArray[Any]) -> NDArray[np.bool_]:
    """Where any of the opacities on the last axis, of which there may be none, is zero."""
    # Writers that have no use for the alpha channel may leave it all zero.
    return (alpha == 0).any(axis=-1, keepdims=True) & alpha.any()


def is_opacity(alpha: NDArray[Any]) -> bool:
    """Whether most pixels that are not clear are wholly opaque, as they never are in a band of an image."""
    return bool(2 * np.count_nonzero(alpha == alpha.max(initial=0)) >= np.count_nonzero(alpha))


def to_image(raster: Raster, as_gray: bool | None) -> Bunch:
    """Upright, in native byte order, and masked if a pixel is missing. None keeps the file's channels."""
    pixels, is_rgb, spacing = raster.pixels, raster.is_rgb, raster.spacing
    missing = raster.missing | (pixels != pixels) if pixels.dtype.kind == "f" else raster.missing
    if raster.palette is not None:
        steps = np.diff(raster.palette.astype(int), axis=0)
        # A ramp only tints its indices, which are then measured levels.
        if as_gray is False or len(steps) < 255 or (steps < 0).any() or not steps.any(axis=1).all():
            # TIFF asks for 16 bits, but some writers store 8.
            colours = (raster.palette >> 8 if raster.palette.max() > 255 else raster.palette).astype(np.uint8)
            pixels, is_rgb = colours.take(pixels[..., 0], axis=0, mode="clip"), True
            pixels = pixels[..., :1] if (pixels == pixels[..., :1]).all() else pixels
    pixels = turn_upright(_to_gray(pixels, is_rgb) if as_gray else pixels, raster.orientation)
    image = np.require(pixels, pixels.dtype.newbyteorder("="), ["C", "W"])
    if np.any(missing):
        mask = turn_upright(missing.any(axis=-1, keepdims=True) if as_gray else missing, raster.orientation)
        image = np.ma.MaskedArray(image, mask=np.broadcast_to(mask, image.shape).copy())
    if spacing and raster.orientation in (5, 6, 7, 8):
        spacing = (*spacing[:-2], spacing[-1], spacing[-2])
    axis = raster.channel_axis if as_gray is None else None
    if axis is None and (as_gray is False or image.shape[-1] > 1):
        axis = -1
    image = image[..., 0] if axis is None else np.moveaxis(image, -1, axis)
    return Bunch(image=image, spacing=spacing, unit=raster.unit, channel_axis=axis)


def _to_gray(pixels: NDArray[Any], is_rgb: bool) -> NDArray[Any]:
    if (n_channels := pixels.shape[-1]) == 1:
        return pixels
    weights, gray = LUMINANCE if is_rgb else np.full(n_channels, 1 / n_channels), pixels[..., :1].copy()
    # Row by row, to keep the floats few. Only pixels that have a colour, so that no grey one is rounded.
    for row in np.ndindex(pixels.shape[:-2]):
        coloured = (pixels[row] != gray[row]).any(axis=-1)
        mixed = pixels[row][coloured] @ weights
        gray[row][coloured, 0] = mixed if pixels.dtype.kind == "f" else mixed.round()
    return gray


def turn_upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Apply an EXIF orientation to an array whose last axes are rows, columns and channels."""
    flips = (-2,) * (orientation in (2, 3, 6, 7)) + (-3,) * (orientation in (3, 4, 7, 8))
    return np.flip(pixels.swapaxes(-3, -2) if orientation in (5, 6, 7, 8) else pixels, flips)
