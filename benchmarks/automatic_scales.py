"""GranulometrySampler into FuzzyCMeans, with no scale given: python -m benchmarks.automatic_scales

Beside it stand scales set from the true areas, and a 3 x 3 median filter. The real images need the folder
named by SKLEARN_AREASCALE_DATA.
"""

import math
import warnings

import numpy as np
from scipy.ndimage import median_filter
from skimage.measure import label

from sklearn_areascale import AOCScaleSpace, FuzzyCMeans, GranulometrySampler
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import clustering_accuracy, mean_iou

from .real_sets import REAL_SETS, data_folder, load_set
from .scenes import (
    load_nuclei,
    make_blood_cells,
    make_part,
    make_random_coins,
    make_varied_objects,
    under_a_ramp,
    with_impulse_noise,
)
from .tables import write_table

SEEDS = range(1000, 1050)


def lit_unevenly(pairs, rise):
    return [(under_a_ramp(image, rise, angle), labels) for angle, (image, labels) in enumerate(pairs)]


def examples():
    """The name and the pairs (image, labels) of each row."""
    coins = [make_coins(dark=seed % 2, random_state=seed) for seed in SEEDS]
    sparse = [make_coins((1000, 1000), counts=3, dark=seed % 2, random_state=seed) for seed in SEEDS[:10]]
    yield "coins of 290 and 670 pixels", coins
    yield "those under a ramp of 100 levels", lit_unevenly(coins, 100)
    yield "three of each in a megapixel", sparse
    yield "those under a ramp of 30 levels", lit_unevenly(sparse, 30)
    for n_sizes in (2, 3):
        yield f"coins of {n_sizes} random radii", [make_random_coins(n_sizes, seed) for seed in SEEDS]
    for n_sizes in (1, 2, 3):
        yield f"varied objects, {n_sizes + 1} classes", [make_varied_objects(n_sizes, seed) for seed in SEEDS]
    yield "blood cells with highlights", [make_blood_cells(seed) for seed in SEEDS[:10]]
    yield "part, 5 % noise", with_impulse_noise([make_part(seed) for seed in SEEDS[:10]])
    nuclei = load_nuclei()
    yield "nuclei (real)", nuclei
    yield "nuclei, 5 % noise (real)", with_impulse_noise(nuclei)


def informed_scales(truth):
    """A quarter of the smallest class's median area, and the geometric means of successive classes' areas."""
    areas = [np.median(np.bincount(label(truth == kind).ravel())[1:]) for kind in range(1, truth.max() + 1)]
    return [areas[0] / 4, *np.sqrt(np.multiply(areas[:-1], areas[1:]))]


def cluster(table, n_classes):
    return FuzzyCMeans(n_classes, random_state=0).fit_predict(table)


def median_table(image):
    return median_filter(image, 3, axes=(0, 1)).reshape(math.prod(image.shape[:2]), -1)


def accuracies(image, truth):
    """In percent: with automatic scales, with informed ones, and with the median filter."""
    n_classes = truth.max() + 1
    steps = GranulometrySampler(n_classes), AOCScaleSpace(informed_scales(truth))
    tables = *(step.fit_transform(image) for step in steps), median_table(image)
    return [100 * clustering_accuracy(truth.ravel(), cluster(table, n_classes)) for table in tables]


def ious(image, truth):
    """In percent: with automatic scales, with the same scales but no gains, and with the median filter."""
    n_classes, channel_axis = len(np.unique(truth[truth > 0])), -1 if image.ndim == 3 else None
    sampler = GranulometrySampler(n_classes, channel_axis=channel_axis).fit(image)
    plain = AOCScaleSpace(sampler.scales_, channel_axis=channel_axis).fit_transform(image)
    return [
        100 * mean_iou(truth.ravel(), cluster(table, n_classes), unlabeled=0, match=True)
        for table in (sampler.transform(image), plain, median_table(image))
    ]


def main():
    """Write the accuracies on scenes of objects, and the mean IoU on every real set."""
    data_folder("nuclei")
    warnings.filterwarnings("ignore", "The granulometry has no peak")
    rows = [["images", "number", "mean", "median", "least", "informed scales", "median filter"]]
    for name, pairs in examples():
        automatic, *others = np.transpose([accuracies(*pair) for pair in pairs])
        figures = automatic.mean(), np.median(automatic), automatic.min(), *np.mean(others, axis=1)
        rows.append([name, len(pairs), *figures])
    write_table("automatic_scales.csv", rows)

    rows = [["set", "automatic scales", "without gains", "median filter"]]
    for name in REAL_SETS:
        images, labels, _ = load_set(name)
        rows.append([name, *np.mean([ious(*pair) for pair in zip(images, labels, strict=True)], axis=0)])
    write_table("automatic_scales_real.csv", rows)


if __name__ == "__main__":
    main()
