"""Scenes of plain balls, in which the answer is beyond doubt.

Among the busy scenes, a clump of three is as often one lobed object, and a ball that fills the view a dish.
"""

import numpy as np
from scipy import ndimage
from skimage.measure import label

from .dice import Array, Dice
from .scenes import Scene

Ball = tuple[Array, float]


def make_drill(seed: int, take: int = 0, share: float = 1) -> Scene:
    """As `make_scene`. Some have balls of both tones, and some ask for one polarity."""
    style, dice = Dice(seed, 30), Dice(seed, take, 31)
    ndim, is_single = style.choice({2: 78, 3: 22}), style.chance(0.22)
    radius = style.scale(3, 42) if ndim == 2 else style.scale(4, 11)
    side = radius * style.scale(5, 14) if ndim == 2 else min(radius * style.scale(4, 8), 60)
    if is_single:
        side = style.scale(30, 400 if ndim == 2 else 50)
        radius = side * style.between(0.2, 0.47)
    shape = np.array([int(min(side * style.between(1, 1.25), 420)) for _ in range(ndim)])
    balls = (
        [(dice.rng.uniform(radius, shape - radius), radius)]
        if is_single
        else scatter_balls(style, dice, shape, radius)
    )
    labels = draw_balls(shape, [ball for ball in balls if dice.chance(share)], style.between(1, 1.15))
    tones = np.exp(style.maybe(0.4, 0.03, 0.3) * dice.rng.normal(size=labels.max() + 1)) * style.sign()
    tones[dice.rng.random(len(tones)) < style.maybe(0.3, 0.2, 0.7)] *= -style.scale(0.6, 1.6)
    tones[0] = 0
    relief = style.maybe(0.5, 0.02, 0.25) * dice.field(labels.shape, style.scale(0.8, 3.5))
    image = tones[labels] + relief * np.where(labels > 0, 1, style.choice({0: 1, 0.3: 2, 1: 1}))
    # A slice may be far thicker than what it shows.
    thickness = min(style.choice({1: 2, 2: 2, 3: 2, 4: 1, 6: 2}), int(radius)) if ndim == 3 else 1
    image = ndimage.gaussian_filter(image, style.maybe(0.8, 0.5, 1.6))[thickness // 2 :: thickness]
    if radius > 8 and tones.min() == 0 and style.chance(0.3):
        # A few photons in each pixel of a ball, and hardly any in the dark.
        photons = style.scale(7 / radius, 5)
        image = dice.rng.poisson(photons * image.clip(0) + style.scale(0.001, 0.05))
    else:
        image = image + style.scale(0.01, 0.2) * dice.rng.standard_normal(image.shape)
        image += style.maybe(0.3, 0.1, 1.5) * dice.field(image.shape, side / 3)
    sign = style.sign() * style.chance(0.75 if tones.min() < 0 < tones.max() else 0.15)
    labels = (labels * (sign * tones >= 0)[labels])[thickness // 2 :: thickness]
    spacing = np.array([thickness, *[1] * (ndim - 1)], float)
    return Scene(image.astype(np.float32), label(labels).astype(np.int32), spacing, sign)


def scatter_balls(style: Dice, dice: Dice, shape: Array, radius: float) -> list[Ball]:
    """Balls that lie alone, or press a little on one or two others, or all but touch."""
    spread, huddle = style.maybe(0.6, 0.03, 0.3), style.choice({0: 1, 0.5: 2, 0.75: 2})
    nearest = style.between(0.78, 0.97) if style.chance(0.8) else style.between(1.1, 1.5)
    balls: list[Ball] = []
    for _ in range(int(style.scale(0.1, 0.45) * np.prod(shape / (1.8 * radius))) + 2):
        size = radius * np.exp(spread * dice.rng.normal())
        places = dice.rng.uniform(0.7 * radius, shape - 0.7 * radius, (200, len(shape)))
        if joins := bool(balls) and dice.chance(huddle):
            centre, other = balls[dice.rng.integers(len(balls))]
            offsets = dice.rng.normal(size=places.shape)
            offsets *= (size + other) * (nearest + 0.02) / np.linalg.norm(offsets, axis=1, keepdims=True)
            places = (centre + offsets)[((centre + offsets > 0) & (centre + offsets < shape)).all(axis=1)]
        gaps = np.array(
            [np.linalg.norm(places - at, axis=1) / (size + other) for at, other in balls], ndmin=2
        )
        is_free = (gaps > (nearest if joins else 1.2)).all(axis=0) if balls else np.ones(len(places), bool)
        n_touched = (gaps < nearest + 0.07).sum(axis=0) if joins and dice.chance(0.6) else 0
        if is_free.any():
            balls.append((places[np.argmax(is_free * (1 + n_touched))], size))
    return balls


def draw_balls(shape: Array, balls: list[Ball], stretch: float) -> Array:
    """A pixel in two balls goes to the one that it is deeper in."""
    labels, deepest = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    grid = np.ix_(*(np.arange(side, dtype=np.float32) for side in shape))
    for number, (centre, radius) in enumerate(balls, 1):
        squares = [np.square(line - np.float32(at)) for line, at in zip(grid, centre, strict=True)]
        depth = radius - np.sqrt(sum(squares[:-1]) + stretch * squares[-1])
        labels[depth > deepest] = number
        deepest = np.maximum(deepest, depth)
    return labels
