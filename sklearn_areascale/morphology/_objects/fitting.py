"""Fit one network by Adam, with weight decay and a cosine schedule, to the cross-entropy of soft targets."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ..._core.arrays import Floats

DECAY = 0.05


class Recipe(NamedTuple):
    """A network's hidden layers, and how it is trained."""

    hidden: tuple[int, ...]
    n_epochs: int
    rate: float
    # Inputs get this much noise, in deviations, since no new image is quite like those of the training.
    jitter: float
    batch: int
    # Few rows are gone through more often, for at least this many steps.
    least_steps: int = 1
    seed: int = 0


def fit_network(X: NDArray[Any], y: NDArray[Any], weights: NDArray[Any], recipe: Recipe) -> list[Floats]:
    """Layers as `networks.predict` takes them. The first one includes the standardising of X.

    The `weights` are those of the rows, or of each target.
    """
    hidden, n_epochs, top_rate, jitter, batch, least_steps, seed = recipe
    n_epochs = max(n_epochs, math.ceil(least_steps * batch / len(X)))
    rng = np.random.default_rng(seed)
    some = X[:: 1 + len(X) // 200_000].astype(float)
    mean, scale = np.array([some.mean(axis=0), 1 / (some.std(axis=0) + 0.02)], np.float32)
    layers = [
        rng.normal(0, math.sqrt(1 / n_in), (n_in + 1, n_out)).astype(np.float32)
        for n_in, n_out in pairwise((X.shape[1], *hidden, y.shape[1]))
    ]
    momenta, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    noise = jitter * rng.standard_normal((64 * batch, X.shape[1]), np.float32) - mean * scale
    batches = np.concatenate([rng.permutation(len(X)) for _ in range(n_epochs)])
    batches = batches[: len(batches) // batch * batch].reshape(-1, batch)
    weights = (weights / weights.mean() / batch).astype(np.float32).reshape(len(X), -1)
    for step, rows in enumerate(batches, 1):
        inputs = [X[rows] * scale + noise[rng.integers(len(noise) - batch) :][:batch]]
        for layer in layers[:-1]:
            inputs.append(np.maximum(inputs[-1] @ layer[:-1] + layer[-1], 0))
        error = (expit(inputs[-1] @ layers[-1][:-1] + layers[-1][-1]) - y[rows]) * weights[rows]
        rate = (
            top_rate
            * min(step / min(200, len(batches) / 10), 1)
            * (1 + math.cos(math.pi * step / len(batches)))
            / 2
        )
        for layer, values, momentum, square in reversed(
            list(zip(layers, inputs, momenta, squares, strict=True))
        ):
            gradient = np.vstack([values.T @ error, error.sum(axis=0)])
            if layer is not layers[0]:
                error = (error @ layer[:-1].T) * (values > 0)
            # The small constants keep a dead unit's numbers from becoming subnormal, which is slow.
            momentum += 0.1 * (gradient + 1e-15 - momentum)
            square += 0.01 * (np.square(gradient) + 1e-16 - square)
            layer -= rate * (momentum / np.sqrt(square / (1 - 0.99**step)) + DECAY * layer)
    layers[0][:-1] *= scale[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    return layers
