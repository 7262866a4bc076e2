"""The object finder's maps, regions and sums, against literal definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from sklearn_areascale.morphology._hills import label_zones
from sklearn_areascale.morphology._objects.nodes import filters, octaves, regions, sums
from sklearn_areascale.morphology._objects.nodes.features import describe
from sklearn_areascale.morphology._objects.nodes.levels import Levels

CASES = pytest.mark.parametrize(
    ("shape", "seed"),
    [(shape, seed) for shape in [(150,), (2, 60), (23, 19), (7, 9, 8)] for seed in range(3)],
)


def random_octave(shape, seed):
    rng = np.random.default_rng(seed)
    levels = ndimage.gaussian_filter(rng.normal(size=shape), 1).astype(np.float32)
    valid = rng.random(shape) > 0.1 if seed == 1 else None
    return next(octaves.iter_octaves(Levels(levels, levels), valid, rng.uniform(1, 2, len(shape))))


def masks(found):
    """Each region's pixels."""
    members = [found.owner == region for region in range(len(found.parent))]
    for region, parent in enumerate(found.parent[:-1]):
        members[parent] |= members[region]
    return members[:-1]


def all_regions(octave):
    stripes = np.indices(octave.shape).sum(axis=0) // 4 % 5
    trees = [regions.component_regions(octave, source, 1, 2) for source in regions.SOURCES]
    return [*trees, regions.labelled_regions(octave, stripes.astype(np.int32), 2)]


@pytest.mark.parametrize("shape", [(40,), (3000,), (13, 30), (12, 13, 14)])
def test_the_blur_is_scipys(shape):
    image, sigmas = (
        np.random.default_rng(0).random(shape, np.float32),
        np.array([1.0, 3.7, 0.6][: len(shape)]),
    )
    assert_allclose(
        filters.blur(image, sigmas), ndimage.gaussian_filter(image, sigmas, truncate=3), atol=1e-6
    )


def test_thick_slices_wait_for_the_other_axes():
    blocks = octaves.plan_blocks((40, 400, 400), np.array([4.0, 1, 1]))
    assert blocks == [(1, 1, 1), (1, 2, 2), (1, 4, 4), (2, 8, 8), (4, 16, 16)]


@CASES
def test_regions_are_components_of_their_map(shape, seed):
    octave = random_octave(shape, seed)
    valid = np.ones(shape, bool) if octave.valid is None else octave.valid
    for source in regions.SOURCES:
        values = source.values(octave)
        for mask in masks(regions.component_regions(octave, source, 1, 2)):
            parts = ndimage.label((values >= values[mask].min()) & valid)[0]
            assert_array_equal(parts == parts[mask][0], mask)


@CASES
def test_sums_equal_their_definitions(shape, seed):
    octave = random_octave(shape, seed)
    maps, sides, n_checked = octave.maps.astype(float), octave.sides, 0
    for found in all_regions(octave):
        got = sums.sum_regions(octave, found)
        for region, mask in list(enumerate(masks(found)))[::3]:
            n_checked += 1
            places, fine = np.argwhere(mask) * sides, maps[mask][:, octaves.FINE]
            places -= places.mean(axis=0)
            assert got.n_pixels[region] == mask.sum()
            assert_allclose(got.inside[:9, region], maps[mask].mean(axis=0), atol=1e-6)
            covariance = places.T @ places / len(places) + np.diag(sides**2 / 12)
            assert_allclose(got.covariance[..., region], covariance, atol=1e-6)
            assert_allclose(got.tilt[:, region], fine @ places / len(places), atol=1e-5)
            assert_allclose(
                got.bowl[region], np.mean((fine - fine.mean()) * (places**2).sum(axis=1)), atol=1e-4
            )
            assert (got.highest[region], got.lowest[region]) == (fine.max(), fine.min())
            assert_allclose(got.box[:, region], np.ptp(places, axis=0) + sides, rtol=1e-6)
            border, faces, means, drops = 0, [], [], []
            for pixel in np.argwhere(mask):
                for step in np.vstack([np.eye(len(shape), dtype=int), -np.eye(len(shape), dtype=int)]):
                    here, there, side = tuple(pixel), tuple(pixel + step), abs(step @ sides)
                    if min(there) < 0 or (np.array(there) >= shape).any() or found.owner[there] < 0:
                        border += sides.prod() / side
                    elif not mask[there]:
                        faces.append(sides.prod() / side)
                        means.append((maps[here] + maps[there]) / 2)
                        drops.append((maps[here] - maps[there])[:-1] / side)
            assert_allclose([got.border[region], got.length[region]], [border, sum(faces)], atol=1e-3)
            if faces:
                assert_allclose(got.outline[:9, region], np.average(means, 0, faces), atol=1e-5)
                assert_allclose(got.outline[sums.DROPS, region], np.average(drops, 0, faces), atol=1e-5)
    assert n_checked > 5


@CASES
def test_a_dark_region_has_the_features_of_its_bright_negative(shape, seed):
    levels = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1).astype(np.float32)
    bright, dark = (
        next(octaves.iter_octaves(Levels(sign * levels, sign * levels), None, np.ones(len(shape))))
        for sign in (1, -1)
    )
    for source in regions.SOURCES:
        twin = next(each for each in regions.SOURCES if (each.sign, each.kind) == (-source.sign, source.kind))
        one = describe(bright, regions.component_regions(bright, source, 1, 2), bright)
        other = describe(dark, regions.component_regions(dark, twin, 1, 2), dark)
        assert np.isfinite(one.features).all()
        assert_allclose(one.features, other.features, atol=1e-4)
        assert_array_equal(one.sign, -other.sign)


@CASES
def test_zones_are_numbered_in_order(shape, seed):
    rng = np.random.default_rng(seed)
    values, inside, connectivity = (
        rng.integers(0, 2, shape),
        rng.random(shape) < 0.9,
        min(seed + 1, len(shape)),
    )
    structure = ndimage.generate_binary_structure(len(shape), connectivity)
    parts = sum(ndimage.label(inside & (values == level), structure)[0] * 10_000**level for level in (0, 1))
    order = {part: number for number, part in enumerate(dict.fromkeys([0, *parts.ravel().tolist()]))}
    assert_array_equal(label_zones(values, inside, connectivity), np.vectorize(order.get)(parts))


def test_lightness_takes_the_light_off_and_keeps_the_steps():
    truth, sides = np.hypot(*np.indices((120, 160)) % 40 - 20) < 12, np.ones(2)
    image = np.float32(truth + np.linspace(0, 4, 160) + np.random.default_rng(0).normal(0, 0.02, truth.shape))
    slopes = filters.gradient(filters.blur(image, 1.5 * sides), sides)
    lightness = filters.lightness(filters.blur(image, 0.75 * sides), slopes, None, sides)
    assert (
        np.mean((lightness > lightness.mean() + 0.2) == truth)
        > 0.95
        > np.mean((image > image.mean()) == truth)
    )
