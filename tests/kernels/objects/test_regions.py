"""The object finder's regions and their features, against literal definitions."""

from functools import partial
from itertools import compress

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from sklearn_areascale.morphology._objects.nodes import octaves, regions
from sklearn_areascale.morphology._objects.nodes.features import describe
from sklearn_areascale.morphology._objects.nodes.filters import LEAST_SLOPE
from sklearn_areascale.morphology._objects.nodes.levels import Levels

CASES = pytest.mark.parametrize(
    ("shape", "seed"),
    [(shape, seed) for shape in [(150,), (2, 60), (23, 19), (7, 9, 8)] for seed in range(3)],
)


def first_octave(levels, valid, sides):
    """With a stand-in for the lightness, so that every source can be tried."""
    return octaves.make_octaves(Levels(levels, levels), valid, sides)[0]._replace(lightness=levels)


def random_octave(shape, seed):
    rng = np.random.default_rng(seed)
    levels = ndimage.gaussian_filter(rng.normal(size=shape), 1).astype(np.float32)
    valid = rng.random(shape) > 0.1 if seed == 1 else None
    return first_octave(levels, valid, rng.uniform(1, 2, len(shape)))


def masks(found):
    """Each region's pixels."""
    members = [found.owner == region for region in range(len(found.parent))]
    for region, parent in enumerate(found.parent[:-1]):
        members[parent] |= members[region]
    return members[:-1]


def all_regions(octave):
    stripes = np.indices(octave.shape).sum(axis=0) // 4 % 5
    trees = [regions.component_regions(octave, source, 1, 2)[0] for source in regions.SOURCES[::2]]
    return [*trees, regions.labelled_regions(octave, stripes.astype(np.int32), 2)]


def test_thick_slices_wait_for_the_other_axes():
    blocks = octaves.plan_blocks((40, 400, 400), np.array([4.0, 1, 1]))
    assert blocks == [(1, 1, 1), (1, 2, 2), (1, 4, 4), (2, 8, 8), (4, 16, 16)]


@CASES
def test_regions_are_components_of_their_map(shape, seed):
    octave = random_octave(shape, seed)
    valid = np.ones(shape, bool) if octave.valid is None else octave.valid
    for source in regions.SOURCES:
        values = source.values(octave)
        for mask in masks(regions.component_regions(octave, source, 1, 2)[0]):
            parts = ndimage.label((values >= values[mask].min()) & valid)[0]
            assert_array_equal(parts == parts[mask][0], mask)


@CASES
def test_large_regions_are_left_to_the_next_octave(shape, seed, monkeypatch):
    monkeypatch.setattr(regions, "MOST_AREA", 20)
    octave, source = random_octave(shape, seed), regions.SOURCES[1]
    some, every = (
        sorted(map(np.sum, masks(regions.component_regions(octave._replace(is_last=last), source, 1, 3)[0])))
        for last in (False, True)
    )
    assert every[0] >= 3
    assert some == [area for area in every if area <= 20]


@CASES
def test_pruning_leaves_the_other_regions_as_they_were(shape, seed):
    octave = random_octave(shape, seed)
    for found in all_regions(octave):
        before, is_masked = masks(found), found.owner < 0
        is_kept = np.random.default_rng(seed).random(len(before)) < seed / 2
        pruned = regions.prune(found, is_kept)
        assert_array_equal(masks(pruned), list(compress(before, is_kept)))
        assert_array_equal(pruned.owner < 0, is_masked)


@CASES
def test_sketches_equal_their_definitions(shape, seed):
    octave, source = random_octave(shape, seed), regions.SOURCES[1]
    found, sketches = regions.component_regions(octave, source, 1, 2)
    keys = regions._cut_levels(source.values(octave), octave.valid)[0].astype(float)
    measures = [(len(own), own.min(), own.max(), own.mean()) for own in map(keys.__getitem__, masks(found))]
    (area, level, summit, mean), (up, down) = np.transpose(measures), describe(octave, found, octave).kin
    rises = [summit - level, mean - level, level - level[up], level - level[up[up[up]]], level[down] - level]
    growths = 4 * (area[up] / area - 1), 4 * (area / area[down] - 1)
    expected = [area, *rises, (level - np.median(keys[found.owner >= 0])) / 4, *growths]
    assert_allclose(sketches[:, :9].T, squashed(np.array(expected)), atol=1e-3)


def squashed(values):
    return np.sign(values) * np.interp(1 + np.abs(values), 2.0 ** np.arange(60), np.arange(60))


def literal_features(octave, owner, mask, sign):
    """The features that a region has by itself, its sign, and what is compared along its branch."""
    maps, sides, ndim = octave.maps.astype(float), octave.sides, mask.ndim
    border, faces, means, drops = 0, [], [], []
    for pixel in np.argwhere(mask):
        for step in np.vstack([np.eye(ndim, dtype=int), -np.eye(ndim, dtype=int)]):
            here, there, side = tuple(pixel), tuple(pixel + step), abs(step @ sides)
            if min(there) < 0 or (np.array(there) >= mask.shape).any() or owner[there] < 0:
                border += sides.prod() / side
            elif not mask[there]:
                faces.append(sides.prod() / side)
                means.append((maps[here] + maps[there]) / 2)
                drops.append((maps[here] - maps[there]) / side)
    if not faces:
        return None
    along, means, drops = partial(np.average, axis=0, weights=faces), np.array(means), np.array(drops)
    sign, inside = sign or (-1 if along(drops)[1] < 0 else 1), maps[mask]
    level, rim, edge = inside[:, 0].mean(), along(means)[0], along(means)[5] + LEAST_SLOPE
    places = (np.argwhere(mask) - np.argwhere(mask).mean(axis=0)) * sides
    axes = np.linalg.eigvalsh(places.T @ places / len(places) + np.diag(sides**2 / 12))
    area, perimeter, box = mask.sum() * sides.prod(), sum(faces) + border, np.ptp(places, axis=0) + sides
    size, radius, mean_axis = np.log(area) / ndim, np.log(axes.mean()) / 2, np.log(axes).mean() / 2
    ball = np.log([12**0.5, (4 * np.pi) ** 0.5, (4 * np.pi / 3) ** (1 / 3) * 5**0.5])[ndim - 1]
    elongation, fit = np.sqrt(np.maximum([radius - mean_axis, mean_axis - size + ball], 0))
    thickness, convexity = np.log([2 * ndim * area / perimeter, perimeter / (2 * box.prod() / box).sum()])
    contrast, spans, median = edge + abs(level - rim) / 4, box / sides / mask.shape, octave.quartiles[1]
    alignments = sign * along(drops[:, :2] / (np.maximum(means[:, 4:6], abs(drops[:, :2])) + LEAST_SLOPE))
    inner_slope, *roughness = np.array([*inside[:, [5, 3]].mean(axis=0), along(means)[3]]) + LEAST_SLOPE
    plain = [
        *(size, thickness, np.log(contrast / octave.slopes[0])),
        squashed(sign * (level - median) / octave.slopes[3]),
        *(elongation, fit, np.log((inside[:, 0].std() + edge / 8) / contrast), size, thickness, convexity),
        *(np.log(perimeter) - (ndim - 2) * size - radius, np.log(area / box.prod()) / ndim),
        *((border / perimeter) ** 0.5, spans.max(), spans.min(), *alignments),
        along(means[:, 5] ** 0.5) ** 2 / edge,
        *np.log([*edge / octave.slopes, *inner_slope / octave.slopes[:2], *roughness / octave.slopes[5]]),
    ]
    levels = [*sign * along(drops)[:3], *4 * along(drops)[3:6], *along(abs(drops))[:2]]
    for values, mean in ((inside, partial(np.mean, axis=0)), (means, along)):
        own = mean(values)
        levels += [*sign * np.array([*-np.diff(own[:3]), (own[0] - median) / 8, own[6]]), *own[[4, 3, 7]]]
        levels += [mean(abs(values[:, 1] - values[:, 2])), *mean((values - own) ** 2)[[0, 5]] ** 0.5]
    relief = inside[:, 0] - level
    levels += [inside[:, 5].mean(), sign * (level - rim), max(sign * relief) / 4]
    levels += [max(sign * (rim - inside[:, 0])) / 4, np.linalg.norm(relief @ places) / len(places)]
    levels[-1] /= axes.sum() ** 0.5
    levels += [sign * np.mean(relief * (places**2).sum(axis=1)) / axes.sum()]
    spread = np.ptp(octave.quartiles) + octave.slopes[0]
    levels = squashed(np.append(4 * np.array(levels) / edge, sign * (level - median) / spread))
    looks = [ndim * size, np.log(edge), np.log(inner_slope), alignments[1], fit, convexity, rim]
    return plain, levels, sign, np.array(looks), np.array([1] * 6 + [sign / edge])


@CASES
def test_features_equal_their_definitions(shape, seed):
    octave, n_checked = random_octave(shape, seed), 0
    for found in all_regions(octave):
        got, members = describe(octave, found, octave), masks(found)
        areas, root = np.array([mask.sum() for mask in members]), len(members)
        children = [np.flatnonzero(found.parent == region) for region in range(root)]
        up = [region if parent == root else parent for region, parent in enumerate(found.parent[:-1])]
        down = [own[areas[own].argmax()] if len(own) else region for region, own in enumerate(children)]
        aside = np.array([areas[own].sum() - areas[own].max(initial=0) for own in children])
        assert_array_equal(got.n_pixels, areas)
        assert_array_equal(got.kin, [up, down])
        for at in range(root)[:: 1 + root // 3]:
            family = (at, up[at], up[up[up[at]]], down[at], down[down[down[at]]])
            literal = [literal_features(octave, found.owner, members[each], found.sign) for each in family]
            if None in literal:
                continue
            (plain, levels, sign, looks, scale), *others = literal
            forks = aside[at], aside[[at, down[at], down[down[at]]]].sum(), aside[up[at]]
            changes = squashed(2 * scale * np.array([each[3] - looks for each in others]))
            expected = [*plain, *np.sqrt(forks / areas[[at, at, up[at]]]), *levels, *changes.ravel()]
            assert_allclose(got.features[at, : len(expected)], expected, atol=0.01)
            assert got.sign[at] == sign
            n_checked += 1
    assert n_checked > 5


@CASES
def test_a_dark_region_has_the_features_of_its_bright_negative(shape, seed):
    levels = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1).astype(np.float32)
    bright, dark = (first_octave(sign * levels, None, np.ones(len(shape))) for sign in (1, -1))
    for source in regions.SOURCES:
        twin = next(each for each in regions.SOURCES if (each.sign, each.kind) == (-source.sign, source.kind))
        one = describe(bright, regions.component_regions(bright, source, 1, 2)[0], bright)
        other = describe(dark, regions.component_regions(dark, twin, 1, 2)[0], dark)
        assert np.isfinite(one.features).all()
        assert_allclose(one.features, other.features, atol=1e-4)
        assert_array_equal(one.sign, -other.sign)
