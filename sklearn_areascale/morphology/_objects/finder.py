"""From one grey image to its objects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Doubles, Floats
from ..._core.image import Image
from ..._core.threads import thread_map
from .._hills import Indices, label_zones
from .candidates import Candidates
from .context import Context
from .drawings import read_drawing
from .networks import shipped_networks
from .nodes.levels import read_levels
from .nodes.octaves import Octave, iter_octaves
from .passes import likelier_sign, rescore, shortlist, worth
from .selection import count_pixels, keep_objects, select, values_of
from .steering import SIGN_OF_POLARITY, Steering

# A candidate of this IoU with an object is that object, outlined less well.
SAME_OBJECT = 0.25
# Thicker slices than the networks have seen are taken to be this thick.
MOST_ASPECT = 6
_POLARITIES = {sign: name for name, sign in SIGN_OF_POLARITY.items()}


class Objects(NamedTuple):
    """The objects of one image."""

    labels: Indices
    # For each object, from label 1 on.
    scores: Floats
    polarity: str
    # The image's own standard in each of the later passes. None if they needed no judging.
    standard: Doubles | None


def find_objects(
    image: Image, steering: Steering, standard: Doubles | None = None, sign: int = 0, n_threads: int = 1
) -> Objects:
    """Judge by a batch's `standard` and keep the objects of its `sign`, or else by the image's own."""
    shape = image.data.shape
    axes = [axis for axis, side in enumerate(shape) if side > 1] or [0]
    lengths, speck = [shape[axis] for axis in axes], steering.speck(len(axes))
    image = Image(image.data.reshape(lengths), None if image.valid is None else image.valid.reshape(lengths))
    sides = steering.sides[axes]
    steering = steering._replace(
        connectivity=min(steering.connectivity, len(axes)), sides=np.minimum(sides, MOST_ASPECT * sides.min())
    )
    if drawing := read_drawing(image, steering, sign):
        found = Objects(drawing[0], np.ones(drawing[0].max(), np.float32), _POLARITIES[drawing[1]], None)
    else:
        found = _search(image, steering, standard, sign, n_threads)
    areas = count_pixels(found.labels)
    labels, scores = keep_objects(found.labels, found.scores, steering.allows(areas) & (areas >= speck))
    return Objects(labels.reshape(shape), scores, found.polarity if len(scores) else "auto", found.standard)


def _search(image: Image, steering: Steering, standard: Doubles | None, sign: int, n_threads: int) -> Objects:
    speck = steering.speck(image.data.ndim)
    # There must be room for an object and for its background.
    levels = read_levels(image, speck) if image.n_pixels >= 2 * max(speck, 1) else None
    nothing = Objects(np.broadcast_to(np.int32(0), image.data.shape), np.empty(0, np.float32), "auto", None)
    if levels is None:
        return nothing
    octaves = list(iter_octaves(levels, image.valid, steering.sides))
    del levels
    with thread_map(n_threads) as mapper:
        candidates, scores = shortlist(octaves, shipped_networks()[0], steering, mapper)
    if not len(scores):
        return nothing
    octaves = [octave.for_drawing() for octave in octaves]
    found = _judge(octaves, candidates, scores, steering, standard, sign)
    is_allowed = steering.allows(count_pixels(found.labels))
    if is_allowed.all() and (is_allowed.any() or steering.allows(candidates.area).all()):
        return found
    # Objects of other sizes take with them the candidates that would pass for them, drawn too large or too
    # small or joined together. The rest are judged again, among themselves.
    unwanted = keep_objects(found.labels, found.scores, ~is_allowed)[0]
    _, iou, shares = candidates.overlaps(candidates.canvas.extend(unwanted))
    is_open = steering.allows(candidates.area) & (iou < SAME_OBJECT) & (shares[:, 2] < 2 * SAME_OBJECT)
    again = _judge(octaves, candidates.take(is_open), scores[is_open], steering, standard, sign)
    if again.polarity != found.polarity and len(again.scores):
        return again
    # The objects that were of the right size stay as they were.
    labels, kept = keep_objects(found.labels, found.scores, is_allowed)
    is_new = np.bincount(again.labels[labels > 0], minlength=len(again.scores) + 1)[1:] == 0
    added, more = keep_objects(again.labels, again.scores, is_new)
    labels += (added + len(kept)) * (added > 0)
    ordered = label_zones(labels, labels > 0, steering.connectivity)
    scores = np.append(kept, more)[values_of(ordered, labels) - 1]
    return Objects(ordered, scores, found.polarity, again.standard)


def _judge(
    octaves: Sequence[Octave],
    candidates: Candidates,
    scores: Floats,
    steering: Steering,
    standard: Doubles | None,
    sign: int,
) -> Objects:
    _, second, third = shipped_networks()
    context = Context(candidates, scores, octaves[0].n_pixels)
    own = [context.standard]
    earlier = rescore(context, second, own[0] if standard is None else standard[0])
    scores = worth(*earlier[:2])
    # The last pass is told the sign, so that it need not hedge between objects and their gaps.
    sign = sign or steering.sign or likelier_sign(candidates, scores)
    is_left = candidates.sign != -sign
    context = Context(candidates.take(is_left), scores[is_left], octaves[0].n_pixels)
    own.append(context.standard)
    later = rescore(context, third, own[1] if standard is None else standard[1])
    # A mean of two networks varies less from one training to the next.
    estimates = (earlier[:, is_left] + 3 * later) / np.float32(4)
    labels, scores = select(octaves, context.candidates, estimates, steering)
    return Objects(labels, scores, _POLARITIES[sign], np.array(own))
