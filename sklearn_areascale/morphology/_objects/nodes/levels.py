"""The grey levels that objects are sought in: free of specks, and of the image's dtype and unit."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...._core.arrays import Doubles, Floats
from ...._core.heights import check_height_range, float_heights
from ...._core.image import Image
from ...._core.threads import Mapper
from ..._filters import area_closing, area_opening

# Levels are rounded to this many steps, so that every dtype and unit gives the same ones.
N_STEPS = 2**16 - 1
# Pixels that stay in the cache while they are rescaled.
_BLOCK = 2**16


class Levels(NamedTuple):
    """From -0.5 to 0.5. A masked pixel copies the nearest that is not, so no filter sees an edge there."""

    cleaned: Floats
    # With the specks, clipped to that range. They show how noisy the image is.
    specked: Floats


def speck_area(ndim: int) -> int:
    """By default, fewer pixels than this are noise: 3 in a signal, 6 in an image and 12 in a volume."""
    return 3 * 2 ** max(ndim - 1, 0)


def read_levels(image: Image, speck: int, mapper: Mapper = map) -> Levels | None:
    """Remove bright and dark specks of under `speck` pixels, and rescale. None if one level is left."""
    # Corners connect here, or a thin diagonal line would be a row of specks.
    opened, closed = mapper(
        lambda remove: np.asarray(remove(image, speck, image.data.ndim)), (area_opening, area_closing)
    )
    cleaned, specked = np.asarray(np.where(opened < image.data, opened, closed)), image.data
    del opened, closed
    if image.valid is not None:
        nearest = ndimage.distance_transform_edt(~image.valid, return_distances=False, return_indices=True)
        cleaned, specked = (each[tuple(nearest)] for each in (cleaned, specked))
    low, high = cleaned.min(), cleaned.max()
    if low == high:
        return None
    inner = np.where(cleaned > low, cleaned, high).min(), np.where(cleaned < high, cleaned, low).max()
    rescale: Callable[[NDArray[Any]], Floats] = partial(_rescale, low, *inner, high)
    if cleaned.dtype.kind == "u" and cleaned.itemsize <= 2:
        rescale = rescale(np.arange(int(specked.max()) + 1, dtype=cleaned.dtype)).take
    levels = np.concatenate(
        list(mapper(rescale, np.array_split(cleaned.ravel(), 1 + cleaned.size // _BLOCK)))
    )
    specks, with_specks = np.flatnonzero(specked != cleaned), levels.copy()
    with_specks[specks] = rescale(specked.ravel()[specks])
    return Levels(levels.reshape(cleaned.shape), with_specks.reshape(cleaned.shape))


def _rescale(low: Any, second: Any, last_but_one: Any, high: Any, values: NDArray[Any]) -> Floats:
    """The first four are the image's two least levels and its two greatest."""
    if second < last_but_one:
        # A no-data value would leave all others one level, so each end lies at most their range from them.
        with np.errstate(over="ignore", invalid="ignore"):
            gaps = np.diff(np.array([low, second, last_but_one, high], np.longdouble))
            below, above = np.fmin(gaps[::2] / gaps[1], 1).astype(float) if gaps[1] else (1.0, 1.0)
        shares = _shares(values, second, last_but_one)
        shares[values <= low] -= below
        shares[values >= high] += above
        shares += below
        shares /= 1 + below + above
    elif second == last_but_one and not 0.01 < _shares(np.array([second]), low, high)[0] < 0.99:
        # Of three levels, likewise.
        shares = ((values > low) * 1.0 + (values >= high)) / 2
    else:
        shares = _shares(values, low, high)
    steps = np.rint(shares * N_STEPS, out=shares).astype(np.float32)
    return (steps - np.float32(N_STEPS / 2)) / np.float32(N_STEPS)


def _shares(values: NDArray[Any], low: Any, high: Any) -> Doubles:
    """From 0 at `low` and below to 1 at `high` and above."""
    ends = np.array([low, high])
    check_height_range(ends)
    return (float_heights(values.clip(low, high), ends[:1]) / float_heights(ends[1:], ends[:1])).astype(float)
