from typing import Any

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int32]

def find_depths(
    levels: NDArray[Any], order: Indices, shape: tuple[int, ...], start: int, forwards: bool
) -> tuple[Indices, Indices, NDArray[np.uint32], Indices]: ...
def find_partings(cells: Indices, strides: Indices) -> Indices: ...
