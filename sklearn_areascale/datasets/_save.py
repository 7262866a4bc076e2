"""TIFFs that ImageJ opens. A private tag holds whatever ImageJ's own format would lose."""

import io
import json
import os
import re
import shutil
import tempfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from .._core.channels import spatial_shape
from .._core.checks import check_spacing
from .._core.image import as_array, check_size, refuse_colours
from .._core.named import in_file_order
from ._calibration import spell
from ._raster import Raster

TAG, SEAL, INTEGERS = 65012, 65013, ("uint8", "uint16", "int16")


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
    image, spacing, channel_axis = in_file_order(image, spacing, channel_axis)
    check_size(shape := spatial_shape((image := as_array(image)).shape, channel_axis))
    refuse_colours(image.shape if channel_axis is None else (), spacing)
    if len(shape) > 4 or (spacing is None and unit is not None):
        raise ValueError(f"ImageJ takes up to 4 axes, and a unit only with a spacing: not {shape} in {unit}.")
    known = 1 if spacing is None else np.nan_to_num(spacing, nan=1, posinf=np.inf)
    *_, depth, height, width = 1, 1, *check_spacing(known, len(shape))
    spacing = None if spacing is None else np.full(len(shape), spacing, float).tolist()
    pixels = image[..., np.newaxis] if channel_axis is None else np.moveaxis(image, channel_axis, -1)
    values, is_rgb = np.ma.getdata(pixels), pixels.dtype == np.uint8 and pixels.shape[-1] == 3
    shown, is_exact = _to_shown(values.reshape(*[1] * (4 - len(shape)), *values.shape))
    if not is_exact and values.nbytes > 4e9:
        raise ValueError(f"A TIFF holds 4 GB of {values.dtype}. Convert to float32, or save it in parts.")
    unit = unit and spell(unit)
    notes = json.dumps([values.shape, values.dtype.str, is_rgb, spacing, unit, channel_axis], default=int)
    mask, tag = np.packbits(np.ma.getmask(pixels), axis=None), io.BytesIO()
    np.savez(tag, notes=notes, mask=mask, exact=() if is_exact else values)
    escaped = re.sub(r"[^a-zA-Z]", lambda found: f"\\u{ord(found[0]):04x}", unit or "pixel")
    metadata = {"axes": "TZCYXS", "unit": escaped, "spacing": float(depth)}
    if shown.dtype.kind == "u" and not is_rgb:
        # ImageJ would stretch the first slice alone, and show a few classes in 8 bits as black.
        metadata |= {"min": 0, "max": shown.max()}
    planes = np.ascontiguousarray(shown[:, :, None] if is_rgb else np.moveaxis(shown, -1, 2)[..., None])
    tags = [(TAG, "B", tag.tell(), tag.getvalue(), True), (SEAL, "I", 1, 0, True)]
    options: Any = {"photometric": "rgb" if is_rgb else "minisblack", "metadata": metadata, "extratags": tags}
    with tempfile.TemporaryDirectory(prefix=".", dir=(path := path.resolve()).parent.resolve(True)) as folder:
        new, resolution = Path(folder, "new.tif"), tuple(np.clip([1 / width, 1 / height], 1e-9, 4e9))
        tifffile.imwrite(new, planes, imagej=True, resolution=resolution, **options)
        with tifffile.TiffFile(new, mode="r+") as file:
            file.pages.first.tags[SEAL].overwrite(_seal(file.pages.first, planes))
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


def _seal(page: Any, planes: Any) -> int:
    """A checksum of all that other programs see."""
    return zlib.crc32(planes, zlib.crc32(f"{page.description}{page.resolution}".encode()))


def read_saved(file: tifffile.TiffFile) -> Raster | None:
    """What `save_image` was given, unless another program wrote the file or has changed it."""
    tags = (page := file.pages.first).tags
    if TAG not in tags or SEAL not in tags or tags[SEAL].value != _seal(page, shown := file.asarray()):
        return None
    saved = np.load(io.BytesIO(tags[TAG].value))
    shape, dtype, is_rgb, spacing, unit, channel_axis = json.loads(str(saved["notes"]))
    if not (pixels := saved["exact"]).size:
        planes = shown.reshape(-1, 1 if is_rgb else shape[-1], page.size)
        pixels = planes.swapaxes(1, 2).reshape(shape).astype(dtype, copy=False)
    missing = saved["mask"].any() and np.unpackbits(saved["mask"], count=pixels.size).reshape(shape) > 0
    return Raster(pixels, missing, is_rgb, spacing and tuple(spacing), unit, channel_axis=channel_axis)
