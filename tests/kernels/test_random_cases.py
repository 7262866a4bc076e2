"""Every kernel on random images: large ones against cheap identities, or small ones against definitions.

It is quick enough for long runs under the sanitizers: there are five cases for each example asked for.
"""

from unittest import mock

import numpy as np
import pytest
from hypothesis import settings
from scipy import ndimage

from sklearn_areascale import FuzzyCMeans, HatFeatures, HatProfiles, ICMSegmenter, morphology
from sklearn_areascale._core.image import Image, check_image
from sklearn_areascale.metrics import intraobject_error
from sklearn_areascale.morphology._area import cascade as _cascade
from sklearn_areascale.morphology._tree import build

from ..definitions import assert_same_image, label, objects
from ..strategies import DTYPES, extreme_values
from .area.test_filters import tiles_of
from .tree.test_hats import without_top_hat


def random_image(rng, extremes, shrink=1):
    ndim = rng.choice([1, 2, 2, 2, 3, 4])
    shape = tuple(rng.integers(1, {1: 300, 2: 40, 3: 12, 4: 6}[ndim] // shrink + 1, ndim))
    dtype = np.dtype(rng.choice(DTYPES))
    if extremes and rng.random() < 0.3:
        image = rng.choice(extreme_values(dtype), shape).astype(dtype)
    else:
        image = rng.integers(0, rng.choice([2, 4, 16, 120]), shape).astype(dtype)
    if rng.random() < 0.4:
        mask = rng.random(shape) < rng.choice([0.05, 0.4, 0.9])
        mask.flat[rng.integers(mask.size)] = False
        image = np.ma.MaskedArray(image, mask)
    return image, int(rng.integers(1, ndim + 1))


def tiles_change_nothing(rng):
    image, connectivity = random_image(rng, extremes=True)
    threshold = 2 ** rng.uniform(0, 11)
    with tiles_of(image.size // rng.integers(1, 5) + 1):
        tiled = morphology.area_closing(image, threshold, connectivity)
    assert_same_image(tiled, morphology.area_closing(image, threshold, connectivity))


def zones_change_nothing(rng):
    image, connectivity = random_image(rng, extremes=True)
    scales, spaces = 2 ** rng.uniform(0, 11, 2), []
    for on_zones in (False, True):
        with mock.patch.object(_cascade, "_zones_pay", lambda *_, answer=on_zones: answer):
            spaces.append(morphology.area_scale_space(image, scales, connectivity=connectivity))
    assert_same_image(*spaces)


def the_sieve_starts_as_the_filter_does(rng):
    image, connectivity = random_image(rng, extremes=False)
    change = abs(morphology.area_open_close(image, 2, connectivity).astype(float) - image).mean()
    curve = morphology.granulometry(image, max(image.size, 2), connectivity=connectivity)
    assert curve[1] == pytest.approx(change)


def hats_add_up_to_the_image(rng):
    image, connectivity = random_image(rng, extremes=False)
    hats = morphology.hat_scale_space(image, rng.choice(["top", "bottom"]), connectivity=connectivity)
    regions = label(~np.ma.getmaskarray(image), connectivity)
    floor = ndimage.minimum if hats.polarity == "top" else ndimage.maximum
    values = np.ma.getdata(image).astype(float)
    floors = np.append([0], floor(values, regions, np.arange(1, regions.max() + 1)))[regions]
    assert hats.area @ hats.mean_height == pytest.approx(abs(values - floors)[regions > 0].sum())


def the_top_hat_equals_its_definition(rng):
    image, connectivity = random_image(rng, extremes=False, shrink=3)
    values, valid = np.ma.getdata(image).astype(int), ~np.ma.getmaskarray(image)
    expected = values - without_top_hat(values, valid, connectivity)
    assert (morphology.connected_top_hat(image, connectivity) == expected)[valid].all()


def the_intraobject_error_equals_its_definition(rng):
    image, connectivity = random_image(rng, extremes=True, shrink=3)
    labels = rng.integers(3, size=image.shape)
    errors = [
        np.sum(members & (labels != labels[at])) for at, members in objects(image, connectivity).items()
    ]
    assert intraobject_error(image, labels, (0,), connectivity=connectivity) == pytest.approx(np.mean(errors))


def a_tree_in_strips_filters_as_the_opening_does(rng):
    image, connectivity = random_image(rng, extremes=True)
    threshold = 2 ** rng.uniform(0, 11)
    with mock.patch.multiple(build, STRIP_PIXELS=1, LEAST_STRIP_ROWS=len(image) // rng.integers(1, 4) + 1):
        tree = morphology.component_tree(image, "top", connectivity)
    assert_same_image(
        tree.filter(tree.area >= threshold), morphology.area_opening(image, threshold, connectivity)
    )


def a_trees_attributes_agree_with_the_pixels_of_a_node(rng):
    image, connectivity = random_image(rng, extremes=False)
    tree = morphology.component_tree(image, "bottom", connectivity)
    node = rng.integers(len(tree))
    inside = np.ma.filled(tree.labels(np.arange(len(tree)) == node), 0) > 0
    faces = sum(np.count_nonzero(np.diff(np.pad(inside, 1), axis=axis)) for axis in range(image.ndim))
    assert tree.perimeter[node] == faces >= tree.border[node]
    assert tree.centroid[node] == pytest.approx(np.argwhere(inside).mean(axis=0))
    assert tree.diameter[node] == np.ptp(np.argwhere(inside), axis=0).max() + 1
    assert tree.std[node] == pytest.approx(np.ma.getdata(image)[inside].astype(float).std())


def shapes_ignore_the_sign_and_agree_with_their_pixels(rng):
    image, _ = random_image(rng, extremes=False)
    image = image.reshape(*image.shape[:2], -1) if image.ndim > 3 else image
    tree, values = morphology.tree_of_shapes(image), np.ma.getdata(image).astype(float)
    np.testing.assert_array_equal(morphology.tree_of_shapes(-image.astype(float)).node_map, tree.node_map)
    node = rng.integers(len(tree))
    inside = np.ma.filled(tree.labels(np.arange(len(tree)) == node), 0) > 0
    faces = sum(np.count_nonzero(np.diff(np.pad(inside, 1), axis=axis)) for axis in range(image.ndim))
    base = float(tree.level[max(tree.parent[node], node)])
    assert tree.perimeter[node] == faces
    assert tree.volume[node] == pytest.approx(abs(values[inside] - base).sum())


def flips_leave_the_features(rng):
    image, connectivity = random_image(rng, extremes=False)
    model = HatFeatures(
        str(rng.choice(["spectrum", "mean_shift"])), connectivity=connectivity, channel_axis=0
    )
    np.testing.assert_allclose(
        *model.fit_transform([image[None], np.flip(image)[None]]), rtol=1e-6, atol=1e-6
    )


def objects_are_numbered_components_of_unmasked_pixels(rng):
    image, connectivity = random_image(rng, extremes=False)
    values = np.ma.getdata(image).astype(float)
    box = tuple(slice(side // 4, side // 2 + 1) for side in image.shape)
    values[box] += 20 * values.max() + 1
    labels = morphology.label_objects(Image(values, ~np.ma.getmaskarray(image)), "top", connectivity)
    assert not labels[np.ma.getmaskarray(image)].any()
    assert all(label(labels == number, connectivity).max() == 1 for number in range(1, labels.max() + 1))
    binary = np.ma.MaskedArray(values % 2, np.ma.getmaskarray(image))
    if np.ptp(binary.compressed()):
        labels = morphology.label_objects(check_image(binary), "top", connectivity, min_area=1)
        np.testing.assert_array_equal(labels, label(binary.filled(0), connectivity))


def profiles_are_finite_and_read_no_stray_memory(rng):
    image, _ = random_image(rng, extremes=False)
    model = HatProfiles(areas=(4, 32), channel_axis=0).fit([image[None]])
    first, second = np.split(model.transform([image[None]] * 2), 2)
    assert len(first) == np.ma.count(image) and np.isfinite(first).all()
    np.testing.assert_array_equal(first, second)


def memberships_sum_to_one(rng):
    table = rng.normal(size=(rng.integers(5, 400), rng.integers(1, 10))).round(rng.integers(1, 3))
    metric, start = str(rng.choice(["euclidean", "manhattan"])), table[: rng.integers(1, 5)]
    model = FuzzyCMeans(len(start), rng.choice([2, 1.3]), metric, start, max_iter=2).fit(table)
    np.testing.assert_allclose(model.predict_proba(table).sum(axis=1), 1)


def icm_labels_every_pixel(rng):
    image, _ = random_image(rng, extremes=False)
    (labels,) = ICM[image.ndim].predict([image])
    assert np.ma.count(labels) == np.ma.count(image) and 0 <= labels.min() <= labels.max() < 3


ICM = {
    ndim: ICMSegmenter(random_state=0).fit([np.arange(81.0).reshape(*[3] * (ndim - 1), -1)])
    for ndim in (1, 2, 3, 4)
}
CHECKS = [
    tiles_change_nothing,
    zones_change_nothing,
    the_sieve_starts_as_the_filter_does,
    hats_add_up_to_the_image,
    the_top_hat_equals_its_definition,
    the_intraobject_error_equals_its_definition,
    a_tree_in_strips_filters_as_the_opening_does,
    a_trees_attributes_agree_with_the_pixels_of_a_node,
    shapes_ignore_the_sign_and_agree_with_their_pixels,
    flips_leave_the_features,
    objects_are_numbered_components_of_unmasked_pixels,
    profiles_are_finite_and_read_no_stray_memory,
    memberships_sum_to_one,
    icm_labels_every_pixel,
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("check", CHECKS)
def test_identity_holds(check):
    for seed in range(5 * settings().max_examples // len(CHECKS)):
        check(np.random.default_rng(seed))
