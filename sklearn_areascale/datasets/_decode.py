"""One image file as an upright array at full depth.

Pillow cuts 16-bit colour to 8 bits and lacks most float layouts, so it shares the work with tifffile and
imagecodecs.
"""

from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
import PIL.Image
import tifffile
from numpy.typing import NDArray
from PIL.ExifTags import Base as ExifTag

TIFF_SUFFIXES = (".tif", ".tiff")
ALPHA_SAMPLES = (tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA)
PLAIN_SAMPLES = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.MINISWHITE, tifffile.PHOTOMETRIC.RGB)
FAX = (tifffile.COMPRESSION.CCITTRLE, tifffile.COMPRESSION.CCITT_T4, tifffile.COMPRESSION.CCITT_T6)


class _Stored(NamedTuple):
    # Shape ([pages,] rows, columns, channels).
    pixels: NDArray[Any]
    # Whether the last channel is opacity.
    has_alpha: bool
    # The EXIF code, 1 to 8.
    orientation: int
    # The value that marks missing pixels in a GeoTIFF.
    no_data: float | None = None


def decode(path: Path) -> NDArray[Any]:
    """The image with its channels last, alpha aside. Transparent and no-data pixels are masked."""
    stored = _read_tiff(path) if path.suffix.lower() in TIFF_SUFFIXES else _read_picture(path)
    pixels = _turn_upright(stored.pixels, stored.orientation)
    pixels = np.array(pixels, dtype=pixels.dtype.newbyteorder("="), order="C")
    colours, hidden = pixels, np.zeros((*pixels.shape[:-1], 1), dtype=bool)
    if stored.has_alpha:
        # Writers that have no use for the alpha channel may leave it all zero.
        colours, hidden = pixels[..., :-1], (pixels[..., -1:] == 0) & pixels[..., -1].any()
    if stored.no_data is not None:
        # The tag is decimal text, which equals a float32 only once it is rounded to one.
        with np.errstate(over="ignore"):
            no_data = colours.dtype.type(stored.no_data) if colours.dtype.kind == "f" else stored.no_data
        missing = np.isnan(colours) if np.isnan(no_data) else colours == no_data
        hidden |= missing.all(axis=-1, keepdims=True)
    if not hidden.any():
        return colours
    return np.ma.MaskedArray(colours, mask=np.broadcast_to(hidden, colours.shape).copy())


def _read_picture(path: Path) -> _Stored:
    # Given a path, Pillow maps an uncompressed TIFF into memory and then scrambles it if it must be turned.
    with path.open("rb") as stream, PIL.Image.open(stream) as file:
        # The further frames of a camera's JPEG (MPO) are previews and depth maps.
        if getattr(file, "n_frames", 1) > 1 and file.format != "MPO":
            raise ValueError("it has several frames. Save one of them, or a volume as a grey or RGB TIFF.")
        if file.format == "PNG" and file.mode not in ("1", "L", "P"):
            pixels = imagecodecs.png_decode(path.read_bytes())
        elif file.has_transparency_data:
            pixels = np.asarray(file.convert("RGBA"))
        elif file.mode == "I" and file.format == "PPM":
            pixels = np.asarray(file).astype(np.uint16)
        elif file.mode in ("1", "L", "F") or file.mode.startswith("I"):
            pixels = np.asarray(file)
        else:
            pixels = np.asarray(file.convert("RGB"))
        pixels = np.atleast_3d(pixels)
        # Read after the pixels: Pillow turns some formats itself as it loads them, and then drops the tag.
        return _Stored(pixels, pixels.shape[-1] in (2, 4), file.getexif().get(ExifTag.Orientation, 1))


def _read_tiff(path: Path) -> _Stored:
    with tifffile.TiffFile(path) as file:
        series = file.series[0]
        page = series.keyframe
        if page.photometric not in PLAIN_SAMPLES or page.compression in FAX:
            return _read_picture(path)
        pixels, axes = series.asarray(), series.axes
        if len(file.series) > 1 and all(other.shape == series.shape for other in file.series):
            # Pages that were appended one at a time each count as a series.
            pixels, axes = np.stack([other.asarray() for other in file.series]), "Z" + axes
        # tifffile itself tags every bool array as "0 is white", but writes it as it is.
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and not (
            file.is_shaped and pixels.dtype == bool
        ):
            pixels = -pixels if pixels.dtype.kind == "f" else ~pixels
        channel_axis = max(axes.find("S"), axes.find("C"))
        pixels = pixels[..., np.newaxis] if channel_axis < 0 else np.moveaxis(pixels, channel_axis, -1)
        pixels = pixels.squeeze(tuple(axis for axis, size in enumerate(pixels.shape[:-3]) if size == 1))
        has_alpha = len(page.extrasamples) > 0 and page.extrasamples[-1] in ALPHA_SAMPLES
        no_data = page.tags.valueof("GDAL_NODATA")
        orientation = page.tags.valueof(ExifTag.Orientation.value, 1)
        return _Stored(pixels, has_alpha, orientation, float(no_data.replace(",", ".")) if no_data else None)


def _turn_upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(-3, -2)
    if orientation in (2, 3, 6, 7):
        pixels = np.flip(pixels, -2)
    if orientation in (3, 4, 7, 8):
        pixels = np.flip(pixels, -3)
    return pixels
