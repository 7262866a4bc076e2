from typing import Any

import numpy as np
from numpy.typing import NDArray

def sort_descending(keys: NDArray[Any], items: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]: ...
def number_in_order(order: NDArray[np.int32], counts: NDArray[np.uint8]) -> NDArray[np.int32]: ...
