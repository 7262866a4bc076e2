import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from .maps import Reader

_Floats = NDArray[np.float32]
_Places = NDArray[np.intp]

@disjoint_base
class Cells(Reader):
    def __init__(
        self, cells: _Floats, shape: _Places, shifts: _Places, pixels: _Places, columns: _Places
    ) -> None: ...
