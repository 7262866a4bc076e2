"""Plain scenes that only an object's company can settle. Only the networks that see context learn them."""

import numpy as np
from scipy import ndimage

from . import camera
from .dice import Array, Dice
from .drills import draw_balls, scatter_balls
from .scenes import Scene

# An image before its blur and noise, and its labels.
Drawing = tuple[Array, Array]


def make_puzzle(seed: int, take: int = 0, share: float = 1) -> Scene:
    """As `make_scene`."""
    style, dice = Dice(seed, 40), Dice(seed, take, 41)
    if style.chance(0.2):
        ndim = style.choice({1: 4, 3: 1})
        shape = (int(style.scale(300, 5000) if ndim == 1 else style.between(20, 36)),) * ndim
        return Scene(np.float32(camera.noise(style, dice, shape)), np.zeros(shape, np.int32), np.ones(ndim))
    kind = style.choice({_colonies: 3, _dots: 2, _cells: 1})
    # A dish that held no colonies would be an object itself.
    image, labels = kind(style, dice, 1 if kind is _colonies else share)
    image = ndimage.gaussian_filter(style.sign() * image, style.scale(0.5, 0.9 if kind is _dots else 1.6))
    image += style.scale(0.01, 0.1) * dice.rng.standard_normal(image.shape)
    return Scene(
        np.float32(image),
        np.unique(labels, return_inverse=True)[1].reshape(labels.shape).astype(np.int32),
        np.ones(2),
    )


def _colonies(style: Dice, dice: Dice, share: float) -> Drawing:
    """A few balls, or many, in a dish of any tone."""
    shape = np.full(2, int(style.scale(120, 320)))
    reach, radius = shape[0] * style.between(0.4, 0.52), style.scale(3, shape[0] / 22)
    balls = scatter_balls(style, dice, shape, radius)
    balls = [(at, size) for at, size in balls if np.hypot(*at - shape / 2) + size + 3 < reach]
    labels = draw_balls(shape, balls[: int(style.scale(3, 40))], 1)
    is_outside = np.hypot(*np.indices(shape) - shape[0] / 2) > reach
    return (labels > 0) + style.sign() * style.scale(0.5, 4) * is_outside, labels


def _dots(style: Dice, dice: Dice, share: float) -> Drawing:
    """Balls so small that one alone would be dust."""
    shape, radius = np.full(2, int(style.scale(60, 160))), style.scale(1.5, 3)
    balls = scatter_balls(style, dice, shape, radius * style.scale(2, 4))
    labels = draw_balls(
        shape, [(at, radius * dice.scale(0.95, 1.15)) for at, _ in balls if dice.chance(share)], 1
    )
    return 1.0 * (labels > 0), labels


def _cells(style: Dice, dice: Dice, share: float) -> Drawing:
    """Balls with nuclei. Either may be meant, but never the ring between them."""
    radius, inner = style.scale(10, 35), style.between(0.25, 0.55)
    shape = np.full(2, int(radius * style.between(6, 9)))
    balls = [ball for ball in scatter_balls(style, dice, shape, radius) if dice.chance(share)]
    cells = draw_balls(shape, balls, 1)
    nuclei = draw_balls(
        shape, [(at + size * dice.rng.uniform(-0.2, 0.2, 2), inner * size) for at, size in balls], 1
    )
    return (cells > 0) + style.scale(0.5, 2) * (nuclei > 0), cells if style.chance(0.5) else nuclei
