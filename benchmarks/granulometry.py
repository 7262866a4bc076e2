"""The granulometry against mmcfilters, and on volumes of two sizes: python -m benchmarks.granulometry"""

from collections.abc import Iterator
from functools import partial

import mmcfilters
import numpy as np
from scipy.ndimage import gaussian_filter

from sklearn_areascale.morphology import granulometry

from .photographs import photographs
from .timing import Row, best_times, print_rows

MAX_SCALE = 1000
# mmcfilters removes components of at most its threshold, so threshold s leads from scale s to s + 1.
THRESHOLDS = range(1, MAX_SCALE)


def their_cascade(image):
    """Every scale in one call, which is their fastest form, although it gives only the last image."""
    return mmcfilters.CasfComponentTrees(image, radius=1.0).filter(THRESHOLDS)


def their_curve(image):
    """The same cascade a scale at a time, to check the results. It is not timed."""
    cascade, curve = mmcfilters.CasfComponentTrees(image, radius=1.0), [0.0]
    fine = image.astype(np.int16)
    for threshold in THRESHOLDS:
        coarse = cascade.filter([threshold]).astype(np.int16)
        curve.append(np.abs(coarse - fine).mean())
        fine = coarse
    np.testing.assert_array_equal(fine, their_cascade(image))
    return curve


def rate_kept() -> Row:
    """The time for 215^3 voxels of smooth noise, beside what it would be at the rate for 100^3."""
    rng = np.random.default_rng(0)
    small, large = (gaussian_filter(rng.standard_normal((side,) * 3, np.float32), 3) for side in (100, 215))
    seconds = best_times(partial(granulometry, small), partial(granulometry, large))
    work = "granulometry of 215^3 voxels, smooth float32 noise"
    return Row(work, "our rate at 100^3", seconds[0] * large.size / small.size, seconds[1])


def measure() -> Iterator[Row]:
    """One row for each photograph, and one for the volumes, on one thread."""
    images = photographs()
    for name in ("camera", "astronaut", "gravel", "grass"):
        image = images[name]
        np.testing.assert_allclose(granulometry(image, MAX_SCALE), their_curve(image), rtol=1e-12)
        times = best_times(partial(their_cascade, image), partial(granulometry, image, MAX_SCALE), seconds=4)
        yield Row(f"granulometry to scale {MAX_SCALE}, {name}", "mmcfilters", *times)
    yield rate_kept()


if __name__ == "__main__":
    print_rows(measure())
