from typing import Any

import numpy as np
from numpy.typing import NDArray

def find_hills(
    keys: NDArray[Any],
    valid: NDArray[np.uint8] | None,
    shape: NDArray[np.int64],
    steps: NDArray[np.int64],
    flat: bool,
    label: NDArray[np.int32],
) -> tuple[int, NDArray[Any], NDArray[np.int32]]: ...

# Other kernels use `number_hills`: see hills.pxd.
__pyx_capi__: dict[str, object]
