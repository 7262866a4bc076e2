from typing import Any

import numpy as np
from numpy.typing import NDArray

_Indices = NDArray[np.int32]

def flatten_extrema(
    level: NDArray[Any], width: _Indices, before: _Indices, after: _Indices, n_samples: int
) -> tuple[_Indices, _Indices, _Indices]: ...
