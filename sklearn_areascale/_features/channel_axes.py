"""From images in any dtype, unit and number of channels to a few float32 planes on one scale.

The unit is the *grain*: the median step between neighbouring pixels that differ. Unlike a range or a
deviation, it is not moved by hot pixels, or by how much of the image is empty.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from .._core.arrays import Doubles, Floats

# An image with its channels first, and where it is not masked.
Channels = tuple[NDArray[Any], NDArray[np.bool_] | None]
# Planes are clipped here, so that their squares fit float32 and their levels int32.
MAX_GRAINS = 2.0**24
_N_STEPS = 2**16
# A channel that varies less than this share of the liveliest is taken to be in another unit, and lifted.
_FAINTEST = 1 / 30


class ChannelAxes(NamedTuple):
    """The planes are ``components @ (pixel / span - centre)``."""

    span: float
    centre: Doubles
    components: Doubles

    def planes(self, data: NDArray[Any]) -> Floats:
        """Project an image that has its channels first."""
        planes = np.zeros((len(self.components), *data.shape[1:]))
        # Channel by channel: a matrix product would round differently on more threads.
        with np.errstate(over="ignore"):
            for channel, centre, weights in zip(data, self.centre, self.components.T, strict=True):
                centred = (_scaled(channel, self.span) - centre).clip(-1e100, 1e100)
                for plane, weight in zip(planes, weights, strict=True):
                    plane += weight * centred
        return planes.clip(-MAX_GRAINS, MAX_GRAINS).astype(np.float32)


def learn_axes(images: Sequence[Channels], n_components: int | None) -> ChannelAxes:
    """The leading principal axes along which the pixels vary at all; with None, the channels themselves."""
    n_channels = len(images[0][0])
    span = max((np.abs(_scaled(part, 1.0)).max() for part in _pixels(images)), default=0.0) or 1.0
    ends, steps = _neighbours(images, span)
    # Sums about the median lose no digits to an offset.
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
    deviations = np.sqrt(np.einsum("ij,jk,ik->i", axes, covariance, axes).clip(0))
    grains = [
        np.median(moves) if len(moves := step[step > 0]) else deviation or 1.0
        for step, deviation in zip(np.abs(axes @ steps), deviations, strict=True)
    ]
    return ChannelAxes(float(span), centre, axes / np.array(grains)[:, np.newaxis])


def _principal_axes(covariance: Doubles) -> Doubles:
    """As rows, each with its largest weight positive."""
    deviations = np.sqrt(covariance.diagonal().clip(0))
    lift = np.divide(
        _FAINTEST * deviations.max(), deviations, out=np.zeros_like(deviations), where=deviations > 0
    )
    lift = lift.clip(1)
    variances, vectors = np.linalg.eigh(covariance * np.outer(lift, lift))
    axes = vectors.T[::-1][: max(np.count_nonzero(variances > 1e-12 * variances[-1]), 1)]
    largest = np.abs(axes).round(6).argmax(axis=1)
    return axes * np.sign(axes[np.arange(len(axes)), largest, np.newaxis]) * lift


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
    """A fixed sample of unmasked pixels, and of steps from them to the next pixel along each axis."""
    ends, steps = [], []
    for data, valid in images:
        shape = data.shape[1:]
        size = data[0].size
        wanted = max(_N_STEPS // len(images), 64)
        flat = np.arange(size) if size <= wanted else np.random.default_rng(0).integers(size, size=wanted)
        at: tuple[Any, ...] = np.unravel_index(flat, shape)
        if valid is not None:
            at = tuple(index[valid[at]] for index in at)
        ends.append(_scaled(data[:, *at], span))
        for axis, side in enumerate(shape):
            beside = (*at[:axis], np.minimum(at[axis] + 1, side - 1), *at[axis + 1 :])
            kept = slice(None) if valid is None else valid[beside]
            steps.append(_scaled(data[:, *beside][:, kept], span) - ends[-1][:, kept])
    return np.hstack(ends), np.hstack(steps)
