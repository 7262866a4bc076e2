"""Where candidates come from: the component trees of a few maps of each octave, thinned."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...._core.arrays import Floats
from ...._core.image import Image
from ...._kernels.objects.features import sketch_regions
from ...._kernels.objects.regions import prune_tree, thin_tree
from ..._hills import Indices
from ..._look_up import look_up
from ..._tree.build import build_nodes
from ..zones import count_labels
from .filters import LEAST_SLOPE, quantiles, sample
from .levels import speck_area
from .octaves import COARSE, CURVATURE, FINE, MAX_OCTAVES, N_MAPS, RIDGE, ROUGHNESS, SLOPE, Octave

# Along a branch, each region is larger than the last by this factor.
GROWTH = 1.2
# A map is cut into at most this many levels, and a region rises through at least this many.
N_LEVELS, LEAST_HEIGHT = 1000, 3
# A region of more pixels than this is left to the next octave.
MOST_AREA = 2**15
_N_FOR_MEDIAN = 2**12


class Source(NamedTuple):
    """A map whose bright components are candidates."""

    # 1 for bright objects and -1 for dark ones; with 0, each region's own outline decides.
    sign: int
    kind: int
    values: Callable[[Octave], Floats]
    # In the other octaves, its regions would only repeat those of the other sources.
    octaves: range


def _mix(octave: Octave, weights: dict[int, int]) -> Floats:
    """A weighted sum of maps, in one pass over them."""
    column = np.array([weights.get(index, 0) for index in range(N_MAPS)], np.float32)
    return (octave.maps.reshape(-1, N_MAPS) @ column).reshape(octave.shape)


def _signed_sources(sign: int) -> list[Source]:
    return [
        Source(sign, 0, lambda octave: _mix(octave, {FINE: sign}), range(1, MAX_OCTAVES)),
        # A band-pass. In the first octave, this one alone has the smallest objects.
        Source(sign, 1, lambda octave: _mix(octave, {FINE: sign, COARSE: -sign}), range(2)),
        Source(sign, 2, lambda octave: sign * octave.lightness, range(1, MAX_OCTAVES)),
        # The Hessian's greatest eigenvalue, negated: necks and valleys between objects are low in it.
        Source(
            sign,
            3,
            lambda octave: _mix(octave, {CURVATURE: -sign, RIDGE: -1}),
            range(MAX_OCTAVES),
        ),
    ]


SOURCES = [
    *_signed_sources(1),
    *_signed_sources(-1),
    # Whatever their tone: the regions that edges enclose, and the rough ones.
    Source(0, 4, lambda octave: _mix(octave, {SLOPE: -1}), range(2, MAX_OCTAVES)),
    Source(0, 5, lambda octave: _mix(octave, {ROUGHNESS: 1}), range(2, MAX_OCTAVES)),
]
# The kind of the regions that come from splitting others.
PIECES = 6


def sources_of(octave: Octave, sign: int = 0) -> list[Source]:
    """Those that may hold objects of that sign."""
    return [each for each in SOURCES if each.sign * sign >= 0 and octave.number in each.octaves]


class Regions(NamedTuple):
    """Regions of an octave, as a tree in which children come first. The last, the root, is no candidate."""

    # For each pixel: the smallest region that holds it, or -1 if it is masked.
    owner: Indices
    parent: Indices
    sign: int
    kind: int


def component_regions(
    octave: Octave, source: Source, connectivity: int, speck: int
) -> tuple[Regions, Floats]:
    """The components of the source's map, one for each step of growth; and their *sketches*.

    A sketch has the few features that the tree alone gives.
    """
    (keys, step), ndim = _cut_levels(source.values(octave), octave.valid), len(octave.shape)
    owner, parent, pixel = build_nodes(Image(keys, octave.valid), connectivity, False, 1)
    # A finer octave sees small regions better.
    least = speck if octave.number == 0 and source.kind == 1 else 3 * speck_area(ndim)
    most = keys.size if octave.is_last else MOST_AREA
    parent, measures = thin_tree(
        owner.reshape(-1), parent, keys.ravel()[pixel], least, most, LEAST_HEIGHT, GROWTH
    )
    origin = [*np.log([keys.max() + 1, *octave.slopes / step]), *np.eye(PIECES)[source.kind]]
    origin += [min(octave.number, 3), min(ndim, 3)]
    median = quantiles(sample(keys, octave.valid, _N_FOR_MEDIAN).astype(np.float32), 0.5)
    sketches = sketch_regions(parent, measures, float(median), np.array(origin, np.float32))
    return Regions(owner, parent, source.sign, source.kind), sketches


def prune(regions: Regions, is_kept: NDArray[np.bool_]) -> Regions:
    """Only those regions. The owners are changed in place."""
    parent = prune_tree(regions.owner.reshape(-1), regions.parent, np.append(is_kept, False).view(np.uint8))
    return regions._replace(parent=parent)


def _cut_levels(values: Floats, valid: NDArray[np.bool_] | None) -> tuple[NDArray[np.uint16], float]:
    """The levels and their step. One under half the usual step between neighbours would move no outline.

    The values are overwritten.
    """
    pairs, usual = None if valid is None else valid[..., 1:] | valid[..., :-1], 0.0
    if values.shape[-1] > 1:
        before, after = (sample(each, pairs, _N_FOR_MEDIAN) for each in (values[..., :-1], values[..., 1:]))
        usual = float(quantiles(np.abs(after - before), 0.5))
    values -= values.min()
    step = max(usual / 2, float(values.max()) / N_LEVELS, LEAST_SLOPE / N_LEVELS)
    values *= 1 / step
    return values.astype(np.uint16), step


def labelled_regions(octave: Octave, labels: NDArray[np.int32], speck: int) -> Regions:
    """The objects of a label image of the first octave's shape, unless they are too small for this one."""
    for axis, (n, step) in enumerate(zip(octave.shape, octave.block, strict=True)):
        labels = labels.take(np.arange(n) * step + step // 2, axis, mode="clip") if step > 1 else labels
    least = max(speck, 1) if octave.number == 0 else 3 * speck_area(labels.ndim)
    labels = labels if octave.valid is None else labels * octave.valid
    is_kept = count_labels(labels) >= least
    is_kept[0] = False
    root = np.count_nonzero(is_kept)
    owner = look_up(np.where(is_kept, np.cumsum(is_kept) - 1, root).astype(np.int32), labels)
    if octave.valid is not None:
        owner[~octave.valid] = -1
    return Regions(owner, np.append(np.full(root, root), [-1]).astype(np.int32), 0, PIECES)
