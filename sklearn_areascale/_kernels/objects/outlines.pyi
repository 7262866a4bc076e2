import numpy as np
from numpy.typing import NDArray

def find_moves(
    labels: NDArray[np.int32],
    levels: NDArray[np.float32],
    pixels: NDArray[np.intp],
    neighbours: NDArray[np.intp],
    window: NDArray[np.intp],
    signs: NDArray[np.float32],
    share: float,
    stiffness: float,
) -> tuple[NDArray[np.intp], NDArray[np.int32]]: ...
