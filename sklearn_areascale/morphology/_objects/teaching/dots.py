"""Outlines for dotted objects: each dot takes the best candidate that holds it alone and is centred on it."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from ...._core.arrays import Doubles
from ..._hills import Indices
from ..candidates import Candidates
from ..finder import Survey, judge
from ..outlines import draw, fill_pinholes
from ..steering import Steering

# A candidate's score falls by a factor of e if its dot is this many of its own radii of gyration off centre.
OFF_CENTRE = 2.0
LEAST_SCORE = 0.1
# If the dots' best candidates score less than this on average, the trees may not hold these objects.
LEAST_MEAN = 0.35


def outline_dots(dots: Indices, survey: Survey, steering: Steering) -> Indices:
    """A label image, from one with a pixel in each object. A dot that finds no candidate gets a ball."""
    (octaves, candidates, first), places = survey, np.argwhere(dots > 0)
    if not len(places):
        return dots
    holds, dot, offset = _holdings(candidates, places, steering.sides)
    fit, best = np.exp(-np.square(offset / OFF_CENTRE)) * (holds == 1), np.zeros((3, len(places)))
    # The dots tell the polarity better than the image does. Rows 1 and -1 are those of the two signs.
    np.maximum.at(best, (candidates.sign, dot), first * fit)
    sign = 1 if best[1].sum() >= best[-1].sum() else -1
    later = judge(*survey, steering, None, sign)[1][0] if len(first) else first
    scores = fit * (first + 2 * later) / 3
    np.maximum.at(best[0], dot, scores)
    is_best = (scores == best[0][dot]) & (scores > LEAST_SCORE)
    rows, painted = candidates.choose(scores, is_best, 0.5)
    labels = fill_pinholes(draw(octaves, candidates.take(rows), painted), octaves[0].valid)
    labels = np.append([0], dot[rows] + 1).astype(np.int32)[labels]
    is_left, sides = ~np.isin(np.arange(len(places)) + 1, labels), steering.sides / steering.sides.min()
    if best[0].mean() < LEAST_MEAN:
        balls = _add_balls(np.zeros_like(labels), places, np.ones_like(is_left), sides)
        # Round objects fit between their dots. So if the candidates cover more, the objects are not round.
        if np.count_nonzero(balls) > np.count_nonzero(labels):
            labels, is_left = balls, np.zeros_like(is_left)
    if is_left.any():
        labels = _add_balls(labels, places, is_left, sides)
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
    return np.where(is_left[owner - 1] & (labels == 0) & (distance < radius), owner, labels)


def _holdings(
    candidates: Candidates, places: NDArray[np.intp], sides: Doubles
) -> tuple[NDArray[np.intp], NDArray[np.intp], Doubles]:
    """For each candidate: the dots that it holds; and if that is one, which, and how far off centre it is."""
    canvas, (starts, stops) = candidates.canvas, candidates.spans[:, :2].T

    def sums(values: NDArray[np.int64]) -> NDArray[np.int64]:
        running = np.append([0], np.cumsum(values, dtype=np.int64))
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
