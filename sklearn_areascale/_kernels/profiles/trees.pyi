import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from .maps import Reader

_Floats = NDArray[np.float32]
_Places = NDArray[np.intp]

@disjoint_base
class Forest:
    def __init__(self, columns: NDArray[np.int32], thresholds: _Floats, leaves: _Floats) -> None: ...
    def add_scores(self, readers: list[Reader], places: _Places, scores: _Floats) -> None: ...
