"""The tree of shapes, against literal definitions on explicit sets of pixels, and against Higra."""

import itertools
from fractions import Fraction

import higra
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data

from sklearn_areascale.morphology import area_scale_space, component_tree, grain_filter, tree_of_shapes

from ...definitions import assert_same_image, label
from ...strategies import images
from .test_component_tree import exact, literal_attributes, path_to_root, seeds


def small(**options):
    return images(**options).map(lambda case: case[0][0] if case[0].ndim > 3 else case[0])


def planes_and_volumes(**options):
    return small(**options).filter(lambda image: image.squeeze().ndim > 1)


def negative(image):
    values = np.ma.getdata(image)
    values = (np.negative if image.dtype.kind == "f" else np.invert)(values).astype(image.dtype)
    return np.ma.MaskedArray(values, image.mask) if np.ma.isMaskedArray(image) else values


def pixels_of(tree):
    """Each node's pixels."""
    members = [tree.node_map == node for node in range(len(tree))]
    for node, up in enumerate(tree.parent):
        if up >= 0:
            assert up > node
            members[up] |= members[node]
    return members


def literal_shapes(values, valid, frame):
    """Each shape's pixels and level, on the grid of the pixels with the faces and corners between them.

    An element of that grid spans the levels of the pixels that it touches, and a masked pixel spans all. What
    spans a shape's level and is connected to its outline is its own. Each connected part of the rest is a
    child, whose level is the nearest on its outline.
    """
    pixels = (slice(1, None, 2),) * values.ndim
    low = np.full([2 * side + 1 for side in values.shape], np.inf)
    high = -low
    low[pixels], high[pixels] = np.where(valid, values, -np.inf), np.where(valid, values, np.inf)
    low, high = (
        ndimage.minimum_filter(low, 3, mode="nearest"),
        ndimage.maximum_filter(high, 3, mode="nearest"),
    )
    low, high = np.pad(low, 1, constant_values=frame), np.pad(high, 1, constant_values=frame)
    waiting, pixels = [(np.ones(low.shape, bool), frame)], (slice(2, -2, 2),) * values.ndim
    while waiting:
        shape, level = waiting.pop()
        yield (shape[pixels] & valid).tobytes(), level
        spans = shape & (low <= level) & (level <= high)
        own = ndimage.binary_propagation(spans & ~ndimage.binary_erosion(shape), mask=spans)
        parts = label(shape & ~own, 1)
        for part in (parts == number for number in range(1, parts.max() + 1)):
            outline = part & ~ndimage.binary_erosion(part)
            is_bright = low[outline].min() > level
            assert is_bright or high[outline].max() < level
            waiting.append((part, low[outline].min() if is_bright else high[outline].max()))


@given(planes_and_volumes())
def test_nodes_are_the_shapes_within_level_lines(image):
    tree, valid = tree_of_shapes(image), ~np.ma.getmaskarray(image)
    np.testing.assert_array_equal(tree.node_map >= 0, valid)
    np.testing.assert_array_equal(tree.level[tree.node_map[valid]], np.ma.getdata(image)[valid], strict=False)
    assert tree.level.dtype == image.dtype
    if valid.any():
        levels = np.unique(np.ma.getdata(image))
        ranks, own = np.searchsorted(levels, np.ma.getdata(image)), np.searchsorted(levels, tree.level)
        expected = literal_shapes(*(each.squeeze() for each in (ranks, valid)), own[-1])
        assert sorted(expected) == sorted(zip((each.tobytes() for each in pixels_of(tree)), own, strict=True))


@given(small().map(np.ma.ravel))
def test_in_a_signal_the_narrowest_peak_or_pit_is_the_next_shape(signal):
    levels, values = np.unique(signal.data, return_inverse=True)
    values, expected = np.where(np.ma.getmaskarray(signal), -1, values), []
    while True:
        zones, extrema = np.split(np.arange(len(values)), np.flatnonzero(np.diff(values)) + 1), []
        for zone in (zone for zone in zones if values[zone[0]] >= 0):
            around = [values[at] for at in (zone[0] - 1, zone[-1] + 1) if 0 <= at < len(values)]
            steps = [value - values[zone[0]] for value in around if value >= 0]
            if len(set(np.sign(steps))) == 1:
                extrema.append((len(zone), zone.tolist(), min(steps, key=abs)))
        if not extrema:
            break
        _, zone, step = min(extrema)
        expected.append((zone, levels[values[zone[0]]]))
        values[zone] += step
    expected += [(zone.tolist(), levels[values[zone[0]]]) for zone in zones if values[zone[0]] >= 0]
    tree = tree_of_shapes(signal)
    assert [np.flatnonzero(each).tolist() for each in pixels_of(tree)] == [zone for zone, _ in expected]
    assert tree.level.tolist() == [level.item() for _, level in expected]


def without_saddles(image, frame):
    """Doubled by taking maxima, and framed."""
    doubled = np.full([2 * side + 1 for side in image.shape], image.min())
    doubled[(slice(1, None, 2),) * image.ndim] = image
    return np.pad(ndimage.maximum_filter(doubled, 3), 1, constant_values=frame)


@given(planes_and_volumes(dtypes=["u1"], extremes=False, masks=False), st.integers(0, 4))
def test_without_saddles_they_are_the_components_of_both_level_sets_with_holes_filled(image, frame):
    image = without_saddles(image[(slice(12 // image.ndim),) * image.ndim], frame)
    expected = {np.ones(image.shape, bool).tobytes()}
    for level, compare in itertools.product(np.unique(image), (np.greater_equal, np.less_equal)):
        parts = label(compare(image, level), 1)
        for number in set(range(1, parts.max() + 1)) - {parts.flat[0]}:
            expected.add(ndimage.binary_fill_holes(parts == number).tobytes())
    assert sorted(each.tobytes() for each in pixels_of(tree_of_shapes(image))) == sorted(expected)


@pytest.mark.parametrize(
    "image",
    [
        without_saddles(data.camera()[100:180, 200:290], 90),
        np.pad(data.coins()[:150, :160], 1, constant_values=90),
        np.pad(data.gravel()[:90, :90] + np.random.default_rng(0).random((90, 90), "f4"), 1),
    ],
    ids=["doubled", "with saddles", "float32"],
)
def test_photographs_equal_higra(image):
    theirs, levels = higra.component_tree_tree_of_shapes_image2d(image, padding="none")
    tree = tree_of_shapes(image)
    assert len(tree) == theirs.num_vertices() - image.size
    for area in (2, 30, 1000):
        expected = higra.reconstruct_leaf_data(theirs, levels, higra.attribute_area(theirs) < area)
        np.testing.assert_array_equal(tree.filter(tree.area >= area), expected)


def test_the_outer_shape_passes_through_a_saddle():
    for outer, inner in [(0, 9), (9, 0)]:
        image = np.where(np.pad(np.eye(2), 1), inner, outer)
        assert tree_of_shapes(image).area.tolist() == [1, 1, 16]
    # A ring that closes at a corner alone has no hole.
    assert tree_of_shapes(np.pad([[0, 9, 9], [9, 0, 9], [9, 9, 9]], 1)).area.tolist() == [7, 25]


@given(planes_and_volumes(extremes=False))
def test_the_root_has_a_median_level_of_the_border(image):
    image = image.squeeze()
    masked, around = np.ma.getmaskarray(image), np.ones((3,) * image.ndim)
    outside = ~ndimage.binary_fill_holes(~masked, around)
    rim = np.sort(np.ma.getdata(image)[ndimage.binary_dilation(outside, border_value=1) & ~masked])
    assert not len(rim) or tree_of_shapes(image).level[-1] in (rim[(len(rim) - 1) // 2], rim[len(rim) // 2])


@given(small())
def test_the_negative_has_the_same_tree(image):
    tree, other = tree_of_shapes(image), tree_of_shapes(negative(image))
    np.testing.assert_array_equal(other.node_map, tree.node_map)
    np.testing.assert_array_equal(other.parent, tree.parent)
    np.testing.assert_array_equal(other.level, negative(tree.level))


@pytest.mark.parametrize("shape", [(30, 41), (9, 12, 11)])
def test_flips_and_transposes_move_the_result_alike(shape):
    for seed in range(5):
        image = np.random.default_rng(seed).random(shape)
        for move in (np.flip, np.transpose, np.rot90):
            np.testing.assert_array_equal(grain_filter(move(image), 20), move(grain_filter(image, 20)))


@given(small(), st.integers(0, 12), st.integers(1, 40))
def test_a_larger_grain_filter_absorbs_a_smaller(image, smaller, more):
    space = area_scale_space(image, [smaller + more, smaller], "self-dual")
    assert_same_image(space[1], grain_filter(image, smaller))
    assert_same_image(space[1], grain_filter(space[1], smaller))
    assert_same_image(space[0], grain_filter(space[1], smaller + more))


@given(small(extremes=False), seeds)
def test_attributes_equal_their_definitions(image, seed):
    sides = np.random.default_rng(seed).uniform(0.1, 3, image.ndim) if seed % 3 else np.ones(image.ndim)
    tree = tree_of_shapes(image, spacing=sides if seed % 3 else None)
    for node, component in enumerate(pixels_of(tree)):
        base = float(tree.level[path_to_root(tree, node)[:2][-1]])
        for name, expected in literal_attributes(image, component, base, sides).items():
            actual = np.ravel(getattr(tree, name)[node]).astype(float).tolist()
            assert actual == pytest.approx(np.ravel(expected).tolist(), rel=1e-9, abs=1e-9), name


def test_a_dent_and_its_plateau_each_have_their_own_dynamics():
    image = np.pad([[100, 100, 100, 0, -7, 0, 30], [100, 99, 100, 0, 0, 0, 30], [100] * 3 + [0] * 4], 1)
    tree = tree_of_shapes(image)
    dynamics = dict(zip(tree.level.tolist(), tree.extinction("height").tolist(), strict=True))
    assert dynamics == {99: 1, 100: 100, -7: 7, 30: 30, 0: 100}
    assert_same_image(tree.filter(tree.extinction("height") > 1), np.where(image == 99, 100, image))


def test_a_volume_that_overflows_is_infinite():
    image = np.pad(np.pad(np.ones((3, 3)), 1, constant_values=-np.finfo(float).max), 1)
    with np.errstate(over="ignore"):
        assert np.isposinf(tree_of_shapes(image).volume).all()


@pytest.mark.parametrize("polarity", ["top", "bottom", "self-dual"])
@pytest.mark.parametrize(
    ("dtype", "huge", "offset"),
    [
        ("f4", -3.4e38, 0),
        ("f4", 3.4e38, 0),
        ("f8", -1e305, 0),
        ("g", 1e305, 0),
        ("i8", -(2**63), 0),
        ("u8", 0, 2**63),
    ],
)
def test_a_huge_no_data_value_rounds_no_component_that_is_clear_of_it(polarity, dtype, huge, offset):
    random = np.random.default_rng(0)
    image = (random.random((9, 11)) * 50).astype(dtype) + np.dtype(dtype).type(offset)
    image[4:6, 5] = image[0, 0] = huge
    tree = tree_of_shapes(image) if polarity == "self-dual" else component_tree(image, polarity)
    values = np.array(list(map(exact, image.flat)), object).reshape(image.shape)
    for node, inside in enumerate(pixels_of(tree)):
        own, base = values[inside], exact(tree.level[tree.parent[node]])
        mean = Fraction(own.sum(), len(own))
        steps = [np.diff(values, axis=axis)[np.diff(inside, axis=axis)] for axis in (0, 1)]
        drops, unit = abs(np.concatenate(steps)), max(abs(own - mean)) or 1
        assert tree.mean[node] == pytest.approx(float(mean))
        assert tree.std[node] == pytest.approx(
            float(unit) * float((((own - mean) / unit) ** 2).mean()) ** 0.5
        )
        assert tree.volume[node] == pytest.approx(float(abs(own - base).sum()))
        if not offset:
            assert tree.sharpness[node] == pytest.approx(float(drops.mean()) if len(drops) else 0)


@given(st.one_of(small(extremes=False), small(dtypes=["i1", "i4", "u8", "i8"])), seeds)
def test_the_subtractive_rule_stacks_the_kept_steps_within_the_range(image, seed):
    tree, expected = tree_of_shapes(image), image.copy()
    keep, levels = np.random.default_rng(seed).random(len(tree)) < 0.6, list(map(int, tree.level))
    for node in range(len(tree)):
        *path, root = path_to_root(tree, node)
        level = levels[root] + sum(levels[n] - levels[tree.parent[n]] for n in path if keep[n])
        expected[tree.node_map == node] = min(max(level, min(levels)), max(levels))
    assert_same_image(tree.filter(keep, "subtractive"), expected)
