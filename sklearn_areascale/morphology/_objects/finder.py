"""From one grey image to its objects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Doubles, Floats
from ..._core.image import Image
from ..._core.threads import Mapper, thread_map
from .._hills import Indices
from .candidates import Candidates
from .context import Context
from .drawings import read_drawing
from .networks import shipped_networks
from .nodes.levels import read_levels
from .nodes.octaves import Octave, make_octaves
from .passes import as_if_wider, given_sign, likelier_sign, propose, rescore, shortlist, worth
from .selection import count_pixels, keep_objects, select
from .steering import POLARITY_OF_SIGN, Steering
from .zones import label_zones, values_of

# A candidate of this IoU with an object is that object, outlined less well.
SAME_OBJECT = 0.25
# Thicker slices than the networks have seen are taken to be this thick.
MOST_ASPECT = 6
# There is something for sure if the scores exceed a half by this much in all.
SURE = 0.3


class Objects(NamedTuple):
    """The objects of one image."""

    labels: Indices
    # For each object, from label 1 on.
    scores: Floats
    polarity: str
    # The image's own standard in each of the later passes. None if they needed no judging.
    standard: Doubles | None


class Survey(NamedTuple):
    """An image's octaves, and its candidates with their first scores."""

    octaves: Sequence[Octave]
    candidates: Candidates
    scores: Floats


def find_objects(
    image: Image, steering: Steering, standard: Doubles | None = None, sign: int = 0, n_threads: int = 1
) -> Objects:
    """Judge by a batch's `standard` and keep the objects of its `sign`, or else by the image's own."""
    shape = image.data.shape
    lengths, own = squeeze(shape, steering)
    image = Image(image.data.reshape(lengths), None if image.valid is None else image.valid.reshape(lengths))
    # After photographs, two levels are more likely a blank tile beside padding than a drawing.
    if (standard is None or image.data.dtype == bool) and (drawing := read_drawing(image, own, sign)):
        found = Objects(drawing[0], np.ones(drawing[0].max(), np.float32), POLARITY_OF_SIGN[drawing[1]], None)
    else:
        with thread_map(n_threads) as mapper:
            surveyed = survey(image, own, mapper)
            found = settle(surveyed, own, standard, sign, mapper) if surveyed else no_objects(lengths)
    return finish(found, own, shape)


def squeeze(shape: tuple[int, ...], steering: Steering) -> tuple[tuple[int, ...], Steering]:
    """The shape and the steering without the axes of one pixel."""
    axes = [axis for axis, side in enumerate(shape) if side > 1] or [0]
    sides = steering.sides[axes]
    return tuple(shape[axis] for axis in axes), steering._replace(
        connectivity=min(steering.connectivity, len(axes)), sides=np.minimum(sides, MOST_ASPECT * sides.min())
    )


def no_objects(shape: tuple[int, ...]) -> Objects:
    return Objects(np.broadcast_to(np.int32(0), shape), np.empty(0, np.float32), "auto", None)


def finish(found: Objects, steering: Steering, shape: tuple[int, ...]) -> Objects:
    """Leave out the specks and the objects of other sizes, and give the labels the image's shape."""
    areas = count_pixels(found.labels)
    is_kept = steering.allows(areas) & (areas >= steering.speck(found.labels.ndim))
    labels, scores = keep_objects(found.labels, found.scores, is_kept)
    return Objects(labels.reshape(shape), scores, found.polarity if len(scores) else "auto", found.standard)


def survey(image: Image, steering: Steering, mapper: Mapper, keeps_maps: bool = False) -> Survey | None:
    """None if the image is flat, or has no room for an object and its background.

    The octaves are left with what drawing needs, and the first with all of its maps if it `keeps_maps`.
    """
    speck = steering.speck(image.data.ndim)
    if image.n_pixels < 2 * max(speck, 1):
        return None
    octaves = make_octaves(read_levels(image, speck, mapper), image.valid, steering.sides, mapper)
    if not octaves:
        return None
    proposed = propose(octaves, *shipped_networks()[:2], steering, mapper)
    octaves = [each if keeps_maps and not each.number else each.for_drawing() for each in octaves]
    return Survey(octaves, *shortlist(*proposed))


def settle(
    surveyed: Survey, steering: Steering, standard: Doubles | None, sign: int, mapper: Mapper = map
) -> Objects:
    """The objects of the sizes that are sought."""
    octaves, candidates, scores = surveyed
    if not len(scores):
        return no_objects(octaves[0].shape)
    found = judge(octaves, candidates, scores, steering, standard, sign, mapper)[0]
    if not _is_sure(found):
        # A dish that holds nothing for sure may be an object itself.
        wider = as_if_wider(candidates, shipped_networks().first)
        other = judge(octaves, *wider, steering, standard, sign, mapper)[0]
        if _is_sure(other):
            found, (candidates, scores) = other, wider
    is_allowed = steering.allows(count_pixels(found.labels))
    if is_allowed.all() and (is_allowed.any() or steering.allows(candidates.area).all()):
        return found
    # Objects of other sizes take with them the candidates that would pass for them, drawn too large or too
    # small or joined together. The rest are judged again, among themselves.
    unwanted = keep_objects(found.labels, found.scores, ~is_allowed)[0]
    _, iou, shares = candidates.overlaps(candidates.canvas.extend(unwanted))
    is_open = steering.allows(candidates.area) & (iou < SAME_OBJECT) & (shares[:, 2] < 2 * SAME_OBJECT)
    again = judge(octaves, candidates.take(is_open), scores[is_open], steering, standard, sign, mapper)[0]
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


def _is_sure(found: Objects) -> bool:
    return bool((found.scores - 0.5).clip(0).sum() >= SURE)


def judge(
    octaves: Sequence[Octave],
    candidates: Candidates,
    scores: Floats,
    steering: Steering,
    standard: Doubles | None,
    sign: int,
    mapper: Mapper = map,
) -> tuple[Objects, Floats]:
    """The objects of any size; and each candidate's estimates, as `rescore` gives them."""
    *_, second, third = shipped_networks()
    context = Context(candidates, scores, octaves[0].n_pixels, mapper)
    own = [context.standard]
    earlier = rescore(context, second, own[0] if standard is None else standard[0], mapper)
    # From here on the sign is taken as known, so that no score need hedge between objects and their gaps.
    sign = sign or steering.sign or likelier_sign(candidates, worth(*earlier[3:5]))
    earlier, is_left = given_sign(earlier, candidates, sign)
    scores = worth(*earlier[:2])
    context = Context(candidates.take(is_left), scores[is_left], octaves[0].n_pixels, mapper)
    own.append(context.standard)
    later = rescore(context, third, own[1] if standard is None else standard[1], mapper)
    # A mean of two networks varies less from one training to the next.
    earlier[:, is_left] = (earlier[:, is_left] + 3 * later) / np.float32(4)
    labels, scores = select(octaves, context.candidates, earlier[:, is_left], steering, mapper)
    return Objects(labels, scores, POLARITY_OF_SIGN[sign], np.array(own)), earlier
