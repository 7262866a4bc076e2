import numpy as np
from numpy.typing import NDArray

def sweep(
    labels: NDArray[np.int32],
    steps: NDArray[np.intp],
    rows: NDArray[np.float64],
    means: NDArray[np.float64],
    penalty: float,
    totals: NDArray[np.float64],
) -> int: ...
