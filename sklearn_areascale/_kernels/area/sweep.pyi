from typing import Any

import numpy as np
from numpy.typing import NDArray

def sweep(
    levels: NDArray[Any],
    hills: NDArray[np.int32],
    areas: NDArray[np.int64] | None,
    are_runs: bool,
    link_levels: NDArray[Any],
    link_ends: NDArray[np.int32],
    follows: NDArray[np.int32],
    n_seam_hills: int,
    threshold: int,
) -> tuple[
    NDArray[Any], tuple[NDArray[Any], NDArray[np.int32], NDArray[np.int64], NDArray[Any], NDArray[np.int32]]
]: ...
