"""The pattern vector of Jalba, Roerdink and Wilkinson: the centroids of an image's main clusters of hats."""

import math

import numpy as np
from numpy.typing import NDArray

from .._core.heights import height_dtype, heights
from .._core.image import Image
from .._kernels.texture.mean_shift import mean_shift
from ..morphology import hat_scale_space
from .spectrum_images import full_scale

# In natural logarithms of area: entries within a factor of 1.57 of each other attract.
DEFAULT_BANDWIDTH = 0.45
ATTRIBUTES = (
    "log_area",
    "log_complexity",
    "log_compactness",
    "log_inertia",
    "log_mean_height",
    "entropy",
    "base",
    "log_growth",
    "density",
)


def cluster_names(polarities: tuple[str, ...], n_clusters: int) -> list[str]:
    """The names of the features that `hat_clusters` gives."""
    return [
        f"{polarity}_cluster{index}_{attribute}"
        for polarity in polarities
        for index in range(n_clusters)
        for attribute in ATTRIBUTES
    ]


def hat_clusters(
    image: Image, connectivity: int, polarities: tuple[str, ...], n_clusters: int, bandwidth: float
) -> NDArray[np.float64]:
    """The centroids of the clusters with most entries, smallest areas first, padded with zeros."""
    features = np.zeros((len(polarities), n_clusters, len(ATTRIBUTES)))
    for polarity, centroids in zip(polarities, features, strict=True):
        hats = hat_scale_space(image, polarity, connectivity)
        if not len(hats):
            continue
        areas, area_index, area_counts = np.unique(hats.area, return_inverse=True, return_counts=True)
        cluster = mean_shift(np.log(areas), area_counts.astype(np.int64), bandwidth)[area_index]
        counts = np.bincount(cluster)
        kept = np.sort(np.argsort(-counts, kind="stable")[:n_clusters])
        # A mean of heights near the least float can round to zero.
        height = np.maximum(hats.mean_height, np.finfo(np.float64).smallest_subnormal)
        attributes = [
            *map(np.log, (hats.area, hats.complexity, hats.compactness, hats.inertia)),
            np.log(height) - math.log(full_scale(image.data.dtype)),
            hats.entropy,
            _standardise(hats.base, image),
            np.log(np.append(hats.area, image.n_pixels)[hats.parent] / hats.area),
        ]
        means = [np.bincount(cluster, attribute) / counts for attribute in attributes]
        centroids[: len(kept)] = np.column_stack([*means, np.sqrt(counts / image.n_pixels)])[kept]
    return features.ravel()


def _standardise(levels: NDArray[np.generic], image: Image) -> NDArray[np.float64]:
    """Levels in deviations from the mean of an image that is not constant."""
    values = image.data if image.valid is None else image.data[image.valid]
    dtype, low = height_dtype(values), values.min()
    above = heights(values, low, dtype)
    wide = np.promote_types(dtype, np.float64)
    span = above.max().astype(wide)
    shares = above.astype(wide) / span
    return ((heights(levels, low, dtype) / span - shares.mean()) / shares.std()).astype(np.float64)
