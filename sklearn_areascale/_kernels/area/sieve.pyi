from typing import Any, final

import numpy as np
from numpy.typing import NDArray

@final
class Sieve:
    def __init__(
        self,
        keys: NDArray[np.uint64],
        is_outside: NDArray[np.uint8],
        offsets: NDArray[np.int64],
        are_floats: bool,
        values: NDArray[np.longdouble] | None,
    ) -> None: ...
    def run(self, curve: NDArray[np.floating[Any]], n_pixels: int, open_first: bool) -> None: ...
