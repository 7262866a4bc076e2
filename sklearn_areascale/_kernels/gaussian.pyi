from typing import Any

import numpy as np
from numpy.typing import NDArray

def filter_lines(
    array: NDArray[np.floating[Any]], weights: NDArray[np.float64], padding: NDArray[np.intp]
) -> None: ...
