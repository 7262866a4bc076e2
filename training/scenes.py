"""Seeded scenes whose objects are known."""

from typing import NamedTuple

import numpy as np
from skimage.measure import label

from . import camera, layouts, looks
from .dice import Array, Dice

KINDS = {
    layouts.particles: 58,
    layouts.cells: 15,
    layouts.rods: 11,
    layouts.phases: 7,
    layouts.strokes: 5,
    layouts.worms: 4,
}


class Scene(NamedTuple):
    image: Array
    labels: Array
    spacing: Array


def make_scene(seed: int, take: int = 0, share: float = 1) -> Scene:
    """The seed sets the style. Each `take` lays the scene out anew, and keeps about that share of the objects."""
    style, dice = Dice(seed), Dice(seed, take, 1)
    ndim = style.choice({1: 4, 2: 88, 3: 8})
    side = {1: style.scale(200, 4000), 2: style.scale(150, 340), 3: style.between(36, 56)}[ndim]
    if ndim == 2:
        side = style.choice({side: 90, style.scale(24, 150): 6, style.between(400, 600): 4})
    shape = tuple(int(side * style.between(0.85, 1.15)) for _ in range(ndim))
    thickness = style.choice({1: 3, 2: 2, 3: 1, 5: 1}) if ndim == 3 else 1
    kind = style.choice(KINDS)
    if ndim == 1 or min(shape) < 80 and (ndim == 2 or kind in (layouts.strokes, layouts.worms)):
        kind = layouts.particles

    layout = kind(Dice(seed, 2), dice, shape)
    if share == 1 and style.chance(0.06):
        share = 0
    is_shown = (dice.rng.random(layout.labels.max() + 1) < share)[layout.labels]
    layout = layouts.Layout(*(part * is_shown for part in layout[:3]), layout.radius)
    is_solid = kind in (layouts.strokes, layouts.worms)
    image = looks.paint(Dice(seed, 3), dice, layout, is_solid) + looks.background(Dice(seed, 4), dice, layout)
    image, labels = camera.light(Dice(seed, 5), dice, image), layout.labels
    if ndim == 2 and Dice(seed, 6).chance(0.12):
        image, labels = camera.enclose(Dice(seed, 7), dice, image, labels, layout.radius)
    image = camera.photograph(Dice(seed, 8), dice, image, layout.radius, thickness)
    image, labels = camera.mount(Dice(seed, 9), dice, image, labels[thickness // 2 :: thickness])
    return Scene(image, label(labels).astype(np.int32), np.array([thickness, *[1] * (ndim - 1)], float))
