from typing import Any

import numpy as np
from numpy.typing import NDArray

def merge_rows(
    rows: NDArray[Any], weights: NDArray[np.float64], slots: NDArray[np.int32], out: NDArray[np.float64]
) -> int: ...
