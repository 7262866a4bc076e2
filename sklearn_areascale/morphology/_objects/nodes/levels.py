"""The grey levels that objects are sought in: free of specks, and of the image's dtype and unit."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...._core.arrays import Doubles, Floats
from ...._core.heights import shares_of_range
from ...._core.image import Image
from ..._filters import area_closing, area_opening

# Levels are rounded to this many steps, so that every dtype and unit gives the same ones.
N_STEPS = 2**16 - 1


class Levels(NamedTuple):
    """From -0.5 to 0.5. A masked pixel copies the nearest that is not, so no filter sees an edge there."""

    cleaned: Floats
    # With the specks, clipped to that range. They show how noisy the image is.
    specked: Floats


def speck_area(ndim: int) -> int:
    """By default, fewer pixels than this are noise: 3 in a signal, 6 in an image and 12 in a volume."""
    return 3 * 2 ** max(ndim - 1, 0)


def read_levels(image: Image, speck: int) -> Levels | None:
    """Remove bright and dark specks of under `speck` pixels, and rescale. None if one level is left."""
    # Corners connect here, or a thin diagonal line would be a row of specks.
    opened, closed = (
        np.asarray(remove(image, speck, image.data.ndim))  # type: ignore[arg-type]
        for remove in (area_opening, area_closing)
    )
    both = np.stack([np.where(opened < image.data, opened, closed), image.data])
    if image.valid is not None:
        nearest = ndimage.distance_transform_edt(~image.valid, return_distances=False, return_indices=True)
        both = both[:, *nearest]
    low, high = both[0].min(), both[0].max()
    if low == high:
        return None
    between = (both[0] > low) & (both[0] < high)
    inner = both[0].min(where=between, initial=high), both[0].max(where=between, initial=low)
    if inner[0] < inner[1]:
        # A no-data value would leave all others one level, so each end lies at most their range from them.
        with np.errstate(over="ignore", invalid="ignore"):
            gaps = np.diff(np.array([low, *inner, high], np.longdouble))
            below, above = np.fmin(gaps[::2] / gaps[1], 1).astype(float) if gaps[1] else (1.0, 1.0)
        shares = _shares(both.clip(*inner))
        shares[both <= low] -= below
        shares[both >= high] += above
        shares += below
        shares /= 1 + below + above
    else:
        shares = _shares(both.clip(low, high))
        if between.any() and not 0.01 < shares[0][between][0] < 0.99:
            # Of three levels, likewise.
            shares = ((both > low) * 1.0 + (both >= high)) / 2
    steps = np.rint(shares * N_STEPS, out=shares).astype(np.float32)
    return Levels(*(steps - np.float32(N_STEPS / 2)) / np.float32(N_STEPS))


def _shares(values: NDArray[Any]) -> Doubles:
    shares = shares_of_range(values.ravel())[0]
    shares /= shares.max()
    return shares.reshape(values.shape)
