"""The small networks that score candidates. `make model` trains them, and writes networks.npz."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..._core.arrays import Floats

# A network is its layers' matrices, each with the bias as its last row.
Network = Sequence[Floats]
# Rows whose activations stay in the cache.
BLOCK = 2048


class Networks(NamedTuple):
    """The finder's own: the one that screens regions, and one for each pass."""

    screen: Network
    first: Network
    second: Network
    third: Network


@cache
def shipped_networks() -> Networks:
    """Their arrays are named by pass and by layer, in order."""
    with files(__package__).joinpath("networks.npz").open("rb") as file, np.load(file) as arrays:
        passes = groupby(sorted(arrays), lambda name: name.split("_")[0])
        return Networks(*([arrays[name].astype(np.float32) for name in names] for _, names in passes))


def predict(network: Network, features: Floats) -> Floats:
    """ReLU layers and a logistic one: a row of outputs from 0 to 1 for each row of features."""
    outputs = np.empty((len(features), network[-1].shape[1]), np.float32)
    for start in range(0, len(features), BLOCK):
        values = features[start : start + BLOCK]
        for depth, layer in enumerate(network):
            values = (np.maximum(values, 0, out=values) if depth else values) @ layer[:-1]
            values += layer[-1]
        outputs[start : start + BLOCK] = expit(values)
    return outputs
