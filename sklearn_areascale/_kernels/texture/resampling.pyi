import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]

def spline_coefficients(plane: _Floats) -> _Floats: ...
def resample(
    plane: _Floats, matrix: NDArray[np.float64], corner: NDArray[np.float64], is_cubic: bool, result: _Floats
) -> None: ...
