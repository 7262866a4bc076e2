"""The pixels that GDAL would call missing, by a no-data value or the files that it leaves beside an image."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray


def find_no_data(path: Path, pixels: NDArray[Any], tag: str | None = None) -> Any:
    """False, or where any band is missing. A mask file overrules a noted value, and that the file's `tag`."""
    if (mask_file := Path(f"{path}.msk")).is_file():
        return (tifffile.imread(mask_file, key=0) == 0).reshape(pixels.shape[:-1])
    if (notes := Path(f"{path}.aux.xml")).is_file():
        tag = ElementTree.parse(notes).findtext("PAMRasterBand/NoDataValue", tag)
    if not tag:
        return False
    no_data = float(tag.replace(",", "."))
    if pixels.dtype.kind != "f":
        return (pixels == no_data).any(axis=-1)
    # The value is decimal text, and the largest float is often written with too few digits.
    largest = 0.99999 * float(np.finfo(pixels.dtype).max)
    no_data = min(max(no_data, -largest), largest)
    return np.isclose(pixels.clip(-largest, largest), no_data, rtol=4e-7, atol=0).any(axis=-1)
