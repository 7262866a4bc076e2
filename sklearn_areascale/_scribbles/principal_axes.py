"""Project images of any dtype, unit and number of channels onto a few float32 planes, by PCA.

Each plane is divided by a robust estimate of its noise: the median of the non-zero absolute differences
between neighbouring pixels. Unlike a range or a standard deviation, that depends neither on hot pixels nor on
how much of the image is empty. The planes are then in *noise units*. Interpolation leaves round-off in empty
regions, so differences far below the plane's range count as zero.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import iadd, mul
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from .._core.arrays import Doubles, Floats
from .._pixels.windows import runs

# An image with its channels first, and the map of its unmasked pixels.
Channels = tuple[NDArray[Any], NDArray[np.bool_] | None]
# Planes are clipped here, so that their squares fit float32 and their levels int32.
MAX_MAGNITUDE = 2.0**24
_N_SAMPLES = 2**16
# Differences below this share of a plane's range are round-off. The range leaves out this many of the most
# extreme values, which may be hot pixels or stand for no data.
_RESOLUTION, _N_EXTREMES = 2.0**-20, 16
# A channel whose standard deviation is below this share of the largest is probably in another unit. It is
# scaled up to that share before the PCA.
_MIN_STD_RATIO = 1 / 30


class ChannelAxes(NamedTuple):
    """The planes are ``components @ (pixel / span - centre)``."""

    span: float
    centre: Doubles
    components: Doubles

    def planes(self, data: NDArray[Any]) -> Floats:
        """Project an image that has its channels first."""
        planes = np.empty((len(self.components), *data.shape[1:]), np.float32)
        # Slabs stay in the cache. A matrix product would round differently on more threads.
        for slab in runs(data.shape[1], max(2**15 // math.prod(data.shape[2:]), 1)):
            with np.errstate(over="ignore"):
                pairs = zip(data[:, slab], self.centre, strict=True)
                centred = [
                    (_scaled(channel, self.span) - centre).clip(-1e100, 1e100) for channel, centre in pairs
                ]
                for plane, weights in zip(planes, self.components, strict=True):
                    plane[slab] = reduce(iadd, map(mul, weights, centred)).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        return planes


def learn_axes(images: Sequence[Channels], n_components: int | None) -> ChannelAxes:
    """Learn the leading principal axes of non-zero variance, or with None keep the channels."""
    n_channels = len(images[0][0])
    span = max((np.abs(_scaled(part, 1.0)).max() for part in _pixels(images)), default=0.0) or 1.0
    ends, differences = _neighbours(images, span)
    # Centring on the median keeps a large offset from costing precision in the sums.
    centre = np.median(ends, axis=1) if ends.size else np.zeros(n_channels)
    count, sums, products = 0, np.zeros(n_channels), np.zeros((n_channels, n_channels))
    for part in _pixels(images):
        centred = _scaled(part, span) - centre[:, np.newaxis]
        count, sums, products = (
            count + part.shape[1],
            sums + centred.sum(axis=1),
            products + centred @ centred.T,
        )
    covariance = products / max(count, 1) - np.outer(sums, sums) / max(count, 1) ** 2

    axes = np.eye(n_channels) if n_components is None else _principal_axes(covariance)[:n_components]
    stds = np.sqrt(np.einsum("ij,jk,ik->i", axes, covariance, axes).clip(0))
    noise = list(map(_noise, axes @ (ends - centre[:, np.newaxis]), np.abs(axes @ differences), stds))
    return ChannelAxes(float(span), centre, axes / np.array(noise)[:, np.newaxis])


def _noise(values: Doubles, differences: Doubles, std: float) -> float:
    """One plane's noise estimate, from a sample of its centred values and of its absolute differences."""
    extent = np.unique(np.abs(values))[:-_N_EXTREMES].max(initial=0)
    real = differences[differences > _RESOLUTION * extent]
    return float(np.median(real)) if len(real) else std or 1.0


def _principal_axes(covariance: Doubles) -> Doubles:
    """The principal axes as rows, each signed so that its largest weight is positive."""
    stds = np.sqrt(covariance.diagonal().clip(0))
    boost = np.divide(_MIN_STD_RATIO * stds.max(), stds, out=np.zeros_like(stds), where=stds > 0)
    boost = boost.clip(1)
    variances, vectors = np.linalg.eigh(covariance * np.outer(boost, boost))
    axes = vectors.T[::-1][: max(np.count_nonzero(variances > 1e-12 * variances[-1]), 1)]
    largest = np.abs(axes).round(6).argmax(axis=1)
    return axes * np.sign(axes[np.arange(len(axes)), largest, np.newaxis]) * boost


def _scaled(values: NDArray[Any], span: float) -> Doubles:
    return values.astype(np.float64) / span


def _pixels(images: Sequence[Channels]) -> Iterator[NDArray[Any]]:
    """All unmasked pixels, as the columns of tables of a bounded size."""
    for data, valid in images:
        for slab in gen_batches(data.shape[1], max(2**20 // data[:, 0].size, 1)):
            part = data[:, slab].reshape(len(data), -1) if valid is None else data[:, slab][:, valid[slab]]
            if part.size:
                yield part


def _neighbours(images: Sequence[Channels], span: float) -> tuple[Doubles, Doubles]:
    """A fixed sample of unmasked pixels, and their differences from the next pixel along each axis."""
    ends, differences = [], []
    for data, valid in images:
        shape = data.shape[1:]
        size = data[0].size
        wanted = max(_N_SAMPLES // len(images), 64)
        flat = np.arange(size) if size <= wanted else np.random.default_rng(0).integers(size, size=wanted)
        at: tuple[Any, ...] = np.unravel_index(flat, shape)
        if valid is not None:
            at = tuple(index[valid[at]] for index in at)
        ends.append(_scaled(data[:, *at], span))
        for axis, side in enumerate(shape):
            beside = (*at[:axis], np.minimum(at[axis] + 1, side - 1), *at[axis + 1 :])
            kept = slice(None) if valid is None else valid[beside]
            differences.append(_scaled(data[:, *beside][:, kept], span) - ends[-1][:, kept])
    return np.hstack(ends), np.hstack(differences)
