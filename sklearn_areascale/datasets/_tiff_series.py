"""Which of the series that tifffile finds in a file are its image, and which are mere previews."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import TiffFile

from .._core.image import check_size

# tifffile's kinds of series that are no more than a run of like pages.
PLAIN = ("uniform", "generic", "shaped")
# Those whose pages may be in other files.
SPREAD = ("ome", "mmstack", "ndtiff")


def find_series(file: TiffFile) -> list[Any]:
    """The series that make up the file's image. Previews are left out."""
    # The metadata of a multi-file set also lists the images of the other files.
    images = [
        one for one in file.series if one.kind not in SPREAD or any(at and at.parent is file for at in one)
    ]
    if not images or _is_cut_short(file):
        raise ValueError("it is cut short or damaged.")
    main = max(images, key=lambda one: (not one.keyframe.is_reduced, sides(one).prod()))
    images = [one for one in images if one is main or not _is_preview(one, main)]
    kinds = {(one.keyframe.shape, one.dtype) for one in images}
    if len(kinds) > 1 or (len(images) > 1 and main.kind not in PLAIN):
        shapes = ", ".join(f"{one.shape} {one.dtype}" for one in images[:4])
        raise ValueError(f"it holds {len(images)} separate images ({shapes}). Save each in its own file.")
    if main.kind in SPREAD and any(page is None for page in main):
        raise ValueError("planes that it lists are missing. Keep its files together, under their own names.")
    check_size(tuple(size for size, axis in zip(main.shape, main.axes, strict=True) if axis not in "CS"))
    return images


def _is_cut_short(file: TiffFile) -> bool:
    """Whether the last page points past the file's end. tifffile and JPEG would go on with what they have."""
    last = file.pages.get(-1)
    if last.compression > 1 and np.add(last.dataoffsets, last.databytecounts).max() > file.filehandle.size:
        return True
    if file.series[0].kind not in PLAIN:
        return False
    file.filehandle.seek(file.pages.next_page_offset or 0)
    pointer = file.filehandle.read(file.tiff.offsetsize)
    return int.from_bytes(pointer, "little" if file.byteorder == "<" else "big") >= file.filehandle.size


def sides(series: Any) -> NDArray[np.int64]:
    """The height and width of its pages."""
    return np.array([series.keyframe.imagelength, series.keyframe.imagewidth], np.int64)


def _is_preview(series: Any, main: Any) -> bool:
    """Whether it is tagged as one or as a mask, or is much smaller and either in proportion or tiny."""
    shares = sides(series) / sides(main)
    in_proportion = np.ptp(shares) <= 2 / sides(main).min()
    small = len(series) <= len(main) and shares.prod() <= (1 / 3 if in_proportion else 1 / 16)
    return bool(series.keyframe.is_reduced or series.keyframe.is_mask or small)
