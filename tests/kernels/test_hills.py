"""Hills and links describe every level's components, on images of several of the kernel's blocks."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sklearn_areascale.morphology._hills import label_hills

SHAPES = [(4097,), (67, 71), (2, 2051), (2051, 2), (15, 1, 17, 19), (3, 47, 45), (3, 3, 3, 4, 5, 5)]


def cases(shape, dtype):
    """Keys, valid pixels and neighbourhoods: noise, and noise that is stretched into long level runs."""
    rng = np.random.default_rng(0)
    for connectivity in {1, len(shape)}:
        for run, is_masked in [(1, False), (1, True), (7, False)]:
            noise = rng.integers(0, 4, shape)
            keys = np.where(rng.random(shape) < 0.9, noise[..., np.arange(shape[-1]) // run], noise)
            valid = rng.random(shape) < 0.8 if is_masked else None
            yield keys.astype(dtype) * (np.iinfo(dtype).max // 3), valid, connectivity


def assert_joined_alike(inside, connectivity, hills, n_hills, ends):
    expected, count = ndimage.label(inside, ndimage.generate_binary_structure(inside.ndim, connectivity))
    graph = coo_array((np.ones(len(ends)), tuple(ends.T)), (n_hills, n_hills))
    actual = connected_components(graph, directed=False)[1][hills[inside]]
    assert len(np.unique(actual)) == len(np.unique(actual * (count + 1.0) + expected[inside])) == count


@pytest.mark.parametrize("dtype", ["u1", "u8"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_links_join_the_components_of_each_level(shape, dtype):
    for keys, valid, connectivity in cases(shape, dtype):
        hills = np.empty(shape, np.int32)
        n_hills, links = label_hills(keys, valid, connectivity, hills)
        for level in np.unique(keys):
            inside = (keys >= level) & (True if valid is None else valid)
            assert_joined_alike(inside, connectivity, hills, n_hills, links.ends[links.levels >= level])


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_flat_hills_join_the_components_of_each_range_of_levels(shape):
    for keys, valid, connectivity in cases(shape, "u2"):
        hills = np.empty(shape, np.int32)
        n_hills, links = label_hills(keys, valid, connectivity, hills, flat=True)
        level = np.empty(n_hills, keys.dtype)
        level[hills] = keys
        np.testing.assert_array_equal(level[hills], keys)
        for chosen in ([0], [1, 2], [0, 3]):
            is_chosen = np.isin(level, np.unique(keys)[chosen])
            inside = is_chosen[hills] & (True if valid is None else valid)
            ends = links.ends[is_chosen[links.ends].all(axis=1)]
            assert_joined_alike(inside, connectivity, hills, n_hills, ends)
