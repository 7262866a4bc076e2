import numpy as np
from numpy.typing import NDArray

MAX_SIDE: int

def merge_hats(
    levels: NDArray[np.uint8],
    valid: NDArray[np.uint8],
    stride: int,
    floor_of_tops: int,
    floor_of_bottoms: int,
    mean: float,
    deviation: float,
) -> NDArray[np.float64]: ...
