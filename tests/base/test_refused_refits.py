"""A refit that is refused leaves the earlier model whole."""

import warnings

import numpy as np
import pytest

from sklearn_areascale import (
    FuzzyCMeans,
    GranulometrySampler,
    ICMSegmenter,
    ObjectSegmenter,
    ScribbleNetwork,
    SizeSegmenter,
    TextureClassifier,
    TwoExpertClassifier,
)
from sklearn_areascale.datasets import make_coins

IMAGE = make_coins((128, 128), areas=(60, 300), counts=(8, 4), random_state=0)[0]
SIGNALS = [np.zeros(50, np.uint16)] * 2


@pytest.mark.parametrize(
    ("model", "y", "wrong_y"),
    [
        (ObjectSegmenter(), None, SIGNALS),
        (SizeSegmenter(2), None, None),
        (TextureClassifier(n_copies=0), [0, 1], [0]),
    ],
)
def test_the_earlier_model_stands(model, y, wrong_y):
    images = [IMAGE, IMAGE[::-1] // 2]
    expected = model.fit(images, y).predict(images)
    with warnings.catch_warnings(action="error"), pytest.raises((ValueError, UserWarning)):
        model.fit(SIGNALS, wrong_y)
    np.testing.assert_array_equal(model.predict(images), expected)


@pytest.mark.parametrize(
    ("model", "fit", "apply"),
    [
        (ICMSegmenter(2), "fit", "predict"),
        (ICMSegmenter(2), "fit_predict", "predict"),
        (GranulometrySampler(2), "fit", "transform"),
    ],
)
def test_it_stands_after_images_that_are_all_masked(model, fit, apply):
    expected = getattr(model.fit(IMAGE), apply)(IMAGE)
    with pytest.raises(ValueError, match="masked"):
        getattr(model, fit)([np.ma.masked_all(50, np.uint16)] * 2)
    np.testing.assert_array_equal(getattr(model, apply)(IMAGE), expected)


@pytest.mark.parametrize("model", [FuzzyCMeans(2), ScribbleNetwork(n_steps=5), TwoExpertClassifier()])
def test_it_stands_after_a_table_of_another_width(model):
    X, y = np.random.default_rng(0).random((30, 4)), np.arange(30) % 2
    expected = model.fit(X, y).predict(X)
    with pytest.raises(ValueError, match="sample_weight"):
        model.fit(X[:, :3], y, sample_weight=np.ones(7))
    np.testing.assert_array_equal(model.predict(X), expected)
