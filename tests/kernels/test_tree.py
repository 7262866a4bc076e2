import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sklearn_areascale._kernels.sorting import sort_descending
from sklearn_areascale.morphology._tree import component_tree
from sklearn_areascale.morphology._validation import check_image

from ..definitions import label
from ..strategies import images


@given(images(), st.booleans())
def test_nodes_are_the_components_of_the_level_sets(case, reverse):
    image, connectivity = case
    data, valid = np.ma.getdata(image), ~np.ma.getmaskarray(image)
    tree = component_tree(check_image(image), connectivity, reverse)
    np.testing.assert_array_equal(tree.node >= 0, valid)

    members = [tree.node == node for node in range(len(tree.parent))]
    for node, pixel in enumerate(tree.pixel):
        level = data.flat[pixel]
        components = label(valid & (data <= level if reverse else data >= level), connectivity)
        component = components == components.flat[pixel]
        np.testing.assert_array_equal(members[node], component)
        np.testing.assert_array_equal(tree.node == node, component & (data == level))
        assert tree.area[node] == component.sum()
        if tree.parent[node] >= 0:
            assert tree.parent[node] > node
            members[tree.parent[node]] |= component
    assert np.sum(tree.parent < 0) == label(valid, connectivity).max()


@given(st.sampled_from(["u1", "u2", "u4", "u8"]), st.integers(0, 2**64 - 1), st.integers(0, 300))
def test_sort_is_stable_whichever_bits_vary(dtype, varying, n):
    bits = np.random.default_rng(n).integers(0, 2**64, n, dtype=np.uint64)
    keys = (bits | ~np.uint64(varying)).astype(dtype)
    sorted_keys, order = sort_descending(keys, np.arange(n, dtype=np.int32))
    np.testing.assert_array_equal(order, np.argsort(~keys, kind="stable"))
    np.testing.assert_array_equal(sorted_keys, keys[order])
