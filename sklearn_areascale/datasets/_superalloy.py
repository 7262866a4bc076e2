"""Micrographs of a superalloy with their label maps, downloaded on demand."""

import os
from pathlib import Path

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from sklearn.utils import Bunch

from ._download import fetch_files, open_source

# A commit, not a branch, so that the bytes keep matching the checksums.
BASE_URL = (
    "https://raw.githubusercontent.com/nasa/pretrained-microscopy-models/"
    "f50b5689a71cf6f86016fb4a5c5a2bb31e0397f3/benchmark_segmentation_data/Super1/"
)
# Each micrograph, and then its mask.
CHECKSUMS = Path(__file__).with_name("superalloy_checksums.txt")
# The authors painted the precipitates over the grey micrograph.
SMALL, LARGE = (255, 0, 0), (0, 0, 255)
CREDIT = (
    "Micrographs and labels by J. Stuckner, B. Harder and T. M. Smith, npj Computational Materials 8:200, "
    "2022: the set Super1 of github.com/nasa/pretrained-microscopy-models, under the MIT licence."
)


def fetch_superalloy(
    *,
    data_home: str | os.PathLike[str] | None = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> Bunch | tuple[NDArray[np.uint8], NDArray[np.intp]]:
    """Load ten micrographs of a superalloy and their label maps, downloading them if need be.

    The large and the small precipitates are one phase, so only size tells them apart. The images and labels
    are the work of Stuckner, Harder and Smith (npj Computational Materials 8:200, 2022): the set Super1 of
    NASA's ``pretrained-microscopy-models``, under the MIT licence. The files take 20 MB. :ref:`downloads`
    says how they are fetched and checked.

    Parameters
    ----------
    data_home : str or path-like, default=None
        The data folder, in whose subfolder ``superalloy`` the files are kept. None means the folder named by
        the environment variable ``SKLEARN_AREASCALE_DATA``, or else the user's cache.
    download_if_missing : bool, default=True
        If False, a missing or damaged file raises an OSError.
    return_X_y : bool, default=False
        Return ``(images, target)`` in place of a Bunch.

    Returns
    -------
    sklearn.utils.Bunch or tuple
        The Bunch has these attributes.

        images : ndarray of shape (10, 512, 512), uint8
            The micrographs.
        target : ndarray of shape (10, 512, 512)
            Their label maps, numbered as :class:`~sklearn_areascale.SizeSegmenter` numbers its classes: 0
            for the matrix, 1 for small precipitates and 2 for large ones.
        target_names : list of str
            The names of those classes.
        filenames : ndarray of shape (10,)
            Each micrograph's path. Its folder is the authors' split: ``train``, ``val`` or ``test``.
        DESCR : str
            The credit to give.

    Examples
    --------
    >>> from sklearn_areascale.datasets import fetch_superalloy
    >>> images, label_maps = fetch_superalloy(return_X_y=True)  # doctest: +SKIP
    >>> images.shape  # doctest: +SKIP
    (10, 512, 512)
    """
    source = open_source("superalloy", BASE_URL, CHECKSUMS, data_home)
    paths = fetch_files(source, source.registry, download_if_missing)
    images = np.stack([_read(path, "L") for path in paths[::2]])
    painted = np.stack([_read(path, "RGB") for path in paths[1::2]])
    target = np.select([(painted == colour).all(axis=-1) for colour in (SMALL, LARGE)], [1, 2]).astype(
        np.intp
    )
    if return_X_y:
        return images, target
    return Bunch(
        images=images,
        target=target,
        target_names=["matrix", "small precipitate", "large precipitate"],
        filenames=np.array([str(path) for path in paths[::2]]),
        DESCR=CREDIT,
    )


def _read(path: Path, mode: str) -> NDArray[np.uint8]:
    with PIL.Image.open(path) as file:
        return np.asarray(file.convert(mode))
