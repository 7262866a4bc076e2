"""Remove *specks*, the components of up to three pixels, without finding any hills.

That is the whole filter at the smallest thresholds. At any other it changes nothing in the result, since a
larger opening absorbs a smaller one, but it leaves a photograph a third as many hills.
"""

import math
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.image import Image
from ..._core.keys import from_keys, to_keys
from ..._core.threads import Mapper
from ..._kernels.area import specks as kernels
from .tiles import AreaFilter, cut_into_tiles

LARGEST_SPECK = 3
N_SAMPLES = 400
# On fewer pixels, one more pass costs more than any number of hills.
LEAST_PIXELS = 2**15


def can_remove_specks(image: Image, connectivity: int) -> bool:
    """Whether the kernel's rule holds, and no region is a speck itself."""
    is_plain = connectivity == 1 and image.valid is None
    return is_plain and image.data.size > LARGEST_SPECK and image.data.ndim <= 3


def has_many_specks(data: NDArray[Any], closing: bool) -> bool:
    """Whether removing the specks first is likely to save time, from a sample of the pixels."""
    if data.size < LEAST_PIXELS:
        return False
    values = (data.ravel() if data.flags.c_contiguous else data.flat)[_samples(data.shape)]
    extremes: list[int] = (values.argmin(axis=1) if closing else values.argmax(axis=1)).tolist()
    # On bytes, the pass pays if one pixel in a hundred is a speck. Wider values need many more.
    return extremes.count(len(values[0]) - 1) > N_SAMPLES * data.itemsize**2 / 100


@lru_cache(maxsize=16)
def _samples(shape: tuple[int, ...]) -> NDArray[np.intp]:
    """A row of flat indices for each of some scattered pixels: its neighbours, and last itself."""
    strides = [math.prod(shape[axis + 1 :]) for axis, side in enumerate(shape) if side > 1]
    offsets = np.array([*strides, *(-stride for stride in strides), 0])
    size = math.prod(shape)
    return (offsets + np.random.default_rng(0).integers(size, size=(N_SAMPLES, 1))) % size


def remove_specks(data: NDArray[Any], step: AreaFilter, out: NDArray[Any], mapper: Mapper) -> None:
    """Filter at the step's threshold, or at 4 pixels if that is less. `out` may be `data` itself."""

    def filter_tile(window: tuple[slice, ...]) -> None:
        wide = tuple(slice(max(cut.start - LARGEST_SPECK, 0), cut.stop + LARGEST_SPECK) for cut in window)
        inner = tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(window, wide, strict=True))
        keys = to_keys(data[wide], step.closing)
        volume = keys.reshape([1, 1, *(side for side in keys.shape if side > 1)][-3:])
        opened = kernels.remove_specks(volume, min(step.threshold, LARGEST_SPECK + 1)).reshape(keys.shape)
        out[window] = from_keys(opened[inner], out.dtype, step.closing)

    # In place, the tiles take turns. That a margin may have been filtered already changes nothing.
    in_turn = np.may_share_memory(data, out)
    list((map if in_turn else mapper)(filter_tile, product(*cut_into_tiles(data.shape))))
