"""Learn from labelled images how to correct the shipped scores, and find objects by what was learnt."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from ...._core.arrays import Floats
from ...._core.channels import ChannelImage
from ...._core.threads import Mapper
from ..._hills import Indices
from ..finder import Objects, finish, no_objects, settle, squeeze
from ..fitting import Recipe, fit_network
from ..networks import Network, predict
from ..nodes.octaves import shrink
from ..passes import likelier_sign
from ..selection import select
from ..steering import POLARITY_OF_SIGN, Steering
from .depths import N_CACHED, DepthModel, fit_depths
from .dots import outline_dots
from .mixes import outline_mixes
from .offers import Offers, Opinion, consult, list_offers
from .precedents import Precedents

RECIPE = Recipe((32, 16), n_epochs=8, rate=8e-3, jitter=0.3, batch=256, least_steps=500)
# The rows that one image gives the regressor, at most. With more images, they grow as the root of the number.
N_ROWS = 15_000
# A candidate is learnt from if no more than this share of it is unlabelled.
MOST_UNKNOWN = 0.1
# Dots are outlined by the shipped scores, and then by those of this many lessons in turn.
N_REFINEMENTS = 1
_NOTHING_TO_LEARN = (
    "There is nothing to learn where y has labels: the images are flat there, or too little is labelled. "
    "Label whole objects, and the background round them."
)


class Lesson(NamedTuple):
    """All that is learnt but the regressor."""

    depths: DepthModel
    precedents: Precedents

    def to_arrays(self) -> dict[str, Any]:
        return self.depths._asdict() | self.precedents._asdict()

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "Lesson":
        depths, precedents = ([arrays[name] for name in kind._fields] for kind in (DepthModel, Precedents))
        return cls(DepthModel(*depths), Precedents(*precedents))

    def find(self, regressor: Any, steering: Steering, image: ChannelImage, n_threads: int) -> Objects:
        """The objects of an image."""
        opinion, own = _consult(image, steering, n_threads), squeeze(image.shape, steering)[1]
        if opinion is None:
            return no_objects(image.shape)
        maps = self.depths.predict(image, steering.sides)
        offers = list_offers(opinion, maps, own)
        scores = _scores(regressor, offers)
        if self.precedents.overrule(offers, scores):
            return finish(settle(opinion.survey, own, None, 0), own, image.shape)
        return finish(_select(opinion, offers, scores, maps[..., 0], own), own, image.shape)


class Taught(NamedTuple):
    """A lesson with its regressor, and the objects that it learnt from."""

    lesson: Lesson
    regressor: Any
    labels: Sequence[Indices]
    polarity: str


def fit_corrections(rows: Floats, corrections: Floats) -> Network:
    """The default regressor."""
    return fit_network(rows, (corrections[:, None] + 1) / 2, np.ones(len(rows)), RECIPE)


def teach(
    images: Sequence[ChannelImage],
    marks: Sequence[Indices],
    are_dots: bool,
    steering: Steering,
    fit_regressor: Callable[[Floats, Floats], Any],
    mapper: Mapper,
) -> Taught:
    """`marks` number the objects or their dots from 1. They have 0 on the background, and -1 if unknown."""
    opinion = lru_cache(N_CACHED)(lambda at: _consult(images[at], steering, 1))
    numbers = range(len(images))

    def offers_of(at: int, maps: Floats) -> Offers | None:
        found = opinion(at)
        return found and list_offers(found, maps, squeeze(images[at].shape, steering)[1])

    def outline(at: int, offers: Offers | None, scores: Callable[[Offers], Floats]) -> Indices:
        lengths, own = squeeze(images[at].shape, steering)
        if offers is None:
            return np.minimum(marks[at], 0)
        dots = marks[at].reshape(lengths)
        return outline_dots(dots, offers.candidates, scores(offers), own.sides).reshape(marks[at].shape)

    def learn(labels: Sequence[Indices]) -> tuple[Taught, list[Floats]]:
        if not any((each == 0).any() for each in labels):
            labels = list(mapper(lambda at: _with_background(labels[at], opinion(at)), numbers))
        labels = [
            np.ma.filled(image.to_map(image.to_rows(own), -1))
            for image, own in zip(images, labels, strict=True)
        ]
        if not any((each > 0).any() for each in labels):
            raise ValueError(_NOTHING_TO_LEARN)
        depths, maps = fit_depths(images, labels, steering.sides, outline_mixes(images, labels), mapper)
        n_rows = math.ceil(N_ROWS / math.sqrt(len(images)))
        found = mapper(lambda at: _examples(offers_of(at, maps[at]), labels[at], n_rows), numbers)
        examples = [each for each in found if each and len(each[0])]
        if not examples:
            raise ValueError(_NOTHING_TO_LEARN)
        rows, corrections, precedents, signs = zip(*examples, strict=True)
        regressor = fit_regressor(np.concatenate(rows), np.concatenate(corrections))
        polarity = POLARITY_OF_SIGN[round(np.mean(signs))]
        return Taught(Lesson(depths, Precedents.join(precedents)), regressor, labels, polarity), maps

    if not are_dots:
        return learn(marks)[0]

    def untaught(at: int) -> Indices:
        return outline(at, offers_of(at, np.zeros((*images[at].shape, 2), np.float32)), _shipped_scores)

    def refined(at: int) -> Indices:
        return outline(at, offers_of(at, maps[at]), partial(_scores, taught.regressor))

    taught, maps = learn(list(mapper(untaught, numbers)))
    for _ in range(N_REFINEMENTS):
        taught, maps = learn(list(mapper(refined, numbers)))
    return taught


def _consult(image: ChannelImage, steering: Steering, n_threads: int) -> Opinion | None:
    lengths, own = squeeze(image.shape, steering)
    valid = None if image.valid is None else image.valid.reshape(lengths)
    return consult(ChannelImage(image.data.reshape(-1, *lengths), valid), own, n_threads)


def _shipped_scores(offers: Offers) -> Floats:
    """With little regard to context, since the dots may be on other objects than those that stand out."""
    return (offers.first + offers.prior) / 2


def _scores(regressor: Any, offers: Offers) -> Floats:
    if not len(offers.rows):
        return offers.prior
    is_default = isinstance(regressor, list)
    corrections = 2 * predict(regressor, offers.rows) - 1 if is_default else regressor.predict(offers.rows)
    return (offers.prior + np.ravel(corrections)).clip(0, 1).astype(np.float32)


def _with_background(labels: Indices, opinion: Opinion | None) -> Indices:
    """Objects that lie alone among unlabelled pixels end there, and the shipped background serves."""
    inside = labels > 0
    n_open, n_faces = (
        sum(np.count_nonzero(np.diff(each, axis=axis)) for axis in range(each.ndim))
        for each in (inside, labels)
    )
    if opinion is None or 2 * n_open <= n_faces:
        return labels
    is_free = ndimage.binary_dilation(inside) | (opinion.objects.labels.reshape(labels.shape) == 0)
    return np.where(is_free & ~inside, 0, labels)


def _examples(
    offers: Offers | None, labels: Indices, n_rows: int
) -> tuple[Floats, Floats, Precedents, int] | None:
    """Rows of one image with their corrections; its precedents; and the sign of its objects."""
    if offers is None:
        return None
    candidates = offers.candidates
    labels = labels.reshape([side.stop for side in candidates.canvas.image])
    iou = candidates.overlaps(candidates.canvas.extend(labels.clip(0)))[1]
    is_known = candidates.means(labels < 0) <= MOST_UNKNOWN
    rows = np.random.default_rng(0).permutation(np.flatnonzero(is_known))[:n_rows]
    precedents, sign = Precedents.of(offers, is_known, iou), likelier_sign(candidates, iou)
    return offers.rows[rows], (iou - offers.prior)[rows], precedents, sign


def _select(opinion: Opinion, offers: Offers, scores: Floats, inside: Floats, steering: Steering) -> Objects:
    """Outlines are moved on the map of inside, on which every object is bright."""
    octaves, last = [], opinion.survey.octaves[0]
    inside = inside.reshape(last.shape)
    for octave in opinion.survey.octaves:
        inside, last = shrink(inside, last.block, octave.block), octave
        octaves.append(octave._replace(maps=inside[..., None]))
    bright = offers.candidates._replace(sign=np.ones_like(offers.candidates.sign))
    return Objects(*select(octaves, bright, np.pad([scores], ((0, 2), (0, 0))), steering), "auto", None)
