import numpy as np
from numpy.typing import NDArray

def mean_shift(
    points: NDArray[np.float64], weights: NDArray[np.int64], bandwidth: float
) -> NDArray[np.int64]: ...
