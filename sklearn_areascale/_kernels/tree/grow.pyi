from typing import Any

import numpy as np
from numpy.typing import NDArray

def grow_tree(
    levels: NDArray[Any],
    pixels: NDArray[np.int32],
    link_levels: NDArray[Any],
    link_ends: NDArray[np.int32],
    label: NDArray[np.int32],
    n_hills: int,
) -> tuple[NDArray[np.int32], NDArray[np.int32]]: ...
