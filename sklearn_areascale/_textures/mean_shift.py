"""The pattern vector of Jalba, Roerdink and Wilkinson: the centroids of an image's main clusters of hats."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._core.heights import shares_of_range
from .._core.image import Image
from .._kernels.texture.mean_shift import mean_shift
from ..morphology import HatScaleSpace, hat_scale_space
from .levels import full_scale, grey_levels, smoothed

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


@dataclass(frozen=True)
class HatClusters:
    """The centroids of the clusters with most entries, smallest areas first, padded with zeros."""

    polarities: tuple[str, ...]
    connectivity: int
    smoothing: float
    n_clusters: int
    bandwidth: float

    def names(self, ndim: int) -> list[str]:
        """The names of the features."""
        return [
            f"{polarity}_cluster{index}_{attribute}"
            for polarity in self.polarities
            for index in range(self.n_clusters)
            for attribute in ATTRIBUTES
        ]

    def __call__(self, image: Image) -> NDArray[np.float64]:
        """The features of a finite grey image."""
        log_unit = -math.log(full_scale(image.data.dtype))
        if self.smoothing:
            grey = smoothed(grey_levels(image), self.smoothing)
            image, log_unit = grey.image, grey.log_step
        features = np.zeros((len(self.polarities), self.n_clusters, len(ATTRIBUTES)))
        for polarity, centroids in zip(self.polarities, features, strict=True):
            if len(hats := hat_scale_space(image, polarity, self.connectivity)):
                found = self._centroids(hats, image, log_unit)
                centroids[: len(found)] = found
        return features.ravel()

    def _centroids(self, hats: HatScaleSpace, image: Image, log_unit: float) -> NDArray[np.float64]:
        areas, area_index, area_counts = np.unique(hats.area, return_inverse=True, return_counts=True)
        cluster = mean_shift(np.log(areas), area_counts.astype(np.int64), self.bandwidth)[area_index]
        counts = np.bincount(cluster)
        kept = np.sort(np.argsort(-counts, kind="stable")[: self.n_clusters])
        # A mean of heights near the least float can round to zero.
        height = np.maximum(hats.mean_height, np.finfo(np.float64).smallest_subnormal)
        attributes = [
            *map(np.log, (hats.area, hats.complexity, hats.compactness, hats.inertia)),
            np.log(height) + log_unit,
            hats.entropy,
            _standardise(hats.base, image),
            np.log(np.append(hats.area, [image.n_pixels])[hats.parent] / hats.area),
        ]
        means = [np.bincount(cluster, attribute) / counts for attribute in attributes]
        return np.column_stack([*means, np.sqrt(counts / image.n_pixels)])[kept]


def _standardise(levels: NDArray[np.generic], image: Image) -> NDArray[np.float64]:
    """The z-scores of `levels` among the pixels of an image, which must not be constant."""
    values = image.data.ravel() if image.valid is None else image.data[image.valid]
    own, chosen = np.split(shares_of_range(np.concatenate([values, levels]))[0], [len(values)])
    return (chosen - own.mean()) / own.std()
