"""Learn from labelled images how to correct the shipped scores, and find objects by what was learnt."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from ...._core.arrays import Floats
from ...._core.channels import ChannelImage
from ...._core.threads import Mapper
from ..._hills import Indices
from ..candidates import N_TRUE_SAMPLES
from ..finder import Objects, finish, no_objects, settle, squeeze
from ..fitting import Recipe, fit_network
from ..networks import predict
from ..passes import likelier_sign
from ..selection import select
from ..steering import POLARITY_OF_SIGN, Steering
from .depths import N_CACHED, DepthModel, fit_depths
from .dots import outline_dots
from .mixes import outline_mixes
from .offers import Offers, Opinion, consult, list_offers
from .precedents import Precedents

RECIPE = Recipe((64,), n_epochs=8, rate=8e-3, jitter=0.3, batch=256, least_steps=500)
# The rows that one image gives the regressor, at most. With more images, they grow as the root of the number.
N_ROWS = 15_000
# To the default regressor, a true object weighs this much more than a miss, of which there are many.
OBJECT_WEIGHT = 3
# A candidate is learnt from if no more than this share of it is unlabelled.
MOST_UNKNOWN = 0.1


class Lesson(NamedTuple):
    """All that is learnt but the regressor."""

    depths: DepthModel
    precedents: Precedents
    # The least and the greatest of each column that the regressor saw. It is not asked to extrapolate.
    bounds: Floats

    def to_arrays(self) -> dict[str, Any]:
        return self.depths._asdict() | self.precedents._asdict() | {"bounds": self.bounds}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "Lesson":
        depths, precedents = ([arrays[name] for name in kind._fields] for kind in (DepthModel, Precedents))
        return cls(DepthModel(*depths), Precedents(*precedents), arrays["bounds"])

    def find(self, regressor: Any, steering: Steering, image: ChannelImage, n_threads: int) -> Objects:
        """The objects of an image."""
        opinion, own = _consult(image, steering, n_threads), squeeze(image.shape, steering)[1]
        if opinion is None:
            return no_objects(image.shape)
        offers = list_offers(opinion, self.depths.predict(image, steering.sides), own)
        offers.rows.clip(self.bounds[0], self.bounds[1], out=offers.rows)
        found = _select(opinion, offers, _scores(regressor, offers), own)
        if self.precedents.overrule(offers, found.labels):
            found = settle(opinion.survey, own, None, 0)
        return finish(found, own, image.shape)


class Taught(NamedTuple):
    """A lesson with its regressor, and the objects that it learnt from."""

    lesson: Lesson
    regressor: Any
    labels: Sequence[Indices]
    polarity: str


class Examples(NamedTuple):
    """Some candidates in the labelled part of one image, and the sign of its objects."""

    rows: Floats
    iou: Floats
    prior: Floats
    precedents: Precedents
    sign: int


def teach(
    images: Sequence[ChannelImage],
    marks: Sequence[Indices],
    are_dots: bool,
    steering: Steering,
    regressor: Any,
    mapper: Mapper,
) -> Taught:
    """`marks` number the objects or their dots from 1. They have 0 on the background, and -1 if unknown.

    `regressor` is fitted in place. With None, a network is.
    """
    opinion = lru_cache(N_CACHED)(lambda at: _consult(images[at], steering, 1))
    numbers, n_rows = range(len(images)), math.ceil(N_ROWS / math.sqrt(len(images)))
    has_background = any((each == 0).any() for each in marks)

    def complete(at: int) -> Indices:
        """An image's labels, with outlines and a background, and with -1 where the image is masked."""
        image, (lengths, steered) = images[at], squeeze(images[at].shape, steering)
        own = marks[at].reshape(lengths)
        if are_dots and (found := opinion(at)):
            own = outline_dots(own, found.survey, steered)
        if not has_background and (found := opinion(at)):
            own = _with_background(own, found.objects.labels)
        return np.ma.filled(image.to_map(image.to_rows(own.reshape(image.shape)), -1))

    def examples_of(at: int) -> list[Examples]:
        found, steered = opinion(at), squeeze(images[at].shape, steering)[1]
        return [_examples(list_offers(found, maps[at], steered), labels[at], n_rows)] if found else []

    labels = list(mapper(complete, numbers))
    depths, maps = fit_depths(images, labels, steering.sides, outline_mixes(images, labels), mapper)
    examples = list(chain(*mapper(examples_of, numbers)))
    if not any(each.iou.any() for each in examples):
        raise ValueError(
            "There is nothing to learn where y has labels: the images are flat there, or too little is "
            "labelled. Label whole objects, and the background round them. In a volume that takes a slab of "
            "neighbouring slices, not single ones."
        )
    rows, ious, priors, precedents, signs = zip(*examples, strict=True)
    X, iou, prior = map(np.concatenate, (rows, ious, priors))
    lesson = Lesson(depths, Precedents.join(precedents), np.array([X.min(axis=0), X.max(axis=0)]))
    polarity = POLARITY_OF_SIGN[int(np.sign(sum(signs)))]
    return Taught(lesson, _fit_regressor(regressor, X, iou, prior), labels, polarity)


def _consult(image: ChannelImage, steering: Steering, n_threads: int) -> Opinion | None:
    lengths, own = squeeze(image.shape, steering)
    valid = None if image.valid is None else image.valid.reshape(lengths)
    return consult(ChannelImage(image.data.reshape(-1, *lengths), valid), own, n_threads)


def _fit_regressor(regressor: Any, rows: Floats, iou: Floats, prior: Floats) -> Any:
    if regressor is not None:
        return regressor.fit(rows, iou - prior)
    # Corrections lie between -1 and 1, and a network's outputs between 0 and 1.
    return fit_network(rows, (iou - prior + 1)[:, None] / 2, 1 + OBJECT_WEIGHT * iou, RECIPE)


def _scores(regressor: Any, offers: Offers) -> Floats:
    if not len(offers.rows):
        return offers.prior
    is_default = isinstance(regressor, list)
    corrections = 2 * predict(regressor, offers.rows) - 1 if is_default else regressor.predict(offers.rows)
    return (offers.prior + np.ravel(corrections)).clip(0, 1).astype(np.float32)


def _with_background(labels: Indices, shipped: Indices) -> Indices:
    """Objects that lie alone among unlabelled pixels end there, and the shipped background serves."""
    inside = labels > 0
    n_open, n_faces = (
        sum(np.count_nonzero(np.diff(each, axis=axis)) for axis in range(each.ndim))
        for each in (inside, labels)
    )
    is_free = ~inside & (ndimage.binary_dilation(inside) | (shipped == 0))
    return np.where(is_free, 0, labels) if 2 * n_open > n_faces else labels


def _examples(offers: Offers, labels: Indices, n_rows: int) -> Examples:
    candidates = offers.candidates
    labels = labels.reshape([side.stop for side in candidates.canvas.image])
    iou = candidates.overlaps(candidates.canvas.extend(labels.clip(0)), N_TRUE_SAMPLES)[1]
    is_known = candidates.means(labels < 0) <= MOST_UNKNOWN
    rows = np.random.default_rng(0).permutation(np.flatnonzero(is_known))[:n_rows]
    precedents, sign = Precedents.of(offers, is_known, iou), likelier_sign(candidates, iou)
    return Examples(offers.rows[rows], iou[rows], offers.prior[rows], precedents, sign)


def _select(opinion: Opinion, offers: Offers, scores: Floats, steering: Steering) -> Objects:
    """A flood loses its sign, so that its outline stays where the lesson drew it."""
    is_node = np.arange(len(scores)) < len(opinion.survey.scores)
    candidates = offers.candidates._replace(sign=offers.candidates.sign * is_node)
    estimates = np.pad([scores], ((0, 2), (0, 0)))
    return Objects(*select(opinion.survey.octaves, candidates, estimates, steering), "auto", None)
