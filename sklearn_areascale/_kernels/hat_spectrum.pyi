import numpy as np
from numpy.typing import NDArray

_Bytes = NDArray[np.uint8]
_Indices = NDArray[np.int32]

MEASURES: tuple[str, ...]
ATTRIBUTES: tuple[str, ...]

def bin_areas() -> NDArray[np.float64]: ...
def pool_slices(
    node: _Indices,
    parent: _Indices,
    pixel: _Indices,
    area: _Indices,
    levels: _Bytes,
    valid: _Bytes | None,
    side: _Bytes | None,
    shape: NDArray[np.int64],
    sign: int,
    mean: float,
    deviation: float,
    windows: NDArray[np.float64],
) -> NDArray[np.float64]: ...
