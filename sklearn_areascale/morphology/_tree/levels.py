"""The grey levels of all of a tree's components. They may go both up and down towards the leaves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.arrays import Doubles
from ..._core.heights import check_height_range, float_heights, signed_heights
from ..._kernels.tree import levels as kernels
from ..._kernels.tree.passes import preorder
from ..._kernels.tree.shapes import count_own
from .passes import accumulate
from .shapes import Components, outline_drops

Levels = NDArray[Any]
# Drops that differ by more than this factor are summed apart.
DROP_RATIO = 2.0**24


def extremes(nodes: Components, level: Levels) -> tuple[Levels, Levels]:
    """The least and the greatest level in each component."""
    return accumulate(nodes.parent, level, "min"), accumulate(nodes.parent, level, "max")


def mean_and_std(nodes: Components, level: Levels, above: NDArray[np.int32]) -> tuple[Doubles, Doubles]:
    """Each component is measured in a power of two near its own range, so that no square leaves float64."""
    check_height_range(level)
    spans = float_heights(*extremes(nodes, level))
    exponent, steps = np.frexp(spans)[1], signed_heights(level, level[above])
    with np.errstate(under="ignore"):
        steps = np.ldexp(steps, -exponent[above]).astype(np.float64)
        ratios = np.ldexp(1.0, np.minimum(exponent - exponent[above], 0))
        offset, variance = kernels.merge_levels(nodes.parent, nodes.n_pixels, steps, ratios).astype(
            spans.dtype
        )
        return level + np.ldexp(offset, exponent), np.ldexp(np.sqrt(variance), exponent)


def sharpness(nodes: Components, level: Levels, face_sizes: Doubles) -> Doubles:
    """The mean drop across each outline.

    A drop is added at one node and taken away further up, which would leave a huge one's rounding there. So
    drops are summed in classes of size, and a class counts only on the outlines that have some of it.
    """
    values, exponent, dtype = _as_doubles(level)
    sizes, drops, limit = (
        np.zeros(len(level)),
        np.zeros(len(level)),
        float(np.ptp(values)) if len(level) else 0.0,
    )
    while limit:
        own_sizes, own_drops, limit = outline_drops(nodes, values, face_sizes, limit / DROP_RATIO, limit)
        has_some = own_sizes > face_sizes.min() / 2
        sizes += own_sizes * has_some
        drops += own_drops.clip(0) * has_some
    return np.ldexp(np.divide(drops, sizes, out=drops, where=sizes > 0).astype(dtype), exponent)


def volumes(nodes: Components, level: Levels, above: NDArray[np.int32], area: NDArray[Any]) -> Levels:
    """The integral of each component's distance from its parent's level.

    The signed integral is a sum of steps. A shape with levels on both sides needs that below counted apart.
    """
    check_height_range(level)
    steps = signed_heights(level, level[above])
    if nodes.is_monotone:
        return abs(accumulate(nodes.parent, steps * area, "sum"))
    # Steps of both signs are summed in a unit in which none overflows.
    values, exponent, _ = _as_doubles(level)
    with np.errstate(under="ignore"):
        signed = accumulate(nodes.parent, np.ldexp(steps, -exponent) * nodes.n_pixels, "sum")
    volume, (low, high) = abs(signed), extremes(nodes, level)
    mixed = np.flatnonzero((low < level[above]) & (level[above] < high))
    order, mixed = np.argsort(level, kind="stable"), mixed[np.argsort(level[above[mixed]], kind="stable")]
    (starts, stops), own = preorder(nodes.parent), count_own(nodes.node_map.reshape(-1), len(level))
    below = kernels.sum_shortfalls(
        values[order],
        own[order].astype(float),
        starts[order],
        values[above[mixed]],
        starts[mixed],
        stops[mixed],
    )
    volume[mixed] = signed[mixed] + 2 * below
    return np.ldexp(volume * (area / nodes.n_pixels), exponent)


def _as_doubles(level: Levels) -> tuple[Doubles, int, np.dtype[Any]]:
    """The levels less that nearest to zero, over 2 ** exponent so that sums fit; and the results' dtype."""
    check_height_range(level)
    origin = level[abs(level.astype(np.promote_types(level.dtype, float))).argmin()] if len(level) else level
    values = signed_heights(level, origin)
    exponent = int(np.frexp(abs(values).max(initial=0))[1]) - 600
    with np.errstate(under="ignore"):
        return np.ldexp(values, -exponent).astype(np.float64), exponent, values.dtype
