"""The Brodatz texture album, downloaded on demand."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Bunch

from .._core.checks import check_count
from ._download import fetch_files, open_source
from ._load import load_image

N_PLATES, PLATE_SIZE = 112, 640
# A commit, not a branch, so that the bytes keep matching the checksums.
BASE_URL = (
    "https://raw.githubusercontent.com/mnajarian/learningHistograms/"
    "b20a7c61956bb98f46c3d825b8acea0001db62f9/OriginalBrodatz/"
)
CHECKSUMS = Path(__file__).with_name("brodatz_checksums.txt")


def fetch_brodatz(
    *,
    plates: Iterable[int] | None = None,
    tile_size: int | None = None,
    data_home: str | os.PathLike[str] | None = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> Bunch | tuple[NDArray[np.uint8], NDArray[np.intp]]:
    """Load the Brodatz textures as whole plates or as tiles, downloading them if need be.

    The album has 112 grey plates of 640 x 640 pixels, 37.5 MB in all. They are scans of a copyrighted book
    (P. Brodatz, *Textures*, Dover, 1966): do not redistribute them.

    Parameters
    ----------
    plates : sequence of int, default=None
        The plates to load, by their numbers in the book, from 1 to 112. None means all.
    tile_size : int, default=None
        Cut each plate into square tiles with this side, row by row from its top left corner. Tiles do not
        overlap, and what is left at the right and the bottom is dropped. None gives whole plates.
    data_home : str or path-like, default=None
        The data folder; see :ref:`downloads`.
    download_if_missing : bool, default=True
        If False, a missing or damaged plate raises an OSError.
    return_X_y : bool, default=False
        Return ``(images, target)`` in place of a Bunch.

    Returns
    -------
    sklearn.utils.Bunch or tuple
        The ``images``, a uint8 stack, plate by plate; each one's plate number, ``target``; and its place on
        the plate, ``groups``, with which ``GroupKFold`` holds out the same places of every plate.
    """
    if isinstance(plates, str) or not isinstance(plates, Iterable | None):
        raise TypeError(f"plates must be a sequence of plate numbers, such as [1, 4, 9], not {plates!r}.")
    numbers = [check_count(n, "A plate") for n in (range(1, N_PLATES + 1) if plates is None else plates)]
    if not numbers or max(numbers) > N_PLATES or len(set(numbers)) < len(numbers):
        raise ValueError(f"plates must be one or more different numbers from 1 to {N_PLATES}, not {numbers}.")
    if (side := PLATE_SIZE if tile_size is None else check_count(tile_size, "tile_size")) > PLATE_SIZE:
        raise ValueError(f"tile_size must be from 1 to {PLATE_SIZE}, not {side}.")
    source = open_source("brodatz", BASE_URL, CHECKSUMS, data_home)
    paths = fetch_files(source, [f"D{number}.gif" for number in numbers], download_if_missing)
    count = PLATE_SIZE // side
    album = np.stack([load_image(path).image[: count * side, : count * side] for path in paths])
    images = album.reshape(-1, side, count, side).swapaxes(1, 2).reshape(-1, side, side)
    target, groups = np.repeat(numbers, count**2), np.tile(np.arange(count**2), len(numbers))
    return (images, target) if return_X_y else Bunch(images=images, target=target, groups=groups)
