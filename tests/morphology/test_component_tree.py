"""The tree as its users meet it: beside the peers on real images, and with bad input."""

import pickle

import higra
import numpy as np
import pytest
import skimage.morphology
from skimage import data

from sklearn_areascale import morphology
from sklearn_areascale.morphology import component_tree

PHOTOGRAPHS = {"coins": data.coins()[:150, :200], "text": data.text()[:, :200]}


@pytest.mark.parametrize("name", PHOTOGRAPHS)
@pytest.mark.parametrize("polarity", ["top", "bottom"])
def test_an_inertia_filter_equals_higras(name, polarity):
    image = PHOTOGRAPHS[name]
    build = higra.component_tree_max_tree if polarity == "top" else higra.component_tree_min_tree
    theirs, levels = build(higra.get_4_adjacency_graph(image.shape), image)
    # Higra takes pixels for points.
    inertia = higra.attribute_moment_of_inertia(theirs) + 1 / (6 * higra.attribute_area(theirs))
    removed = (inertia <= 0.3141) | (np.arange(len(inertia)) < image.size)
    tree = component_tree(image, polarity)
    filtered = tree.filter(tree.inertia > 0.3141)
    np.testing.assert_array_equal(filtered, higra.reconstruct_leaf_data(theirs, levels, removed))
    assert 0.05 < np.mean(filtered != image) < 0.95


def test_areas_equal_those_of_scikit_images_max_tree():
    image = PHOTOGRAPHS["coins"][:60, :60]
    parent, order = skimage.morphology.max_tree(image, connectivity=1)
    area = np.ones(image.size, int)
    for pixel in order[:0:-1]:
        area[parent.flat[pixel]] += area[pixel]
    is_node = (image.flat[parent] != image).ravel()
    tree = component_tree(image, connectivity=1)
    np.testing.assert_array_equal(tree.area[tree.node_map].ravel()[is_node], area[is_node])


@pytest.mark.parametrize("name", PHOTOGRAPHS)
@pytest.mark.parametrize(("function", "connectivity"), [("diameter_opening", 1), ("diameter_closing", 2)])
def test_diameter_filters_equal_scikit_images(name, function, connectivity):
    image = PHOTOGRAPHS[name]
    expected = getattr(skimage.morphology, function)(image, 20, connectivity)
    np.testing.assert_array_equal(getattr(morphology, function)(image, 20, connectivity), expected)


def test_an_area_filter_is_the_area_opening():
    tree = component_tree(data.camera())
    np.testing.assert_array_equal(tree.filter(tree.area >= 200), morphology.area_opening(data.camera(), 200))


def test_a_small_shape_far_along_a_signal_keeps_its_moments():
    signal = np.zeros(3_000_000, np.uint8)
    signal[-5:-2] = 1
    assert component_tree(signal).inertia == pytest.approx(1 / 12, rel=1e-9)


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_grey_attributes_scale_with_the_image(unit):
    tree = component_tree(np.array([1, 3, 5, 1]) * unit)
    assert tree.std / unit == pytest.approx([0, 1, 11**0.5 / 2])
    assert tree.sharpness / unit == pytest.approx([3, 3, 0])


def test_the_tree_outlives_changes_to_the_image_and_pickles():
    image = np.ma.masked_equal(np.array([0, 4, 9, 7, 4], np.uint8), 9)
    tree = pickle.loads(pickle.dumps(component_tree(image)))
    image[:] = 1
    assert tree.filter(tree.area > 1).filled().tolist() == [0, 0, 9, 4, 4]


def test_attributes_cannot_be_changed_by_accident():
    tree = component_tree([0, 4, 2])
    for array in (tree.parent, tree.node_map, tree.area):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 7


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tree: tree.filter([True]), "each of the 2 nodes"),
        (lambda tree: tree.labels(tree.area), "booleans"),
        (lambda tree: tree.filter(tree.area > 1, "viterbi"), "rule must be"),
        (lambda tree: tree.accumulate(np.eye(3)), "accumulate_pixels"),
        (lambda tree: tree.accumulate([np.nan, 1]), "NaN"),
        (lambda tree: tree.propagate(tree.area, "mean"), "op must be"),
        (lambda tree: tree.accumulate_pixels(np.eye(2)), r"\(3, 3\)"),
        (lambda tree: tree.extinction(-tree.area), "never falls"),
        (lambda tree: tree.extinction("inertia"), "attribute must be"),
        (lambda _: component_tree(np.eye(3), spacing=(1, 0)), "positive"),
        (lambda _: component_tree(np.eye(3), spacing=(1, 1, 1)), "2 axes"),
        (lambda _: component_tree(np.eye(3), "dark"), "polarity must be"),
        (lambda _: component_tree([0, np.inf]).height, "overflows"),
        (lambda _: morphology.diameter_opening(np.eye(3), -1), "diameter_threshold"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call(component_tree(np.eye(3), connectivity=2))
