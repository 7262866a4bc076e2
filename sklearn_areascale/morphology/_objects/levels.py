"""The grey levels that objects are sought in: free of specks, and of the image's dtype and unit."""

import numpy as np
from scipy import ndimage

from ..._core.arrays import Doubles, Floats
from ..._core.heights import shares_of_range
from ..._core.image import Image
from .._filters import area_closing, area_opening

# Levels are rounded to this many steps, so that every dtype and unit gives the same ones.
N_STEPS = 2**16 - 1


def read_levels(image: Image, speck: int) -> Floats | None:
    """Levels from -0.5 to 0.5, without bright or dark specks of under `speck` pixels. None if all are equal.

    A masked pixel copies the nearest that is not, so that no filter sees an edge there.
    """
    # Corners connect here, or a thin diagonal line would be a row of specks.
    opened, closed = (
        np.asarray(remove(image, speck, image.data.ndim))  # type: ignore[arg-type]
        for remove in (area_opening, area_closing)
    )
    cleaned = np.where(opened < image.data, opened, closed)
    if image.valid is not None:
        nearest = ndimage.distance_transform_edt(~image.valid, return_distances=False, return_indices=True)
        cleaned = cleaned[tuple(nearest)]
    low, high = cleaned.min(), cleaned.max()
    if low == high:
        return None
    between = (cleaned > low) & (cleaned < high)
    inner = cleaned.min(where=between, initial=high), cleaned.max(where=between, initial=low)
    if inner[0] < inner[1]:
        # A no-data value would leave all others one level, so each end lies at most their range from them.
        shares = _shares(cleaned.clip(*inner))
        with np.errstate(over="ignore"):
            ends = np.diff(np.array([low, *inner, high], np.longdouble))
            below, above = np.minimum(ends[::2] / ends[1], 1).astype(float) if ends[1] else (1.0, 1.0)
        shares[cleaned == low] -= below
        shares[cleaned == high] += above
        cleaned = shares
    return (np.rint(_shares(cleaned) * N_STEPS) - N_STEPS / 2).astype(np.float32) / np.float32(N_STEPS)


def _shares(values: np.ndarray) -> Doubles:
    shares = shares_of_range(values.ravel())[0]
    return (shares / shares.max()).reshape(values.shape)
