import numpy as np
from numpy.typing import NDArray

MEASURES: tuple[str, ...]
ATTRIBUTES: tuple[str, ...]

def pool_bins(
    bins: NDArray[np.float64], windows: NDArray[np.float64], ndim: int, n_pixels: float, deviation: float
) -> NDArray[np.float64]: ...
