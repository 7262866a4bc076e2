"""The granulometry up to scale 1000 against mmcfilters' cascade: python -m benchmarks.granulometry"""

from collections.abc import Iterator
from functools import partial

import mmcfilters
import numpy as np
from skimage import data

from sklearn_areascale.morphology import granulometry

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


def measure() -> Iterator[Row]:
    """One row for each image, on one thread."""
    for name in ("camera", "coins", "grass"):
        image = getattr(data, name)()
        np.testing.assert_allclose(granulometry(image, MAX_SCALE), their_curve(image), rtol=1e-12)
        times = best_times(partial(their_cascade, image), partial(granulometry, image, MAX_SCALE), seconds=4)
        yield Row(f"granulometry to scale {MAX_SCALE}, {name}", "mmcfilters", *times)


if __name__ == "__main__":
    print_rows(measure())
