import numpy as np
from numpy.typing import NDArray

def correlate(
    padded: NDArray[np.float32], weights: NDArray[np.float32], stride: int
) -> NDArray[np.float32]: ...
