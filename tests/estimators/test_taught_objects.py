"""ObjectSegmenter with labels: what it learns, what it leaves be, and the labels that it refuses."""

import pickle

import numpy as np
import PIL.Image
import pytest
import skops.io
from numpy.testing import assert_array_equal
from scipy import ndimage
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score

from sklearn_areascale import ObjectSegmenter, SizeSegmenter
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import object_f1
from sklearn_areascale.morphology import label_objects

pytestmark = pytest.mark.filterwarnings("error")


def coins(seed, shape=(120, 140), areas=(80, 350), counts=(10, 5), **options):
    """An image, and a label image of its smaller objects alone."""
    image, sizes = make_coins(shape, areas=areas, counts=counts, random_state=seed, **options)
    return image, ndimage.label(sizes == 1)[0]


def dots_of(labels):
    dots = np.zeros_like(labels)
    centres = ndimage.center_of_mass(labels > 0, labels, range(1, labels.max() + 1))
    dots[*np.rint(centres).astype(int).T] = 1
    return dots


IMAGES, SMALL = map(list, zip(*map(coins, range(4)), strict=True))


@pytest.fixture(scope="module")
def taught():
    return ObjectSegmenter().fit(IMAGES[:2], SMALL[:2])


def test_it_learns_which_objects_are_meant(taught):
    assert object_f1(SMALL[2], label_objects(IMAGES[2])) < 0.85
    assert taught.score([IMAGES[2] / 255, IMAGES[3] * 40.0 + 900], SMALL[2:]) == 1
    labels, scores = taught.predict(IMAGES[2], return_scores=True)
    assert_array_equal(labels, ndimage.label(labels)[0])
    assert len(scores) == 10 and scores.min() > 0.6 and taught.polarity_ == "top"
    assert np.mean((labels > 0) == (SMALL[2] > 0)) > 0.99


@pytest.mark.parametrize("counts", [(0, 0), (0, 6)])
def test_an_image_without_such_objects_has_none(taught, counts):
    assert not taught.predict(coins(5, counts=counts)[0]).any()
    assert not taught.predict(np.zeros((30, 30))).any()


def test_an_unlike_image_gets_what_it_would_without_labels():
    finder = ObjectSegmenter().fit(*coins(0, areas=(80,), counts=12))
    image, truth = coins(1, (200, 200), areas=(1500,), counts=6, dark=True, noise=3)
    assert finder.score(image, truth) == 1


def test_limits_and_the_threshold_still_apply(taught):
    finder = pickle.loads(pickle.dumps(taught))
    assert not finder.set_params(min_area=200).predict(IMAGES[2]).any()
    scores = taught.predict(IMAGES[2], return_scores=True)[1]
    n_kept = finder.set_params(min_area=None, threshold=np.median(scores)).predict(IMAGES[2]).max()
    assert 5 <= n_kept == np.count_nonzero(scores >= np.median(scores)) < len(scores)


def test_a_corner_is_enough_and_a_mask_marks_it_as_minus_one_does():
    image, truth = coins(0, (120, 280), counts=(20, 10))
    unseen = np.indices(image.shape)[1] > 140
    finder = ObjectSegmenter().fit(image, np.where(unseen, -1, truth))
    assert finder.score(IMAGES[2:], SMALL[2:]) == 1
    other = ObjectSegmenter().fit(
        image, np.ma.MaskedArray(np.where(unseen, 7, truth > 0).astype("u1"), unseen)
    )
    assert_array_equal(other.predict(IMAGES[2]), finder.predict(IMAGES[2]))


def test_objects_may_be_outlined_with_no_background():
    image, truth = coins(0, areas=(150,), counts=20)
    finder = ObjectSegmenter().fit(image, np.where((truth > 0) & (truth <= 10), truth, -1))
    assert finder.score(*coins(1, areas=(150,), counts=20)) == 1


def test_it_finds_objects_that_differ_in_texture_alone():
    def scene(seed):
        truth, rng = coins(seed, (160, 160), areas=(900,), counts=7)[1], np.random.default_rng(seed)
        along, across = (ndimage.gaussian_filter(rng.normal(size=truth.shape), each) for each in (0.1, 1.5))
        return np.where(truth, along / along.std(), across / across.std()), truth

    assert ObjectSegmenter().fit(*scene(0)).score(*scene(1)) > 0.9


def test_it_sees_every_channel():
    def scene(seed):
        image, truth = coins(seed, areas=(150,), counts=16)
        marked = truth * (truth % 2)
        noise = np.random.default_rng(seed).normal(0, 1, (5, *image.shape))
        return np.stack([100.0 * image, *noise[1:], noise[0] + 4 * (marked > 0)]), marked

    assert ObjectSegmenter(channel_axis=0).fit(*scene(0)).score(*scene(1)) == 1


@pytest.mark.parametrize(
    ("shape", "areas", "step"),
    [((3000,), (15, 50), 1), ((48, 48, 48), (250, 1200), 2)],
    ids=["signal", "volume"],
)
@pytest.mark.parametrize("annotations", ["outlines", "dots"])
def test_signals_and_volumes_with_thick_slices(shape, areas, step, annotations):
    (image, truth), other = ([each[::step] for each in coins(seed, shape, areas, (8, 4))] for seed in (0, 1))
    finder = ObjectSegmenter(annotations=annotations, spacing=(step, 1, 1)[: len(shape)])
    finder.fit([image], [dots_of(truth) if annotations == "dots" else truth])
    assert finder.score(other[:1], other[1:]) > 0.9


def test_masked_pixels_teach_nothing_and_come_back_masked():
    mask = np.indices(IMAGES[0].shape).sum(axis=0) < 60
    one, other = (
        ObjectSegmenter().fit_predict(np.ma.MaskedArray(np.where(mask, fill, IMAGES[0]), mask), labels)
        for fill, labels in ((np.nan, SMALL[0]), (1e9, np.where(mask, 99, SMALL[0])))
    )
    assert_array_equal(one.mask, mask)
    assert_array_equal(one.data, other.data)
    assert object_f1(SMALL[0], one) > 0.9


@pytest.mark.parametrize("brush", [1, 3])
def test_dots_teach_and_score(brush):
    dots = [ndimage.maximum_filter(dots_of(labels), brush) for labels in SMALL]
    finder = ObjectSegmenter(annotations="dots").fit(IMAGES[:2], dots[:2])
    assert finder.score(IMAGES[2:], SMALL[2:]) == finder.score(IMAGES[2:], dots[2:]) == 1
    # Outlines must overlap by half, and dots only be covered.
    assert finder.score(IMAGES[2], ndimage.grey_dilation(SMALL[2], 7)) == 0


def test_dots_score_a_finder_that_had_no_labels():
    finder = ObjectSegmenter(annotations="dots").fit(IMAGES[0])
    assert finder.score(IMAGES[0], dots_of(SMALL[0])) == 2 * 10 / (10 + 15)


def test_a_table_may_have_one_row():
    X, y = IMAGES[0].reshape(1, -1), SMALL[0].reshape(1, -1)
    assert ObjectSegmenter(image_shape=IMAGES[0].shape).fit(X, y).score(X, y) == 1


def test_a_given_regressor_is_cloned_and_used():
    regressor = HistGradientBoostingRegressor(max_iter=30)
    finder = ObjectSegmenter(regressor=regressor).fit(IMAGES[:2], SMALL[:2])
    assert finder.regressor_.n_iter_ == 30 and not hasattr(regressor, "n_iter_")
    assert finder.score(IMAGES[2:], SMALL[2:]) == 1


def test_threads_and_stored_copies_change_nothing(taught):
    other = clone(taught).set_params(n_jobs=2).fit(IMAGES[:2], SMALL[:2])
    stored = skops.io.dumps(other)
    trusted = skops.io.get_untrusted_types(data=stored)
    assert trusted == ["sklearn_areascale._object_segmenter.ObjectSegmenter"]
    for copy in (pickle.loads(pickle.dumps(other)), skops.io.loads(stored, trusted=trusted)):
        for got, expected in zip(copy.predict(IMAGES[3], True), taught.predict(IMAGES[3], True), strict=True):
            assert_array_equal(got, expected)


def test_a_fit_without_labels_forgets_the_lesson(taught):
    assert pickle.loads(pickle.dumps(taught)).fit(IMAGES[0]).predict(IMAGES[2]).max() == 15


def test_cross_validation_and_searches():
    X, y = [IMAGES[0], IMAGES[1].T], [SMALL[0], SMALL[1].T]
    assert cross_val_score(ObjectSegmenter(), X, y, cv=2).min() > 0.9
    assert object_f1(y, cross_val_predict(ObjectSegmenter(), X, y, cv=2)) > 0.9
    search = GridSearchCV(ObjectSegmenter(), {"min_area": [200, None]}, cv=[([0], [1])], refit=False)
    assert search.fit(X, y).best_params_ == {"min_area": None}


def test_sizes_are_sorted_over_a_taught_finder(taught):
    assert_array_equal(
        SizeSegmenter(1, finder=taught).fit(IMAGES[2]).predict(IMAGES[3]), taught.predict(IMAGES[3]) > 0
    )


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, SMALL[0][1:], r"has shape \(119, 140\), but its image"),
        ({}, SMALL[0] / 2, "must hold whole numbers, but has 0.5"),
        ({}, np.where(SMALL[0], 1, np.nan), "must hold whole numbers, but has nan"),
        ({}, -SMALL[0], "negative number"),
        ({}, 0 * SMALL[0], "marks no object"),
        ({"annotations": "dots"}, 0 * SMALL[0] - 1, "marks no object"),
        ({}, dots_of(SMALL[0]), "single pixels.*annotations='dots'"),
        ({"annotations": "points"}, SMALL[0], "annotations must be"),
        ({"regressor": LogisticRegression()}, SMALL[0], "must be a scikit-learn regressor"),
    ],
)
def test_bad_labels_are_refused_with_their_cause(options, y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ObjectSegmenter(**options).fit(IMAGES[0], y)


@pytest.mark.parametrize("annotations", ["outlines", "dots"])
def test_a_flat_image_teaches_nothing(annotations):
    with pytest.raises(ValueError, match="nothing to learn"):
        ObjectSegmenter(annotations=annotations).fit(0 * IMAGES[0], SMALL[0])


def test_cells_in_dic_are_learnt(real_data):
    images, truths = (
        [
            np.asarray(PIL.Image.open(real_data("objects") / "hela_dic" / part / f"{k}.png"))
            for k in (0, 5, 1, 2, 3)
        ]
        for part in ("images", "labels")
    )
    assert ObjectSegmenter().fit(images[:2], truths[:2]).score(images[2:], truths[2:]) > 0.4


def test_dots_on_packed_rods_get_no_balls(real_data):
    image, truth = (
        np.asarray(PIL.Image.open(real_data("objects") / "ecoli" / part / "0.png"))
        for part in ("images", "labels")
    )
    assert ObjectSegmenter(annotations="dots").fit(image, dots_of(truth)).score(image, truth) > 0.5
