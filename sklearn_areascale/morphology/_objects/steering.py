"""What users ask of the objects."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.arrays import Doubles
from ..._core.checks import check_choice, check_connectivity, check_non_negative, check_spacing
from ..._core.grid import SIZE_TOLERANCE, threshold_in_pixels
from .nodes.levels import speck_area

SIGN_OF_POLARITY = {"auto": 0, "top": 1, "bottom": -1}
POLARITY_OF_SIGN = {sign: name for name, sign in SIGN_OF_POLARITY.items()}


class Steering(NamedTuple):
    """Checked parameters. Areas are in pixels."""

    # 1 for bright objects, -1 for dark ones, and 0 for either.
    sign: int
    connectivity: int
    min_area: float | None
    max_area: float
    threshold: float
    sides: Doubles

    def speck(self, ndim: int) -> int:
        """The least area that is not noise."""
        return speck_area(ndim) if self.min_area is None else math.ceil(min(speck_area(ndim), self.min_area))

    def allows(self, areas: NDArray[Any]) -> NDArray[np.bool_]:
        return (areas >= (self.min_area or 0)) & (areas <= self.max_area)


def check_steering(
    ndim: int, polarity: Any, connectivity: Any, min_area: Any, max_area: Any, threshold: Any, spacing: Any
) -> Steering:
    """Check the parameters that `label_objects` and the estimators share."""
    check_choice(polarity, "polarity", tuple(SIGN_OF_POLARITY))
    sides = check_spacing(spacing, ndim)
    least = 0.0 if min_area is None else check_non_negative(min_area, "min_area")
    greatest = math.inf if max_area in (None, math.inf) else check_non_negative(max_area, "max_area")
    if least > greatest:
        raise ValueError(f"min_area ({min_area}) is above max_area ({max_area}), so no object could be kept.")
    if check_non_negative(threshold, "threshold") > 1:
        raise ValueError(f"threshold is an object's least score, from 0 to 1, not a grey level: {threshold}.")
    return Steering(
        SIGN_OF_POLARITY[polarity],
        check_connectivity(connectivity, ndim),
        None if min_area is None else threshold_in_pixels(least, sides),
        # An object of exactly either limit is kept, however the division rounds.
        threshold_in_pixels(greatest, sides) * (1 + 2 * SIZE_TOLERANCE),
        float(threshold),
        sides,
    )
