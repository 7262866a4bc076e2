"""Where candidates come from: the component trees of a few maps of each octave, thinned."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...._core.arrays import Floats
from ...._core.image import Image
from ...._kernels.objects.regions import thin_tree
from ..._hills import Indices
from ..._tree.build import build_nodes
from ..._tree.passes import accumulate
from .filters import sample
from .levels import speck_area
from .octaves import COARSE, FINE, LIGHTNESS, RIDGE, ROUGHNESS, SLOPE, Octave

# Along a branch, each region is larger than the last by this factor.
GROWTH = 1.2
# A map is cut into at most this many levels, and a region rises through at least this many.
N_LEVELS, LEAST_HEIGHT = 1000, 3


class Source(NamedTuple):
    """A map whose bright components are candidates."""

    # 1 for bright objects and -1 for dark ones; with 0, each region's own outline decides.
    sign: int
    kind: int
    values: Callable[[Octave], Floats]
    # Finer octaves than this one do without it.
    first_octave: int = 0


def _signed_sources(sign: int) -> list[Source]:
    return [
        Source(sign, 0, lambda octave: sign * octave.maps[..., FINE], 1),
        # A band-pass. In the first octave, this one alone has the smallest objects.
        Source(sign, 1, lambda octave: sign * (octave.maps[..., FINE] - octave.maps[..., COARSE])),
        Source(sign, 2, lambda octave: sign * octave.maps[..., LIGHTNESS]),
        # The Hessian's greatest eigenvalue, negated: necks and valleys between objects are low in it.
        Source(sign, 3, lambda octave: -sign * octave.curvature - octave.maps[..., RIDGE]),
    ]


SOURCES = [
    *_signed_sources(1),
    *_signed_sources(-1),
    # Whatever their tone: the regions that edges enclose, and the rough ones.
    Source(0, 4, lambda octave: -octave.maps[..., SLOPE], 1),
    Source(0, 5, lambda octave: octave.maps[..., ROUGHNESS], 2),
]
# The kind of the regions that come from splitting others.
PIECES = 6


def sources_of(octave: Octave, sign: int = 0) -> list[Source]:
    """Those that may hold objects of that sign."""
    return [each for each in SOURCES if each.sign * sign >= 0 and each.first_octave <= octave.number]


class Regions(NamedTuple):
    """Regions of an octave, as a tree in which children come first. The last, the root, is no candidate."""

    # For each pixel: the smallest region that holds it, or -1 if it is masked.
    owner: Indices
    parent: Indices
    sign: int
    kind: int


def component_regions(octave: Octave, source: Source, connectivity: int, speck: int) -> Regions:
    """The components of the source's map that stand out of its noise, one for each step of growth."""
    values = source.values(octave)
    # Finer levels than half the usual step between neighbours would move no outline, and multiply the nodes.
    valid = None if octave.valid is None else octave.valid[..., 1:] | octave.valid[..., :-1]
    usual = np.median(np.abs(sample(np.diff(values), valid))) if values.shape[-1] > 1 else 0
    low, high = values.min(), values.max()
    step = max(usual / 2, (high - low) / N_LEVELS, np.finfo(np.float32).tiny)
    keys = ((values - low) / np.float32(step)).astype(np.uint16)
    node_map, parent, pixel = build_nodes(Image(keys, octave.valid), connectivity, False, 1)
    area = accumulate(parent, np.bincount(node_map.ravel() + 1)[1:], "sum")
    level = keys.ravel()[pixel].astype(np.int32)
    # A finer octave sees small regions better.
    least = speck if octave.number == 0 and source.kind == 1 else 3 * speck_area(values.ndim)
    eligible = (area >= least) & (accumulate(parent, level, "max") - level[parent] >= LEAST_HEIGHT)
    kept, place = thin_tree(parent, area, eligible.view(np.uint8), GROWTH)
    owner = np.append(place, np.int32(-1))[node_map]
    return Regions(owner, np.append(place[parent[kept]], np.int32(-1)), source.sign, source.kind)


def labelled_regions(octave: Octave, labels: NDArray[np.int32], speck: int) -> Regions:
    """The objects of a label image of the first octave's shape, unless they are too small for this one."""
    grids = zip(octave.shape, octave.block, labels.shape, strict=True)
    labels = labels[
        np.ix_(*(np.minimum(np.arange(n) * step + step // 2, side - 1) for n, step, side in grids))
    ]
    least = max(speck, 1) if octave.number == 0 else 3 * speck_area(labels.ndim)
    counted = labels.ravel() if octave.valid is None else labels[octave.valid]
    is_kept = np.bincount(counted, minlength=labels.max() + 1) >= least
    is_kept[0] = False
    root = np.count_nonzero(is_kept)
    owner = np.where(is_kept, np.cumsum(is_kept) - 1, root).astype(np.int32)[labels]
    if octave.valid is not None:
        owner[~octave.valid] = -1
    return Regions(owner, np.append(np.full(root, root), -1).astype(np.int32), 0, PIECES)
