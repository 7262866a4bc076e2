"""Outlines for dotted objects: each dot takes the best candidate that holds it alone and is centred on it."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from ...._core.arrays import Doubles, Floats
from ..._hills import Indices
from ..candidates import Candidates

# A candidate's score falls by a factor of e if its dot is this many of its own radii of gyration off centre.
OFF_CENTRE = 0.8
LEAST_SCORE = 0.15


def outline_dots(dots: Indices, candidates: Candidates, scores: Floats, sides: Doubles) -> Indices:
    """A label image, from one with a pixel in each object. Round a dot that finds no candidate it is -1."""
    places, canvas = np.argwhere(dots > 0), candidates.canvas
    if not len(places):
        return dots
    holds, dot, offset = _holdings(candidates, places, sides)
    scores = scores * np.exp(-np.square(offset / OFF_CENTRE))
    rows, painted = candidates.choose(scores, (holds == 1) & (scores > LEAST_SCORE), 0.5)
    # Candidates that share a dot may share little else.
    is_first = np.isin(np.arange(len(rows)), np.unique(dot[rows], return_index=True)[1])
    labels = np.append(0, (dot[rows] + 1) * is_first).astype(np.int32)[painted]
    labels = labels.reshape(canvas.shape)[canvas.image]
    is_left = ~np.isin(np.arange(len(places)), dot[rows])
    if is_left.any():
        labels = _add_balls(labels, places, is_left, sides / sides.min())
    return np.where((dots < 0) & (labels == 0), -1, labels)


def _add_balls(
    labels: Indices, places: NDArray[np.intp], is_left: NDArray[np.bool_], sides: Doubles
) -> Indices:
    """Balls as large as the other objects, or if there are few of those, as the dots' spacing allows."""
    areas = np.bincount(labels.ravel())[1:]
    if is_left.mean() < 0.5:
        ball = math.pi ** (labels.ndim / 2) / math.gamma(labels.ndim / 2 + 1)
        radius = (np.median(areas[areas > 0]) * sides.prod() / ball) ** (1 / labels.ndim)
    else:
        gaps = KDTree(places * sides).query(places * sides, [2])[0]
        radius = min(np.median(gaps), (labels.shape * sides).max() / 2) / 2
    numbers = np.zeros_like(labels)
    numbers[*places.T] = np.arange(1, len(places) + 1)
    distance, nearest = ndimage.distance_transform_edt(numbers == 0, sides, return_indices=True)
    owner = numbers[*nearest]
    is_free = is_left[owner - 1] & (labels == 0)
    return np.where(is_free & (distance < 1.5 * radius), np.where(distance < radius, owner, RING), labels)


RING = -1


def _holdings(
    candidates: Candidates, places: NDArray[np.intp], sides: Doubles
) -> tuple[NDArray[np.intp], NDArray[np.intp], Doubles]:
    """For each candidate: the dots that it holds; and if that is one, which, and how far off centre it is."""
    canvas, (starts, stops) = candidates.canvas, candidates.spans[:, :2].T

    def sums(values: NDArray[np.int64]) -> NDArray[np.int64]:
        running = np.append(0, np.cumsum(values, dtype=np.int64))
        return running[stops] - running[starts]

    holds, dot = np.zeros((2, len(starts)), np.intp)
    for number in np.unique(candidates.octave):
        block, is_own = canvas.blocks[number], candidates.octave == number
        cells = np.ravel_multi_index(tuple((places // block * block).T), canvas.shape)
        for found, weights in ((holds, None), (dot, np.arange(len(places)))):
            found[is_own] = sums(np.bincount(cells, weights, canvas.size)[candidates.corners])[is_own]
    dot *= holds == 1
    blocks, squares = np.array(canvas.blocks)[candidates.octave], np.zeros((2, len(starts)))
    for axis, along in enumerate(np.unravel_index(candidates.corners, canvas.shape)):
        mean, step = sums(along) / (stops - starts), blocks[:, axis]
        variance = sums(np.square(along)) / (stops - starts) - np.square(mean) + np.square(step) / 12
        squares += (
            np.array([np.square(mean + (step - 1) / 2 - places[dot, axis]), variance]) * sides[axis] ** 2
        )
    return holds, dot, np.sqrt(squares[0] / squares[1])
