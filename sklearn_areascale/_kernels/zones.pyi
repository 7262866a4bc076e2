from typing import Any

import numpy as np
from numpy.typing import NDArray

def measure_zones(
    keys: NDArray[Any], zones: NDArray[np.int32], n_zones: int
) -> tuple[NDArray[Any], NDArray[np.int64]]: ...
def find_zone_basins(
    edges: NDArray[np.int32], n_zones: int
) -> tuple[NDArray[np.int32], int, NDArray[np.uint32], NDArray[np.int32]]: ...
def merge_capped_zones(
    basin: NDArray[np.int32], caps: NDArray[Any], area: NDArray[np.int64]
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int64]]: ...
def renumber_edges(
    edges: NDArray[np.int32], renumbered: NDArray[np.int32], n_zones: int
) -> NDArray[np.int32]: ...
def paint_zones(values: NDArray[Any], zones: NDArray[np.int32], out: NDArray[Any]) -> None: ...
