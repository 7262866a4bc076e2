"""GranulometrySampler into FuzzyCMeans, with no scale given: python -m benchmarks.automatic_scales

Beside it stand the image alone, and scales set from the true areas. The sampler's rules were chosen on seeds
below 1000 and on the nuclei at even positions.
"""

import numpy as np
from skimage.measure import label

from sklearn_areascale import AOCScaleSpace, FuzzyCMeans, GranulometrySampler
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import clustering_accuracy

from .scenes import (
    load_nuclei,
    make_blood_cells,
    make_part,
    make_random_coins,
    make_varied_objects,
    with_impulse_noise,
)

SEEDS = range(1000, 1050)


def examples():
    """The name and the pairs (image, labels) of each row."""
    yield "coins of 290 and 670", [make_coins(dark=seed % 2, random_state=seed) for seed in SEEDS]
    for n_sizes in (2, 3):
        yield f"coins of {n_sizes} random radii", [make_random_coins(n_sizes, seed) for seed in SEEDS]
    for n_sizes in (1, 2, 3):
        yield f"varied objects, {n_sizes + 1} classes", [make_varied_objects(n_sizes, seed) for seed in SEEDS]
    yield "blood cells", [make_blood_cells(seed) for seed in SEEDS[:10]]
    yield "part, 5 % noise", with_impulse_noise([make_part(seed) for seed in SEEDS[:10]])
    if nuclei := load_nuclei():
        noisy = with_impulse_noise(nuclei)
        yield "nuclei", nuclei
        yield "nuclei, 5 % noise", noisy
        yield "  those at odd positions", noisy[1::2]


def informed_scales(truth):
    """A quarter of the smallest class's median area, and the geometric means of successive classes' areas."""
    areas = [np.median(np.bincount(label(truth == kind).ravel())[1:]) for kind in range(1, truth.max() + 1)]
    return [areas[0] / 4, *np.sqrt(np.multiply(areas[:-1], areas[1:]))]


def accuracies(image, truth):
    """In percent: with automatic scales, with informed ones, and with none."""
    n_classes = truth.max() + 1
    steps = GranulometrySampler(n_classes), AOCScaleSpace(informed_scales(truth)), AOCScaleSpace([0])
    clusterer = FuzzyCMeans(n_classes, random_state=0)
    return [
        100 * clustering_accuracy(truth.ravel(), clusterer.fit_predict(s.fit_transform(image))) for s in steps
    ]


def main():
    """Print the accuracies, and the range of the peaks on the paper's coin sizes."""
    headings = ("images", "mean", "median", "least", "informed", "no scales")
    print(f"{'accuracy, %':28}", *(f"{heading:>9}" for heading in headings))
    for name, pairs in examples():
        automatic, informed, fixed = np.transpose([accuracies(*pair) for pair in pairs])
        figures = automatic.mean(), np.median(automatic), automatic.min(), informed.mean(), fixed.mean()
        print(f"{name:28}{len(pairs):10}", *(f"{figure:9.1f}" for figure in figures), flush=True)
    _, coins = next(examples())
    peaks = [GranulometrySampler().fit(image).peaks_ for image, _ in coins]
    print(f"peaks_ on coins of 290 and 670: from {np.min(peaks, axis=0)} to {np.max(peaks, axis=0)}")


if __name__ == "__main__":
    main()
