"""Plain scenes that only an object's company can settle. Only the networks that see context learn them."""

import numpy as np
from scipy import ndimage
from skimage.measure import label

from . import camera, layouts, looks
from .dice import Array, Dice
from .drills import draw_balls, scatter_balls
from .scenes import Scene
from .shapes import blobs

# An image before its blur and noise, and its labels.
Drawing = tuple[Array, Array]


def make_puzzle(seed: int, take: int = 0, share: float = 1) -> Scene:
    """As `make_scene`, but no take leaves objects out: the dish or the fibres would be objects then."""
    style, dice = Dice(seed, 40), Dice(seed, take, 41)
    if style.chance(0.14):
        ndim = style.choice({1: 4, 3: 1})
        shape = (int(style.scale(300, 5000) if ndim == 1 else style.between(20, 36)),) * ndim
        noise = camera.noise(style, dice, shape).astype(np.float32)
        return Scene(noise, np.zeros(shape, np.int32), np.ones(ndim))
    kind = style.choice(KINDS)
    image, labels = kind(style, dice)
    sigmas = np.full(image.ndim, style.scale(0.5, 0.9 if kind is _dots else 1.6))
    sigmas[0] *= kind is not _slabs
    image = ndimage.gaussian_filter(style.sign() * image, sigmas * style.chance(0.85))
    image += style.scale(0.004, 0.1) * dice.rng.standard_normal(image.shape)
    spacing = np.array([style.between(3, 6) if kind is _slabs else 1, *[1] * (image.ndim - 1)], float)
    return Scene(image.astype(np.float32), label(labels).astype(np.int32), spacing)


def _colonies(style: Dice, dice: Dice) -> Drawing:
    """A few balls, or many, in a dish of any tone."""
    shape = np.full(2, int(style.scale(120, 320)))
    reach, radius = shape[0] * style.between(0.4, 0.52), style.scale(3, shape[0] / 22)
    balls = scatter_balls(style, dice, shape, radius)
    balls = [(at, size) for at, size in balls if np.hypot(*at - shape / 2) + size + 3 < reach]
    labels = draw_balls(shape, balls[: int(style.scale(3, 40))], 1)
    is_outside = np.hypot(*np.indices(tuple(shape)) - shape[0] / 2) > reach
    return (labels > 0) + style.sign() * style.scale(0.5, 4) * is_outside, labels


def _dots(style: Dice, dice: Dice) -> Drawing:
    """Balls so small that one alone would be dust."""
    shape, radius = np.full(2, int(style.scale(60, 160))), style.scale(1.5, 3)
    balls = scatter_balls(style, dice, shape, radius * style.scale(2, 4))
    labels = draw_balls(shape, [(at, radius * dice.scale(0.95, 1.15)) for at, _ in balls], 1)
    return 1.0 * (labels > 0), labels


def _cells(style: Dice, dice: Dice) -> Drawing:
    """Balls with nuclei. Either may be meant, but never the ring between them."""
    radius, inner = style.scale(10, 35), style.between(0.25, 0.55)
    shape = np.full(2, int(radius * style.between(6, 9)))
    balls = scatter_balls(style, dice, shape, radius)
    cells = draw_balls(shape, balls, 1)
    nuclei = draw_balls(
        shape, [(at + size * dice.rng.uniform(-0.2, 0.2, 2), inner * size) for at, size in balls], 1
    )
    return (cells > 0) + style.scale(0.5, 2) * (nuclei > 0), cells if style.chance(0.5) else nuclei


def _pitted(style: Dice, dice: Dice) -> Drawing:
    """Balls or one ring, with a small pit or two each. Those are too few to be colonies in a dish."""
    radius, is_ring = style.scale(12, 60), style.chance(0.3)
    shape = np.full(2, int(radius * style.between(2.3, 3.5) if is_ring else min(radius * 9, 300)))
    balls = [(shape / 2, radius)] if is_ring else scatter_balls(style, dice, shape, radius)
    labels = draw_balls(shape, balls, 1)
    if is_ring:
        labels *= draw_balls(shape, [(shape / 2, radius * style.between(0.3, 0.5))], 1) == 0
    width, reach = (
        style.between(0.05, 0.12 if is_ring else 0.25),
        0.73 if is_ring else style.between(0.2, 0.6),
    )
    pits = [
        (at + size * reach * dice.direction(2), size * width)
        for at, size in balls * style.choice({1: 2, 2: 1})
    ]
    gains = np.where(dice.rng.random(len(balls) + 1) < style.maybe(0.4, 0.1, 0.4), style.between(0.2, 0.5), 1)
    return (labels > 0) * gains[labels] * (
        1 - style.between(0.6, 1) * (draw_balls(shape, pits, 1) > 0)
    ), labels


def _lamellae(style: Dice, dice: Dice) -> Drawing:
    """A wide field of them under a ramp of light. The largest networks are as much objects as the least."""
    shape, width = (int(style.scale(300, 480)),) * 2, style.scale(2.5, 7)
    fields = [dice.field(shape, width, 1, style.scale(1.5, 6)) for _ in range(2)]
    bands = ndimage.gaussian_filter(np.where(dice.field(shape, shape[0] / 8) > 0, *fields), 1.5)
    bands -= ndimage.gaussian_filter(bands, 1.5 * width)
    inside = bands / bands.std() + 0.2 * dice.field(shape, 5 * width) > style.between(0.03, 0.3)
    ramp = np.tensordot(dice.direction(2), np.indices(shape), 1) / shape[0]
    return inside * np.exp(style.between(-0.7, 0.7) * ramp) + style.maybe(0.8, 0.5, 5) * ramp, ndimage.label(
        inside
    )[0]


def _fibres(style: Dice, dice: Dice) -> Drawing:
    """A few objects and a patch of far fainter fibres, which look strong beside the bare field."""
    shape, radius = (int(style.scale(130, 260)),) * 2, style.scale(3.5, 10)
    labels = layouts.scatter(
        style, dice, layouts.blank(shape), blobs(style), radius, style.scale(0.006, 0.06)
    )[0]
    patch = dice.field(shape, shape[0] / 4) > style.between(0, 1)
    fibres = dice.field(shape, style.scale(1, 3), 2, style.scale(1.5, 6)).clip(0) * ndimage.gaussian_filter(
        1.0 * patch, 2
    )
    body = (labels > 0) * np.exp(0.25 * dice.rng.normal(size=labels.max() + 1))[labels]
    return ndimage.gaussian_filter(body, style.between(0, 0.25) * radius) + style.scale(
        0.03, 0.13
    ) * fibres, labels


def _rafts(style: Dice, dice: Dice) -> Drawing:
    """Packed rods in phase contrast, whose bright gaps are plainer than they are."""
    layout = layouts.rafts(style, dice, (int(style.scale(150, 240)),) * 2)
    return looks.paint_phase(style, dice, layout), layout.labels


def _slabs(style: Dice, dice: Dice) -> Drawing:
    """Discs of one thick slice each, often right above each other."""
    shape, radius = np.full(2, int(style.between(40, 80))), style.scale(5, 12)
    labels, balls = (
        np.zeros((int(style.between(6, 14)), *shape), np.int32),
        scatter_balls(style, dice, shape, radius),
    )
    for layer in labels[1::2]:
        layer[:] = draw_balls(shape, balls[: int(style.scale(1, 6))], 1)
        balls = balls if dice.chance(0.6) else scatter_balls(style, dice, shape, radius)
    return 1.0 * (labels > 0), labels


def _pulses(style: Dice, dice: Dice) -> Drawing:
    """A signal's plateaus, of one or two widths, with some relief."""
    widths = style.scale(8, 40) * dice.rng.choice([1, style.scale(1, 5)], int(style.scale(3, 40)))
    gaps = widths.max() * style.scale(0.3, 3) * dice.rng.uniform(0.2, 2, len(widths) + 1)
    lengths = np.insert(gaps, np.arange(1, len(gaps)), widths).astype(int) + 2
    labels = np.repeat(np.arange(len(lengths)) * (np.arange(len(lengths)) % 2), lengths)
    relief = style.maybe(0.7, 0.03, 0.25) * dice.field(labels.shape, style.scale(0.8, 3))
    return (labels > 0) * (1 + relief), labels


KINDS = {
    _colonies: 6,
    _dots: 4,
    _cells: 2,
    _lamellae: 3,
    _fibres: 4,
    _pitted: 4,
    _rafts: 3,
    _slabs: 2,
    _pulses: 2,
}
