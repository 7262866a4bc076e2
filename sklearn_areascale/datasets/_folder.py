"""A user's own images, one folder for each class."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Bunch

from ._layout import find_classes
from ._pictures import read_picture
from ._raster import to_image
from ._tiff import read_tiff


def load_image_folder(
    path: str | os.PathLike[str],
    *,
    as_gray: bool = True,
    exclude: str | Sequence[str] = (),
    check_layout: bool = True,
    return_X_y: bool = False,
) -> Bunch | tuple[list[NDArray[Any]], NDArray[np.str_]]:
    """Load labelled images of any sizes from a folder that has one subfolder for each class.

    Classes and files are sorted by name, in the same order on every system. A class's own subfolders are
    searched too. Hidden files, and files whose suffix is not an image's, are left out.

    Each image keeps its file's dtype (bool for a 1-bit file) and full depth, in colour too, and is turned
    upright. A TIFF stack is a volume. An image with transparent, no-data or NaN pixels becomes a masked
    array. :doc:`/files` has the rules for each format, and the layouts that are refused.

    Parameters
    ----------
    path : str or path-like
        The folder that holds the class folders.
    as_gray : bool, default=True
        If True, every image is grey, as estimators expect by default: colour becomes luminance, other sets
        of bands become their mean, and grey that is stored as colour keeps its exact values. If False, every
        image has a last axis of channels, grey being repeated along it: give estimators ``channel_axis=-1``.
    exclude : str or sequence of str, default=()
        Names of files and folders to leave out, at any depth, with shell wildcards: ``"masks"`` or
        ``"*_preview.png"``.
    check_layout : bool, default=True
        Refuse folders whose names suggest splits, masks or a wrapper. False takes each for a class.
    return_X_y : bool, default=False
        Return ``(images, target)`` in place of a Bunch.

    Returns
    -------
    sklearn.utils.Bunch or tuple
        The Bunch has these attributes.

        images : list of ndarray
            The images, class by class.
        target : ndarray of shape (n_images,)
            The name of each image's class, which means the same whatever other classes a folder has.
        target_names : list of str
            The names of the classes, sorted.
        filenames : ndarray of shape (n_images,)
            Each image's path.

    Examples
    --------
    >>> import pathlib, tempfile, PIL.Image
    >>> from sklearn_areascale.datasets import load_image_folder
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for name, size in [("wool", (40, 30)), ("bark", (20, 20))]:
    ...         pathlib.Path(folder, name).mkdir()
    ...         PIL.Image.new("RGB", size).save(pathlib.Path(folder, name, "1.png"))
    ...     data = load_image_folder(folder)
    >>> data.target_names, [image.shape for image in data.images]
    (['bark', 'wool'], [(20, 20), (30, 40)])
    """
    patterns = [exclude] if isinstance(exclude, str) else exclude
    classes = find_classes(Path(path).expanduser(), patterns, check_layout)
    found = _read_files(classes, as_gray)
    files, images = list(found), list(found.values())
    if not as_gray:
        n_channels = max(image.shape[-1] for image in images)
        n_channels = 3 if n_channels == 1 else n_channels
        images = [image.repeat(n_channels, -1) if image.shape[-1] == 1 else image for image in images]
    for file, image in zip(files, images, strict=True):
        if image.ndim != images[0].ndim or not (as_gray or image.shape[-1] == images[0].shape[-1]):
            raise ValueError(
                f"Images must have the same number of dimensions and channels, but {files[0]} has shape "
                f"{images[0].shape} and {file} has shape {image.shape}."
            )

    target = np.array([classes[file] for file in files])
    if return_X_y:
        return images, target
    return Bunch(
        images=images,
        target=target,
        target_names=np.unique(target).tolist(),
        filenames=np.array([str(file) for file in files]),
    )


def _read_files(files: Iterable[Path], as_gray: bool) -> dict[Path, NDArray[Any]]:
    """The image in each file. One that spans several files comes once, under one of them."""
    images, parts = {}, set()
    for file in files:
        if file.resolve() in parts:
            continue
        try:
            # By content: files are often saved under another format's suffix.
            with file.open("rb") as stream:
                read = read_tiff if stream.read(2) in (b"II", b"MM") else read_picture
            raster = read(file, as_gray)
            images[file] = to_image(raster, as_gray)
        except MemoryError:
            raise
        # The decoders report a damaged file with errors of many unrelated types.
        except Exception as error:
            raise OSError(f"Cannot read the image {file}: {error}") from error
        parts |= {part.resolve() for part in raster.parts} - {file.resolve()}
    return {file: image for file, image in images.items() if file.resolve() not in parts}
