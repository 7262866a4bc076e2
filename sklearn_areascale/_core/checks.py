"""Checks on the parameters that go with an image."""

import math
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .grid import threshold_in_pixels

# Above any real pixel count, and small enough for two areas to be added in 64 bits.
MAX_AREA = 2**61
ORDERS = ("open-close", "close-open")
POLARITIES = ("top", "bottom")


def check_connectivity(connectivity: Any, ndim: int) -> int:
    """Check a connectivity in scikit-image's sense: how many axes one step may move along."""
    if isinstance(connectivity, bool) or not isinstance(connectivity, Integral):
        raise TypeError(f"connectivity must be an integer from 1 to {ndim}, not {connectivity!r}.")
    if not 1 <= int(connectivity) <= ndim:
        meaning = {
            2: ": 1 means 4 neighbours and 2 means 8",
            3: ": 1 means 6 neighbours, 2 means 18 and 3 means 26",
        }
        raise ValueError(
            f"connectivity must be from 1 to {ndim} for a {ndim}-D image, not {connectivity}"
            f"{meaning.get(ndim, '')}."
        )
    return int(connectivity)


def check_order(order: Any, connectivity: Any) -> None:
    """Check the order of a scale space. The pixels of a shape are always joined by faces."""
    check_choice(order, "order", (*ORDERS, "self-dual"))
    if order == "self-dual" and connectivity != 1:
        raise ValueError(f"order='self-dual' needs connectivity=1, not {connectivity!r}.")


def check_area(area: Any, name: str) -> int:
    """The least whole number of pixels that is not below `area`."""
    if isinstance(area, bool) or not isinstance(area, Real):
        raise TypeError(f"{name} must be a number, not {area!r}.")
    number: Any = area
    if not number >= 0:
        raise ValueError(f"{name} must be a non-negative number, not {area}.")
    return math.ceil(min(number.item() if isinstance(number, np.generic) else number, MAX_AREA))


def check_thresholds(areas: Sequence[float], spacing: Any, ndim: int) -> list[int]:
    """Area thresholds, which are physical if there is a `spacing`, in whole pixels."""
    thresholds = [check_area(area, "area_threshold") for area in areas]
    if spacing is None:
        return thresholds
    sides = check_spacing(spacing, ndim)
    return [check_area(threshold_in_pixels(area, sides), "area_threshold") for area in areas]


def check_sizes(
    sizes: Any,
    name: str,
    *,
    at_least: int = 1,
    allow_zero: bool = False,
    whole: bool = False,
    ascending: bool = False,
) -> list[Any]:
    """Check a parameter that lists different areas or lengths, and return them in the order given.

    `whole` rounds them up to whole pixels before they are compared. `ascending` ones must also be finite.
    """
    given = np.asarray(sizes).tolist() if ascending else sizes
    if isinstance(given, str) or not isinstance(given, list if ascending else Iterable):
        raise TypeError(f"{name} must be a sequence of {'numbers' if ascending else 'areas'}, not {sizes!r}.")
    given = list(given)
    rounded = [check_area(size, f"Each of the {name}") for size in given]
    values = rounded if whole else given
    if len(values) < at_least:
        count = "one" if at_least == 1 else at_least
        raise ValueError(f"{name} is {'too short' if values else 'empty'}: give {count} or more.")
    if 0 in values and not allow_zero:
        raise ValueError(f"Each of the {name} must be above zero, but they are {sizes!r}.")
    if len(set(values)) < len(values):
        raise ValueError(f"{name} has repeats: {values}. They must all be different.")
    if ascending and (values != sorted(values) or math.inf in values):
        raise ValueError(f"{name} must be finite and ascend, not {sizes!r}.")
    return values


def check_choice(value: Any, name: str, choices: tuple[str, ...]) -> None:
    """Check a parameter that names one of a few `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")


def check_count(value: Any, name: str) -> int:
    """Check a parameter that is a positive integer."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a positive integer, not {value!r}.")
    if int(value) < 1:
        raise ValueError(f"{name} must be a positive integer, not {value}.")
    return int(value)


def check_non_negative(value: Any, name: str) -> float:
    """Check a parameter that is a finite number, zero or more."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be finite and not negative, not {value}.")
    return float(value)


def check_spacing(spacing: Any, ndim: int) -> NDArray[np.float64]:
    """A pixel's size along each axis. As in scikit-image, one number serves them all, and None means 1."""
    sides = np.asarray(1 if spacing is None else spacing)
    if sides.dtype.kind not in "iuf":
        raise TypeError(f"spacing must be a number, or one number for each axis, not {spacing!r}.")
    if sides.shape not in ((), (ndim,)):
        raise ValueError(
            f"spacing must be one number, or one for each of the image's {ndim} axes (channels aside), "
            f"not {spacing!r}."
        )
    if not (np.isfinite(sides) & (sides > 0)).all():
        raise ValueError(f"spacing is a pixel's size, so it must be positive and finite, not {spacing!r}.")
    return np.full(ndim, sides, dtype=np.float64)
