"""A perceptron with one hidden layer, trained with mixup. Everything is float32 and seeded.

scikit-learn's MLPClassifier has no soft targets, mixup or dropout. Without those, a network overfits the few
strokes that it is given.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from tqdm.auto import tqdm

from .._core.arrays import Doubles, Floats

BATCH_SIZE = 128
# AdamW. The learning rate rises linearly during the warm-up, and then falls linearly to zero.
LEARNING_RATE, WARMUP_STEPS, WEIGHT_DECAY = 0.01, 20, 0.3
BETA_1, BETA_2, EPSILON = 0.9, 0.99, 1e-8
# Mixup weights are drawn from Beta(alpha, alpha).
MIXUP_ALPHA = 0.3
# Both act on the standardised inputs.
DROPOUT, NOISE_STD = 0.2, 0.3
LABEL_SMOOTHING = 0.1


class Layers(NamedTuple):
    """The logits are ``relu(rows @ hidden_weights + hidden_bias) @ output_weights + output_bias``."""

    hidden_weights: Floats
    hidden_bias: Floats
    output_weights: Floats
    output_bias: Floats

    def hidden(self, rows: Floats) -> Floats:
        hidden = rows @ self.hidden_weights
        hidden += self.hidden_bias
        return np.maximum(hidden, 0, out=hidden)

    def scores(self, rows: Floats) -> Floats:
        return self.hidden(rows) @ self.output_weights + self.output_bias

    def gradients(self, rows: Floats, targets: Floats) -> "Layers":
        """The gradients of the mean cross-entropy."""
        hidden = self.hidden(rows)
        d_logits = (softmax(hidden @ self.output_weights + self.output_bias, axis=1) - targets) / len(rows)
        d_hidden = (d_logits @ self.output_weights.T) * (hidden > 0)
        return Layers(rows.T @ d_hidden, d_hidden.sum(axis=0), hidden.T @ d_logits, d_logits.sum(axis=0))


def train(
    rows: Floats,
    targets: Floats,
    weights: Doubles,
    n_hidden: int,
    n_steps: int,
    rng: np.random.Generator,
    verbose: bool,
) -> Layers:
    """Fit class probabilities by AdamW, drawing rows in proportion to their weights."""
    n_columns, n_classes = rows.shape[1], targets.shape[1]
    mean = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
    std = rows.std(axis=0)
    # A column that is constant in training gets no weight, so its later values are ignored.
    inverse_std = np.divide(1, std, out=np.zeros_like(std), where=std > 1e-4)
    targets = (1 - LABEL_SMOOTHING) * targets + LABEL_SMOOTHING / n_classes

    def initialise(n_in: int, n_out: int) -> tuple[Floats, Floats]:
        matrix = rng.standard_normal((n_in, n_out), np.float32) * (0.5 / n_in) ** 0.5
        return matrix, np.zeros(n_out, np.float32)

    layers = Layers(*initialise(n_columns, n_hidden), *initialise(n_hidden, n_classes))
    first_moments, second_moments = ([np.zeros_like(param) for param in layers] for _ in range(2))
    # Each step takes a random slice of these pools, since fresh random numbers would cost more than the step.
    masks = (rng.random((9 * BATCH_SIZE, n_columns), np.float32) >= DROPOUT) * (inverse_std / (1 - DROPOUT))
    noise = rng.standard_normal((9 * BATCH_SIZE, n_columns), np.float32) * NOISE_STD
    batches = rng.choice(len(rows), (n_steps, BATCH_SIZE), p=weights / weights.sum())
    for step, drawn in enumerate(tqdm(batches, unit="step", disable=not verbose), 1):
        mix = rng.beta(MIXUP_ALPHA, MIXUP_ALPHA, (BATCH_SIZE, 1)).astype(np.float32)
        inputs, soft_targets = (part + mix * (part[::-1] - part) for part in (rows[drawn], targets[drawn]))
        mask_start, noise_start = rng.integers(8 * BATCH_SIZE, size=2)
        inputs = (inputs - mean) * masks[mask_start:][:BATCH_SIZE] + noise[noise_start:][:BATCH_SIZE]
        rate = LEARNING_RATE * min(step / WARMUP_STEPS, 1 - (step - 1) / n_steps)
        gradients = layers.gradients(inputs, soft_targets)
        for param, gradient, m, v in zip(layers, gradients, first_moments, second_moments, strict=True):
            m += (1 - BETA_1) * (gradient - m)
            v += (1 - BETA_2) * (gradient * gradient - v)
            if param.ndim == 2:
                param *= 1 - rate * WEIGHT_DECAY
            # Only the second moment is corrected for bias. The first one's bias adds to the warm-up.
            param -= rate * (1 - BETA_2**step) ** 0.5 * m / (np.sqrt(v) + EPSILON)
    # The standardisation is folded into the first layer.
    folded = layers.hidden_weights * inverse_std[:, np.newaxis]
    return layers._replace(hidden_weights=folded, hidden_bias=layers.hidden_bias - mean @ folded)
