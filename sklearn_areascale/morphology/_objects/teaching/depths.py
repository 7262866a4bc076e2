"""Small networks that say of each pixel whether it is inside an object, and how deep."""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...._core.arrays import Doubles, Floats
from ...._core.channel_mix import mix_channels
from ...._core.channels import ChannelImage
from ...._core.threads import Mapper
from ..._hills import Indices
from ..fitting import Recipe, fit_network
from ..networks import Network, predict
from ..nodes.filters import sample
from ..nodes.levels import read_levels, speck_area
from .cues import Level, block_of, enlarge, iter_levels, iter_rows, noise_and_edges, reduce

RECIPE = Recipe((48, 24), n_epochs=12, rate=8e-3, jitter=0.3, batch=512, least_steps=400)
N_PIXELS = 40_000
# The depth is 1 from this share of the way to an object's innermost pixel.
CORE = 0.5
# The networks work in the last octave in which all but this share of the objects are this many pixels deep.
SHALLOW, LEAST_DEPTH = 0.25, 6
# An image's edges are taken to be at least this share as clear as the faintest labelled image's.
FAINTEST = 0.5
# What is costly to make is kept for this many images, and made again if there are more.
N_CACHED = 4


class DepthModel(NamedTuple):
    """Two stages, of which the second also sees the first one's depths round each pixel.

    Each stage is the mean of two networks, which learnt from different halves of the labels.
    """

    mixes: Doubles
    octave: int
    # For each mix, the least ratio of edges to noise: a blank image is not stretched until it has some.
    clarity: Doubles
    stages: Sequence[Sequence[Network]]

    def predict(self, image: ChannelImage, sides: Doubles) -> Floats:
        """The maps of inside and of depth, on a last axis."""
        view = View.of(image, sides, self.mixes, self.octave)
        levels = view.levels(self.clarity)
        maps = view.apply(self.stages[0], levels).mean(axis=0)
        return view.in_full(view.apply(self.stages[1], view.with_depths(levels, maps)).mean(axis=0))


class View(NamedTuple):
    """The mixes of an image in the networks' octave, less their medians."""

    greys: list[Floats]
    valid: NDArray[np.bool_] | None
    sides: Doubles
    block: tuple[int, ...]
    full_shape: tuple[int, ...]
    # For each mix: the slopes of its noise, and of its edges.
    slopes: Doubles

    @classmethod
    def of(cls, image: ChannelImage, sides: Doubles, mixes: Doubles, octave: int) -> "View":
        valid = None if image.valid is None else reduce(image.valid, octave, sides) > 0
        block, greys = block_of(octave, sides), []
        for weights in mixes:
            levels = read_levels(mix_channels(image.channels, weights), speck_area(len(sides)))
            grey = reduce(np.zeros(image.shape) if levels is None else levels.specked, octave, sides)
            greys.append(grey - np.median(sample(grey, valid)))
        sides = block * sides / (block * sides).min()
        slopes = np.array([noise_and_edges(grey, valid, sides) for grey in greys])
        return cls(greys, valid, sides, block, image.shape, slopes)

    def levels(self, clarity: Doubles) -> list[Level]:
        units = np.maximum(self.slopes[:, 1], clarity * self.slopes[:, 0]).astype(np.float32)
        return [
            level
            for grey, unit in zip(self.greys, units, strict=True)
            for level in iter_levels(grey / unit, self.valid, self.sides)
        ]

    def with_depths(self, levels: list[Level], maps: Floats) -> list[Level]:
        return [*levels, *iter_levels(4 * maps[..., 1], self.valid, self.sides)]

    def apply(self, networks: Sequence[Network], levels: list[Level]) -> Floats:
        """Each network's maps."""
        slabs = [np.array([predict(each, rows) for each in networks]) for rows in iter_rows(levels)]
        return np.concatenate(slabs, axis=1).reshape(len(networks), *self.greys[0].shape, -1)

    def in_full(self, maps: Floats) -> Floats:
        return enlarge(maps, self.block, list(map(range, self.full_shape)))


def fit_depths(
    images: Sequence[ChannelImage], labels: Sequence[Indices], sides: Doubles, mixes: Doubles, mapper: Mapper
) -> tuple[DepthModel, list[Floats]]:
    """The model; and these images' maps, each half by the networks that did not learn from it."""
    targets, weights, depths = zip(*mapper(partial(_targets, sides), labels), strict=True)
    octave = int(max(np.log2(np.quantile(np.concatenate(depths), SHALLOW) / LEAST_DEPTH), 0))
    reduced, numbers = partial(reduce, octave=octave, sides=sides), range(len(images))
    views = list(mapper(lambda image: View.of(image, sides, mixes, octave), images))
    clarity = FAINTEST * np.min([view.slopes[:, 1] / view.slopes[:, 0] for view in views], axis=0)
    wanted, row_weights = _draw_pixels(list(map(reduced, weights)))
    halves = [reduced(_second_half(own > 0)) > 0.5 for own in labels]
    y = np.concatenate([np.stack([reduced(each)[wanted[at]] for each in targets[at]], -1) for at in numbers])
    is_second = np.concatenate([halves[at][wanted[at]] for at in numbers])
    # Labels that are too few to halve serve both networks.
    folds = [fold if fold.any() else ~fold for fold in (~is_second, is_second)]
    plain = lru_cache(N_CACHED)(lambda at: views[at].levels(clarity))
    stages: list[list[Network]] = []
    maps: list[Floats] = []

    def levels(at: int) -> list[Level]:
        return views[at].with_depths(plain(at), maps[at]) if maps else plain(at)

    def fit_stage() -> list[Network]:
        X = np.concatenate(list(chain(*mapper(lambda at: list(iter_rows(levels(at), wanted[at])), numbers))))
        return list(mapper(lambda fold: fit_network(X[fold], y[fold], row_weights[fold], RECIPE), folds))

    def held_out(at: int) -> Floats:
        by_first, by_second = views[at].apply(stages[-1], levels(at))
        return np.where(halves[at][..., None], by_first, by_second)

    for _ in range(2):
        stages.append(fit_stage())
        maps = list(mapper(held_out, numbers))
    return DepthModel(mixes, octave, clarity, stages), list(map(View.in_full, views, maps))


def _second_half(inside: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """What lies beyond the objects' median, along the axis in which they are most spread."""
    places = np.nonzero(inside if inside.any() else ~inside)
    axis = int(np.argmax([along.std() for along in places]))
    return np.broadcast_to(
        np.indices(inside.shape, sparse=True)[axis] > np.median(places[axis]), inside.shape
    )


def _targets(sides: Doubles, labels: Indices) -> tuple[tuple[NDArray[Any], Floats], Floats, Doubles]:
    """Maps of inside and depth; each pixel's weight; and each object's greatest depth, in pixels."""
    sides, inside = sides / sides.min(), labels > 0
    on_outline = np.zeros(labels.shape, bool)
    for axis in range(labels.ndim):
        lines, marks = np.moveaxis(labels, axis, 0), np.moveaxis(on_outline, axis, 0)
        differs = (lines[1:] != lines[:-1]) & (lines[1:] >= 0) & (lines[:-1] >= 0)
        marks[1:] |= differs
        marks[:-1] |= differs
    distance, doubt = (_distance_to(each, sides) for each in (on_outline, labels < 0))
    deepest = np.zeros(labels.max(initial=0) + 1)
    np.maximum.at(deepest, labels[inside], np.minimum(distance, doubt)[inside] + 0.5)
    core = (CORE * deepest + 0.25).astype(np.float32)[labels.clip(0)]
    # An object that meets unlabelled pixels may end there, or go on.
    is_sure = (labels >= 0) & ~(inside & (doubt < np.minimum(distance, core)))
    typical = np.median(deepest[deepest > 0]) if inside.any() else 1
    # Pixels near outlines matter most.
    weights = is_sure * (0.1 + np.exp(-distance / typical))
    depth = inside * np.minimum(distance / core, 1)
    return (inside, depth), weights.astype(np.float32), deepest[deepest > 0]


def _distance_to(marks: NDArray[np.bool_], sides: Doubles) -> Floats:
    if not marks.any():
        return np.full(marks.shape, max(marks.shape * sides), np.float32)
    return ndimage.distance_transform_edt(~marks, sides).astype(np.float32)


def _draw_pixels(weights: Sequence[Floats]) -> tuple[list[NDArray[np.bool_]], Floats]:
    """About `N_PIXELS` of all the images, each as likely as it weighs, and what is left of their weights."""
    rng, scale = np.random.default_rng(0), N_PIXELS / sum(each.sum(dtype=float) for each in weights)
    wanted = [rng.random(each.shape, np.float32) < scale * each for each in weights]
    left = [np.maximum(scale * each[own], 1) for each, own in zip(weights, wanted, strict=True)]
    return wanted, np.concatenate(left)
