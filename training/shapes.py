"""Single objects, as masks in any number of dimensions."""

import math
from collections.abc import Callable

import numpy as np
from scipy import ndimage

from .dice import Array, Dice

# From the dice, a radius and the direction of the long axis, to a mask.
Shape = Callable[[Dice, float, Array], Array]


def _frame(dice: Dice, reach: float, heading: Array) -> list[Array]:
    """Coordinates in a box that reaches that far, the first along the heading."""
    axes = np.linalg.qr(np.column_stack([heading, dice.rng.normal(size=(len(heading),) * 2)]))[0]
    half = math.ceil(reach) + 1
    grid = np.ix_(*(np.arange(-half, half + 1, dtype=np.float32) + dice.between(-0.5, 0.5) for _ in heading))
    return [_along(list(grid), axis) for axis in axes.T]


def blobs(style: Dice) -> Shape:
    """Balls, ellipsoids, rounded boxes and polyhedra, smooth or lobed."""
    longest, roughness = 1 + style.maybe(0.65, 0.1, 1.8), style.maybe(0.55, 0.02, 0.24)
    power, n_facets = 2 + style.maybe(0.2, 0.5, 6), int(style.maybe(0.2, 5, 12))

    def draw(dice: Dice, radius: float, heading: Array) -> Array:
        stretch = math.sqrt(dice.between(1, longest))
        frame = _frame(
            dice, radius * stretch * (1.1 + 0.3 * (power > 2 or n_facets > 0) + 2 * roughness), heading
        )
        frame = [
            line / (radius * stretch if axis == 0 else radius / stretch) for axis, line in enumerate(frame)
        ]
        norm = sum(np.abs(line) ** power for line in frame) ** (1 / power)
        if n_facets:
            norm *= 0.72
            for _ in range(n_facets * (len(frame) - 1)):
                norm = np.maximum(norm, _along(frame, dice.direction(len(frame)) * dice.between(1, 1.25)))
        for frequency in (1.5, 2.5, 3.5, 5, 8) if roughness else ():
            wave = _along(frame, frequency * dice.direction(len(frame)))
            norm += roughness * 1.4 / math.sqrt(frequency) * np.sin(wave + dice.between(0, 7))
        return norm < 1

    return draw


def _along(frame: list[Array], vector: Array) -> Array:
    return np.asarray(sum(line * part for line, part in zip(frame, vector.tolist(), strict=True)))


def tubes(length: float, bend: float, swell: float) -> Shape:
    """Rods, worms and strokes: up to `length` radii long, turning about `bend` radians in each radius."""

    def draw(dice: Dice, radius: float, heading: Array) -> Array:
        n_steps = max(int(min(radius * length * dice.between(0.4, 1), 220 if len(heading) < 3 else 40)), 2)
        turns = ndimage.gaussian_filter1d(dice.rng.normal(size=(n_steps, len(heading))), 3 * radius, axis=0)
        turns *= bend / radius * math.sqrt(10 * radius)
        path = [heading]
        for turn in turns[1:]:
            path.append((path[-1] + turn) / math.hypot(*(path[-1] + turn)))
        points = np.cumsum(path, axis=0)
        points = np.rint(points - points.min(axis=0) + 1.5 * radius + 1).astype(int)
        widths = np.zeros(points.max(axis=0) + math.ceil(1.5 * radius) + 2)
        phase = np.linspace(0, 1, n_steps)
        widths[tuple(points.T)] = radius * (1 - swell + 1.3 * swell * np.sin(np.pi * phase) ** 0.6)
        distance, nearest = ndimage.distance_transform_edt(widths == 0, return_indices=True)
        return distance < widths[tuple(nearest)]

    return draw


def largest_part(mask: Array) -> Array:
    """The largest connected part, in its bounding box."""
    parts = ndimage.label(mask, np.ones((3,) * mask.ndim))[0]
    if not parts.any():
        return np.ones((1,) * mask.ndim, bool)
    number = np.bincount(parts.ravel())[1:].argmax()
    return parts[ndimage.find_objects(parts)[number]] == number + 1
