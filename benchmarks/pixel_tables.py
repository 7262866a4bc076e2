"""The form of Acton and Mukherjee's tables I and II: python -m benchmarks.pixel_tables

Their images are not public. All but the nuclei are generated, and use the scales that the paper gives for
the like image. The nuclei need the folder named by SKLEARN_AREASCALE_DATA.
"""

import numpy as np
from scipy.ndimage import median_filter
from sklearn.cluster import KMeans

from sklearn_areascale import AOCScaleSpace, FuzzyCMeans, ICMSegmenter
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import clustering_accuracy, intraobject_error

from .real_sets import data_folder
from .scenes import load_nuclei, make_blood_cells, make_part, with_impulse_noise
from .tables import write_table

SEEDS = range(10)
CLASSIFIERS = ("scale-space FCM", "scale-space k-means", "FCM", "k-means", "Bayesian", "median, FCM")


def examples():
    """The name, the scales and the pairs (image, labels) of each row."""
    data_folder("nuclei")
    parts, nuclei = [make_part(seed) for seed in SEEDS], load_nuclei()
    yield "coins (generated)", (0, 100, 500), [make_coins(random_state=seed) for seed in SEEDS]
    yield "blood cells (generated)", (200, 2000), [make_blood_cells(seed) for seed in SEEDS]
    yield "part (generated)", (300,), parts
    yield "part, 5 % noise (generated)", (300,), with_impulse_noise(parts)
    yield "nuclei (real)", (0, 10, 40), nuclei
    yield "nuclei, 5 % noise (real)", (10, 40), with_impulse_noise(nuclei)


def score(image, truth, scales):
    """The accuracy in percent, and the intraobject error, of each classifier."""
    n_classes = truth.max() + 1
    clusterers = FuzzyCMeans(n_classes, random_state=0), KMeans(n_classes, n_init=3, random_state=0)
    tables = (AOCScaleSpace(chosen).fit_transform(image) for chosen in (scales, (0,)))
    results = [clusterer.fit_predict(table) for table in tables for clusterer in clusterers]
    results.append(ICMSegmenter(n_classes, random_state=0).fit_predict(image).ravel())
    results.append(clusterers[0].fit_predict(median_filter(image, 3).reshape(-1, 1)))
    return [
        [100 * clustering_accuracy(truth.ravel(), labels) for labels in results],
        [intraobject_error(image, labels, scales) for labels in results],
    ]


def main():
    """Write both tables."""
    accuracies, errors = [["images", "scales", *CLASSIFIERS]], [["images", *CLASSIFIERS]]
    for name, scales, pairs in examples():
        accuracy, error = np.mean([score(*pair, scales) for pair in pairs], axis=0)
        accuracies.append([name, ", ".join(map(str, scales)), *accuracy])
        errors.append([name, *map(round, error)])
    write_table("pixel_accuracy.csv", accuracies)
    write_table("intraobject_error.csv", errors)


if __name__ == "__main__":
    main()
