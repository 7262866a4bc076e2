"""The random draws that scenes are made of."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import fft

Array = NDArray[Any]
T = TypeVar("T")


class Dice:
    """A seeded generator. A scene has two: one draws its style, and the other where things lie."""

    def __init__(self, *seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def scale(self, low: float, high: float) -> float:
        """Uniform in the logarithm."""
        return math.exp(self.between(math.log(low), math.log(high)))

    def maybe(self, probability: float, low: float, high: float) -> float:
        """A `scale`, or else 0."""
        return self.chance(probability) * self.scale(low, high)

    def sign(self, positive: float = 0.5) -> int:
        return 1 if self.chance(positive) else -1

    def choice(self, weights: Mapping[T, float]) -> T:
        shares = np.array(list(weights.values()))
        return list(weights)[self.rng.choice(len(shares), p=shares / shares.sum())]

    def direction(self, ndim: int) -> Array:
        vector = self.rng.normal(size=ndim)
        return vector / np.linalg.norm(vector)

    def field(self, shape: Sequence[int], width: float, octaves: int = 1, stretch: float = 1) -> Array:
        """Noise of deviation 1, blurred to `width`, with finer octaves, and stretched along a random line."""
        # A wide field is made small and enlarged.
        step = max(int(width / 2**octaves), 1)
        small = [fft.next_fast_len(side // step + 2 + min(int(2 * width / step), side)) for side in shape]
        waves = np.ix_(*map(fft.fftfreq, small[:-1]), fft.rfftfreq(small[-1]))
        along = sum(wave * part for wave, part in zip(waves, self.direction(len(shape)), strict=True))
        squares = (
            2 * (np.pi * width / step) ** 2 * (sum(wave**2 for wave in waves) + (stretch**2 - 1) * along**2)
        )
        gain = sum(np.exp(-squares / 4**k) * 0.7**k / 2 ** (k * len(shape) / 2) for k in range(octaves))
        noise = fft.irfftn(fft.rfftn(self.rng.standard_normal(small, np.float32)) * np.float32(gain), small)
        for axis, side in enumerate(shape):
            before, part = np.divmod(np.arange(side), step)
            part = np.float32(part / step).reshape(-1, *[1] * (len(shape) - axis - 1))
            noise = noise.take(before, axis) * (1 - part) + noise.take(before + 1, axis) * part
        return (noise - noise.mean()) / (noise.std() + 1e-9)
