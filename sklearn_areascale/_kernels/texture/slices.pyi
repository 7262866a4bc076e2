import numpy as np
from numpy.typing import NDArray

__pyx_capi__: dict[str, object]

def bin_areas() -> NDArray[np.float64]: ...
