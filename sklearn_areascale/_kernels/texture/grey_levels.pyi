from typing import Any

import numpy as np
from numpy.typing import NDArray

__pyx_capi__: dict[str, object]

def quantise(
    values: NDArray[Any], least: float, greatest: float
) -> tuple[NDArray[np.uint8], float, float, float, float, int]: ...
