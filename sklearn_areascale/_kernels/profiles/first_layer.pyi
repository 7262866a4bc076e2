import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from .cells import Cells
from .maps import Reader

_Floats = NDArray[np.float32]
_Places = NDArray[np.intp]

@disjoint_base
class Inputs:
    def __init__(self, columns: _Places, centre: _Floats, reach: _Floats, weights: _Floats) -> None: ...

@disjoint_base
class NodeSums(Reader):
    def __init__(self, table: _Floats, nodes: NDArray[np.int32], pixels: _Places, inputs: Inputs) -> None: ...

@disjoint_base
class CellSums(Cells):
    def __init__(
        self,
        readers: list[Reader],
        inputs: Inputs,
        coarser: list[Reader],
        shape: _Places,
        shifts: _Places,
        pixels: _Places,
    ) -> None: ...
