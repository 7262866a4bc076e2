"""Group objects by area into *kinds*, the peaks of the granulometry, and find the scales that separate them.

A *size* is the natural logarithm of an area, since the spread that blur causes grows with the area. An
object's *mass* is area * contrast, its contribution to the granulometry. Its *energy* is area * height**2.
"""

import math
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.arrays import Doubles
from .._core.size_partition import partition_sizes
from .granulometry import Objects

# An object that is more blurred and larger than this may be shading, so it does not set the usual contrast.
_SHADING_BLUR, _SHADING_SIZE = 0.2, math.log(1000)
# Objects below _FAINT times the usual contrast are texture, and those above _HOT times it are sensor faults.
_FAINT, _HOT = 0.4, 2
# The polarity with less mass is ignored if its share is below _STAINS. Up to _MINORITY it may lower
# the smallest scale, and from there on its objects also form kinds.
_STAINS, _MINORITY = 0.15, 0.3
# Up to _N_STRAYS of the smallest objects are outliers, if together they have under this share of the mass.
_STRAY_MASS, _N_STRAYS = 0.03, 4
# Small objects are texture if they have less than these shares of the largest kind's height and energy.
_TEXTURE_HEIGHT, _TEXTURE_ENERGY = 0.7, 0.01
# From this many objects on, even a continuous spread of sizes is divided.
_MIN_TO_SPLIT = 20
# Kinds that differ this much in size count as distinct, even with objects between them.
_APART = math.log(5)
# The outermost scales lie this far beyond the objects' sizes, to allow for blurred thresholds.
_MARGIN = 0.7


class Kind(NamedTuple):
    """Objects of about one area."""

    area: float
    # The areas that separate them from smaller things, and from larger ones.
    scale: float
    ceiling: float
    n_objects: float
    # Whether the next larger kind is clearly distinct, rather than the coarser part of the same texture.
    is_apart: bool
    # The root mean square, over all pixels, of an image that holds these objects alone.
    rms: Any


def find_kinds(objects: Objects, n_kinds: int, n_pixels: int, n_channels: int) -> list[Kind]:
    """Up to `n_kinds` kinds, from small to large, among the objects of images with `n_pixels` in all.

    An object or a pixel counts once for each channel that it appears in.
    """
    if not objects.size.size:
        return []
    objects, contrast = _of_usual_contrast(objects.where(np.argsort(objects.size, kind="stable")))
    mass = _mass(objects)
    is_main = objects.is_dark == (2 * mass[objects.is_dark].sum() > mass.sum())
    other_share = mass[~is_main].sum() / mass.sum()
    groups = _groups_without_strays(objects.where(is_main | (other_share >= _MINORITY)), n_kinds, n_channels)
    while len(groups) > 1 and _is_texture(groups[0], groups[-1]):
        groups = _groups_without_strays(Objects.join(groups[1:]), n_kinds, n_channels)
    smallest = min(
        _quantile(some.size, _mass(some), _STRAY_MASS)
        for some in (groups[0], objects.where(is_main | (other_share >= _STAINS)))
    )
    cuts = [smallest - _MARGIN, *(_valley(*pair) for pair in pairwise(groups)), groups[-1].size[-1] + _MARGIN]
    return [
        Kind(
            math.exp(_median_size(group)),
            math.exp(low),
            math.exp(high),
            len(group.size) / n_channels,
            _leave_a_gap(group, following) or _median_size(following) - _median_size(group) >= _APART,
            contrast * math.sqrt(_energy(group) / n_pixels),
        )
        for group, following, (low, high) in zip(
            groups, [*groups[1:], groups[-1]], pairwise(cuts), strict=True
        )
    ]


def _mass(objects: Objects) -> Doubles:
    return np.exp(objects.size) * objects.contrast


def _energy(objects: Objects) -> float:
    return np.sum(np.exp(objects.size) * objects.height**2)


def _is_texture(small: Objects, large: Objects) -> bool:
    """Whether the small objects are only marks on the large ones, or between them."""
    is_faint = np.median(small.height) < _TEXTURE_HEIGHT * np.median(large.height)
    return bool(is_faint and _energy(small) < _TEXTURE_ENERGY * _energy(large))


def _median_size(group: Objects) -> float:
    """The median size, weighted by perimeter and contrast. Weighted by mass, large objects would dominate."""
    return _quantile(group.size, np.exp(group.size / 2) * group.contrast, 0.5)


def _quantile(values: NDArray[Any], weights: NDArray[Any], share: float) -> Any:
    order = np.argsort(values, kind="stable")
    return values[order[np.searchsorted(np.cumsum(weights[order]), share * weights.sum())]]


def _of_usual_contrast(objects: Objects) -> tuple[Objects, Any]:
    """Drop objects of outlying contrast. Return the rest in units of the usual contrast, and that unit."""
    may_be_shading = (objects.blur > _SHADING_BLUR) & (objects.size > _SHADING_SIZE)
    crisp = objects if may_be_shading.all() else objects.where(~may_be_shading)
    usual = _quantile(crisp.contrast, np.exp(crisp.size), 0.9)
    is_hot, is_kept = objects.contrast / _HOT > usual, objects.contrast >= _FAINT * usual
    # If most objects are that strong, they are real ones, such as spots in cells.
    if 2 * np.count_nonzero(is_hot) <= np.count_nonzero(is_kept):
        is_kept &= ~is_hot
    objects = objects.where(is_kept)
    capped = np.minimum(objects.contrast, usual) / usual
    height = objects.height / np.maximum(objects.contrast / _HOT, usual)
    return objects._replace(contrast=capped.astype(np.float64), height=height.astype(np.float64)), usual


def _groups_without_strays(objects: Objects, most: int, n_channels: int) -> list[Objects]:
    """Group the objects without the few smallest, which may be dust, unless those add another group."""
    mass = _mass(objects)
    n_strays = min(int(np.searchsorted(mass.cumsum(), _STRAY_MASS * mass.sum())), _N_STRAYS)
    return max(
        (_groups(objects.where(slice(first, None)), most, n_channels) for first in (n_strays, 0)), key=len
    )


def _groups(objects: Objects, most: int, n_channels: int) -> list[Objects]:
    """The sorted objects in as many groups as differ in size, up to `most`."""
    for n_groups in range(most, 1, -1):
        thresholds, are_distinct = partition_sizes(np.exp(objects.size), n_groups)
        ends = [0, *np.searchsorted(objects.size, np.log(thresholds)), len(objects.size)]
        groups = [objects.where(slice(*pair)) for pair in pairwise(ends)]
        # Among a handful of objects, a split without a gap is not significant.
        if (
            are_distinct
            or len(objects.size) >= _MIN_TO_SPLIT * n_channels
            or all(starmap(_leave_a_gap, pairwise(groups)))
        ):
            return groups
    return [objects]


def _leave_a_gap(small: Objects, large: Objects) -> bool:
    return bool(large.size[0] - small.size[-1] > small.size.std() + large.size.std())


def _valley(small: Objects, large: Objects) -> float:
    """Where the smoothed granulometry is least, in the middle half of the way from one group to the next."""
    low, high, both = _median_size(small), _median_size(large), Objects.join([small, large])
    width, mass = (high - low) / 6, _mass(both)
    sizes = low + (high - low) * np.linspace(0.25, 0.75, 31)
    return min(sizes, key=lambda size: np.sum(mass * np.exp(-(((both.size - size) / width) ** 2) / 2)))


def whole_scales(kinds: list[Kind], n_scales: int, least: int, most: int) -> NDArray[np.int64]:
    """The kinds' scales as distinct integers. Any more that are wanted halve the widest gaps in log area."""
    scales = [kind.scale for kind in kinds]
    marks = [least, *scales, *([kind.area for kind in kinds] or [most])]
    for _ in range(n_scales - len(kinds)):
        low, high = max(pairwise(sorted(marks)), key=lambda gap: gap[1] / gap[0])
        scales.append(math.sqrt(low * high))
        marks.append(scales[-1])
    # Integers increase strictly if and only if they are non-decreasing after their ranks are subtracted.
    rank = np.arange(len(scales))
    rising = np.maximum.accumulate(np.rint(sorted(scales)).astype(np.int64) - rank)
    return np.maximum(np.minimum(rising, most - rank[-1]), least) + rank
