"""From scored candidates to numbered objects."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.segmentation import watershed

from ..._core.arrays import Floats
from .._hills import Indices, label_zones
from .candidates import Candidates
from .octaves import Octave
from .outlines import draw, fill_pinholes
from .steering import Steering

# An object that lies this far within a larger one is part of it.
WITHIN = 0.6
# What the objects leave of a clump has this share of the clump's score.
LEFTOVER = 0.6
# A leftover under this share of the largest object beside it goes to its neighbours.
FRINGE = 0.5
# What has come loose from an object is dropped, if it has under this share of the object's pixels.
CRUMB = 0.1


def select(
    octaves: Sequence[Octave], candidates: Candidates, single: Floats, clump: Floats, steering: Steering
) -> tuple[Indices, Floats]:
    """A label image in the order of first pixels, and its objects' scores."""
    is_chosen = np.zeros(len(single), bool)
    is_chosen[candidates.choose(single, single >= steering.threshold)[0]] = True
    is_chosen[
        np.setdiff1d(np.flatnonzero(is_chosen), candidates.choose(candidates.area, is_chosen, WITHIN)[0])
    ] = False
    rows, painted = candidates.choose(single, is_chosen, 1)
    labels, scores = draw(octaves, candidates.take(rows), painted), single[rows]

    rows, painted = candidates.choose(clump - single / 2, LEFTOVER * clump >= steering.threshold)
    clumps = draw(octaves, candidates.take(rows), painted)
    labels, sources = _add_leftovers(labels, len(scores), clumps)
    scores = np.append(scores, np.float32(LEFTOVER) * clump[rows][sources - 1])

    labels = fill_pinholes(labels, octaves[0].valid)
    parts = label_zones(labels, labels > 0, steering.connectivity)
    wholes = values_of(parts, labels)
    is_kept = count_pixels(parts) >= CRUMB * np.bincount(labels.ravel())[wholes]
    return keep_objects(parts, scores[wholes - 1], is_kept)


def count_pixels(labels: Indices) -> NDArray[np.intp]:
    """Each object's area, from label 1 on."""
    return np.bincount(labels.ravel())[1:]


def keep_objects(labels: Indices, scores: Floats, is_kept: NDArray[np.bool_]) -> tuple[Indices, Floats]:
    """Leave the others out, and close the gaps in the numbers."""
    return np.append(0, np.cumsum(is_kept) * is_kept).astype(np.int32)[labels], scores[is_kept]


def values_of(parts: Indices, values: Indices) -> Indices:
    """The value of each part, from label 1 on, in an image that is constant on each."""
    own = np.zeros(parts.max() + 1, np.int32)
    own[parts] = values
    return own[1:]


def _add_leftovers(labels: Indices, n_objects: int, clumps: Indices) -> tuple[Indices, Indices]:
    """Give fringes to the nearest object, and make new ones of the rest. Return those ones' clumps too."""
    parts = label_zones(clumps, (clumps > 0) & (labels == 0), labels.ndim)
    areas = np.append(0, count_pixels(labels)).astype(np.int32)
    beside = np.zeros(parts.max() + 1)
    np.maximum.at(beside, parts[parts > 0], ndimage.maximum_filter(areas[labels], 3)[parts > 0])
    is_new = np.append(False, count_pixels(parts) >= FRINGE * beside[1:])
    fringe = (parts > 0) & ~is_new[parts]
    if fringe.any():
        near = fringe | (ndimage.maximum_filter(fringe, 3) & (labels > 0))
        labels = np.where(fringe, watershed(fringe, labels * near, mask=near), labels)
    numbers = (np.cumsum(is_new) + n_objects) * is_new
    return labels + numbers.astype(np.int32)[parts], values_of(parts, clumps)[is_new[1:]]
