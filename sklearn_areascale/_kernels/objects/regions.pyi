import numpy as np
from numpy.typing import NDArray

def thin_tree(
    parent: NDArray[np.int32], area: NDArray[np.int64], eligible: NDArray[np.uint8], growth: float
) -> tuple[NDArray[np.int32], NDArray[np.int32]]: ...
def sum_inside(
    owner: NDArray[np.int32], maps: NDArray[np.float32], row_places: NDArray[np.float64], n_regions: int
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float32]]: ...
def sum_outlines(
    owner: NDArray[np.int32],
    maps: NDArray[np.float32],
    face: float,
    side: float,
    least_slope: float,
    nested: bool,
    sums: NDArray[np.float64],
) -> None: ...
def accumulate(parent: NDArray[np.int32], sums: NDArray[np.float64]) -> None: ...
def accumulate_maxima(parent: NDArray[np.int32], maxima: NDArray[np.float32]) -> None: ...
def group_pixels(
    owner: NDArray[np.int32],
    names: NDArray[np.int32],
    next_place: NDArray[np.int32],
    group: NDArray[np.int32],
    n_pixels: int,
) -> NDArray[np.int32]: ...
