"""The candidates of generated scenes, with the scores that they should get."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sklearn_areascale._core.image import Image
from sklearn_areascale.morphology._objects.candidates import Candidates, Canvas, keep_regions
from sklearn_areascale.morphology._objects.context import find_leaders, in_context, summarise
from sklearn_areascale.morphology._objects.features import describe
from sklearn_areascale.morphology._objects.finder import Steering, shortlist
from sklearn_areascale.morphology._objects.levels import read_levels, speck_area
from sklearn_areascale.morphology._objects.networks import Network, predict
from sklearn_areascale.morphology._objects.octaves import Octave, iter_octaves
from sklearn_areascale.morphology._objects.regions import SOURCES, component_regions, labelled_regions

from .dice import Array, Dice
from .scenes import Scene, make_scene

# Each scene gives at most this many rows to each network, so that crowded ones do not drown the rest.
N_ROWS = 700
# The share that is sampled of the candidates that are far from any object.
MISSES = 0.2


class Rows(NamedTuple):
    features: Array
    targets: Array
    weights: Array


class Shortlisted(NamedTuple):
    """One scene, part of the way through the passes."""

    candidates: Candidates
    scores: Array
    targets: Array
    n_pixels: int


def _octaves(scene: Scene) -> list[Octave]:
    levels = read_levels(Image(scene.image, None), speck_area(scene.image.ndim))
    return [] if levels is None else list(iter_octaves(levels, None, scene.spacing))


def _targets(candidates: Candidates, scene: Scene) -> Array:
    """The IoU with the best object, and with all the objects that lie mostly within."""
    _, iou, shares = candidates.overlaps(candidates.canvas.extend(scene.labels))
    return np.column_stack([iou, np.maximum(shares[:, 2], iou)])


def _sampled(seed: int, rows: Rows) -> Rows:
    chosen = Dice(seed).rng.permutation(len(rows.targets))[:N_ROWS]
    return Rows(*(np.float32(part[chosen]) for part in rows))


def first_rows(seed: int) -> list[Rows]:
    """Candidates of all kinds, judged each by itself."""
    scene, rng, parts = make_scene(seed), Dice(seed).rng, []
    octaves, speck = _octaves(scene), speck_area(scene.image.ndim)
    if not octaves:
        return []
    canvas = Canvas(scene.image.shape, [octave.block for octave in octaves])
    for octave in octaves:
        for source in SOURCES:
            regions = component_regions(octave, source, 1, speck)
            described = describe(octave, regions, octaves[0])
            candidates = keep_regions(canvas, octave.number, regions, described[2] > 0, described)
            targets = _targets(candidates, scene)
            # Large candidates are few, and each of them matters.
            chance = np.where(targets[:, 1] > 0.3, 1, np.minimum(MISSES * np.sqrt(described[2] / 50), 1))
            kept = rng.random(len(chance)) < chance
            parts.append((candidates.features[kept], targets[kept], 1 / chance[kept]))
    return [_sampled(seed, Rows(*map(np.concatenate, zip(*parts, strict=True))))]


def shortlist_batch(seed: int, network: Network) -> list[Shortlisted]:
    """A scene, and now and then another of its style, with fewer objects or none, to be judged by its standard."""
    dice, batch = Dice(seed, 10), []
    shares = [1, dice.choice({0: 3, 0.1: 1, 0.9: 1})] if dice.chance(0.15) else [1]
    for take, share in enumerate(shares):
        scene = make_scene(seed, take, share)
        if octaves := _octaves(scene):
            steering = Steering(0, 0, np.inf, speck_area(scene.image.ndim), 1)
            candidates, scores = shortlist(octaves, network, steering)
            batch.append(Shortlisted(candidates, scores, _targets(candidates, scene)[:, :1], scene.image.size))
    return batch


def later_rows(seed: int, batch: Sequence[Shortlisted], networks: Sequence[Network]) -> list[Rows]:
    """The candidates of a batch in their context, after a pass of each of the networks."""
    scores, features = [each.scores for each in batch], []
    for network in (*networks, None):
        features = []
        for number, (candidates, _, _, n_pixels) in enumerate(batch):
            leaders = find_leaders(candidates, scores[number])
            if number == 0:
                standard = summarise(candidates, scores[number], leaders, n_pixels)
            features.append(np.hstack([candidates.features, in_context(candidates, scores[number], leaders, standard)]))
            if network:
                scores[number] = predict(network, features[-1])[:, 0]
    return [
        # The few rows of a sparse scene weigh more.
        _sampled(seed, Rows(rows, each.targets, np.full(len(rows), np.sqrt(max(N_ROWS / (len(rows) + 30), 1)))))
        for rows, each in zip(features, batch, strict=True)
    ]
