"""The tree, its attributes and its filters, against literal definitions on explicit sets of pixels."""

from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklearn_areascale.morphology import component_tree, diameter_closing, diameter_opening
from sklearn_areascale.morphology._tree import build

from ...definitions import assert_same_image, label
from ...strategies import images

polarities = st.sampled_from(["top", "bottom"])
seeds = st.integers(0, 1000)


def components(tree, image):
    """Each node's pixels, found by thresholding at its level."""
    data, valid = np.ma.getdata(image), ~np.ma.getmaskarray(image)
    for node, level in enumerate(tree.level):
        labels = label(
            valid & (data >= level if tree.polarity == "top" else data <= level), tree.connectivity
        )
        yield labels == labels[tree.node_map == node][0]


def path_to_root(tree, node):
    path = [node]
    while tree.parent[path[-1]] >= 0:
        path.append(tree.parent[path[-1]])
    return path


def exact(value):
    return Fraction(*value.as_integer_ratio()) if value.dtype.kind == "f" else int(value)


@given(images(), polarities)
def test_nodes_are_the_components_of_the_level_sets(case, polarity):
    image, connectivity = case
    data, valid = np.ma.getdata(image), ~np.ma.getmaskarray(image)
    tree = component_tree(image, polarity, connectivity)
    np.testing.assert_array_equal(tree.node_map >= 0, valid)
    assert tree.level.dtype == image.dtype

    members = [tree.node_map == node for node in range(len(tree))]
    for node, component in enumerate(components(tree, image)):
        np.testing.assert_array_equal(members[node], component)
        np.testing.assert_array_equal(tree.node_map == node, component & (data == tree.level[node]))
        assert tree.area[node] == component.sum()
        assert tree.is_leaf[node] == (data[component] == tree.level[node]).all()
        if tree.parent[node] >= 0:
            assert tree.parent[node] > node
            members[tree.parent[node]] |= component
    assert np.sum(tree.parent < 0) == label(valid, connectivity).max()


@given(images(dtypes=["?", "u1", "i2", "f2", "f4"]), polarities, st.integers(1, 3), st.sampled_from([1, 3]))
def test_strips_and_threads_change_nothing(case, polarity, n_rows, n_jobs):
    whole = component_tree(case[0], polarity, case[1])
    with mock.patch.multiple(build, STRIP_PIXELS=1, LEAST_STRIP_ROWS=n_rows):
        joined = component_tree(case[0], polarity, case[1], n_jobs=n_jobs)
    for name in ("node_map", "parent", "level"):
        np.testing.assert_array_equal(getattr(joined, name), getattr(whole, name))


def literal_attributes(image, component, base, sides):
    values, ndim = np.ma.filled(image.astype(float), np.nan), image.ndim
    indices = np.argwhere(component)
    area = len(indices) * sides.prod()
    centred = (indices - indices.mean(axis=0)) * sides
    covariance = centred.T @ centred / len(indices) + np.diag(sides**2 / 12)
    variances = np.linalg.eigvalsh(covariance)
    inside, padded = np.pad(component, 1), np.pad(values, 1, constant_values=np.nan)
    sizes, drops = [], []
    for axis in range(ndim):
        for step in (-1, 1):
            faces = inside & ~np.roll(inside, step, axis)
            drops += abs(padded - np.roll(padded, step, axis))[faces].tolist()
            sizes += [sides.prod() / sides[axis]] * faces.sum()
    sizes, drops, inland = np.array(sizes), np.array(drops), ~np.isnan(drops)
    return {
        "area": area,
        "perimeter": sizes.sum(),
        "border": sizes[~inland].sum(),
        "sharpness": np.average(drops[inland], weights=sizes[inland]) if inland.any() else 0,
        "inertia": np.trace(covariance) / area ** (2 / ndim),
        "elongation": np.sqrt(variances[-1] / variances[0]),
        "centroid": indices.mean(axis=0) * sides,
        "bbox": [*indices.min(axis=0), *indices.max(axis=0) + 1],
        "diameter": ((np.ptp(indices, axis=0) + 1) * sides).max(),
        "height": abs(values[component] - base).max(),
        "volume": abs(values[component] - base).sum() * sides.prod(),
        "mean": values[component].mean(),
        "std": values[component].std(),
    }


@given(images(extremes=False), polarities, seeds)
def test_attributes_equal_their_definitions(case, polarity, seed):
    image, connectivity = case
    sides = np.random.default_rng(seed).uniform(0.1, 3, image.ndim) if seed % 3 else np.ones(image.ndim)
    tree = component_tree(image, polarity, connectivity, spacing=sides if seed % 3 else None)
    for node, component in enumerate(components(tree, image)):
        level = float(tree.level[node])
        base = level if tree.parent[node] < 0 else float(tree.level[tree.parent[node]])
        for name, expected in literal_attributes(image, component, base, sides).items():
            actual = np.ravel(getattr(tree, name)[node]).astype(float).tolist()
            assert actual == pytest.approx(np.ravel(expected).tolist(), rel=1e-9, abs=1e-9), name


@given(images(dtypes=["?", "u1", "i1", "i4", "u8", "i8", "f2", "f4"], finite=True), polarities)
def test_heights_never_wrap_or_overflow(case, polarity):
    image, connectivity = case
    tree = component_tree(image, polarity, connectivity)
    for node, component in enumerate(components(tree, image)):
        base = exact(tree.level[node if tree.parent[node] < 0 else tree.parent[node]])
        heights = [abs(exact(value) - base) for value in np.ma.getdata(image)[component]]
        rounding = 1e-3 if image.dtype.kind == "f" else 0
        assert abs(exact(tree.height[node]) - max(heights)) <= rounding * max(heights)
        assert tree.volume[node] == pytest.approx(float(sum(heights)))


@given(images(), st.sampled_from(["?", "u1", "i2", "u4", "i8", "u8", "f4", "g", ">i4"]), seeds)
def test_passes_combine_descendants_ancestors_and_pixels(case, dtype, seed):
    image, connectivity = case
    tree, rng = component_tree(image, "top", connectivity), np.random.default_rng(seed)
    values = rng.integers(-100 * ("u" not in dtype), 100, (len(tree), 2)).astype(dtype)
    other = rng.integers(0, 100, image.shape).astype(dtype)
    paths = [path_to_root(tree, node) for node in range(len(tree))]
    for op, reduce in [("sum", np.sum), ("min", np.min), (np.maximum, np.max)]:
        up, down = tree.accumulate(values, op), tree.propagate(values, op)
        below = [reduce(values[[node in path for path in paths]], axis=0) for node in range(len(tree))]
        assert up.tolist() == [row.tolist() for row in below]
        assert down.tolist() == [reduce(values[path], axis=0).tolist() for path in paths]
        expected = [reduce(other[component]) for component in components(tree, image)]
        assert tree.accumulate_pixels(other, op).tolist() == expected


@given(images(extremes=False), polarities, st.sampled_from(["area", "height", "volume", "diameter"]))
def test_extinction_values_equal_the_definition(case, polarity, name):
    image, connectivity = case
    tree = component_tree(image, polarity, connectivity)
    values, sign = getattr(tree, name).astype(float), -1 if polarity == "top" else 1
    extremum, last_value = {}, {}
    for node in range(len(tree)):
        children = np.flatnonzero(tree.parent == node)
        rivals = [(-values[c], sign * float(tree.level[extremum[c]]), extremum[c]) for c in children]
        extremum[node] = min(rivals)[2] if rivals else node
        last_value[extremum[node]] = values[node]
    assert tree.extinction(name).tolist() == [last_value[extremum[node]] for node in range(len(tree))]


@given(images(), polarities, st.sampled_from(["direct", "min", "max"]), seeds)
def test_pruning_rules_equal_their_definitions(case, polarity, rule, seed):
    image, connectivity = case
    tree = component_tree(image, polarity, connectivity)
    keep = np.random.default_rng(seed).random(len(tree)) < 0.6
    paths = [path_to_root(tree, node) for node in range(len(tree))]
    stays = {
        "direct": lambda node: keep[node],
        "min": lambda node: keep[paths[node][:-1]].all(),
        "max": lambda node: any(keep[path[0]] for path in paths if node in path),
    }[rule]
    expected = image.copy()
    for node, component in reversed(list(enumerate(components(tree, image)))):
        if tree.parent[node] < 0 or stays(node):
            expected[component] = tree.level[node]
    assert_same_image(tree.filter(keep, rule), expected)


@given(st.one_of(images(extremes=False), images(dtypes=["i1", "u8", "i8"])), polarities, seeds)
def test_the_subtractive_rule_stacks_the_kept_steps(case, polarity, seed):
    image, connectivity = case
    tree = component_tree(image, polarity, connectivity)
    keep = np.random.default_rng(seed).random(len(tree)) < 0.6
    expected = image.copy()
    for node in range(len(tree)):
        *path, root = path_to_root(tree, node)
        steps = [int(tree.level[n]) - int(tree.level[tree.parent[n]]) for n in path if keep[n]]
        expected[tree.node_map == node] = int(tree.level[root]) + sum(steps)
    assert_same_image(tree.filter(keep, "subtractive"), expected)


@given(images(), polarities, seeds)
def test_labels_are_the_outermost_kept_nodes(case, polarity, seed):
    image, connectivity = case
    tree = component_tree(image, polarity, connectivity)
    keep = np.random.default_rng(seed).random(len(tree)) < 0.3
    expected = np.zeros(image.shape, np.int32)
    for node, component in enumerate(components(tree, image)):
        if keep[node] and not keep[path_to_root(tree, node)[1:]].any():
            expected[component] = expected.max() + 1
    if np.ma.isMaskedArray(image):
        expected = np.ma.MaskedArray(expected, image.mask)
    assert_same_image(tree.labels(keep), expected)


@given(images(), st.booleans(), st.integers(0, 8))
def test_diameter_filters_equal_the_definition(case, closing, threshold):
    image, connectivity = case
    data, valid = np.ma.getdata(image), ~np.ma.getmaskarray(image)
    regions, expected = label(valid, connectivity), image.copy()
    for level in np.unique(data[valid])[:: -1 if closing else 1]:
        labels = label(valid & (data <= level if closing else data >= level), connectivity)
        for component in (labels == number for number in range(1, labels.max() + 1)):
            is_region = (component == (regions == regions[component][0])).all()
            if is_region or np.ptp(np.argwhere(component), axis=0).max() + 1 >= threshold:
                expected[component] = level
    actual = (diameter_closing if closing else diameter_opening)(image, threshold, connectivity)
    assert_same_image(actual, expected)
