import numpy as np
from numpy.typing import NDArray

def bin_areas() -> NDArray[np.float64]: ...
