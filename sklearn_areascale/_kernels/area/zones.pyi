from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Indices: TypeAlias = NDArray[np.int32]
_Hills: TypeAlias = tuple[_Indices, int, _Indices, _Indices]

def measure_zones(
    keys: NDArray[Any], zones: _Indices, n_zones: int
) -> tuple[NDArray[Any], NDArray[np.int64]]: ...
def find_zone_hills(pairs: _Indices, order: _Indices, rank: _Indices) -> tuple[_Hills, _Hills]: ...
def merge_cut_hills(hill: _Indices, cutoffs: NDArray[Any]) -> tuple[_Indices, int]: ...
def merge_links(levels: NDArray[Any], ends: _Indices, merged: _Indices) -> int: ...
def merge_cut_zones(
    hill: _Indices, cutoffs: NDArray[Any], merged: _Indices, dual_hill: _Indices, area: NDArray[np.int64]
) -> tuple[_Indices, _Indices, _Indices, _Indices, NDArray[np.int64]]: ...
