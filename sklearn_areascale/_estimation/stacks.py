"""Taking a stack of images or label maps apart, wherever it is held."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.image import is_lazy, is_on_disk


class _Layer:
    """One image of a stack on disk, which loads only what is sliced from it."""

    def __init__(self, stack: Any, index: int) -> None:
        self.stack, self.index = stack, index
        self.shape, self.ndim, self.dtype, self.chunks = stack.shape[1:], stack.ndim - 1, stack.dtype, None

    def __getitem__(self, box: tuple[slice, ...]) -> NDArray[Any]:
        return self.stack[(self.index, *box)]

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.asarray(self[()], dtype)


def unwrap(array: Any) -> Any:
    """xarray keeps its Dask array in `data`."""
    return array.data if is_lazy(array) and hasattr(array, "dims") else array


def layers(stack: Any) -> list[Any]:
    """The items along the first axis. Those of a Dask or Zarr array are not loaded."""
    if is_on_disk(stack):
        return [_Layer(stack, index) for index in range(stack.shape[0])]
    return [stack[index] for index in range(len(stack))] if is_lazy(stack) else list(np.asanyarray(stack))
