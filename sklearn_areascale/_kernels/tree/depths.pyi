from typing import Any

import numpy as np
from numpy.typing import NDArray

_Indices = NDArray[np.int32]

def find_depths(
    levels: NDArray[Any], order: _Indices, shape: tuple[int, ...], start: int, forwards: bool
) -> tuple[_Indices, _Indices, NDArray[np.uint32], _Indices]: ...
def find_partings(cells: _Indices, strides: _Indices) -> _Indices: ...
