"""Every format but TIFF. Pillow reads it, unless it would change the depth."""

import re
import warnings
from pathlib import Path
from typing import IO, Any

import imagecodecs
import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL.ExifTags import Base as ExifTag
from PIL.PngImagePlugin import PngImageFile

from .._core.image import check_size
from ._geo import has_sidecar, read_geo
from ._raster import Raster, transparent

# The kind, then the width, the height and the greatest value, with comments anywhere between them.
NETPBM_HEADER = re.compile(rb"P([2356])(?:(?:\s|#.*\n)+(\d+)){3}\s")
# A JPEG 2000 file's channel definitions, of 6 bytes each, up to one whose type is opacity.
JP2_OPACITY = re.compile(rb"cdef\x00[\x02\x04](?:.{6}){0,3}\x00.\x00[\x01\x02]", re.DOTALL)
DEEP_DECODERS: dict[str | None, Any] = {
    "PNG": imagecodecs.png_decode,
    "JPEG2000": imagecodecs.jpeg2k_decode,
    "AVIF": imagecodecs.avif_decode,
}


def read_picture(path: Path) -> Raster:
    """The one picture in a file."""
    with path.open("rb") as stream, _open(stream) as file:
        check_size(file.size)
        if has_sidecar(path):
            return read_geo(path, [0])
        # The further frames of a camera's JPEG (MPO) are previews and depth maps.
        if getattr(file, "n_frames", 1) > 1 and file.format != "MPO":
            raise ValueError("it has several frames. Save one of them, or a volume as a TIFF stack.")
        pixels = np.atleast_3d(_decode(file, path))
        has_indices = file.mode == "P" and pixels.shape[-1] == 1
        palette = np.reshape(file.getpalette() or [], (-1, 3)) if has_indices else None
        # Read after the pixels: Pillow turns some formats itself as it loads them, and then drops the tag.
        orientation = file.getexif().get(ExifTag.Orientation, 1)
    n_bands = 1 if pixels.shape[-1] < 3 else 3
    if file.format == "JPEG2000" and not JP2_OPACITY.search(path.read_bytes()):
        n_bands = pixels.shape[-1]
    bands, alpha = np.split(pixels, [n_bands], axis=-1)
    return Raster(bands, transparent(alpha), n_bands == 3, orientation=orientation, palette=palette)


def _open(stream: IO[bytes]) -> PIL.Image.Image:
    """Pillow's limit on size is meant for servers, and mosaics pass it. Only `PIL.Image.open` applies it."""
    is_png = stream.read(4) == b"\x89PNG"
    stream.seek(0)
    try:
        with warnings.catch_warnings(action="ignore", category=PIL.Image.DecompressionBombWarning):
            return PngImageFile(stream) if is_png else PIL.Image.open(stream)
    except PIL.Image.DecompressionBombError:
        raise ValueError("it is too large for Pillow. Set PIL.Image.MAX_IMAGE_PIXELS = None first.") from None


def _decode(file: PIL.Image.Image, path: Path) -> NDArray[Any]:
    """Grey, RGB or indices, and then any opacity."""
    if file.format in DEEP_DECODERS and file.mode not in ("1", "P", "PA", "CMYK"):
        return DEEP_DECODERS[file.format](path.read_bytes())
    if file.format == "PPM" and (header := NETPBM_HEADER.match(path.read_bytes())) and int(header[2]) > 255:
        shape = file.height, file.width, len(file.getbands())
        values, is_text = header.string[header.end() :], header[1] in b"23"
        flat = np.array(values.split(), "u2") if is_text else np.frombuffer(values, ">u2", np.prod(shape))
        return flat.reshape(shape)
    if file.has_transparency_data:
        return np.asarray(file.convert("RGBA"))
    return np.asarray(file if file.mode in ("1", "L", "P", "F", "I", "I;16") else file.convert("RGB"))
