"""A network with one hidden layer, trained on blends of rows. Everything is float32 and seeded.

scikit-learn's MLPClassifier takes neither soft targets nor blends nor dropout, and these are what let a
network learn from a few strokes without learning the strokes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from .._core.arrays import Floats

BATCH = 128
LEARNING_RATE, WEIGHT_DECAY = 0.01, 0.3
# Both parameters of the beta distribution of the share of one row in a blend of two.
BLEND = 0.3
DROPOUT, NOISE = 0.2, 0.3
# The share of each target that is spread over all classes.
HEDGE = 0.1


class Layers(NamedTuple):
    """The scores of the classes are ``max(rows @ inner + inner_bias, 0) @ outer + outer_bias``."""

    inner: Floats
    inner_bias: Floats
    outer: Floats
    outer_bias: Floats

    def hidden(self, rows: Floats) -> Floats:
        hidden = rows @ self.inner
        hidden += self.inner_bias
        return np.maximum(hidden, 0, out=hidden)

    def scores(self, rows: Floats) -> Floats:
        return self.hidden(rows) @ self.outer + self.outer_bias

    def gradients(self, rows: Floats, targets: Floats) -> "Layers":
        """Those of the mean cross-entropy."""
        hidden = self.hidden(rows)
        error = (softmax(hidden @ self.outer + self.outer_bias, axis=1) - targets) / len(rows)
        back = (error @ self.outer.T) * (hidden > 0)
        return Layers(rows.T @ back, back.sum(axis=0), hidden.T @ error, error.sum(axis=0))


def train(
    rows: Floats,
    targets: Floats,
    weights: NDArray[np.float64],
    n_hidden: int,
    n_steps: int,
    rng: np.random.Generator,
) -> Layers:
    """Fit class probabilities by AdamW, drawing rows in proportion to their weights."""
    n_columns, n_classes = rows.shape[1], targets.shape[1]
    mean = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
    deviation = rows.std(axis=0)
    # A column that is constant here says nothing, whatever it holds later.
    gain = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 1e-4)
    targets = (1 - HEDGE) * targets + HEDGE / n_classes

    def start(n_in: int, n_out: int) -> tuple[Floats, Floats]:
        return rng.standard_normal((n_in, n_out), np.float32) * (0.5 / n_in) ** 0.5, np.zeros(
            n_out, np.float32
        )

    layers = Layers(*start(n_columns, n_hidden), *start(n_hidden, n_classes))
    momenta, energies = ([np.zeros_like(part) for part in layers] for _ in range(2))
    # Each step takes a stretch of these, since fresh random numbers would cost more than the step.
    kept = (rng.random((9 * BATCH, n_columns), np.float32) >= DROPOUT) * (gain / (1 - DROPOUT))
    noise = rng.standard_normal((9 * BATCH, n_columns), np.float32) * NOISE
    for step, drawn in enumerate(rng.choice(len(rows), (n_steps, BATCH), p=weights / weights.sum()), 1):
        share = rng.beta(BLEND, BLEND, (BATCH, 1)).astype(np.float32)
        batch, wanted = (part + share * (part[::-1] - part) for part in (rows[drawn], targets[drawn]))
        first, second = rng.integers(8 * BATCH, size=2)
        batch = (batch - mean) * kept[first:][:BATCH] + noise[second:][:BATCH]
        rate = LEARNING_RATE * min(step / 20, 1 - (step - 1) / n_steps)
        gradients = layers.gradients(batch, wanted)
        for part, gradient, momentum, energy in zip(layers, gradients, momenta, energies, strict=True):
            momentum += 0.1 * (gradient - momentum)
            energy += 0.01 * (gradient * gradient - energy)
            if part.ndim == 2:
                part *= 1 - rate * WEIGHT_DECAY
            part -= rate * (1 - 0.99**step) ** 0.5 * momentum / (np.sqrt(energy) + 1e-8)
    inner = layers.inner * gain[:, np.newaxis]
    return layers._replace(inner=inner, inner_bias=layers.inner_bias - mean @ inner)
