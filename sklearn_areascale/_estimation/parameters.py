"""Checks on the numbers that clusterers and metrics take."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array, check_random_state


def check_weights(sample_weight: Any, n_samples: int) -> NDArray[np.float64]:
    """One weight for each sample. Equal weights take no memory; never write to the result."""
    if sample_weight is None:
        return np.broadcast_to(1.0, n_samples)
    if isinstance(sample_weight, Real):
        sample_weight = np.broadcast_to(float(sample_weight), n_samples)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (n_samples,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but there are {n_samples} samples: give one for each."
        )
    if weights.min() < 0:
        raise ValueError("Negative values in sample_weight: weights must be zero or more.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero: at least one must be a non-zero number.")
    return np.require(weights, requirements="A")


def own_random_state(seed: Any) -> np.random.RandomState:
    """As scikit-learn's `check_random_state`, but None gets a fresh generator, not NumPy's global one."""
    return np.random.RandomState() if seed is None else check_random_state(seed)
