import numpy as np
from numpy.typing import NDArray

MEASURES: tuple[str, ...]
ATTRIBUTES: tuple[str, ...]

def bin_areas() -> NDArray[np.float64]: ...
def pool_slices(
    levels: NDArray[np.uint8],
    valid: NDArray[np.uint8],
    strides: NDArray[np.int64],
    faces: NDArray[np.int64],
    neighbours: NDArray[np.int64],
    floor_of_tops: int,
    floor_of_bottoms: int,
    mean: float,
    deviation: float,
    windows: NDArray[np.float64],
) -> NDArray[np.float64]: ...
