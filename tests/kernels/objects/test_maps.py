"""The object finder's filters, distances, watershed and zones, against literal definitions."""

import heapq
from itertools import count

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from sklearn_areascale.morphology._objects import distances, necks, zones
from sklearn_areascale.morphology._objects.nodes import filters

CASES = pytest.mark.parametrize(
    ("shape", "seed"),
    [
        (shape, seed)
        for shape in [(1100,), (2, 60), (9, 1), (23, 19), (7, 9, 8), (3, 4, 2, 5)]
        for seed in range(3)
    ],
)


@pytest.mark.parametrize("shape", [(40,), (3000,), (13, 30), (12, 13, 14)])
def test_the_blur_is_scipys(shape):
    image, sigmas = (
        np.random.default_rng(0).random(shape, np.float32),
        np.array([1.0, 3.7, 0.6][: len(shape)]),
    )
    assert_allclose(
        filters.blur(image, sigmas), ndimage.gaussian_filter(image, sigmas, truncate=3), atol=1e-6
    )


@CASES
def test_derivatives_are_central_differences(shape, seed):
    rng = np.random.default_rng(seed)
    image, sides, axes = rng.random(shape, np.float32), rng.uniform(1, 2, len(shape)), range(len(shape))

    def step(values, axis, weights=(-0.5, 0, 0.5)):
        return ndimage.correlate1d(values, weights, axis, float, "nearest") / sides[axis]

    matrices = np.array(
        [
            [step(step(image, i), j) if i != j else step(image, i, (1, -2, 1)) / sides[i] for j in axes]
            for i in axes
        ]
    )
    eigenvalues = np.linalg.eigvalsh(np.moveaxis(matrices, (0, 1), (-2, -1)))
    expected = eigenvalues.mean(axis=-1), eigenvalues.std(axis=-1) * (len(shape) - 1) ** 0.5
    assert_allclose(filters.hessian(image, sides), expected, atol=1e-3)
    assert_allclose(
        filters.slope(image, sides), np.linalg.norm([step(image, i) for i in axes], axis=0), atol=1e-6
    )


def test_quantiles_are_numpys():
    values, shares = np.random.default_rng(0).random(50, np.float32), (0, 0.1, 0.5, 0.999, 1)
    assert_allclose(filters.quantiles(values, shares), np.quantile(values, shares), atol=1e-6)


def test_lightness_takes_the_light_off_and_keeps_the_steps():
    truth, sides = np.hypot(*np.indices((120, 160)) % 40 - 20) < 12, np.ones(2)
    image = np.float32(truth + np.linspace(0, 4, 160) + np.random.default_rng(0).normal(0, 0.02, truth.shape))
    lightness = filters.lightness(
        filters.blur(image, 0.75 * sides), filters.blur(image, 1.5 * sides), None, sides
    )
    assert (
        np.mean((lightness > lightness.mean() + 0.2) == truth)
        > 0.95
        > np.mean((image > image.mean()) == truth)
    )


@CASES
def test_depths_are_scipys(shape, seed):
    rng = np.random.default_rng(seed)
    inside, sides = rng.random(shape) > (0.5, 0.1, 0.01)[seed], rng.uniform(1, 3, len(shape))
    expected = np.inf if inside.all() else ndimage.distance_transform_edt(inside, sides)
    assert_allclose(distances.depth_in(inside, sides), expected, rtol=1e-5)


@CASES
def test_the_watershed_floods_from_the_highest_level_down(shape, seed):
    rng, connectivity, clock = np.random.default_rng(seed), min(seed + 1, len(shape)), count()
    seeds = rng.choice(np.int32([-1, 0, 1, 2, 3]), shape, p=[0.1, 0.84, 0.02, 0.02, 0.02])
    levels, labels = rng.integers(0, 4**seed + 1, shape, np.uint16), np.pad(seeds, 1, constant_values=-1)
    steps = np.argwhere(ndimage.generate_binary_structure(len(shape), connectivity))
    queue = sorted((-int(levels[*at]), next(clock), at) for at in np.argwhere(seeds > 0))
    while queue:
        level, _, at = heapq.heappop(queue)
        for other in at + steps:
            if labels[*other] == 0:
                labels[*other] = labels[*at + 1]
                heapq.heappush(queue, (max(level, -int(levels[*other - 1])), next(clock), other - 1))
    expected = labels[(slice(1, -1),) * len(shape)].clip(0)
    assert_array_equal(distances.watershed(seeds, levels, connectivity), expected)


@CASES
def test_the_maximum_filter_is_scipys(shape, seed):
    values = np.random.default_rng(seed).integers(0, 99, shape, np.int32)
    assert_array_equal(necks.greatest_nearby(values, seed), ndimage.maximum_filter(values, 2 * seed + 1))


@CASES
def test_zones_are_numbered_in_order_and_counted(shape, seed):
    rng, connectivity = np.random.default_rng(seed), min(seed + 1, len(shape))
    values, inside = rng.integers(0, 2, shape), rng.random(shape) < (0.9, 1, 0.5)[seed]
    structure = ndimage.generate_binary_structure(len(shape), connectivity)
    parts = sum(ndimage.label(inside & (values == level), structure)[0] * 10_000**level for level in (0, 1))
    order = {part: number for number, part in enumerate(dict.fromkeys([0, *parts.ravel().tolist()]))}
    found = zones.label_zones(values, inside, connectivity)
    assert_array_equal(found, np.vectorize(order.get)(parts))
    assert_array_equal(zones.count_labels(found), np.bincount(found.ravel()))
    assert_array_equal(zones.values_of(found, values)[found[inside] - 1], values[inside])
