import numpy as np
from numpy.typing import NDArray

_Bytes = NDArray[np.uint8]

def quantise(values: NDArray[np.float64], low: float, high: float) -> tuple[_Bytes, float, float, int]: ...
def high_pass(
    levels: _Bytes, valid: _Bytes, shifts: NDArray[np.int64], deviation: float
) -> tuple[_Bytes, float]: ...
def gradient(
    levels: NDArray[np.uint8], valid: NDArray[np.uint8], shifts: NDArray[np.int64], unit: float
) -> tuple[NDArray[np.uint8], float]: ...
