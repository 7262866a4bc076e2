"""What a reader makes of one file, and the steps from there to an image."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# ITU-R BT.709, as in skimage.color.rgb2gray.
LUMINANCE = (0.2125, 0.7154, 0.0721)


class Raster(NamedTuple):
    """A file's pixels, in the order in which they are stored."""

    # Shape ([slices,] rows, columns, channels), without opacity.
    pixels: NDArray[Any]
    # Which pixels are missing: False, or an array without the axis of channels.
    missing: Any
    # Whether the channels are red, green and blue, and not just any three bands.
    is_rgb: bool
    # The EXIF code, 1 to 8.
    orientation: int
    # Further files that the pixels came from.
    parts: frozenset[Path] = frozenset()


def transparent(alpha: NDArray[Any]) -> NDArray[np.bool_]:
    """Where any of the opacities on the last axis, of which there may be none, is zero."""
    # Writers that have no use for the alpha channel may leave it all zero.
    return (alpha == 0).any(axis=-1) & alpha.any()


def is_ramp(palette: NDArray[Any]) -> bool:
    """Whether a palette, a colour in each row, only tints its indices, which are then measured levels."""
    steps = np.diff(palette.astype(int), axis=0)
    return len(palette) >= 256 and bool((steps >= 0).all() and steps.any(axis=1).all())


def to_image(raster: Raster, as_gray: bool) -> NDArray[Any]:
    """An upright array in native byte order, masked if any pixel is missing."""
    pixels = _to_gray(raster.pixels, raster.is_rgb) if as_gray else raster.pixels
    pixels = turn_upright(pixels, raster.orientation)
    image = np.require(pixels, pixels.dtype.newbyteorder("="), ["C", "W"])
    missing = raster.missing
    if image.dtype.kind == "f":
        missing = missing | np.isnan(raster.pixels).any(axis=-1)
    if np.any(missing):
        mask = turn_upright(missing[..., np.newaxis], raster.orientation)
        image = np.ma.MaskedArray(image, mask=np.broadcast_to(mask, image.shape).copy())
    return image[..., 0] if as_gray else image


def _to_gray(pixels: NDArray[Any], is_rgb: bool) -> NDArray[Any]:
    n_channels = pixels.shape[-1]
    if n_channels == 1:
        return pixels
    weights = LUMINANCE if is_rgb else np.full(n_channels, 1 / n_channels)
    gray = pixels[..., :1].copy()
    # Row by row, to keep the floats few.
    for row in np.ndindex(pixels.shape[:-2]):
        # Only pixels that have a colour are computed, so that rounding never touches a grey one.
        coloured = (pixels[row] != gray[row]).any(axis=-1)
        mixed = pixels[row][coloured] @ weights
        gray[row][coloured, 0] = mixed if pixels.dtype.kind == "f" else mixed.round()
    return gray


def turn_upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Apply an EXIF orientation to an array whose last axes are rows, columns and channels."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(-3, -2)
    if orientation in (2, 3, 6, 7):
        pixels = np.flip(pixels, -2)
    if orientation in (3, 4, 7, 8):
        pixels = np.flip(pixels, -3)
    return pixels
