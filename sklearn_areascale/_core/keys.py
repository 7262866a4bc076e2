"""Order-preserving maps between grey levels and the unsigned integers that the kernels compare."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.unsignedinteger[Any]]


def has_keys(dtype: np.dtype[Any]) -> bool:
    """Whether a value's key follows from its bits alone. Long doubles are ranked instead."""
    return dtype.itemsize <= 8


def rank(data: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.uint32]]:
    """The distinct values in ascending order, and each pixel's place among them."""
    values, ranks = np.unique(data, return_inverse=True)
    return values, ranks.reshape(data.shape).astype(np.uint32)


def to_keys(data: NDArray[Any], reverse: bool = False) -> Keys:
    """C-contiguous keys in the order of `data`, or in the reverse order. May share memory with `data`."""
    if not has_keys(data.dtype):
        data = rank(data)[1]
    native = data
    if not (data.dtype.isnative and data.flags.c_contiguous and data.flags.aligned):
        native = data.astype(data.dtype.newbyteorder("="), order="C")
    keys = native.view(f"u{native.itemsize}")
    if native.dtype.kind == "b":
        # Pillow stores True as 255.
        keys = np.minimum(keys, 1)
    elif native.dtype.kind == "i":
        keys = keys ^ _top_bit(keys)
    elif native.dtype.kind == "f":
        # The top bit plus or minus the magnitude, so that the two zeros get one key.
        keys = _swap_sign_convention(keys)
        keys ^= _top_bit(keys)
    return ~keys if reverse else keys


def from_keys(keys: Keys, dtype: np.dtype[Any], reverse: bool = False) -> NDArray[Any]:
    """The values, in native byte order, that `to_keys` gives these keys. Zero comes back positive."""
    keys = ~keys if reverse else keys
    if dtype.kind == "i":
        keys = keys ^ _top_bit(keys)
    elif dtype.kind == "f":
        keys = _swap_sign_convention(keys ^ _top_bit(keys))
    return keys.view(dtype.newbyteorder("="))


def _top_bit(keys: Keys) -> np.unsignedinteger[Any]:
    return keys.dtype.type(1 << (8 * keys.itemsize - 1))


def _swap_sign_convention(bits: Keys) -> Keys:
    """Turn sign and magnitude into two's complement, or back."""
    negative = (bits.view(f"i{bits.itemsize}") >> (8 * bits.itemsize - 1)).view(bits.dtype)
    swapped = negative >> 1
    swapped ^= bits
    swapped -= negative
    return swapped


def has_plus_zero(data: NDArray[Any], valid: NDArray[np.bool_] | None) -> bool:
    """Whether an unmasked pixel is +0.0, as opposed to -0.0."""
    return bool(np.any((data == 0) & ~np.signbit(data), where=True if valid is None else valid))


def restore_zeros(results: NDArray[Any], data: NDArray[Any], plus_zero: bool) -> None:
    """Give the zeros in a stack of filtered images the signs that their keys lost.

    A pixel that was zero keeps its sign. One that became zero is positive if the image has a `plus_zero`.
    """
    was_zero = data == 0
    if plus_zero and has_keys(data.dtype) and not np.any(was_zero & np.signbit(data)):
        return
    for result in results:
        is_zero = result == 0
        result[is_zero] = 0.0 if plus_zero else -0.0
        np.copyto(result, data, where=is_zero & was_zero)
