import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]
_Ints = NDArray[np.int32]

def measure_components(
    levels: _Ints,
    node_map: _Ints,
    shape: NDArray[np.intp],
    sides: NDArray[np.float64],
    parent: _Ints,
    level: _Ints,
    step: float,
    least_inertia: float,
) -> tuple[_Floats, _Floats, _Floats, _Ints]: ...
