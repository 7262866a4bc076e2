"""Fast indexing of a table that has one value for each zone or node."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.keys import has_keys
from .._kernels import look_up as kernels
from ._hills import Indices


def look_up(
    table: NDArray[Any], indices: Indices, *, fill: Any = None, out: NDArray[Any] | None = None
) -> NDArray[Any]:
    """`table[indices]`, for indices that are known to be in range. With a `fill`, index -1 gives `fill`."""
    offset = int(fill is not None)
    if offset:
        table, values = np.full(len(table) + 1, fill, table.dtype), table
        table[1:] = values
    out = np.empty(indices.shape, table.dtype) if out is None else out
    if has_keys(table.dtype):
        bits = f"u{table.itemsize}"
        kernels.look_up(table.view(bits), offset, indices.ravel(), out.reshape(-1).view(bits))
    else:
        out[...] = table[indices + offset]
    return out
