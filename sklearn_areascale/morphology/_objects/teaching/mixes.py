"""The mixes of the channels that best show the labelled outlines."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from ...._core.arrays import Doubles
from ...._core.channel_mix import differences, paired
from ...._core.channels import ChannelImage
from ..._hills import Indices

MOST_MIXES = 4
# Channels are taken to have noise of this share of their variance, so that copies of one add no mix.
NOISE = 1e-4


def outline_mixes(images: Sequence[ChannelImage], labels: Sequence[Indices]) -> Doubles:
    """Rows of weights whose differences across outlines are greatest beside those between any near pixels."""
    n_channels = len(images[0].data)
    across, anywhere = np.zeros((2, n_channels, n_channels))
    for image, own in zip(images, labels, strict=True) if n_channels > 1 else ():
        for axis in range(own.ndim):
            first, second = paired(own.shape, n_channels, axis)
            known = (own[first] >= 0) & (own[second] >= 0)
            steps = differences(image.channels, first, second, known)
            if steps.any():
                steps /= np.abs(steps).max()
                steps /= np.sqrt(np.square(steps).mean())
                crossing = steps[:, (own[first] != own[second])[known]]
                across += crossing @ crossing.T
                anywhere += steps @ steps.T
    if not anywhere.any():
        return np.full((1, n_channels), 1 / n_channels)
    # The axes come with unit variance in their own channels, whatever those channels' units.
    floor = NOISE * np.diag(np.diag(anywhere) + 1e-12 * np.trace(anywhere))
    axes = linalg.eigh(across, anywhere + floor)[1].T[::-1]
    axes = axes[np.einsum("ij,jk,ik->i", axes, anywhere, axes) > 0.5][:MOST_MIXES]
    return axes / np.abs(axes).sum(axis=1, keepdims=True)
