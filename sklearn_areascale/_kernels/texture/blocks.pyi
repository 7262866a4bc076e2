import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]
_Doubles = NDArray[np.float64]

def taper_blocks(
    levels: NDArray[np.uint8],
    valid: NDArray[np.uint8] | None,
    corners: NDArray[np.int64],
    rows: NDArray[np.int64],
    taper: _Floats,
    deviation: float,
) -> tuple[_Floats, _Doubles]: ...
def add_amplitudes(spectra: _Floats, weights: _Doubles, floor: float, moments: _Doubles) -> _Floats: ...
