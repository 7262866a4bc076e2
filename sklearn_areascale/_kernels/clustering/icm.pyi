import numpy as np
from numpy.typing import NDArray

def sweep(
    labels: NDArray[np.int32],
    offsets: NDArray[np.int64],
    rows: NDArray[np.float64],
    means: NDArray[np.float64],
    halfway: NDArray[np.float64],
    penalty: float,
    totals: NDArray[np.float64],
) -> int: ...
