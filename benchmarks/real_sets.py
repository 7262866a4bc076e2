"""The labelled sets of real images, from `pixels/` in the folder named by SKLEARN_AREASCALE_DATA.

The manual's page on the benchmark data says where they come from and how they were cut.
"""

import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
from numpy.typing import NDArray

REAL_SETS = ("superalloy", "ebc", "uhcs", "isbi2012", "wbc", "dibco", "crackforest", "nuclei")
MOSAICS = ("mosaic0", "mosaic1", "mosaic2", "mosaic3")


class LabelledSet(NamedTuple):
    """Classes count from 1, and 0 is unlabelled. A training map keeps about 1,000 pixels of its labels."""

    images: list[NDArray[Any]]
    labels: list[NDArray[Any]]
    training: list[NDArray[Any]]


def data_folder(name: str) -> Path:
    folder = Path(os.environ.get("SKLEARN_AREASCALE_DATA", "")) / name
    if not folder.is_dir():
        sys.exit(f"This benchmark needs {name}/ in the folder named by SKLEARN_AREASCALE_DATA.")
    return folder


def load_set(name: str) -> LabelledSet:
    def read(part: str) -> list[NDArray[Any]]:
        paths = sorted(data_folder(f"pixels/{name}/{part}").glob("*.png"), key=lambda path: int(path.stem))
        return [np.asarray(PIL.Image.open(path)) for path in paths]

    return LabelledSet(*map(read, LabelledSet._fields))
