import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]

def combine_lines(source: _Floats, factor: int, taps: NDArray[np.float64]) -> _Floats: ...
def divide_rows(rows: _Floats, divisors: _Floats) -> None: ...
