"""TIFFs that ImageJ opens. A private tag holds whatever ImageJ's own format would lose."""

import io
import json
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from .._core.channels import spatial_shape
from .._core.checks import check_spacing
from .._core.image import as_array, check_size, refuse_colours
from .._core.named import find_channels, is_named
from ._calibration import spell
from ._raster import Raster

TAG, INTEGERS = 65012, ("uint8", "uint16", "int16")


def save_image(
    path: str | os.PathLike[str],
    image: Any,
    *,
    spacing: Any = None,
    unit: str | None = None,
    channel_axis: int | None = None,
) -> None:
    """Save a calibrated TIFF that ImageJ opens, and that :func:`load_image` reads back equal.

    Parameters
    ----------
    path : str or path-like
        It ends in ``.tif`` or ``.tiff``. An old file is replaced only once the new one is whole.
    image : array-like
        Of any real dtype, masked or not, along x, (y, x), (z, y, x) or (time, z, y, x).
    spacing, unit : default=None
        A pixel's size along each of those axes, or one for all; and its unit, such as "um".
    channel_axis : int, default=None
        A further axis, of channels or of the classes' probabilities. Three of uint8 are shown as RGB.
    """
    if (path := Path(path).expanduser()).suffix.lower() not in (".tif", ".tiff"):
        raise ValueError(f"save_image writes TIFF, so the name must end in .tif, but it is {path}.")
    if is_named(image) and (channel := find_channels(image, channel_axis)) is not None:
        channel_axis = image.dims.index(channel)
    image = as_array(image)
    check_size(shape := spatial_shape(image.shape, channel_axis))
    refuse_colours(image.shape if channel_axis is None else (), spacing)
    if len(shape) > 4 or (spacing is None and unit is not None):
        raise ValueError(f"ImageJ takes up to 4 axes, and a unit only with a spacing: not {shape} in {unit}.")
    sides = np.append(np.ones(4 - len(shape)), check_spacing(spacing, len(shape))).tolist()
    spacing, unit = None if spacing is None else sides[-len(shape) :], unit and spell(unit)
    pixels = image[..., np.newaxis] if channel_axis is None else np.moveaxis(image, channel_axis, -1)
    values, is_rgb = np.ma.getdata(pixels), pixels.dtype == np.uint8 and pixels.shape[-1] == 3
    shown, is_exact = _to_shown(values.reshape(*[1] * (4 - len(shape)), *values.shape))
    if not is_exact and values.nbytes > 4e9:
        raise ValueError(f"A TIFF holds 4 GB of {values.dtype}. Convert to float32, or save it in parts.")
    notes = json.dumps([values.shape, values.dtype.str, is_rgb, spacing, unit, channel_axis], default=int)
    mask, tag = np.packbits(np.ma.getmask(pixels), axis=None), io.BytesIO()
    np.savez(tag, notes=notes, mask=mask, exact=() if is_exact else values)
    escaped = re.sub(r"[^a-zA-Z]", lambda found: f"\\u{ord(found[0]):04x}", unit or "pixel")
    metadata = {"axes": "TZCYXS", "unit": escaped, "spacing": sides[1]}
    if shown.dtype.kind == "u" and not is_rgb:
        # ImageJ would stretch the first slice alone, and show a few classes in 8 bits as black.
        metadata |= {"min": 0, "max": shown.max()}
    with tempfile.TemporaryDirectory(prefix=".", dir=(path := path.resolve()).parent) as folder:
        tifffile.imwrite(
            new := Path(folder, "new.tif"),
            shown[:, :, np.newaxis] if is_rgb else np.moveaxis(shown, -1, 2)[..., np.newaxis],
            imagej=True,
            photometric="rgb" if is_rgb else "minisblack",
            metadata=metadata,
            resolution=tuple(np.reciprocal(sides[:1:-1]).clip(1e-9, 4e9)),
            extratags=[(TAG, "B", tag.tell(), tag.getvalue(), True)],
        )
        if path.exists():
            shutil.copymode(path, new)
        new.replace(path)


def _to_shown(values: Any) -> tuple[Any, bool]:
    """The values in one of ImageJ's dtypes, and whether that holds them exactly."""
    if values.dtype.kind == "f" or values.dtype.name in INTEGERS:
        with np.errstate(over="ignore"):
            return values.astype("f4" if values.dtype.kind == "f" else values.dtype.name), values.itemsize < 8
    low, high = int(values.min()), int(values.max())
    fitting = (each for each in INTEGERS if np.iinfo(each).min <= low and high <= np.iinfo(each).max)
    return values.astype(next(fitting, "f4")), max(-low, high) <= 2**24


def read_saved(file: tifffile.TiffFile) -> Raster:
    """What `save_image` was given."""
    saved = np.load(io.BytesIO(file.pages.first.tags[TAG].value))
    shape, dtype, is_rgb, spacing, unit, channel_axis = json.loads(str(saved["notes"]))
    if not (pixels := saved["exact"]).size:
        planes = file.asarray().reshape(-1, 1 if is_rgb else shape[-1], file.pages.first.size)
        pixels = planes.swapaxes(1, 2).reshape(shape).astype(dtype, copy=False)
    missing = saved["mask"].any() and np.unpackbits(saved["mask"], count=pixels.size).reshape(shape) > 0
    return Raster(pixels, missing, is_rgb, spacing and tuple(spacing), unit, channel_axis=channel_axis)
