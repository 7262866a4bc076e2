import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, cross_val_predict

from sklearn_areascale import FuzzyCMeans, ICMSegmenter
from tests.fuzzy_definitions import icm_start, icm_sweep

LABELS = np.repeat([0, 1, 2], 12) * np.ones((30, 1), dtype=int)
IMAGE = LABELS + np.random.default_rng(0).normal(0, 0.3, LABELS.shape)


@pytest.mark.parametrize("shape", [(60,), (9, 10), (4, 1, 5, 3)])
@pytest.mark.parametrize("n_channels", [1, 2])
def test_fit_and_predict_follow_the_definition(shape, n_channels):
    rng, beta = np.random.default_rng(1), 0.4
    values, valid = rng.normal(size=(*shape, n_channels)), rng.random(shape) < 0.8
    image = np.ma.masked_invalid(np.where(valid[..., None], values, np.nan))
    model = ICMSegmenter(3, beta, random_state=0, channel_axis=-1).fit([image])

    means = FuzzyCMeans(3, tol=1e-2, random_state=0).fit(values[valid]).cluster_centers_
    labels, before = icm_start(values, valid, means), None
    while not np.array_equal(labels, before):
        means = np.array([values[labels == k].mean(axis=0) if k in labels else means[k] for k in range(3)])
        variance, before = np.mean((values - means[labels])[valid] ** 2), labels.copy()
        icm_sweep(labels, values, means, 2 * variance * beta)
    assert_allclose(model.cluster_centers_, means)
    assert_allclose(model.sigma_**2, variance)

    labels, before = icm_start(values, valid, means), None
    while not np.array_equal(labels, before):
        before = labels.copy()
        icm_sweep(labels, values, means, 2 * variance * beta)
    (predicted,) = model.predict([image])
    assert_array_equal(predicted.data, labels)
    assert_array_equal(predicted.mask, ~valid)


def test_the_prior_removes_noise():
    search = GridSearchCV(ICMSegmenter(random_state=0), {"beta": [0, 1]}, cv=2)
    without, with_prior = search.fit([IMAGE, IMAGE.T], [LABELS, LABELS.T]).cv_results_["mean_test_score"]
    assert without < 0.95 < 0.99 < with_prior


def test_forms_and_threads():
    model = ICMSegmenter(random_state=0)
    expected = model.fit_predict(IMAGE)
    assert_array_equal(model.predict(np.stack([IMAGE, IMAGE])), [expected] * 2)
    images = [IMAGE, IMAGE[:20], IMAGE.T]
    assert [labels.shape for labels in cross_val_predict(model, images, cv=3)] == [i.shape for i in images]
    one, two = (ICMSegmenter(random_state=0, n_jobs=n).fit(images) for n in (1, 2))
    assert_array_equal(one.cluster_centers_, two.cluster_centers_)
    assert_array_equal(one.predict(images)[2], two.predict(images)[2])


def test_processes_with_read_only_buffers():
    images = [IMAGE, np.ma.masked_greater(IMAGE.T, 2.3)]
    expected = ICMSegmenter(random_state=0).fit_predict(images)
    with parallel_config("loky", max_nbytes=0):
        actual = ICMSegmenter(random_state=0, n_jobs=2).fit_predict(images)
    for one, other in zip(actual, expected, strict=True):
        assert_array_equal(one, other)


def test_score_leaves_out_unlabelled_pixels():
    model = ICMSegmenter(random_state=0).fit(IMAGE)
    labels = model.predict(IMAGE)
    labels[::2] = -1
    labels[1, :9] = 2
    assert model.score(IMAGE, labels) == pytest.approx(1 - 9 / (15 * 36))


@pytest.mark.parametrize(("factor", "offset"), [(1e300, 0), (1e-300, 0), (1, 1e8)])
def test_the_grey_range_changes_nothing(factor, offset):
    image = np.asfortranarray(IMAGE * factor + offset, dtype=">f8")
    image.flags.writeable = False
    model = ICMSegmenter(random_state=0)
    assert_array_equal(model.fit_predict(image), model.fit_predict(IMAGE))


def test_images_without_noise():
    image = LABELS.astype(float)
    assert_array_equal(ICMSegmenter().fit_predict(image), LABELS)
    assert_array_equal(image, LABELS)
    assert_array_equal(ICMSegmenter(2).fit_predict(LABELS > 0), LABELS > 0)
    assert_array_equal(ICMSegmenter(1).fit_predict(np.ones((1, 1))), [[0]])
    with pytest.warns(ConvergenceWarning, match="distinct"):
        assert not ICMSegmenter().fit_predict(np.ones((5, 5))).any()


@pytest.mark.parametrize(
    ("parameters", "image", "message"),
    [
        ({"beta": -1}, IMAGE, "beta"),
        ({"max_iter": 0}, IMAGE, "max_iter"),
        ({"connectivity": 0}, IMAGE, "connectivity"),
        ({"connectivity": 3}, IMAGE, "connectivity"),
        ({"n_clusters": 0}, IMAGE, "n_clusters"),
        ({}, np.where(LABELS, IMAGE, np.inf), "infinity"),
        ({}, np.where(LABELS, IMAGE, np.nan), "masked_invalid"),
        ({}, np.ma.masked_all((5, 5)), "Every pixel"),
        ({}, np.dstack([IMAGE] * 3), "channel_axis"),
    ],
)
def test_bad_input_is_named(parameters, image, message):
    with pytest.raises(ValueError, match=message):
        ICMSegmenter(**parameters).fit(image)


def test_connectivity_chooses_the_neighbours():
    # Each pixel of a checkerboard disagrees with its 4 nearest neighbours, and agrees with the diagonal ones.
    board = np.indices((8, 8)).sum(axis=0) % 2
    image = board + np.random.default_rng(0).normal(0, 0.1, board.shape)
    four, eight, default = (ICMSegmenter(2, 20, connectivity=n, random_state=0) for n in (1, 2, None))
    assert_array_equal(eight.fit_predict(image), board)
    assert_array_equal(default.fit_predict(image), board)
    assert default.connectivity is None
    assert np.mean(four.fit_predict(image) == board) < 0.7
    assert np.mean(eight.set_params(connectivity=1).predict(image) == board) < 0.7
