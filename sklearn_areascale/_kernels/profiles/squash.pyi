import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]

def squash(rows: _Floats, centre: _Floats, reach: _Floats, out: _Floats) -> None: ...
