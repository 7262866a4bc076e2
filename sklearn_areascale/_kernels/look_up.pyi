from typing import Any

import numpy as np
from numpy.typing import NDArray

def look_up(table: NDArray[Any], offset: int, indices: NDArray[np.int32], out: NDArray[Any]) -> None: ...
