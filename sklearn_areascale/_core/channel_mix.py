"""The mix of an image's channels in which its edges are strongest."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .channels import Box
from .image import Image

# Pixels are compared at this distance, which spans a blurred edge but hardly any shading.
GAP = 4
# About this many pairs of values are compared along each axis of an image, in all its channels together.
N_PAIRS = 2**18


def contrast_weights(images: Sequence[Sequence[Image]]) -> NDArray[np.float64]:
    """The first principal axis of the differences between nearby pixels, each image given as its channels.

    Unlike the channels' mean, it separates red from an equally bright green. Its sum is not negative.
    """
    n_channels = len(images[0])
    products = np.zeros((n_channels, n_channels))
    for channels in images if n_channels > 1 else ():
        shape, valid = channels[0].data.shape, channels[0].valid
        boxes = (paired(shape, n_channels, axis) for axis in range(len(shape)))
        steps = np.hstack(
            [differences(channels, a, b, ... if valid is None else valid[a] & valid[b]) for a, b in boxes]
        )
        # Each image is normalised, so that all weigh the same whatever their units.
        if steps.any():
            steps /= np.abs(steps).max()
            products += steps @ steps.T / np.square(steps).sum()
    if not products.any():
        return np.full(n_channels, 1 / n_channels)
    axis = np.linalg.eigh(products)[1][:, -1]
    return axis / np.abs(axis).sum() * (1 if axis.sum() >= 0 else -1)


def mix_channels(channels: Sequence[Image], weights: NDArray[np.float64]) -> Image:
    """The weighted sum of the channels. A single channel stays as it is."""
    if len(channels) == 1:
        return channels[0]
    valid, mixed = channels[0].valid, np.zeros(channels[0].data.shape)
    for channel, weight in zip(channels, weights, strict=True):
        mixed += weight * (channel.data if valid is None else np.where(valid, channel.data, 0))
    return Image(mixed, valid)


def paired(shape: tuple[int, ...], n_channels: int, axis: int) -> tuple[Box, Box]:
    """Two grids of pixels, a gap apart along an axis."""
    stride = math.ceil((n_channels * math.prod(shape) / N_PAIRS) ** (1 / len(shape)))
    gap = min(GAP, shape[axis] - 1)
    first, second = (
        tuple(along if each == axis else slice(None, None, stride) for each in range(len(shape)))
        for along in (slice(0, shape[axis] - gap, stride), slice(gap, None, stride))
    )
    return first, second


def differences(channels: Sequence[Image], first: Box, second: Box, pairs: Any) -> NDArray[np.float64]:
    """Those of some `pairs` of two grids, with a row for each channel. They are halved to avoid overflow."""
    before, after = (
        [channel.data[part][pairs].ravel() / np.float64(2) for channel in channels]
        for part in (first, second)
    )
    return np.subtract(before, after, dtype=np.float64)
