import numpy as np
from numpy.typing import NDArray

SPARE: int

def find_moves(
    labels: NDArray[np.int32],
    levels: NDArray[np.float32],
    pixels: NDArray[np.intp],
    neighbours: NDArray[np.intp],
    rows: NDArray[np.intp],
    width: int,
    signs: NDArray[np.float32],
    share: float,
    stiffness: float,
) -> tuple[NDArray[np.intp], NDArray[np.int32]]: ...
