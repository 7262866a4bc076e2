import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int32]

def label_edge_hills(levels: Indices, edges: Indices, strides: Indices) -> tuple[Indices, int]: ...
def link_edge_hills(
    label: Indices, edges: Indices, strides: Indices
) -> tuple[NDArray[np.uint32], Indices]: ...
