import numpy as np
from numpy.typing import NDArray

_Indices = NDArray[np.int32]
_Reals = NDArray[np.float64]

def merge_levels(parent: _Indices, count: NDArray[np.int64], step: _Reals, ratio: _Reals) -> _Reals: ...
def sum_shortfalls(
    levels: _Reals, counts: _Reals, slots: _Indices, bounds: _Reals, starts: _Indices, stops: _Indices
) -> _Reals: ...
