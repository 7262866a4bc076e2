import numpy as np
from numpy.typing import NDArray

_Indices = NDArray[np.int32]

def thin_tree(
    owner: _Indices,
    parent: _Indices,
    level: NDArray[np.uint16],
    least_area: int,
    most_area: int,
    least_height: int,
    growth: float,
) -> tuple[_Indices, NDArray[np.float32]]: ...
def prune_tree(owner: _Indices, parent: _Indices, is_kept: NDArray[np.uint8]) -> _Indices: ...
def list_pixels(
    owner: _Indices,
    parent: _Indices,
    area: _Indices,
    is_kept: NDArray[np.uint8],
    row_names: _Indices,
    step: int,
) -> tuple[_Indices, _Indices]: ...
