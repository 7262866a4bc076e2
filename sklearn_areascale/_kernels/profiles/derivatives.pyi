import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from .maps import Reader

_Floats = NDArray[np.float32]
_Places = NDArray[np.intp]

@disjoint_base
class Derivatives(Reader):
    def __init__(
        self,
        smooth: _Floats,
        finer: _Floats,
        shape: _Places,
        sigmas: _Floats,
        pixels: _Places,
        columns: _Places,
    ) -> None: ...
    def add_moments(self, shifts: _Places, means: _Floats) -> None: ...

def summarise(means: _Floats, ndim: int, epsilon: float, columns: _Floats) -> None: ...
