import numpy as np
from numpy.typing import NDArray

def sum_regions(
    owner: NDArray[np.int32],
    parent: NDArray[np.int32],
    maps: NDArray[np.float32],
    shape: NDArray[np.intp],
    sides: NDArray[np.float64],
    least_slope: float,
    nested: bool,
) -> NDArray[np.float64]: ...
