import numpy as np
from numpy.typing import NDArray

_Indices = NDArray[np.int32]

def label_edge_hills(levels: _Indices, edges: _Indices, strides: _Indices) -> tuple[_Indices, int]: ...
def link_edge_hills(
    label: _Indices, edges: _Indices, strides: _Indices
) -> tuple[NDArray[np.uint32], _Indices]: ...
