"""A user's own images: one file, or a folder of them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from ._layout import find_images
from ._pictures import read_picture
from ._raster import to_image
from ._tiff import read_tiff


def load_image(path: str | os.PathLike[str]) -> Bunch:
    """Load one image or volume, upright and at full depth, with the size of its pixels.

    Transparent, no-data and NaN pixels are masked. :doc:`/files` has the rules for each format.

    Parameters
    ----------
    path : str or path-like
        The file. A GeoTIFF needs the ``geo`` extra.

    Returns
    -------
    sklearn.utils.Bunch
        The ``image``; its ``spacing``, a pixel's size along each axis; the ``unit`` of that, such as "um";
        and its ``channel_axis``. What the file does not have is None.
    """
    return _read(Path(path).expanduser(), as_gray=None)[0]


def load_image_folder(
    path: str | os.PathLike[str],
    *,
    as_gray: bool = True,
    exclude: str | Sequence[str] = (),
    check_layout: bool = True,
    return_X_y: bool = False,
) -> Any:
    """Load the images of a folder, or of its subfolders, which are then their classes.

    Each is read as by :func:`load_image`, in the order of the names. :doc:`/files` has examples.

    Parameters
    ----------
    path : str or path-like
        The folder.
    as_gray : bool, default=True
        Turn colour into luminance, and other bands into their mean. If False, every image has a last axis of
        channels, grey being repeated along it: give estimators ``channel_axis=-1``.
    exclude : str or sequence of str, default=()
        Names of files and folders to leave out, at any depth, with shell wildcards: ``"*_mask.png"``.
    check_layout : bool, default=True
        Refuse folders whose names suggest splits, masks or a wrapper.
    return_X_y : bool, default=False
        Return ``(images, target)`` in place of a Bunch.

    Returns
    -------
    sklearn.utils.Bunch or tuple
        Lists of the ``images``, their ``spacings`` and their ``units``; arrays of their ``filenames`` and of
        their classes' names, ``target``, which is None in a flat folder; and the sorted ``target_names``.
    """
    patterns = [exclude] if isinstance(exclude, str) else exclude
    classes, found = find_images(Path(path).expanduser(), patterns, check_layout), {}
    # An image that spans several files comes once, under one of them.
    parts: set[Path] = set()
    for file in classes:
        if file.resolve() not in parts:
            found[file], own = _read(file, bool(as_gray))
            parts |= own - {file.resolve()}
    files = [file for file in found if file.resolve() not in parts]
    images = [found[file].image for file in files]
    if not as_gray:
        n_channels = max((image.shape[-1] for image in images if image.shape[-1] > 1), default=3)
        images = [image.repeat(n_channels, -1) if image.shape[-1] == 1 else image for image in images]
    for file, image in zip(files, images, strict=True):
        if image.ndim != images[0].ndim or not (as_gray or image.shape[-1] == images[0].shape[-1]):
            raise ValueError(
                f"Images must have the same number of dimensions and channels, but {files[0]} has shape "
                f"{images[0].shape} and {file} has shape {image.shape}."
            )
    names = sorted({classes[file] for file in files} - {""})
    target = np.array([classes[file] for file in files]) if names else None
    data = Bunch(images=images, target=target, target_names=names, filenames=np.array(list(map(str, files))))
    data.spacings, data.units = ([found[file][key] for file in files] for key in ("spacing", "unit"))
    return (images, target) if return_X_y else data


def _read(path: Path, as_gray: bool | None) -> tuple[Bunch, frozenset[Path]]:
    """A file's image, as `to_image` gives it, and all the files that it came from."""
    with path.open("rb") as stream:
        if len(head := stream.read(8)) < 8:
            raise OSError(f"Cannot read the image {path}: it is empty or cut short.")
    try:
        # By content: files are often saved under another format's suffix.
        raster = read_tiff(path, bool(as_gray)) if head[:2] in (b"II", b"MM") else read_picture(path)
        return to_image(raster, as_gray), raster.parts
    except (MemoryError, ImportError):
        raise
    # The decoders report a damaged file with errors of many unrelated types.
    except Exception as error:
        raise OSError(f"Cannot read the image {path}: {error.__cause__ or error}") from error
