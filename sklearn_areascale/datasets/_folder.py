"""A user's own images, one folder for each class."""

import os
import unicodedata
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Bunch

from ._decode import TIFF_SUFFIXES, decode

# Some need a Pillow plug-in. They are listed all the same, so that such a file is an error and not left out.
SUFFIXES = {
    *TIFF_SUFFIXES,
    *(".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpeg", ".jpg", ".jxl"),
    *(".pbm", ".pgm", ".png", ".pnm", ".ppm", ".ras", ".tga", ".webp"),
}
# Left by archivers and file servers, and full of files that are named like images.
CLUTTER = ("__MACOSX", "@eaDir")
# ITU-R BT.709, as in skimage.color.rgb2gray.
LUMINANCE = (0.2125, 0.7154, 0.0721)


def load_image_folder(
    path: str | os.PathLike[str], *, as_gray: bool = True, return_X_y: bool = False
) -> Bunch | tuple[list[NDArray[Any]], NDArray[np.intp]]:
    """Load labelled images of any sizes from a folder that has one subfolder for each class.

    Classes and files are sorted by name, in the same order on every system. A class's own subfolders are
    searched too. Hidden files, and files whose suffix is not an image's, are left out.

    Each image keeps its file's dtype (bool for a 1-bit file), so PNG and TIFF files keep their full depth,
    in colour too. Palettes are looked up and EXIF orientation is applied. A TIFF stack is a volume. An image
    with wholly transparent pixels becomes a masked array; opacity is otherwise ignored.

    Parameters
    ----------
    path : str or path-like
        The folder that holds the class folders.
    as_gray : bool, default=True
        If True, every image is grey, as estimators expect by default: colour becomes luminance, other sets
        of bands become their mean, and grey that is stored as colour keeps its exact values. If False, every
        image has a last axis of channels, grey being repeated along it: give estimators ``channel_axis=-1``.
    return_X_y : bool, default=False
        Return ``(images, target)`` in place of a Bunch.

    Returns
    -------
    sklearn.utils.Bunch or tuple
        The Bunch has these attributes.

        images : list of ndarray
            The images, class by class.
        target : ndarray of shape (n_images,)
            Each image's class, as an index into ``target_names``.
        target_names : list of str
            The names of the class folders.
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
    classes = _find_classes(Path(path).expanduser())
    files = [file for _, members in classes for file in members]
    images = [_read(file, as_gray) for file in files]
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

    target = np.repeat(np.arange(len(classes)), [len(members) for _, members in classes])
    if return_X_y:
        return images, target
    return Bunch(
        images=images,
        target=target,
        target_names=[name for name, _ in classes],
        filenames=np.array([str(file) for file in files]),
    )


def _composed(name: str) -> str:
    """One spelling of an accented name, which macOS and Linux store differently."""
    return unicodedata.normalize("NFC", name)


def _visible(folder: Path) -> list[Path]:
    entries = (entry for entry in folder.iterdir() if entry.name[0] != "." and entry.name not in CLUTTER)
    return sorted(entries, key=lambda entry: (_composed(entry.name), entry.name))


def _find_images(folder: Path) -> list[Path]:
    files = []
    for entry in _visible(folder):
        if entry.is_dir():
            files += _find_images(entry)
        elif entry.suffix.lower() in SUFFIXES:
            files.append(entry)
    return files


def _find_classes(root: Path) -> list[tuple[str, list[Path]]]:
    classes = [(_composed(folder.name), _find_images(folder)) for folder in _visible(root) if folder.is_dir()]
    empty = [name for name, files in classes if not files]
    if len(empty) == len(classes):
        raise ValueError(
            f"No subfolder of {root} has images. Put each class in a folder of its own, as in "
            f"{root / 'wool' / '1.png'}."
        )
    if empty:
        warnings.warn(f"These subfolders of {root} have no images and are left out: {empty}.", stacklevel=3)
    return [(name, files) for name, files in classes if files]


def _read(file: Path, as_gray: bool) -> NDArray[Any]:
    try:
        image = decode(file)
    except MemoryError:
        raise
    # The decoders report a damaged file with errors of many unrelated types.
    except Exception as error:
        raise OSError(f"Cannot read the image {file}: {error}") from error
    return _to_gray(image) if as_gray else image


def _to_gray(image: NDArray[Any]) -> NDArray[Any]:
    gray, colours = image[..., 0].copy(), np.asarray(image)
    # Only pixels that have a colour are computed, so that rounding never touches a grey one.
    coloured = (colours[..., 1:] != colours[..., :1]).any(axis=-1)
    n_channels = image.shape[-1]
    mixed = colours[coloured] @ (LUMINANCE if n_channels == 3 else np.full(n_channels, 1 / n_channels))
    np.asarray(gray)[coloured] = mixed if image.dtype.kind == "f" else mixed.round()
    return gray
