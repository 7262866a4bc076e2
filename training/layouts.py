"""Where a scene's objects lie: scattered, in clumps, piled up, or filling the space."""

import math
import string
from typing import NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont
from scipy import ndimage, spatial
from skimage.measure import label
from skimage.segmentation import expand_labels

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
    return ((ndimage.distance_transform_edt(inner) + 0.5) * (labels > 0)).astype(np.float32)


def _cross(labels: Array) -> Array:
    return ndimage.generate_binary_structure(labels.ndim, 1)


def scatter(
    style: Dice, dice: Dice, onto: Layout, draw: Shape, radius: float, cover: float, apart: bool = False
) -> Layout:
    """Add objects until they cover that share of the scene, each at the best of some random places."""
    labels, depth, layers = (part.copy() for part in onto[:3])
    shape, ndim, n_before, spread = labels.shape, labels.ndim, labels.max(), style.scale(0.04, 0.65)
    gap = style.between(1, 4) if apart or style.chance(0.3) else 0
    overlap = 0 if gap else style.choice({0.02: 4, 0.08: 3, 0.18: 2, 0.33: 1})
    huddle, piled = style.choice({0: 2, 0.4: 2, 0.8: 2, 0.97: 2}), style.chance(0.4)
    headings = np.stack([dice.field(shape, max(shape) / 8) for _ in shape], axis=-1)
    disorder = style.choice({0.05: 1, 0.3: 1, 10: 2})
    centres: list[Array] = []
    covered = n_failures = 0
    while covered < cover * labels.size and len(centres) < MOST_OBJECTS and n_failures < 25:
        size = radius * math.exp(spread * dice.rng.normal()) * 0.97**n_failures
        size = min(max(size, min(radius, 1.8)), 0.48 * max(shape))
        joins = bool(centres) and dice.chance(huddle)
        near = centres[dice.rng.integers(len(centres))] if joins else dice.rng.integers(shape)
        heading = headings[tuple(near)] + disorder * dice.direction(ndim)
        mask = np.pad(largest_part(draw(dice, size, heading / np.linalg.norm(heading))), math.ceil(gap) + 3)
        outside = ndimage.distance_transform_edt(~mask)
        body, skin = (
            _some_offsets(dice, labels, (outside > low) & (outside <= high))
            for low, high in ((-1, gap), (gap, gap + 3))
        )
        # An object that joins others is then nudged to where it touches them most.
        for reach in (max(mask.shape), 2 + size) if joins else (max(shape) / 5,):
            places = np.vstack(
                [near, near + np.rint(dice.rng.uniform(-reach, reach, (60, ndim))).astype(int)]
            )
            places = places[((places >= 0) & (places < shape)).all(axis=1)]
            # Past one side, a flat index comes in at the other, which does no harm.
            flat = np.ravel_multi_index(tuple(places.T), shape)[:, None]
            taken, touch = (
                (labels.take(flat + offsets, mode="clip") > 0).mean(axis=1) for offsets in (body, skin)
            )
            best = np.argmax(np.where(taken <= overlap, joins * touch, -taken))
            near = places[best]
        if taken[best] > overlap:
            n_failures += 1
            continue
        centres.append(near)
        corner = near - np.array(mask.shape) // 2
        there = tuple(slice(max(low, 0), low + side) for low, side in zip(corner, mask.shape, strict=True))
        here = tuple(slice(max(-low, 0), side - low) for low, side in zip(corner, shape, strict=True))
        own = (ndimage.distance_transform_edt(mask) - 0.5)[here]
        wins = own > (0 if piled else depth[there])
        labels[there][wins], depth[there][wins] = n_before + len(centres), own[wins]
        layers[there] += mask[here]
        covered += int(wins.sum())
        n_failures = max(n_failures - 1, 0)
    return Layout(labels, depth, layers, onto.radius or radius)


def blank(shape: tuple[int, ...]) -> Layout:
    return Layout(np.zeros(shape, np.int32), np.zeros(shape, np.float32), np.zeros(shape, np.int8), 0)


def _some_offsets(dice: Dice, labels: Array, mask: Array) -> Array:
    """The flat steps in `labels` from the middle of the mask to some of its pixels."""
    points = np.argwhere(mask) - np.array(mask.shape) // 2
    return points[dice.rng.permutation(len(points))[:120]] @ (np.array(labels.strides) // labels.itemsize)


def with_smaller_ones(style: Dice, dice: Dice, layout: Layout) -> Layout:
    """A second population, of another shape and much smaller, between the objects."""
    shape = layout.labels.shape
    radius = max(layout.radius / style.scale(1.8, 10), style.between(2.2, 4))
    cover = style.scale(3, 200) * (1.8 * radius) ** len(shape) / math.prod(shape)
    return scatter(style, dice, layout, blobs(style), radius, min(cover, 0.15), apart=True)


def _packed(style: Dice, layout: Layout) -> Layout:
    """The objects swell until they press on each other, and perhaps keep a thin gap."""
    swell, wall = layout.radius * style.between(0.15, 0.6), style.maybe(0.6, 0.6, 2)
    labels = expand_labels(layout.labels, swell + wall)
    labels = labels * (depth_of(labels) > wall)
    labels = expand_labels(labels * (depth_of(labels) > swell), swell) * (labels > 0)
    return Layout(labels, depth_of(labels), (labels > 0).astype(np.int8), layout.radius + swell)


def _radius(style: Dice, shape: tuple[int, ...], least: float) -> float:
    """Mostly that of dozens of objects, and sometimes that of one."""
    side = min(shape) if len(shape) > 1 else 200
    if style.chance(0.5 if side > 380 else 0.1):
        return style.scale(side / 8, side / 2.2)
    return math.sqrt(style.scale(least, side / 8) * style.scale(least, side / 8)) * style.scale(0.8, 1.5)


def particles(style: Dice, dice: Dice, shape: tuple[int, ...]) -> Layout:
    cover = (
        style.scale(0.004, 0.15)
        if style.chance(0.3)
        else style.between(0.1, 0.85 if len(shape) == 2 else 0.45)
    )
    draw, radius = blobs(style), _radius(style, shape, 1.8 if len(shape) < 3 else 2.5)
    is_packed = style.chance(0.12) and len(shape) > 1
    layout = scatter(style, dice, blank(shape), draw, radius, cover, len(shape) == 1)
    if style.chance(0.03) and radius > 8 and len(shape) == 2:
        # Rings, whose holes are no part of them.
        return _parts((layout.labels > 0) & (layout.depth < radius * style.between(0.25, 0.6)), radius / 4)
    return _packed(style, layout) if is_packed else layout


def one(style: Dice, dice: Dice, shape: tuple[int, ...]) -> Layout:
    """A single object in full view, which may nearly fill the scene, or be a ring."""
    radius = min(shape) * style.between(style.choice({0.05: 1, 0.3: 1}), 0.47)
    mask = largest_part(blobs(style)(dice, radius, dice.direction(len(shape))))[tuple(map(slice, shape))]
    if style.chance(0.22) and len(shape) == 2:
        mask = mask & (
            ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1] < radius * style.between(0.2, 0.8)
        )
    room = np.subtract(shape, mask.shape)
    before = dice.rng.integers(room + 1)
    return _parts(np.pad(mask, np.column_stack([before, room - before])), radius)


def rods(style: Dice, dice: Dice, shape: tuple[int, ...]) -> Layout:
    draw, is_packed = tubes(style.scale(3, 16), style.maybe(0.5, 0.01, 0.06), 0), style.chance(0.55)
    layout = scatter(
        style, dice, blank(shape), draw, style.scale(1.7, min(shape) / 24), style.between(0.05, 0.65)
    )
    return _packed(style, layout) if is_packed else layout


def worms(style: Dice, dice: Dice, shape: tuple[int, ...]) -> Layout:
    draw = tubes(style.scale(12, 50), style.scale(0.02, 0.15), style.between(0, 0.5))
    return scatter(style, dice, blank(shape), draw, style.scale(1.5, 6), style.scale(0.02, 0.3))


def writing(style: Dice, dice: Dice, shape: tuple[int, ...]) -> Layout:
    """Lines of print, or of loops from a broad nib. Strokes that touch are one object."""
    height, nib, slant = style.scale(14, 60), style.scale(0.03, 0.11), style.between(-0.2, 0.9)
    sheet = PIL.Image.new("L", (2 * shape[1], 2 * shape[0]))
    pen, is_print = PIL.ImageDraw.Draw(sheet), style.chance(0.3)
    for base in np.arange(dice.between(0, height), 2 * shape[0], 2 * height * style.between(1.1, 2.4)):
        if is_print:
            text = "".join(dice.rng.choice(list(string.ascii_lowercase + "ABEMS    .,"), 80))
            pen.text(
                (0, base),
                text,
                255,
                PIL.ImageFont.load_default(2 * height),
                stroke_width=int(nib * height / 1.5),
            )
        start = dice.between(-height, 2 * height)
        while start < 2 * shape[1] and not is_print:
            turns = np.arange(0, dice.between(4, 50), 0.2)
            loop, rise = (np.exp(0.5 * dice.field(turns.shape, 8)) for _ in range(2))
            y = height * 0.4 * rise * np.sin(turns)
            x = start + height * (0.13 * turns + 0.17 * loop * np.cos(turns)) - slant * y
            for shift in range(int(2 * nib * height) + 1):
                pen.line(list(zip(x + shift, base + y, strict=True)), 255, max(round(nib * height), 3))
            start = x.max() + height * dice.between(0.2, 2)
    return _parts(np.asarray(sheet.reduce(2)) > 110, max(nib * height, 1.5))


def phases(style: Dice, dice: Dice, shape: tuple[int, ...]) -> Layout:
    """The parts of a level set of noise: islands, and lamellae that bend and fork."""
    width, stretch = style.scale(1.8, min(shape) / 16), 1 + style.maybe(0.6, 0.5, 6)
    bands, level = style.chance(0.6), style.scale(0.05, 1.1) + 0.1 + 0.7 * (len(shape) > 2)
    noise = dice.field(shape, width, 1, stretch)
    if style.chance(0.6):
        noise = np.where(dice.field(shape, min(shape) / 6) > 0, noise, dice.field(shape, width, 1, stretch))
    noise = ndimage.gaussian_filter(_warped(dice, noise, min(shape) / 8, style.between(0, 0.3)), 1)
    if bands:
        noise = noise - ndimage.gaussian_filter(noise, width)
    if style.chance(0.4):
        # Here and there, the lamellae run together into broad masses.
        masses = dice.field(shape, min(width * style.scale(2, 5), min(shape) / 6)) - style.between(0.7, 1.5)
        noise = noise + 4 * noise.std() * masses.clip(0)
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
    # Seeds too close to an earlier one are dropped, and how close that is varies from place to place.
    room = (
        radius
        * style.between(0.5, 1.5)
        * np.exp(style.maybe(0.6, 0.1, 0.7) * dice.field(shape, 1.5 * radius))
    )
    room, tree, is_seed = room[tuple(seeds.astype(int).T)], spatial.KDTree(seeds), np.ones(len(seeds), bool)
    for index, near in enumerate(tree.query_ball_point(seeds, room)):
        if is_seed[index]:
            is_seed[near] = False
            is_seed[index] = True
    marks = np.zeros(shape, np.int32)
    marks[tuple(seeds[is_seed].astype(int).T)] = 1 + np.arange(is_seed.sum())
    stretch = style.scale(1, 2) ** dice.rng.uniform(-0.5, 0.5, ndim)
    labels = marks[tuple(ndimage.distance_transform_edt(marks == 0, stretch, False, True))]
    # Some cells take in their neighbours, which makes them large and irregular.
    places, numbers, host = np.argwhere(marks), marks[marks > 0], np.arange(marks.max() + 1)
    joins = (
        dice.rng.random(len(places))
        < style.maybe(0.4, 0.1, 0.6) * np.exp(dice.field(shape, 2 * radius))[marks > 0]
    )
    for index, near in enumerate(spatial.KDTree(places).query(places, 3)[1] if len(places) > 3 else ()):
        if joins[index]:
            host[host == host[numbers[index]]] = host[numbers[near[dice.rng.integers(1, 3)]]]
    if style.chance(0.3):
        # Only a colony of cells.
        is_in = dice.field(shape, min(shape) / 6)[marks > 0] > style.between(-0.7, 0.5)
        labels *= np.isin(labels, marks[marks > 0][is_in])
    # Where some cells are missing, the rest are precipitates in a matrix.
    labels = (host * (dice.rng.random(len(host)) > style.maybe(0.25, 0.1, 0.5))[host])[labels]
    for width in (2 * radius, radius / 2):
        labels = _warped(dice, labels, width, style.maybe(0.55, 0.08, 0.4))
    wall = style.maybe(0.8, 0.5, max(radius / 4, 1.2))
    return _walled(style, dice, labels, radius, wall, style.maybe(0.55, 0.15, 0.55) * radius)


def rafts(style: Dice, dice: Dice, shape: tuple[int, ...]) -> Layout:
    """Rods side by side, as in a colony of bacteria: curved lanes in a few domains, cut to length."""
    radius, length = style.scale(2.5, 12), style.scale(2, 8)
    grid = np.indices(shape) + style.between(0, 4) * radius * np.array(
        [dice.field(shape, 9 * radius) for _ in shape]
    )
    centres = dice.rng.uniform(
        0, shape, (int(min(math.prod(shape) / (radius * style.scale(8, 30)) ** 2, 40)) + 1, 2)
    )
    domain = spatial.KDTree(centres).query(np.moveaxis(grid, 0, -1))[1]
    angle = dice.rng.uniform(0, np.pi, len(centres))[domain]
    lane = np.floor((grid[0] * np.cos(angle) - grid[1] * np.sin(angle)) / (2 * radius)).astype(int) % 256
    along = (grid[0] * np.sin(angle) + grid[1] * np.cos(angle)) / (2 * radius * length)
    along = (along + dice.rng.random(256)[lane]) * dice.rng.uniform(0.7, 1.4, 256)[lane]
    labels = label(1 + (domain * 256 + lane) * 256 + np.floor(along).astype(int) % 256, connectivity=1)
    # Slivers at the domains' borders go to their neighbours, and a colony has whole cells.
    numbers = np.arange(labels.max() + 1)
    is_whole = ndimage.maximum(depth_of(labels), labels, numbers) > 0.6 * radius
    labels = expand_labels(labels * is_whole[labels], 0.4 * radius)
    where = np.bincount(labels.ravel(), dice.field(shape, min(shape) / style.scale(5, 12)).ravel())
    labels *= (where > style.between(-1.3, 0.7) * np.bincount(labels.ravel()))[labels]
    return _walled(
        style, dice, labels, radius, style.maybe(0.8, 0.4, 0.22 * radius), style.between(0.4, 0.7) * radius
    )


def _walled(style: Dice, dice: Dice, labels: Array, radius: float, wall: float, rounding: float) -> Layout:
    """Take a wall of uneven thickness off each object, and round its corners to that radius."""
    walls, depth = wall * np.exp(style.between(0, 0.5) * dice.field(labels.shape, radius)), depth_of(labels)
    if rounding > 1 and (depth > walls + rounding).any():
        labels = labels * (ndimage.distance_transform_edt(depth <= walls + rounding) <= rounding + 0.5)
    labels = label(labels * (depth > walls), connectivity=1).astype(np.int32)
    return Layout(labels, depth_of(labels), (labels > 0).astype(np.int8), radius)
