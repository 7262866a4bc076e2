import numpy as np
from numpy.typing import NDArray

def flood_hats(
    levels: NDArray[np.uint8],
    valid: NDArray[np.uint8],
    strides: NDArray[np.int64],
    faces: NDArray[np.int64],
    neighbours: NDArray[np.int64],
    floor_of_tops: int,
    floor_of_bottoms: int,
    mean: float,
    deviation: float,
) -> NDArray[np.float64]: ...
