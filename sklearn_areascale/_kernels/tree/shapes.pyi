import numpy as np
from numpy.typing import NDArray

_Indices = NDArray[np.int32]
_Reals = NDArray[np.float64]

def count_own(nodes: _Indices, n_nodes: int) -> _Indices: ...
def find_joints(before: _Indices, after: _Indices, parent: _Indices, head: _Indices) -> _Indices: ...
def add_inner_faces(joints: _Indices, run: int, period: int, face_size: float, sizes: _Reals) -> None: ...
def add_outlines(
    before: _Indices,
    after: _Indices,
    joints: _Indices,
    run: int,
    period: int,
    level: _Reals,
    low: float,
    high: float,
    face_size: float,
    sums: _Reals,
) -> float: ...
def own_moments(node_map: _Indices, row_start: _Reals, step: float, n_nodes: int) -> _Reals: ...
def merge_moments(parent: _Indices, count: NDArray[np.int64], moments: _Reals) -> tuple[_Reals, _Reals]: ...
