from typing import Any

import numpy as np
from numpy.typing import NDArray

def find_hills(
    keys: NDArray[Any],
    valid: NDArray[np.uint8] | None,
    row_grid: NDArray[np.int64],
    row_steps: NDArray[np.int64],
    with_diagonals: NDArray[np.uint8],
    flat: bool,
    label: NDArray[np.int32],
) -> tuple[int, NDArray[Any], NDArray[np.int32]]: ...

# Other kernels use `number_hills`: see hills.pxd.
__pyx_capi__: dict[str, object]
