"""From scored candidates to numbered objects."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..._core.arrays import Floats
from ..._core.threads import Mapper
from .._hills import Indices
from .._look_up import look_up
from .candidates import Candidates
from .necks import greatest_nearby
from .nodes.octaves import Octave
from .outlines import draw, fill_pinholes
from .steering import Steering
from .zones import count_labels, label_zones, run_starts, values_of

# An object that lies this far within a larger one is part of it.
WITHIN = 0.6
# Objects that cannot be parted are better found as one than not at all. Such a clump scores this share of its
# IoU with them, or of its own share in them if that is less.
AS_ONE = 0.7
# What has come loose from an object is dropped, if it has under this share of the object's pixels.
CRUMB = 0.1
# An object of under this share of one that it all but touches is relief on that one's rim.
RELIEF = 0.005


def select(
    octaves: Sequence[Octave],
    candidates: Candidates,
    estimates: Floats,
    steering: Steering,
    mapper: Mapper = map,
) -> tuple[Indices, Floats]:
    """Labels in the order of first pixels, and the objects' scores. `rescore` gives the estimates."""
    single, clump, purity = estimates
    as_one = np.float32(AS_ONE) * np.minimum(clump, purity)
    # Likewise most of an object is better than none, if it surely lies within objects.
    scores = np.maximum.reduce([single, as_one, (single + np.float32(AS_ONE) * purity) / np.float32(2)])
    # Single objects go first, and clumps and parts take what they leave.
    rank = np.where(single >= steering.threshold, single, clump - 1)
    rows = candidates.choose(rank, scores >= steering.threshold)[0]
    chosen, rank, scores = candidates.take(rows), rank[rows], scores[rows]
    is_outermost = np.isin(
        np.arange(len(rows)), chosen.choose(chosen.area, np.ones(len(rows), bool), WITHIN)[0]
    )
    rows, painted = chosen.choose(rank, is_outermost, 1)
    labels, scores = (
        fill_pinholes(draw(octaves, chosen.take(rows), painted, mapper), octaves[0].valid),
        scores[rows],
    )
    parts = label_zones(labels, labels > 0, steering.connectivity)
    wholes = values_of(parts, labels)
    areas, beside = np.append([0], count_pixels(parts)).astype(np.int32), np.zeros(len(wholes) + 1, np.int32)
    is_kept = areas[1:] >= CRUMB * count_labels(labels)[wholes]
    starts, nearby = run_starts(parts), greatest_nearby(look_up(areas, parts), 2)
    np.maximum.at(beside, parts.ravel()[starts], np.maximum.reduceat(nearby.ravel(), starts))
    is_kept &= areas[1:] >= RELIEF * beside[1:]
    return keep_objects(parts, scores[wholes - 1], is_kept)


def count_pixels(labels: Indices) -> NDArray[np.intp]:
    """Each object's area, from label 1 on."""
    return count_labels(labels)[1:]


def keep_objects(labels: Indices, scores: Floats, is_kept: NDArray[np.bool_]) -> tuple[Indices, Floats]:
    """Leave the others out, and close the gaps in the numbers."""
    return look_up(np.append([0], np.cumsum(is_kept) * is_kept).astype(np.int32), labels), scores[is_kept]
