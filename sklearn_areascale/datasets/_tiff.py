"""TIFF and its dialects. tifffile decodes them, and the values mean what GDAL and ImageJ say."""

import re
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TiffFile

from ._no_data import find_no_data
from ._raster import Raster, is_ramp, transparent, turn_upright
from ._tiff_series import PLAIN, find_series, sides

ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
FAX = (COMPRESSION.CCITTRLE, COMPRESSION.CCITT_T4, COMPRESSION.CCITT_T6)
JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE, PHOTOMETRIC.MASK)


def read_tiff(path: Path, as_gray: bool) -> Raster:
    """The one image or stack in a file, which in OME-TIFF may go on in other files."""
    with TiffFile(path) as file:
        images, masks = find_series(file)
        page, axes = images[0].keyframe, images[0].axes.upper()
        pixels = _join(images)
        parts = frozenset(Path(one.parent.filehandle.path) for one in images[0] if images[0].is_multifile)

        # Metadata that calls the samples channels or slices overrules the tags, which call them colour.
        tagged = "S" in axes or (file.is_shaped and axes.endswith("C"))
        is_alpha = np.zeros(pixels.shape[-1], bool)
        if tagged and len(page.extrasamples) and len(is_alpha) == page.samplesperpixel:
            is_alpha[-len(page.extrasamples) :] = np.isin(page.extrasamples, ALPHA)
        if page.software.startswith("tifffile"):
            _refuse_hidden_volume(file, images[0], pixels[..., is_alpha], as_gray)
            # Unless told otherwise, it also marks the last of four bands of a raster as opacity.
            is_alpha &= pixels.itemsize == 1 or _is_opacity(pixels[..., is_alpha])
        missing = transparent(pixels[..., is_alpha])
        pixels = pixels[..., ~is_alpha] if is_alpha.any() else pixels
        # As in GDAL, a mask page overrules a no-data value.
        no_data = page.tags.valueof("GDAL_NODATA")
        missing |= (_join(masks) == 0).any(axis=-1) if masks else find_no_data(path, pixels, no_data)

        is_rgb = tagged and page.photometric not in GREY and pixels.shape[-1] == 3
        # A microscope's look-up table, an inverting one too, only says how to show what was measured.
        measured = file.is_imagej or file.is_lsm or file.is_stk or file.is_nih
        if page.photometric == PHOTOMETRIC.PALETTE and not measured:
            pixels, is_rgb = _look_up(pixels, page.colormap.T, as_gray), True
        # tifffile itself tags every bool array as "0 is white", but writes it as it is.
        elif page.photometric == PHOTOMETRIC.MINISWHITE and not (
            measured or (file.is_shaped and pixels.dtype == bool)
        ):
            pixels = _invert(pixels, page.bitspersample)
        return Raster(pixels, missing, is_rgb, page.tags.valueof("Orientation", 1), parts)


def _is_opacity(alpha: NDArray[Any]) -> bool:
    """Whether most pixels are wholly opaque or wholly clear, as they never are in a band of an image."""
    return not alpha.size or np.median(alpha) in (0, alpha.max())


def _refuse_hidden_volume(file: TiffFile, series: Any, alpha: NDArray[Any], as_gray: bool) -> None:
    """Unless told otherwise, tifffile marks slices as channels, or four of them as colours and opacity."""
    described = (
        series.kind in PLAIN
        or {"LUTs", "Labels", "Ranges"} & set(file.imagej_metadata or ())
        or re.search(r"Channel [^>]*Name=", file.ome_metadata or "")
    )
    if as_gray and not described and series.axes.endswith("CYX") and series.shape[-3] > 4:
        marks = "channels, which as_gray=False would keep"
    elif series.axes.endswith("SYX") and not _is_opacity(alpha):
        marks = "colours and opacity, but the last looks like an image"
    else:
        return
    raise ValueError(
        f"its {series.shape[-3]} planes are marked as {marks}. That is also what tifffile makes of a volume: "
        "write one with photometric='minisblack', metadata={'axes': 'ZYX'}."
    )


def _join(all_series: list[Any]) -> NDArray[Any]:
    """One series as it is, or the pages of several as one stack, in the order of the file."""
    arrays = [_read_series(series) for series in all_series]
    if len(arrays) == 1:
        return arrays[0]
    stacks = [array.reshape(-1, *array.shape[-3:]) for array in arrays]
    places = [
        np.resize([page.index for page in one], len(stack))
        for one, stack in zip(all_series, stacks, strict=True)
    ]
    return np.concatenate(stacks)[np.concatenate(places).argsort(kind="stable")]


def _read_series(series: Any) -> NDArray[Any]:
    """The stored values, with samples or channels on one last axis. Other colour spaces become RGB."""
    if _needs_libtiff(series.keyframe):
        pixels, axes = _read_with_libtiff(series), "IYXS"
    else:
        pixels, axes = series.asarray(), series.axes.upper()
    # "Channels" that each have samples are the slices of a colour stack.
    letter = "S" if "S" in axes else "C"
    channels = [index for index, axis in enumerate(axes) if axis == letter]
    shape = [
        n for n, axis in zip(pixels.shape, axes, strict=True) if axis in "YX" or (n > 1 and axis != letter)
    ]
    return np.moveaxis(pixels, channels, range(-len(channels), 0)).reshape(*shape, -1)


def _needs_libtiff(page: Any) -> bool:
    """Whether tifffile, in some version that we allow, cannot decode the page or leaves its colours raw."""
    if page.compression in JPEG and page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
        return bool(page.planarconfig == PLANARCONFIG.SEPARATE)
    return page.compression in FAX or page.photometric not in (*GREY, PHOTOMETRIC.RGB)


def _read_with_libtiff(series: Any) -> NDArray[Any]:
    page, data = series.keyframe, Path(series.parent.filehandle.path).read_bytes()
    pixels = np.stack([imagecodecs.tiff_decode(data, index=one.index, asrgb=True) for one in series])
    pixels = pixels.reshape(len(series), *sides(series), 4)
    # libtiff has made the orientation's flips, but not transposed. Flipping again undoes that.
    pixels = turn_upright(pixels, (page.tags.valueof("Orientation", 1) - 1) % 4 + 1)
    if page.compression in FAX:
        return (pixels[..., :1] > 0) ^ (page.photometric == PHOTOMETRIC.MINISWHITE)
    return pixels[..., :3]


def _look_up(indices: NDArray[Any], palette: NDArray[np.uint16], as_gray: bool) -> NDArray[Any]:
    if as_gray and is_ramp(palette):
        return indices
    # The standard asks for 16 bits, but some writers store 8.
    colours = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
    return colours[indices[..., 0].astype(np.uint16, copy=False)]


def _invert(pixels: NDArray[Any], bits: int) -> NDArray[Any]:
    if pixels.dtype.kind == "u":
        return pixels.dtype.type(2**bits - 1) - pixels
    return -pixels if pixels.dtype.kind == "f" else ~pixels
