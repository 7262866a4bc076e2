"""Seeded scenes whose objects are known."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from skimage.measure import label

from . import camera, layouts, looks
from .dice import Array, Dice

# A layout takes longer than a look, so this many seeds in a row share one.
N_LOOKS = 2
KINDS = {
    layouts.particles: 58,
    layouts.cells: 17,
    layouts.rods: 9,
    layouts.rafts: 5,
    layouts.phases: 14,
    layouts.writing: 10,
    layouts.worms: 5,
    layouts.one: 9,
}
# These are too thin for any inner detail.
THIN = (layouts.writing, layouts.worms)
SECTIONS = (layouts.cells, layouts.phases)


class Scene(NamedTuple):
    image: Array
    labels: Array
    spacing: Array
    # The polarity that is asked for, as in `Steering`.
    sign: int = 0


def make_scene(seed: int, take: int = 0, share: float = 1) -> Scene:
    """The seed sets the style. Each `take` paints the scene anew, with about that share of the objects."""
    style, dice = Dice(seed), Dice(seed, take, 1)
    whole, thickness, arrangement = _lay_out(seed // N_LOOKS)
    is_solid, is_rod = arrangement in THIN, arrangement in (layouts.rods, layouts.rafts)
    ndim, kind = whole.labels.ndim, style.choice({"busy": 66, "plain": 20, "empty": 4, "noise": 10})
    is_shown = (dice.rng.random(whole.labels.max() + 1) < share * (kind in ("busy", "plain")))[whole.labels]
    layout = layouts.Layout(
        whole.labels * is_shown, whole.depth * is_shown, whole.layers * is_shown, whole.radius
    )
    image, labels = np.zeros(is_shown.shape, np.float32), layout.labels
    if kind == "noise":
        # In a small image, the blobs of noise have few others to be compared with.
        shrinkage = style.choice({1: 2, style.between(1.5, 5): 1})
        labels = labels[tuple(slice(max(int(side / shrinkage), 20)) for side in labels.shape)]
        image = camera.noise(style, dice, labels.shape)[thickness // 2 :: thickness]
    else:
        if kind == "plain":
            image = looks.paint_flat(Dice(seed, 3), dice, layout)
        elif kind == "busy" and style.chance(0.07 + 0.23 * is_rod):
            image = looks.paint_phase(Dice(seed, 3), dice, layout)
        elif kind == "busy" and not is_solid and style.chance(0.07 + 0.13 * (arrangement in SECTIONS)):
            image = looks.paint_etched(Dice(seed, 3), dice, layout)
        elif kind == "busy":
            image = looks.paint(Dice(seed, 3), dice, layout, is_solid)
        image = looks.with_seams(Dice(seed, 14), layout, image, 0.4 * (kind == "busy"))
        if kind != "plain":
            # Only beside objects are sharp shapes plainly something else.
            image = image + looks.background(Dice(seed, 4), dice, layout, has_clutter=kind == "busy")
        if kind != "plain" or style.chance(0.5):
            image = camera.light(Dice(seed, 5), dice, image)
        if ndim == 2 and kind != "empty" and Dice(seed, 6).chance(0.11):
            image, within = camera.enclose(Dice(seed, 7), dice, image, whole)
            labels = labels * within
        is_drawn = kind == "plain" and Dice(seed, 13).chance(0.25)
        image = camera.photograph(Dice(seed, 8), dice, image, layout.radius, thickness, is_drawn)
    image, labels = camera.mount(Dice(seed, 9), dice, image, labels[thickness // 2 :: thickness])
    return Scene(image, label(labels).astype(np.int32), np.array([thickness, *[1] * (ndim - 1)], float))


@lru_cache(maxsize=2)
def _lay_out(seed: int) -> tuple[layouts.Layout, int, Any]:
    """The objects, the thickness of the slices, and which of the `KINDS` it is."""
    style, dice = Dice(seed, 20), Dice(seed, 21)
    ndim = style.choice({1: 6, 2: 86, 3: 8})
    side = {1: style.scale(100, 4000), 2: style.scale(130, 300), 3: style.between(26, 56)}[ndim]
    if ndim == 2:
        side = style.choice({side: 88, style.scale(24, 130): 7, style.between(350, 600): 5})
    shape = tuple(int(side * style.between(0.85, 1.15)) for _ in range(ndim))
    thickness = style.choice({1: 3, 2: 2, 3: 1, 5: 1}) if ndim == 3 else 1
    kind = style.choice(KINDS)
    is_cramped = ndim == 1 or (min(shape) < 80 and (ndim == 2 or kind in (*THIN, layouts.rafts)))
    if is_cramped and kind is not layouts.one:
        kind = layouts.particles
    layout = kind(Dice(seed, 22), dice, shape)
    if style.chance(0.4) and kind in (layouts.particles, *SECTIONS) and layout.radius > 5:
        layout = layouts.with_smaller_ones(Dice(seed, 23), dice, layout)
    return layout, thickness, kind
