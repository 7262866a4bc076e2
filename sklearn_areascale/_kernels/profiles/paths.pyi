import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]
_Indices = NDArray[np.int32]

def trace_paths(
    parent: _Indices, thickness: _Floats, place: _Floats, shapes: _Floats, n_areas: int, prior_weight: float
) -> _Floats: ...
def drop_slices(cell: _Indices, mass: _Floats, place: _Floats, shapes: _Floats, sums: _Floats) -> None: ...
def sum_rows(cell: _Indices, node: _Indices, table: _Floats, sums: _Floats) -> None: ...
