"""Where a scene's objects lie: scattered, in clumps, piled up, or filling the space."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage, spatial
from skimage.measure import label

from .dice import Array, Dice
from .shapes import Shape, blobs, largest_part, tubes

MOST_OBJECTS = 350


class Layout(NamedTuple):
    """The objects of a scene."""

    labels: Array
    # Each pixel's distance from its object's own outline, even where another object hides that.
    depth: Array
    # The number of objects that cover each pixel.
    layers: Array
    # The usual half width of an object.
    radius: float


def depth_of(labels: Array) -> Array:
    """Each pixel's distance from another label, or from the background."""
    inner = (ndimage.maximum_filter(labels, footprint=_cross(labels)) == labels) & (labels > 0)
    inner &= ndimage.minimum_filter(labels, footprint=_cross(labels)) == labels
    return np.float32((ndimage.distance_transform_edt(inner) + 0.5) * (labels > 0))


def _cross(labels: Array) -> Array:
    return ndimage.generate_binary_structure(labels.ndim, 1)


def scatter(
    style: Dice, dice: Dice, shape: tuple[int, ...], draw: Shape, radius: float, cover: float, apart: bool = False
) -> Layout:
    """Add objects until they cover that share of the scene, each at the best of some random places."""
    ndim, spread = len(shape), style.scale(0.04, 0.5)
    # Some scenes have a second population, much smaller than the first.
    smaller, share = max(radius / style.scale(1.6, 9), 1.8), style.maybe(0.2, 0.3, 0.9)
    gap = style.between(1, 4) if apart or style.chance(0.3) else 0
    overlap = 0 if gap else style.choice({0.02: 3, 0.1: 3, 0.2: 2, 0.35: 1})
    huddle, piled = style.choice({0: 2, 0.4: 2, 0.8: 2, 0.97: 2}), style.chance(0.4)
    aligned = style.chance(0.5)
    headings = np.stack([dice.field(shape, max(shape) / 8) for _ in shape], axis=-1)
    labels, layers, depth = np.zeros(shape, np.int32), np.zeros(shape, np.int8), np.zeros(shape, np.float32)
    centres: list[Array] = []
    covered = n_failures = 0
    while covered < cover * labels.size and len(centres) < MOST_OBJECTS and n_failures < 25:
        size = (smaller if dice.chance(share) else radius) * math.exp(spread * dice.rng.normal())
        size = min(max(size * 0.96**n_failures, 1.5 if radius > 1.5 else radius), 0.48 * max(shape))
        joins = bool(centres) and dice.chance(huddle)
        near = centres[dice.rng.integers(len(centres))] if joins else dice.rng.integers(shape)
        heading = headings[tuple(near)] + 0.1 * dice.direction(ndim) if aligned else dice.direction(ndim)
        mask = np.pad(largest_part(draw(dice, size, heading / np.linalg.norm(heading))), 1 + math.ceil(gap) + 2)
        reach = max(mask.shape) if joins or aligned else max(shape)
        places = near + np.rint(dice.rng.uniform(-reach, reach, (120 if joins else 40, ndim))).astype(int)
        places = places[((places >= 0) & (places < shape)).all(axis=1)]
        outside = ndimage.distance_transform_edt(~mask)
        taken = _share_taken(dice, labels, places, outside <= gap)
        merit = _share_taken(dice, labels, places, (outside > gap) & (outside <= gap + 3)) if joins else 0 * taken
        if not (taken <= overlap).any():
            n_failures += 1
            continue
        centres.append(places[np.argmax(np.where(taken <= overlap, merit, -1))])
        corner = centres[-1] - np.array(mask.shape) // 2
        there = tuple(slice(max(low, 0), low + side) for low, side in zip(corner, mask.shape, strict=True))
        here = tuple(slice(max(-low, 0), side - low) for low, side in zip(corner, shape, strict=True))
        own = (ndimage.distance_transform_edt(mask) - 0.5)[here]
        wins = own > (0 if piled else depth[there])
        labels[there][wins], depth[there][wins] = len(centres), own[wins]
        layers[there] += mask[here]
        covered += np.count_nonzero(wins)
        n_failures = max(n_failures - 1, 0)
    return Layout(labels, depth, layers, radius)


def _share_taken(dice: Dice, labels: Array, places: Array, mask: Array) -> Array:
    """About how much of the mask would lie on objects, if it were centred on each of the places."""
    points, strides = np.argwhere(mask), np.array(labels.strides) // labels.itemsize
    points = points[dice.rng.permutation(len(points))[:160]] - np.array(mask.shape) // 2
    # Past one side, a flat index comes in at the other, which does no harm.
    return (labels.take((places @ strides)[:, None] + points @ strides, mode="clip") > 0).mean(axis=1)


def _radius(style: Dice, shape: tuple[int, ...], least: float) -> float:
    """Mostly that of dozens of objects, and sometimes that of one."""
    side = min(shape) if len(shape) > 1 else 200
    if style.chance(0.1):
        return style.scale(side / 8, side / 2.2)
    return math.sqrt(style.scale(least, side / 8) * style.scale(least, side / 8)) * style.scale(0.8, 1.5)


def particles(style: Dice, dice: Dice, shape: tuple[int, ...]) -> Layout:
    cover = style.scale(0.004, 0.15) if style.chance(0.3) else style.between(0.1, 0.9 if len(shape) > 1 else 0.4)
    draw, radius = blobs(style), _radius(style, shape, 1.8 if len(shape) < 3 else 2.5)
    return scatter(style, dice, shape, draw, radius, cover * (0.6 if len(shape) > 2 else 1), len(shape) == 1)


def rods(style: Dice, dice: Dice, shape: tuple[int, ...]) -> Layout:
    draw = tubes(style.scale(3, 14), style.maybe(0.5, 0.01, 0.06), 0)
    return scatter(style, dice, shape, draw, style.scale(2, min(shape) / 20), style.between(0.05, 0.8))


def worms(style: Dice, dice: Dice, shape: tuple[int, ...]) -> Layout:
    draw = tubes(style.scale(12, 50), style.scale(0.02, 0.15), style.between(0, 0.5))
    return scatter(style, dice, shape, draw, style.scale(1.5, 6), style.scale(0.02, 0.3))


def strokes(style: Dice, dice: Dice, shape: tuple[int, ...]) -> Layout:
    """Handwriting, in which strokes that cross are one object."""
    draw = tubes(style.scale(15, 100), style.scale(0.12, 0.4), style.between(0, 0.4))
    labels, _, _, radius = scatter(style, dice, shape, draw, style.scale(1, 4), style.scale(0.02, 0.2))
    return _parts(labels > 0, radius)


def phases(style: Dice, dice: Dice, shape: tuple[int, ...]) -> Layout:
    """The parts of a level set of noise: islands, and lamellae that bend and fork."""
    width, stretch = style.scale(1.8, min(shape) / 16), 1 + style.maybe(0.6, 0.5, 6)
    bands, level = style.chance(0.6), style.between(0.25, 1.1) + 0.7 * (len(shape) > 2)
    noise = dice.field(shape, width, 1, stretch)
    if style.chance(0.6):
        noise = np.where(dice.field(shape, min(shape) / 6) > 0, noise, dice.field(shape, width, 1, stretch))
    noise = ndimage.gaussian_filter(_warped(dice, noise, min(shape) / 8, style.between(0, 0.3)), 1)
    if bands:
        noise = noise - ndimage.gaussian_filter(noise, width)
    return _parts(noise > level * noise.std(), 1.2 * width)


def _parts(mask: Array, radius: float) -> Layout:
    labels = label(mask).astype(np.int32)
    return Layout(labels, depth_of(labels), mask.astype(np.int8), radius)


def _warped(dice: Dice, values: Array, width: float, strength: float) -> Array:
    places = [line + strength * width * dice.field(values.shape, width) for line in np.indices(values.shape)]
    return ndimage.map_coordinates(values, places, order=int(values.dtype.kind == "f"), mode="mirror")


def cells(style: Dice, dice: Dice, shape: tuple[int, ...]) -> Layout:
    """Grains, foams and tissue: a Voronoi diagram, warped, with walls and perhaps rounded corners."""
    ndim, radius = len(shape), style.scale(4, min(shape) / 7)
    n_cells = max(round(math.prod(shape) / (1.8 * radius) ** ndim), 4)
    seeds = dice.rng.uniform(0, shape, (4 * n_cells, ndim))
    # Seeds that are too close to an earlier one are dropped, and how close that is varies from place to place.
    room = radius * style.between(0.5, 1.5) * np.exp(style.maybe(0.6, 0.1, 0.7) * dice.field(shape, 1.5 * radius))
    room, tree, is_seed = room[tuple(seeds.astype(int).T)], spatial.KDTree(seeds), np.ones(len(seeds), bool)
    for index, near in enumerate(tree.query_ball_point(seeds, room)):
        if is_seed[index]:
            is_seed[near] = False
            is_seed[index] = True
    marks = np.zeros(shape, np.int32)
    marks[tuple(seeds[is_seed].astype(int).T)] = 1 + np.arange(is_seed.sum())
    stretch = style.scale(1, 2) ** dice.rng.uniform(-0.5, 0.5, ndim)
    labels = marks[tuple(ndimage.distance_transform_edt(marks == 0, stretch, False, True))]
    if style.chance(0.3):
        # Only a colony of cells.
        is_in = dice.field(shape, min(shape) / 6)[marks > 0] > style.between(-0.7, 0.5)
        labels *= np.isin(labels, marks[marks > 0][is_in])
    for width in (2 * radius, radius / 2):
        labels = _warped(dice, labels, width, style.maybe(0.55, 0.08, 0.4))
    wall = style.maybe(0.8, 0.5, max(radius / 4, 1.2)) * np.exp(style.between(0, 0.5) * dice.field(shape, radius))
    rounding = style.maybe(0.55, 0.15, 0.55) * radius
    depth = depth_of(labels)
    if rounding > 1 and (depth > wall + rounding).any():
        labels = labels * (ndimage.distance_transform_edt(depth <= wall + rounding) <= rounding + 0.5)
    labels = label(labels * (depth > wall), connectivity=1).astype(np.int32)
    return Layout(labels, depth_of(labels), (labels > 0).astype(np.int8), radius)
