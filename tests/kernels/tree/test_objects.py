"""The kernels of label_objects, against literal definitions."""

from itertools import combinations, product

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

from sklearn_areascale._kernels.tree.objects import best_nodes
from sklearn_areascale.morphology._objects import outlines
from sklearn_areascale.morphology._objects.lightness import _integrate, divergence

SHAPES = [(17,), (2, 9), (8, 7), (4, 2, 5)]


@pytest.mark.parametrize("seed", range(40))
def test_the_outermost_best_nodes_have_the_greatest_total(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 9)
    parent = np.array([rng.integers(node + 1, n + 1) for node in range(n)], np.int32)
    parent[parent == n] = -1
    gain = rng.normal(1, 2, n)
    above = [set() for _ in range(n)]
    for node in reversed(range(n)):
        above[node] = set() if parent[node] < 0 else {parent[node], *above[parent[node]]}
    subsets = (set(nodes) for size in range(n + 1) for nodes in combinations(range(n), size))
    best = max(sum(gain[list(s)]) for s in subsets if not any(above[node] & s for node in s))
    marked = set(np.flatnonzero(best_nodes(parent, gain)))
    assert sum(gain[node] for node in marked if not above[node] & marked) == pytest.approx(best)


def literal_outlines(labels, values, valid, connectivity):
    labels = labels.copy()

    def near(pixel, reach, n_axes):
        for step in product(range(-reach, reach + 1), repeat=labels.ndim):
            other = tuple(np.add(pixel, step))
            fits = all(0 <= index < side for index, side in zip(other, labels.shape, strict=True))
            if fits and np.count_nonzero(step) <= n_axes and valid[other]:
                yield other

    def is_misplaced(pixel):
        if len({labels[other] > 0 for other in near(pixel, 1, connectivity)}) < 2:
            return False
        window = list(near(pixel, outlines.REACH, labels.ndim))
        low, high = (
            np.mean([float(values[p]) for p in window if (labels[p] > 0) == side]) for side in (0, 1)
        )
        return (values[pixel] > low + outlines.SHARE * (high - low)) != (labels[pixel] > 0)

    for _ in range(outlines.N_MOVES):
        for pixel in [pixel for pixel in np.ndindex(labels.shape) if valid[pixel] and is_misplaced(pixel)]:
            beside = {labels[other] for other in near(pixel, 1, connectivity)} - {0}
            labels[pixel] = beside.pop() if labels[pixel] == 0 and len(beside) == 1 else 0
    return labels > 0


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(4))
def test_outlines_move_as_defined(shape, seed, monkeypatch):
    monkeypatch.setattr(outlines, "_BLOCK", 16)
    monkeypatch.setattr(outlines, "N_MOVES", 4)
    rng = np.random.default_rng(seed)
    connectivity = len(shape) if seed % 2 else 1
    values, valid = rng.random(shape, np.float32), rng.random(shape) > 0.2 * (seed > 1)
    structure = ndimage.generate_binary_structure(len(shape), connectivity)
    labels = ndimage.label((rng.random(shape) < 0.3) & valid, structure, np.int32)[0]
    moved = outlines.refine_outlines(labels, values, None if valid.all() else valid, connectivity)
    assert_array_equal(moved, literal_outlines(labels, values, valid, connectivity))


@pytest.mark.parametrize("shape", SHAPES)
def test_an_image_is_rebuilt_from_its_divergence(shape):
    image = np.random.default_rng(0).random(shape, np.float32)
    np.testing.assert_allclose(divergence(image, None), -ndimage.laplace(image, mode="nearest"), atol=1e-5)
    np.testing.assert_allclose(_integrate(divergence(image, None)), image - image.mean(), atol=1e-4)
