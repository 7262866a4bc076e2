import numpy as np
from numpy.typing import NDArray

from .first_layer import Inputs
from .maps import Reader
from .trees import Forest

_Floats = NDArray[np.float32]

def find_logits(
    features: list[Reader],
    inputs: Inputs,
    sums: list[Reader],
    bias: _Floats,
    class_weights: _Floats,
    class_bias: _Floats,
    tree_features: list[Reader],
    trees: Forest,
    gains: _Floats,
    is_open: NDArray[np.uint8],
    logits: _Floats,
) -> None: ...
