from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Rows: TypeAlias = NDArray[Any]
_Doubles: TypeAlias = NDArray[np.float64]

def pulled_sums(
    rows: _Rows, weights: _Doubles, centres: _Doubles, scale: float, manhattan: bool, m: float, sums: _Doubles
) -> float: ...
def pulls(
    rows: _Rows, weights: _Doubles, centres: _Doubles, scale: float, manhattan: bool, m: float, out: _Doubles
) -> None: ...
def median_rows(order: NDArray[np.intp], pulls: _Doubles, halves: _Doubles) -> NDArray[np.intp]: ...
def memberships(
    rows: _Rows, centres: _Doubles, scale: float, manhattan: bool, m: float, out: _Doubles
) -> None: ...
def costs(rows: _Rows, centres: _Doubles, scale: float, manhattan: bool, out: _Doubles) -> None: ...
def nearest(
    rows: _Rows, centres: _Doubles, scale: float, manhattan: bool, out: NDArray[np.int32]
) -> None: ...
