"""From one grey image to its objects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.arrays import Doubles, Floats
from ..._core.image import Image
from ..._core.threads import thread_map
from .._hills import Indices, label_zones
from .candidates import Candidates
from .context import Context
from .drawings import read_drawing
from .levels import read_levels
from .networks import shipped_networks
from .octaves import Octave, iter_octaves
from .outlines import draw, fill_pinholes
from .passes import likelier_sign, rescore, shortlist, worth
from .steering import SIGN_OF_POLARITY, Steering

# A candidate of this IoU with an object is that object, outlined less well.
SAME_OBJECT = 0.25
# What has come loose from an object is dropped, if it has under this share of the object's pixels.
CRUMB = 0.1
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
    steering = steering._replace(
        connectivity=min(steering.connectivity, len(axes)), sides=steering.sides[axes]
    )
    found = Objects(np.zeros(lengths, np.int32), np.empty(0, np.float32), "auto", None)
    if drawing := read_drawing(image, sign or steering.sign, speck):
        zones = label_zones(image.data, drawing[0], steering.connectivity)
        found = Objects(zones, np.ones(zones.max(), np.float32), _POLARITIES[drawing[1]], None)
    elif image.n_pixels > 1 and (levels := read_levels(image, speck)) is not None:
        octaves = list(iter_octaves(levels, image.valid, steering.sides))
        found = _search(octaves, steering, standard, sign, n_threads)
    areas = _areas(found)
    found = _only(found, steering.allows(areas) & (areas >= speck))
    return found._replace(
        labels=found.labels.reshape(shape), polarity=found.polarity if len(found.scores) else "auto"
    )


def _search(
    octaves: Sequence[Octave], steering: Steering, standard: Doubles | None, sign: int, n_threads: int
) -> Objects:
    first, second, third = shipped_networks()
    with thread_map(n_threads) as mapper:
        candidates, first_scores = shortlist(octaves, first, steering, mapper)

    def judge(is_open: NDArray[np.bool_]) -> Objects:
        context = Context(candidates.take(is_open), first_scores[is_open], octaves[0].n_pixels)
        own = [context.standard]
        scores = worth(*rescore(context, second, own[0] if standard is None else standard[0]))
        # The last pass is told the sign, so that it need not hedge between objects and their gaps.
        chosen = sign or steering.sign or likelier_sign(context.candidates, scores)
        is_left = context.candidates.sign != -chosen
        context = Context(context.candidates.take(is_left), scores[is_left], octaves[0].n_pixels)
        own.append(context.standard)
        scores = worth(*rescore(context, third, own[1] if standard is None else standard[1]))
        return Objects(
            *_choose(octaves, context.candidates, scores, steering), _POLARITIES[chosen], np.array(own)
        )

    found = judge(np.ones(len(first_scores), bool))
    is_allowed = steering.allows(_areas(found))
    if steering.min_area is None and steering.max_area == np.inf:
        return found
    # An object of another size takes with it the candidates that would pass for it, drawn too large or too
    # small. The rest are judged again, among themselves.
    label, iou, _ = candidates.overlaps(candidates.canvas.extend(found.labels))
    is_its_object = np.append(True, is_allowed)[label]
    return judge(np.where(iou > SAME_OBJECT, is_its_object, steering.allows(candidates.area)))


def _choose(
    octaves: Sequence[Octave], candidates: Candidates, scores: Floats, steering: Steering
) -> tuple[Indices, Floats]:
    rows, painted = candidates.choose(scores, scores >= steering.threshold)
    drawn = fill_pinholes(draw(octaves, candidates.take(rows), painted), octaves[0].valid)
    parts = label_zones(drawn, drawn > 0, steering.connectivity)
    whole = np.zeros(parts.max() + 1, np.int32)
    whole[parts] = drawn
    found = Objects(parts, scores[rows][whole[1:] - 1], "auto", None)
    return _only(found, _areas(found) >= CRUMB * np.bincount(drawn.ravel())[whole[1:]])[:2]


def _areas(found: Objects) -> NDArray[np.intp]:
    return np.bincount(found.labels.ravel())[1:]


def _only(found: Objects, is_kept: NDArray[np.bool_]) -> Objects:
    numbers = np.append(0, np.cumsum(is_kept) * is_kept).astype(np.int32)
    return found._replace(labels=numbers[found.labels], scores=found.scores[is_kept])
