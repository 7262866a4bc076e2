import numpy as np
from numpy.typing import NDArray

def choose_apart(
    corners: NDArray[np.int32],
    offsets: NDArray[np.int32],
    spans: NDArray[np.int64],
    n_samples: int,
    most_overlap: float,
    canvas: NDArray[np.int32],
) -> NDArray[np.bool_]: ...
def read_rivals(
    corners: NDArray[np.int32],
    offsets: NDArray[np.int32],
    spans: NDArray[np.int64],
    n_samples: int,
    scores: NDArray[np.uint8],
    n_rivals: NDArray[np.int64],
    least_gain: float,
    canvas: NDArray[np.uint8],
) -> NDArray[np.float32]: ...
def commonest_label(
    corners: NDArray[np.int32],
    offsets: NDArray[np.int32],
    spans: NDArray[np.int64],
    n_samples: int,
    canvas: NDArray[np.int32],
    areas: NDArray[np.float64],
) -> tuple[NDArray[np.int32], NDArray[np.float32]]: ...
def read_means(
    corners: NDArray[np.int32],
    offsets: NDArray[np.int32],
    spans: NDArray[np.int64],
    n_samples: int,
    canvas: NDArray[np.float32],
) -> NDArray[np.float32]: ...
