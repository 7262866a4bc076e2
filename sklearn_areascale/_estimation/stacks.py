"""Taking a stack of images or label maps apart, wherever it is held, and joining maps again."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.image import is_lazy, is_on_disk


class _Layer:
    """One image of a stack on disk, which loads only what is sliced from it."""

    def __init__(self, stack: Any, index: int, axis: int) -> None:
        self.stack, self.index, self.axis = stack, index, axis
        self.shape = (*stack.shape[:axis], *stack.shape[axis + 1 :])
        self.ndim, self.dtype, self.chunks = len(self.shape), stack.dtype, None

    def __getitem__(self, box: tuple[slice, ...]) -> NDArray[Any]:
        return self.stack[(*box[: self.axis], self.index, *box[self.axis :])]

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.asarray(self[(slice(None),) * self.ndim], dtype)


def unwrap(array: Any) -> Any:
    """xarray keeps its Dask array in `data`."""
    return array.data if is_lazy(array) and hasattr(array, "dims") else array


def layers(stack: Any, axis: int = 0) -> list[Any]:
    """The items along an axis. Those of a Dask or Zarr array are not loaded."""
    if is_on_disk(stack):
        return [_Layer(stack, index, axis) for index in range(stack.shape[axis])]
    stack = stack if is_lazy(stack) else np.asanyarray(stack)
    return [stack[(*[slice(None)] * axis, index)] for index in range(stack.shape[axis])]


def stack(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    """As `numpy.stack`, but masks are kept."""
    return np.ma.stack(arrays) if any(map(np.ma.isMaskedArray, arrays)) else np.stack(arrays)


class _Joinable:
    """Maps that `cross_val_predict` can join.

    It joins its folds with `numpy.concatenate`, which refuses maps of different sizes, and drops masks. Every
    other NumPy call works as usual.
    """

    def __array_function__(self, func: Callable[..., Any], types: Any, args: Any, kwargs: Any) -> Any:
        is_join = func is np.concatenate and len(args) == 1 and not kwargs
        if not is_join or not all(isinstance(fold, _Joinable) for fold in args[0]):
            return np.empty(0).__array_function__(func, (np.ndarray,), args, kwargs)
        maps = [one for fold in args[0] for one in fold]
        return stack(maps) if len({np.shape(one) for one in maps}) == 1 else np.fromiter(maps, dtype=object)


class MapList(_Joinable, list[NDArray[Any]]):
    """A list of maps."""


class MaskedStack(_Joinable, np.ma.MaskedArray):
    """A stack of masked maps."""
