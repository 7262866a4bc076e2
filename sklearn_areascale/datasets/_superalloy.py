"""Micrographs of a superalloy with their label maps, downloaded on demand."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Bunch

from ._download import fetch_files, open_source
from ._load import load_image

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
    are the work of Stuckner, Harder and Smith. They take 20 MB. The parameters are :func:`fetch_brodatz`'s.

    Returns
    -------
    sklearn.utils.Bunch or tuple
        The ``images``, uint8 of shape (10, 512, 512); their label maps, ``target``, with 0 for the matrix, 1
        for small precipitates and 2 for large ones; the ``target_names``; the ``filenames``, whose folders
        are the authors' split; and the credit to give, ``DESCR``.
    """
    source = open_source("superalloy", BASE_URL, CHECKSUMS, data_home)
    paths = fetch_files(source, source.registry, download_if_missing)
    colours = np.stack([np.asarray(load_image(path).image) for path in paths[1::2]])
    target = np.select([(colours == colour).all(axis=-1) for colour in (SMALL, LARGE)], [np.intp(1), 2])
    images = np.stack([np.atleast_3d(np.asarray(load_image(path).image))[..., 0] for path in paths[::2]])
    names, files = ["matrix", "small precipitate", "large precipitate"], np.array(list(map(str, paths[::2])))
    data = Bunch(images=images, target=target, target_names=names, filenames=files, DESCR=CREDIT)
    return (images, target) if return_X_y else data
