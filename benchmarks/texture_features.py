"""The classical texture features that HatFeatures is compared with, for 8-bit tiles."""

import numpy as np
from skimage.color import rgb2ycbcr
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern

PROPERTIES = ("contrast", "dissimilarity", "homogeneity", "energy", "correlation")


def local_binary_patterns(tiles):
    """Square roots of the uniform patterns' histograms at (8, 1), (16, 2) and (24, 3)."""

    if tiles[0].ndim == 3:
        return colour_patterns(tiles)

    def histogram(tile, radius):
        codes = local_binary_pattern(tile, 8 * radius, radius, "uniform").astype(np.intp)
        return np.bincount(codes.ravel(), minlength=8 * radius + 2) / codes.size

    return np.sqrt([np.concatenate([histogram(tile, radius) for radius in (1, 2, 3)]) for tile in tiles])


def colour_patterns(tiles):
    """The patterns of Y, Cb and Cr, with those channels' means, log deviations and correlations."""

    def describe(tile):
        channels = np.moveaxis(rgb2ycbcr(tile), -1, 0)
        values = channels.reshape(3, -1)
        moments = values.mean(axis=1), np.log(values.std(axis=1)), np.corrcoef(values)[np.triu_indices(3, 1)]
        return np.concatenate([*local_binary_patterns(np.rint(channels).astype(np.uint8)), *moments])

    return np.array([describe(tile) for tile in tiles])


def co_occurrence(tiles):
    """Five Haralick features on 32 levels at four distances: their mean and range over four directions."""

    def describe(tile):
        matrices = graycomatrix(tile // 8, (1, 2, 4, 8), np.arange(4) * np.pi / 4, 32, symmetric=True)
        values = np.array([graycoprops(matrices, name) for name in PROPERTIES])
        # The first two span orders of magnitude between textures.
        values[:2] = np.log(values[:2] + 0.01)
        return np.ravel([values.mean(axis=-1), np.ptp(values, axis=-1)])

    return np.array([describe(tile) for tile in tiles])
