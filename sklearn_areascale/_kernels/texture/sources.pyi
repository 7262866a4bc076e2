from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Bytes = NDArray[np.uint8]

def pool_sources(
    pixels: _Bytes,
    unmasked: _Bytes | None,
    grid: Any,
    shifts: NDArray[np.int64],
    windows: NDArray[np.float64],
    sources: Sequence[tuple[int, float, tuple[int, int], float, float]],
    may_merge: bool = ...,
) -> tuple[NDArray[np.float64], list[float], float, _Bytes]: ...
