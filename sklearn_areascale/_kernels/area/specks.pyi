from typing import Any

import numpy as np
from numpy.typing import NDArray

def remove_specks(
    keys: NDArray[Any], strides: NDArray[np.int64], margin: int, threshold: int
) -> NDArray[Any]: ...
