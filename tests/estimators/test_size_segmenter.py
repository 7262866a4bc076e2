"""SizeSegmenter: its classes, what it carries to other images, and its place in scikit-learn."""

import pickle
import tracemalloc
from itertools import combinations

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict

from sklearn_areascale import SizeSegmenter
from sklearn_areascale._core.size_partition import _best_partitions, find_size_classes
from sklearn_areascale.datasets import fetch_superalloy, make_coins
from sklearn_areascale.metrics import clustering_accuracy_scorer, mean_iou

pytestmark = pytest.mark.filterwarnings("error")
SCENES = [make_coins((100, 120), areas=(100, 400), random_state=seed) for seed in range(4)]
IMAGES, TRUTHS = map(list, zip(*SCENES, strict=True))
IMAGE, TRUTH = SCENES[0]


def right(classes, truth):
    return np.mean(classes == truth)


@pytest.mark.parametrize(
    "options",
    [
        {"dark": True},
        {"areas": (60, 250, 900), "counts": 5},
        {"areas": (30, 3000), "counts": (17, 2)},
        {"shape": (300, 300), "areas": (40, 1800), "counts": (250, 1)},
        {"shape": (3000,), "areas": (15, 60)},
        {"shape": (40, 40, 40), "areas": (300, 1500), "counts": 3},
    ],
    ids=str,
)
def test_classes_run_from_small_to_large(options):
    image, truth = make_coins(random_state=0, **options)
    (classes,) = SizeSegmenter(int(truth.max())).fit_predict([image])
    assert right(classes, truth) > 0.98
    both = (classes > 0) & (truth > 0)
    assert_array_equal(classes[both], truth[both])


def test_edges_and_polarity_carry_to_other_images():
    segmenter = SizeSegmenter().fit(IMAGES[:2])
    assert segmenter.polarity_ == "top" and 150 < segmenter.edges_[0] < 300
    only_large, truth = make_coins(areas=(100, 400), counts=(0, 6), random_state=0)
    assert right(segmenter.predict(only_large / 255), truth) > 0.99
    assert not segmenter.predict(np.zeros((30, 30))).any()
    assert right(segmenter.predict(255 - only_large) > 0, truth > 0) < 0.95


def test_an_outvoted_image_gets_the_polarity_of_the_others():
    images = [255 - IMAGES[0], IMAGES[1], 255 - IMAGES[2], np.zeros((9, 9), np.uint8)]
    segmenter = SizeSegmenter(1)
    with pytest.warns(UserWarning, match="image 1 seem not to be"):
        classes = segmenter.fit_predict(images)
    assert segmenter.polarity_ == "bottom"
    for fitted, predicted in zip(classes, segmenter.predict(images), strict=True):
        assert_array_equal(fitted, predicted)


def test_pieces_cut_by_the_border_are_no_size():
    rows, columns = np.indices((130, 130))
    discs = np.hypot((rows + 20) % 40 - 20, (columns + 20) % 40 - 20) < 14
    with pytest.warns(ConvergenceWarning, match="only 1"):
        assert_array_equal(SizeSegmenter().fit_predict(discs), discs)


def test_a_speck_takes_no_class():
    image, truth = make_coins((500, 500), areas=(290, 670), counts=50, random_state=0)
    row, column = np.argwhere(ndimage.distance_transform_edt(np.pad(truth == 0, 1)) > 12)[0]
    image[row : row + 3, column : column + 3] = image.max()
    assert right(SizeSegmenter().fit_predict(image), truth) > 0.98


def test_many_bands_take_little_memory():
    cube = np.tile(IMAGE[..., None], 200).astype(np.uint16)
    tracemalloc.start()
    SizeSegmenter(channel_axis=-1).fit(cube)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * cube.nbytes


def test_fewer_sizes_than_asked_give_fewer_classes_and_a_warning():
    with pytest.warns(ConvergenceWarning, match="n_sizes is 4, but the objects come in only 2"):
        assert right(SizeSegmenter(4).fit_predict(IMAGE), TRUTH) > 0.99


def test_a_continuous_spread_is_not_cut_in_silence():
    areas = np.random.default_rng(0).lognormal(5, 0.5, 60)
    with pytest.warns(ConvergenceWarning, match="continuous spread"):
        segmenter = SizeSegmenter().fit(make_coins((250, 250), areas=areas, counts=1, random_state=0)[0])
    assert 100 < segmenter.edges_[0] < 220


@pytest.mark.parametrize(
    "image", [np.zeros((40, 40)), np.random.default_rng(0).random((40, 40)), np.ma.masked_all((40, 40))]
)
def test_no_objects_give_a_blank_map_and_a_warning(image):
    segmenter = SizeSegmenter()
    with pytest.warns(ConvergenceWarning, match="no objects"):
        assert not np.ma.filled(segmenter.fit_predict(image), 0).any()
    assert segmenter.polarity_ == "auto" and segmenter.edges_.shape == segmenter.areas_.shape == (0,)


def test_spacing_makes_areas_physical():
    pixels, physical = (
        SizeSegmenter(min_area=50).fit(IMAGE),
        SizeSegmenter(min_area=2, spacing=0.2).fit(IMAGE),
    )
    assert_allclose(physical.areas_, pixels.areas_ * 0.04)
    assert_allclose(physical.edges_, pixels.edges_ * 0.04)
    assert_array_equal(physical.predict(IMAGE), pixels.predict(IMAGE))


@pytest.mark.parametrize("channel_axis", [0, -1])
def test_colour_tells_objects_from_an_equally_bright_background(channel_axis):
    colour = np.stack([IMAGE, 255 - IMAGE, np.full_like(IMAGE, 255)], channel_axis)
    assert right(SizeSegmenter(channel_axis=channel_axis).fit_predict(colour), TRUTH) > 0.99


def test_polarity_in_colour_is_that_of_brightness():
    segmenter = SizeSegmenter(channel_axis=-1).fit(np.dstack([255 - IMAGE, 255 - IMAGE // 2, IMAGE // 4]))
    assert segmenter.polarity_ == "bottom"


def test_masked_pixels_come_back_masked():
    mask = np.indices(IMAGE.shape).sum(axis=0) < 50
    colour = np.ma.masked_invalid(np.dstack([np.where(mask, np.inf, IMAGE), IMAGE]))
    classes = SizeSegmenter(channel_axis=-1).fit_predict(colour)
    assert_array_equal(classes.mask, mask)
    assert (classes.data[mask] == -1).all() and right(classes[~mask], TRUTH[~mask]) > 0.97


def test_maps_come_back_in_the_form_of_the_images():
    stack = SizeSegmenter().fit_predict(np.stack(IMAGES[:2]))
    assert stack.shape == (2, *IMAGE.shape)
    table = SizeSegmenter(image_shape=IMAGE.shape).fit_predict(np.reshape(IMAGES[:2], (2, -1)))
    assert_array_equal(table, stack.reshape(2, -1))


@pytest.mark.parametrize("scoring", [None, clustering_accuracy_scorer])
def test_a_search_finds_the_right_settings(scoring):
    grid = {"n_sizes": [1, 2], "min_area": [200, None]}
    search = GridSearchCV(SizeSegmenter(), grid, scoring=scoring, cv=2, error_score="raise")
    with pytest.warns(ConvergenceWarning, match="only 1"):
        search.fit(IMAGES[:2], TRUTHS[:2])
    assert search.best_params_ == {"n_sizes": 2, "min_area": None}
    assert search.best_score_ > 0.99


def test_cross_val_predict_gives_whole_maps():
    assert right(cross_val_predict(SizeSegmenter(), IMAGES, cv=2), np.stack(TRUTHS)) > 0.99


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_clones_and_pickles_change_nothing(backend):
    segmenter = SizeSegmenter().fit(IMAGES[:2])
    with joblib.parallel_config(backend):
        other = clone(segmenter).set_params(n_jobs=2).fit(IMAGES[:2])
    assert_array_equal(other.areas_, segmenter.areas_)
    assert_array_equal(pickle.loads(pickle.dumps(other)).predict(IMAGES[3]), segmenter.predict(IMAGES[3]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_sizes": 0}, "n_sizes"),
        ({"polarity": "bright"}, "polarity"),
        ({"min_area": 9, "max_area": 3}, "above max_area"),
        ({"spacing": (1, -1)}, "spacing"),
    ],
)
def test_bad_parameters_are_refused_and_leave_it_unfitted(options, message):
    segmenter = SizeSegmenter(**options)
    with pytest.raises(ValueError, match=message):
        segmenter.fit(IMAGE)
    with pytest.raises(NotFittedError):
        segmenter.predict(IMAGE)


@pytest.mark.parametrize("seed", range(10))
def test_partitions_are_the_cheapest(seed):
    costs = np.where(np.triu(np.ones((7, 7)), 1), np.random.default_rng(seed).normal(size=(7, 7)), np.inf)
    for n_cuts, (total, cuts) in enumerate(_best_partitions(costs, 4)):
        totals = {each: costs[[0, *each], [*each, 6]].sum() for each in combinations(range(1, 6), n_cuts)}
        assert total == pytest.approx(min(totals.values())) == totals[tuple(cuts)]


@pytest.mark.parametrize("counts", [(5000, 10), (10, 5000)])
def test_a_rare_class_is_found_beside_a_broad_one(counts):
    rng = np.random.default_rng(0)
    areas = np.append(rng.lognormal(4, 0.4, counts[0]), rng.lognormal(7.5, 0.4, counts[1]))
    (edge,), are_distinct = find_size_classes(areas, 2)
    assert are_distinct and np.count_nonzero(areas < edge) == counts[0]


def test_the_superalloy(real_data):
    images, truths = fetch_superalloy(
        data_home=real_data("superalloy").parent, download_if_missing=False, return_X_y=True
    )
    segmenter = SizeSegmenter().fit(images[:2])
    assert segmenter.polarity_ == "bottom"
    assert mean_iou(truths[-3:], segmenter.predict(images[-3:])) > 0.75
