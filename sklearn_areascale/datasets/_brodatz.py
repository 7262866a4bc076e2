"""The Brodatz texture album, downloaded on demand."""

import os
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from sklearn.utils import Bunch

from .._core.image import pillow_to_array
from ._download import fetch_files, open_source

N_PLATES = 112
PLATE_SIZE = 640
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
    (P. Brodatz, *Textures*, Dover, 1966): do not redistribute them. :ref:`downloads` says how they are
    fetched and checked.

    Parameters
    ----------
    plates : sequence of int, default=None
        The plates to load, by their numbers in the book, from 1 to 112. None means all.
    tile_size : int, default=None
        Cut each plate into square tiles with this side, row by row from its top left corner. Tiles do not
        overlap, and what is left at the right and the bottom is dropped. None gives whole plates.
    data_home : str or path-like, default=None
        The data folder, in whose subfolder ``brodatz`` the plates are kept. None means the folder named by
        the environment variable ``SKLEARN_AREASCALE_DATA``, or else the user's cache.
    download_if_missing : bool, default=True
        If False, a missing or damaged plate raises an OSError.
    return_X_y : bool, default=False
        Return ``(images, target)`` in place of a Bunch.

    Returns
    -------
    sklearn.utils.Bunch or tuple
        The Bunch has these attributes.

        images : ndarray of shape (n_images, side, side), uint8
            The tiles or plates, plate by plate in the order asked for.
        target : ndarray of shape (n_images,)
            The number of each image's plate.
        groups : ndarray of shape (n_images,)
            Each tile's place on its plate, counted row by row from 0. A splitter such as ``GroupKFold``
            then holds out the same places of every plate, and keeps augmented copies of a tile together.

    Examples
    --------
    >>> from sklearn_areascale.datasets import fetch_brodatz
    >>> tiles, y = fetch_brodatz(plates=[1, 4, 9], tile_size=128, return_X_y=True)  # doctest: +SKIP
    >>> tiles.shape  # doctest: +SKIP
    (75, 128, 128)
    """
    numbers = _check_plates(plates)
    side = PLATE_SIZE if tile_size is None else _check_range(tile_size, "tile_size", PLATE_SIZE)
    source = open_source("brodatz", BASE_URL, CHECKSUMS, data_home)
    paths = fetch_files(source, [f"D{number}.gif" for number in numbers], download_if_missing)

    images = np.concatenate([_read_tiles(path, side) for path in paths])
    tiles_per_plate = len(images) // len(numbers)
    target = np.repeat(numbers, tiles_per_plate)
    if return_X_y:
        return images, target
    return Bunch(images=images, target=target, groups=np.tile(np.arange(tiles_per_plate), len(numbers)))


def _check_range(value: Any, name: str, highest: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer from 1 to {highest}, not {value!r}.")
    if not 1 <= int(value) <= highest:
        raise ValueError(f"{name} must be from 1 to {highest}, not {value}.")
    return int(value)


def _check_plates(plates: Any) -> list[int]:
    if plates is None:
        return list(range(1, N_PLATES + 1))
    if isinstance(plates, str) or not isinstance(plates, Iterable):
        raise TypeError(f"plates must be a sequence of plate numbers, such as [1, 4, 9], not {plates!r}.")
    numbers = [_check_range(plate, "Each of the plates", N_PLATES) for plate in plates]
    if not numbers:
        raise ValueError("plates is empty: give at least one plate number, or None for all.")
    if len(set(numbers)) < len(numbers):
        raise ValueError(f"plates has repeats: {numbers}. Give each plate once.")
    return numbers


def _read_tiles(path: Path, side: int) -> NDArray[np.uint8]:
    with PIL.Image.open(path) as file:
        plate = pillow_to_array(file)
    count = PLATE_SIZE // side
    grid = plate[: count * side, : count * side].reshape(count, side, count, side)
    return grid.swapaxes(1, 2).reshape(-1, side, side)
