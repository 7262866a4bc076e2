import numpy as np
from numpy.typing import NDArray

def best_nodes(parent: NDArray[np.int32], score: NDArray[np.float64]) -> NDArray[np.bool_]: ...
def find_moves(
    labels: NDArray[np.int32],
    levels: NDArray[np.float32],
    pixels: NDArray[np.intp],
    neighbours: NDArray[np.intp],
    window: NDArray[np.intp],
    share: float,
) -> NDArray[np.intp]: ...
def make_moves(labels: NDArray[np.int32], moves: NDArray[np.intp], neighbours: NDArray[np.intp]) -> None: ...
