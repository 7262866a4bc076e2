"""The candidates of generated scenes, with the scores that they should get."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sklearn_areascale._core.image import Image
from sklearn_areascale.morphology._objects.candidates import (
    N_TRUE_SAMPLES,
    Candidates,
    Canvas,
    join,
    keep_regions,
)
from sklearn_areascale.morphology._objects.context import Context
from sklearn_areascale.morphology._objects.necks import split_at_necks
from sklearn_areascale.morphology._objects.networks import Network
from sklearn_areascale.morphology._objects.nodes.features import describe
from sklearn_areascale.morphology._objects.nodes.levels import read_levels, speck_area
from sklearn_areascale.morphology._objects.nodes.octaves import Octave, make_octaves
from sklearn_areascale.morphology._objects.nodes.regions import (
    Regions,
    component_regions,
    labelled_regions,
    sources_of,
)
from sklearn_areascale.morphology._objects.passes import (
    NARROWING,
    given_sign,
    likelier_sign,
    propose,
    rescore,
    screened_regions,
    shortlist,
    worth,
)
from sklearn_areascale.morphology._objects.steering import Steering

from .dice import Array, Dice
from .scenes import Scene

# Each scene gives at most this many rows to each network. From more, a network learns the scene by heart.
N_ROWS = 200
# The share that is sampled of the candidates that are far from any object.
MISSES = 0.2
# An object found where there are none is worse than one more among many.
BLANK_WEIGHT = 3
# The screen learns which regions should get a score of at least this.
NEAR = 0.45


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
    return make_octaves(levels, None, scene.spacing)


def _targets(candidates: Candidates, scene: Scene) -> Array:
    """The IoU with the best object, that with all those that lie mostly within, and the share in any."""
    _, iou, shares = candidates.overlaps(candidates.canvas.extend(scene.labels), N_TRUE_SAMPLES)
    return np.column_stack([iou, np.maximum(shares[:, 2], iou), shares[:, 1]])


def _sampled(seed: int, rows: Rows) -> Rows:
    chosen = Dice(seed).rng.permutation(len(rows.targets))[:N_ROWS]
    return Rows(*(part[chosen].astype(np.float32) for part in rows))


def first_rows(make: Callable[[int, int, float], Scene], seed: int, screen: Network = ()) -> list[Rows]:
    """Candidates of all kinds, each by itself: their sketches, or after a screen, their features."""
    scene, rng, parts = make(seed, 0, 1), Dice(seed).rng, []
    octaves, speck = _octaves(scene), speck_area(scene.image.ndim)
    if not octaves:
        return []
    canvas = Canvas(scene.image.shape, [octave.block for octave in octaves])
    # The clumps that the finder splits come from this very network, so the true ones stand in for them.
    pieces = split_at_necks(scene.labels > 0, scene.spacing, NARROWING)
    for octave in octaves:
        trees: list[tuple[Regions, Array | None]] = [
            (screened_regions(octave, source, 1, speck, screen), None)
            if screen
            else component_regions(octave, source, 1, speck)
            for source in sources_of(octave, scene.sign)
        ]
        for regions, sketches in trees + [(labelled_regions(octave, pieces, speck), None)] * bool(screen):
            described = describe(octave, regions, octaves[0])
            described = described if sketches is None else described._replace(features=sketches)
            parts.append(keep_regions(canvas, octave.number, regions, described.n_pixels > 0, described))
    candidates = join(parts)
    targets, n_pixels = _targets(candidates, scene)[:, :2], candidates.spans[:, 1] - candidates.spans[:, 0]
    # Large candidates are few, and each of them matters.
    chance = np.where(targets[:, 1] > 0.3, 1, np.minimum(MISSES * np.sqrt(n_pixels / 50), 1))
    kept, targets = rng.random(len(chance)) < chance, targets if screen else worth(*targets.T)[:, None] > NEAR
    return [_sampled(seed, Rows(candidates.features[kept], targets[kept], 1 / chance[kept]))]


def shortlist_batch(
    make: Callable[[int, int, float], Scene], seed: int, screen: Network, network: Network
) -> list[Shortlisted]:
    """A scene, and now and then another of its style with fewer objects or none, as a control."""
    dice, batch = Dice(seed, 10), []
    shares = [1, dice.choice({0: 3, 0.1: 1, 0.9: 1})] if dice.chance(0.15) else [1]
    for take, share in enumerate(shares):
        scene = make(seed, take, share)
        if octaves := _octaves(scene):
            steering = Steering(scene.sign, 1, None, np.inf, 0, scene.spacing)
            candidates, scores = shortlist(*propose(octaves, screen, network, steering))
            # They wait on disk for the last network.
            candidates = candidates._replace(features=candidates.features.astype(np.float16))
            batch.append(Shortlisted(candidates, scores, _targets(candidates, scene), scene.image.size))
    return batch


def later_rows(seed: int, batches: Sequence[Sequence[Shortlisted]], second: Network = ()) -> list[Rows]:
    """The candidates of some batches in context: for the second network, or given that, for the third."""
    dice, scenes = Dice(seed, 12), [scene for batch in batches for scene in batch]
    # Each scene is judged by the first of its batch. Some are also among unlike ones, as in a mixed folder.
    firsts = np.repeat(np.cumsum([0, *map(len, batches)])[:-1], list(map(len, batches)))
    company = [dice.rng.permutation(firsts)[: dice.choice({0: 17, 1: 1, 3: 2})] for _ in scenes]
    signs = [likelier_sign(scene.candidates, worth(*scene.targets.T[:2])) for scene in scenes]

    def standards(contexts: Sequence[Context]) -> list[Array]:
        return [
            np.mean(
                [contexts[at].standard[:: signs[at] * signs[first] or 1] for at in (first, *others)], axis=0
            )
            for first, others in zip(firsts, company, strict=True)
        ]

    contexts = [Context(scene.candidates, scene.scores, scene.n_pixels) for scene in scenes]
    targets = [scene.targets for scene in scenes]
    for at, standard in enumerate(standards(contexts) if second else ()):
        candidates, estimates = scenes[at].candidates, rescore(contexts[at], second, standard)
        # The sign is mostly the true one, but the finder's own choice may be wrong, and so may a user's.
        is_true = scenes[firsts[at]].targets.max(initial=0) > 0.5 and dice.chance(0.85)
        sign = signs[firsts[at]] if is_true else likelier_sign(candidates, worth(*estimates[3:5]))
        sign *= -1 if dice.chance(0.02) else 1
        estimates, is_left = given_sign(estimates, candidates, sign)
        contexts[at] = Context(candidates.take(is_left), worth(*estimates[:2, is_left]), scenes[at].n_pixels)
        targets[at] = targets[at][is_left]
    rows = []
    for context, standard, target, first in zip(contexts, standards(contexts), targets, firsts, strict=True):
        chosen = dice.rng.permutation(len(target))[:N_ROWS]
        # Scenes weigh alike, unless they have very few rows.
        weights = np.full((len(chosen), 3), 1 / (len(chosen) + 20), np.float32)
        weights *= 1 if target.any() else BLANK_WEIGHT
        target = target[chosen]
        if not second:
            is_sought = context.candidates.sign[chosen, None] != -signs[first]
            target, weights = np.tile(target, 2), np.hstack([weights * is_sought, weights])
        rows.append(Rows(context.features(standard, chosen).astype(np.float16), target, weights))
    return rows
