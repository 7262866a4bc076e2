"""ObjectSegmenter: one standard for a batch, and its place in scikit-learn."""

import pickle
import warnings

import numpy as np
import PIL.Image
import pytest
import skops.io
from numpy.testing import assert_array_equal
from scipy import ndimage
from skimage import data
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from sklearn_areascale import ObjectSegmenter, SizeSegmenter
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.morphology import label_objects
from sklearn_areascale.plot import SizeDistributionDisplay

pytestmark = pytest.mark.filterwarnings("error")
SCENES = [make_coins((100, 120), areas=(100, 400), random_state=seed) for seed in range(4)]
IMAGES, TRUTHS = [image for image, _ in SCENES], [ndimage.label(truth)[0] for _, truth in SCENES]
FITTED = ObjectSegmenter().fit(IMAGES[:2])


def test_one_image_gets_what_the_function_gives():
    labels, scores = label_objects(IMAGES[0], return_scores=True)
    finder = ObjectSegmenter()
    assert_array_equal(finder.fit_predict(IMAGES[0]), labels)
    for got, expected in zip(finder.predict(IMAGES[0], return_scores=True), (labels, scores), strict=True):
        assert_array_equal(got, expected)


def test_limits_give_the_same_at_fit_as_after_it():
    photo, finder = data.coins()[::3, ::3], ObjectSegmenter(max_area=200)
    assert_array_equal(finder.fit_predict(photo), finder.predict(photo))


def test_a_mask_gives_its_true_parts_whatever_was_learnt():
    finder = ObjectSegmenter().fit(255 - IMAGES[0])
    assert_array_equal(finder.predict(TRUTHS[0] > 0), TRUTHS[0])
    assert finder.set_params(polarity="top").score(255 - IMAGES[1], TRUTHS[1]) == 1


def test_the_standard_carries_to_other_images_and_units():
    assert FITTED.polarity_ == "top" and FITTED.score([IMAGES[2] / 255, IMAGES[3] / 255], TRUTHS[2:]) == 1
    labels, scores = FITTED.predict(np.stack(IMAGES[2:]), return_scores=True)
    assert labels.max(axis=(1, 2)).tolist() == list(map(len, scores))


def plate(n_colonies, seed):
    """Dark colonies on agar that has specks of its own."""
    rng = np.random.default_rng(seed)
    colonies = make_coins((200, 200), areas=(250,), counts=n_colonies, random_state=seed)[1]
    specks = make_coins((200, 200), areas=(12,), counts=60, random_state=seed + 9)[1]
    return rng.normal(ndimage.gaussian_filter(160.0 - np.maximum(110 * colonies, 10 * specks), 1), 1.5)


@pytest.mark.parametrize("finder", [ObjectSegmenter(), SizeSegmenter(1)], ids=type)
def test_a_negative_control_has_no_objects(finder):
    assert label_objects(plate(0, 1)).max() > 20
    assert not finder.fit(plate(10, 0)).predict(plate(0, 1)).any()
    assert ndimage.label(finder.predict(plate(1, 2)))[1] == 1


def test_an_empty_dish_is_no_object_beside_a_full_one():
    dish = np.hypot(*np.indices((300, 300)) - 150) < 146
    full, empty = (np.where(dish, np.pad(plate(count, 0), 50, "reflect"), 20) for count in (10, 0))
    assert not ObjectSegmenter().fit(full).predict(empty).any()


def test_one_object_that_fills_the_view_is_the_same_at_fit_and_after_it():
    image, truth = make_coins(areas=(15000,), counts=1, random_state=0)
    assert ObjectSegmenter().fit(image).score(image, truth) == 1


def test_bare_agar_has_no_colonies(real_data):
    dish = np.asarray(PIL.Image.open(real_data("pictures") / "colonies.png"))
    assert not ObjectSegmenter(channel_axis=-1).fit(dish).predict(dish[200:270, 160:260]).any()


@pytest.mark.parametrize("finder", [ObjectSegmenter(), SizeSegmenter(1)], ids=type)
def test_an_image_of_the_other_polarity_is_named(finder):
    with pytest.warns(UserWarning, match=r"most images are bright.*image 1 .*1 of 3") as caught:
        finder.fit([IMAGES[0], 255 - IMAGES[1], IMAGES[2]])
    assert caught[0].filename == __file__


def test_an_image_in_doubt_does_not_spoil_the_standard(real_data):
    folder = real_data("objects") / "ecoli"
    images = [np.asarray(PIL.Image.open(folder / "images" / f"{k}.png")) for k in (0, 1)]
    truth = np.asarray(PIL.Image.open(folder / "labels" / "1.png"))
    with warnings.catch_warnings(action="ignore"):
        assert ObjectSegmenter(n_jobs=2).fit(images).score(images[1], truth) > 0.7


def test_a_blank_batch_leaves_each_image_to_itself():
    finder = ObjectSegmenter().fit([np.zeros((20, 20)), np.ones((20, 20))])
    assert finder.polarity_ == "auto" and finder.standard_ is None
    assert_array_equal(finder.predict(IMAGES[0]), label_objects(IMAGES[0]))


def test_threads_and_stored_copies_change_nothing():
    other = clone(FITTED).set_params(n_jobs=2).fit(IMAGES[:2])
    stored = skops.io.dumps(other)
    trusted = skops.io.get_untrusted_types(data=stored)
    for copy in (pickle.loads(pickle.dumps(other)), skops.io.loads(stored, trusted=trusted)):
        assert_array_equal(copy.predict(IMAGES[3]), FITTED.predict(IMAGES[3]))


def test_masked_pixels_come_back_masked():
    mask = np.indices(IMAGES[0].shape).sum(axis=0) < 50
    labels = FITTED.predict(np.ma.MaskedArray(IMAGES[0], mask))
    assert_array_equal(labels.mask, mask)
    assert (labels.data[mask] == -1).all()


def test_sizes_are_sorted_over_a_given_finder():
    colour = [np.dstack([image] * 3) for image in IMAGES]
    finder = ObjectSegmenter(min_area=2, spacing=0.1, channel_axis=-1).fit(colour[0])
    segmenter = clone(SizeSegmenter(1, finder=finder)).fit(colour[1])
    assert 3 < segmenter.areas_.min() <= segmenter.areas_.max() < 5
    assert_array_equal(segmenter.predict_objects(colour[2]), finder.predict(colour[2]))
    assert_array_equal(segmenter.predict(colour[2]), finder.predict(colour[2]) > 0)
    assert SizeDistributionDisplay.from_estimator(segmenter, unit="µm").ax_.get_xlabel() == "Area (µm²)"


def test_a_given_finder_is_neither_changed_nor_followed():
    finder = ObjectSegmenter().fit(IMAGES[0])
    segmenter = SizeSegmenter(finder=finder).fit(IMAGES[0])
    assert clone(segmenter).set_params(finder__threshold=0.99).finder.threshold != finder.threshold
    before = segmenter.predict(IMAGES[1])
    finder.fit(255 - IMAGES[0])
    assert_array_equal(segmenter.predict(IMAGES[1]), before)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"finder": ObjectSegmenter()}, NotFittedError, "fit that ObjectSegmenter first"),
        ({"finder": label_objects}, TypeError, "must be a fitted ObjectSegmenter"),
        ({"finder": FITTED, "min_area": 5}, ValueError, "set min_area on it"),
    ],
)
def test_a_finder_that_cannot_serve_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        SizeSegmenter(**options).fit(IMAGES[0])
