import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]
_Doubles = NDArray[np.float64]

def describe_regions(
    table: _Doubles,
    parent: NDArray[np.int32],
    sign: int,
    sides: _Doubles,
    lengths: _Doubles,
    zoom: float,
    slopes: _Floats,
    quartiles: _Floats,
    first_slopes: _Floats,
    first_median: float,
    least_slope: float,
    origin: _Floats,
) -> tuple[_Floats, NDArray[np.int8], NDArray[np.int32], NDArray[np.int32]]: ...
def sketch_regions(
    parent: NDArray[np.int32], measures: _Floats, median: float, origin: _Floats
) -> _Floats: ...
def squash(values: _Floats) -> None: ...
