from typing import Any, final

import numpy as np
from numpy.typing import NDArray

@final
class Sieve:
    def __init__(
        self,
        keys: NDArray[np.uint64],
        place: NDArray[np.uint8],
        shape: NDArray[np.int64],
        steps: NDArray[np.int64],
        are_floats: bool,
        levels: NDArray[np.longdouble] | None,
    ) -> None: ...
    def run(
        self,
        bright: NDArray[np.floating[Any]],
        dark: NDArray[np.floating[Any]],
        n_valid: int,
        open_first: bool,
    ) -> None: ...
