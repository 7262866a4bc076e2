from typing import Any

import numpy as np
from numpy.typing import NDArray

def scatter(
    target: NDArray[np.int32], values: NDArray[Any], totals: NDArray[Any], operation: int
) -> None: ...
def pass_down(parent: NDArray[np.int32], values: NDArray[Any], operation: int) -> None: ...
def preorder(parent: NDArray[np.int32]) -> tuple[NDArray[np.int32], NDArray[np.int32]]: ...
