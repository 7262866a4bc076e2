import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]

def add_scores(
    rows: _Floats, columns: NDArray[np.int32], thresholds: _Floats, leaves: _Floats, scores: _Floats
) -> None: ...
