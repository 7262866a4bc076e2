"""TIFF and its dialects. tifffile decodes them, and the values mean what ImageJ says."""

import re
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TIFF, TiffFile

from ._calibration import find_calibration
from ._geo import has_sidecar, read_geo
from ._raster import Raster, is_opacity, transparent, turn_upright
from ._save import read_saved
from ._tiff_series import PLAIN, find_series, sides

ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
FAX = (COMPRESSION.CCITTRLE, COMPRESSION.CCITT_T4, COMPRESSION.CCITT_T6)
JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE)
GEO = {TIFF.TAGS[name] for name in ("GeoKeyDirectoryTag", "ModelPixelScaleTag", "ModelTransformationTag")}
GDAL = {"GDAL_NODATA", "GDAL_METADATA"}
UNDESCRIBED: Any = {"is_imagej": False, "is_ome": False, "is_shaped": False}


def read_tiff(path: Path, as_gray: bool) -> Raster:
    """The one image or stack in a file, which in OME-TIFF may go on in other files."""
    with TiffFile(path) as file:
        is_geo = file.pages and (GEO & set(file.pages.first.tags.keys()) or file.gdal_structural_metadata)
    # GDAL copies the description of the file that it converts, which then no longer fits.
    with TiffFile(path, **(UNDESCRIBED if is_geo else {})) as file:
        images = find_series(file)
        page, axes = images[0].keyframe, images[0].axes.upper()
        if saved := read_saved(file):
            return saved
        # GDAL would lose the axes and the calibration of a microscope's file.
        tags, is_plain = {tag.name for tag in page.tags}, images[0].kind not in ("ome", "imagej")
        is_gdals = is_geo or (is_plain and (tags & GDAL or page.compression == COMPRESSION.LERC))
        if is_gdals or has_sidecar(path) or any(one.keyframe.is_mask for one in file.series):
            return read_geo(path, sorted(each.index for one in images for each in one))
        pixels = _join(images)
        parts = {Path(one.parent.filehandle.path).resolve() for one in images[0] if images[0].is_multifile}

        # Metadata that calls the samples channels or slices overrules the tags, which call them colour.
        tagged = "S" in axes or (file.is_shaped and axes.endswith("C"))
        is_alpha = np.zeros(pixels.shape[-1], bool)
        if tagged and len(page.extrasamples) and len(is_alpha) == page.samplesperpixel:
            is_alpha[-len(page.extrasamples) :] = np.isin(page.extrasamples, ALPHA)
        if page.software.startswith("tifffile"):
            _refuse_hidden_volume(file, images[0], pixels[..., is_alpha], as_gray)
            # Unless told otherwise, it also marks the last of four bands of a raster as opacity.
            is_alpha &= is_opacity(pixels[..., is_alpha])
        missing = transparent(pixels[..., is_alpha])
        pixels = pixels[..., ~is_alpha] if is_alpha.any() else pixels
        missing = missing | (pixels == page.nodata) if "GDAL_NODATA" in tags else missing

        is_rgb = tagged and page.photometric not in GREY and pixels.shape[-1] == 3
        # A microscope's look-up table, an inverting one too, only says how to show what was measured.
        measured = file.is_imagej or file.is_lsm or file.is_stk or file.is_nih
        palette = page.colormap.T if page.photometric == PHOTOMETRIC.PALETTE and not measured else None
        # tifffile itself tags every bool array as "0 is white", but writes it as it is.
        as_it_is = measured or (file.is_shaped and pixels.dtype == bool)
        if page.photometric == PHOTOMETRIC.MINISWHITE and not as_it_is:
            white = pixels.dtype.type(2**page.bitspersample - 1 if pixels.dtype.kind == "u" else 0)
            pixels = white - pixels if pixels.dtype.kind in "uf" else ~pixels
        # ImageJ stores signed 16 bits as unsigned ones, with this calibration.
        if [(file.imagej_metadata or {}).get(key) for key in ("cf", "c0", "c1")] == [0, -(2**15), 1]:
            pixels = (pixels - 2**15).astype(np.int16) if pixels.dtype.name == "uint16" else pixels
        spacing, unit = find_calibration(file, images[0], pixels.ndim - 1)
        orientation = page.tags.valueof("Orientation", 1)
        return Raster(pixels, missing, is_rgb, spacing, unit, orientation, palette, frozenset(parts))


def _refuse_hidden_volume(file: TiffFile, series: Any, alpha: NDArray[Any], as_gray: bool) -> None:
    """Unless told otherwise, tifffile marks slices as channels, or four of them as colours and opacity."""
    described = (
        series.kind in PLAIN
        or {"LUTs", "Labels", "Ranges"} & set(file.imagej_metadata or ())
        or re.search(r"Channel [^>]*Name=", file.ome_metadata or "")
    )
    if as_gray and not described and series.axes.endswith("CYX") and series.shape[-3] > 4:
        marks = "channels, which as_gray=False would keep"
    elif series.axes.endswith("SYX") and not is_opacity(alpha):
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
    pairs = zip(all_series, stacks, strict=True)
    places = [np.resize([page.index for page in one], len(stack)) for one, stack in pairs]
    return np.concatenate(stacks)[np.concatenate(places).argsort(kind="stable")]


def _read_series(series: Any) -> NDArray[Any]:
    """The stored values, with samples or channels on one last axis. Other colour spaces become RGB."""
    pixels, axes = _read_with_libtiff(series) or (series.asarray(), series.axes.upper())
    # "Channels" that each have samples are the slices of a colour stack.
    letter = "S" if "S" in axes else "C"
    channels = [index for index, axis in enumerate(axes) if axis == letter]
    shape = [n for n, at in zip(pixels.shape, axes, strict=True) if at in "YX" or (n > 1 and at != letter)]
    return np.moveaxis(pixels, channels, range(-len(channels), 0)).reshape(*shape, -1)


def _read_with_libtiff(series: Any) -> tuple[NDArray[Any], str] | None:
    """Only pages that tifffile, in some version that we allow, cannot decode or leaves with raw colours."""
    page = series.keyframe
    if page.compression in JPEG and page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
        if page.planarconfig != PLANARCONFIG.SEPARATE:
            return None
    elif page.compression not in FAX and page.photometric in (*GREY, PHOTOMETRIC.RGB):
        return None
    data = Path(series.parent.filehandle.path).read_bytes()
    pixels = np.stack([imagecodecs.tiff_decode(data, index=one.index, asrgb=True) for one in series])
    pixels = pixels.reshape(len(series), *sides(series), 4)
    # libtiff has made the orientation's flips, but not transposed. Flipping again undoes that.
    pixels = turn_upright(pixels, (page.tags.valueof("Orientation", 1) - 1) % 4 + 1)
    if page.compression in FAX:
        return (pixels[..., :1] > 0) ^ (page.photometric == PHOTOMETRIC.MINISWHITE), "IYXS"
    return pixels[..., :3], "IYXS"
