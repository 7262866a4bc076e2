"""PixelClassifier() must not be much worse than a threshold, wherever a threshold would do."""

import numpy as np
import pytest
from scipy import ndimage

from sklearn_areascale import GaussianFeatures, PixelClassifier
from sklearn_areascale.metrics import mean_iou
from tests.scribbles.test_defaults import discs, scatter

SHAPE = (128, 128)


def fields(rng, n_classes):
    """Random polygons, three of each class."""
    centres = rng.uniform(0, SHAPE, (3 * n_classes, 1, 1, 2))
    return np.linalg.norm(np.moveaxis(np.indices(SHAPE), 0, -1) - centres, axis=-1).argmin(0) % n_classes + 1


def phases(rng, share, sigma=5):
    """Random blobs of class 2, which cover a share of the image."""
    relief = ndimage.gaussian_filter(rng.normal(size=SHAPE), sigma)
    return 1 + (relief > np.quantile(relief, 1 - share))


def interior(truth):
    """The labels clear of any edge, as strokes are."""
    return truth * (ndimage.minimum_filter(truth, 3) == ndimage.maximum_filter(truth, 3))


def fitted(images, maps):
    return PixelClassifier(unlabeled=0).fit(images, maps)


@pytest.mark.parametrize("levels", [10 * np.arange(6), 10 * np.arange(12), np.array([0, 10, 20, 10_000])])
def test_grey_levels_carry_to_another_layout(levels):
    rng = np.random.default_rng(len(levels))
    first, second = (fields(rng, len(levels)) for _ in range(2))
    model = fitted(rng.normal(levels[first - 1]), scatter(interior(first), [60] * len(levels)))
    assert model.score(rng.normal(levels[second - 1]), second) > 0.9


@pytest.mark.parametrize("length", [1, 9])
def test_one_dot_or_stroke_on_each_grey_level_is_enough(length):
    rng = np.random.default_rng(length)
    first, second, strokes = fields(rng, 6), fields(rng, 6), np.zeros(SHAPE, int)
    for label in range(1, 7):
        middle = ndimage.distance_transform_edt(np.pad(first == label, 1))[1:-1, 1:-1].argmax()
        strokes.flat[middle - length // 2 + np.arange(length)] = label
    assert fitted(rng.normal(10 * first), strokes).score(rng.normal(10 * second), second) > 0.97


@pytest.mark.parametrize(("trained", "asked"), [(0.25, 0.99), (0.75, 0.01)])
@pytest.mark.parametrize("where", [interior, np.copy])
def test_a_phase_is_measured_at_any_share(trained, asked, where):
    rng = np.random.default_rng(0)
    first, second = phases(rng, trained), phases(rng, asked)
    model = fitted(rng.normal(8 * first), scatter(where(first), (150, 150)))
    assert np.mean(model.predict(rng.normal(8 * second)) == 2) == pytest.approx(asked, abs=0.01)


def test_thresholds_give_way_where_only_size_tells():
    image, truth = discs(0)
    by_size, by_grey = (fitted(image, scatter(y, [200] * y.max())) for y in (truth, truth.clip(max=2)))
    assert by_size.estimator_.shares_[2] < 0.02 < 0.1 < by_grey.estimator_.shares_[2]


def bands(rng, n_bands):
    """Bands that each have a structure of their own."""
    return 200 * ndimage.gaussian_filter(rng.normal(size=(*SHAPE, n_bands)), (3, 3, 0))


@pytest.mark.parametrize(("n_channels", "unit"), [(12, 1), (13, 1e-3), (5, 1), (60, 1)])
def test_a_rare_class_that_one_channel_marks_is_found(n_channels, unit):
    def scene():
        truth, image = phases(rng, 0.02, 2), rng.normal(bands(rng, n_channels))
        image[..., 3] = unit * rng.normal(6 * truth)
        return image, truth

    rng = np.random.default_rng(0)
    image, truth = scene()
    assert fitted(image, scatter(truth, (400, 40))).score(*scene()) > 0.9


def test_kept_channels_are_in_their_own_noise_units():
    rng = np.random.default_rng(0)
    image = rng.normal(size=(40, 50, 3)) * (1, 100, 0.01) + (5, 0, -5)
    options = {"sigmas": (1,), "contexts": (), "channel_axis": -1}
    model = GaussianFeatures(n_components=1, keep_channels=True, **options).set_output(transform="pandas")
    rows = model.fit_transform(image)
    apart = GaussianFeatures(n_components=None, **options | {"sigmas": (3,)}).set_output(transform="pandas")
    kept = rows.filter(like="channel")
    assert kept.shape[1] == 6
    np.testing.assert_allclose(kept, apart.fit_transform(image)[kept.columns], atol=1e-5)
    np.testing.assert_array_equal(
        rows.filter(like="pc0"), model.set_params(keep_channels=False).fit_transform(image)
    )


@pytest.mark.parametrize(("ground", "dtype"), [(0, "f8"), (0, "f4"), (100, "f4")])
def test_round_off_in_an_empty_image_does_not_set_the_unit(ground, dtype):
    def scene(seed):
        image, truth = (np.pad(each, 64, "edge") for each in discs(seed, (64, 64)))
        return ndimage.shift((image * (truth > 1) + ground).astype(dtype), 0.1, mode="nearest"), truth

    (image, truth), other = scene(0), scene(1)
    assert fitted(image, scatter(truth, (600, 300, 60))).score(*other) > 0.9


@pytest.mark.parametrize("dotted", [1, 2, 3])
def test_dots_of_one_class_do_not_flood_their_image(dotted):
    (first, first_truth), (second, truth) = discs(0), discs(1)
    brighter, dots = second + 35, scatter(truth, 12 * (np.arange(1, 4) == dotted))
    found = fitted([first, brighter], [scatter(first_truth, (300, 200, 100)), dots]).predict(brighter)
    assert mean_iou(truth, found) > 0.85
    assert (found[dots > 0] == dotted).mean() > 0.9


def test_each_image_may_be_all_of_one_class():
    rng = np.random.default_rng(0)
    images, others = (
        [ndimage.gaussian_filter(rng.normal(size=SHAPE), s) * s for s in (1, 2, 4)] for _ in "ab"
    )
    truths = [np.full(SHAPE, label) for label in (1, 2, 3)]
    strokes = [truth * (np.indices(SHAPE)[0] == 60) for truth in truths]
    assert fitted(images, strokes).score(others, truths) > 0.9
