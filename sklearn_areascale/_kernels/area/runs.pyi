from typing import Any

import numpy as np
from numpy.typing import NDArray

def find_runs(
    keys: NDArray[Any], hills: NDArray[np.int32]
) -> tuple[NDArray[Any], NDArray[np.int32]] | None: ...
