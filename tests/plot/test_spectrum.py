"""What SpectrumDisplay draws, and the estimators that it looks into."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sklearn_areascale import HatFeatures, TextureClassifier

plt = pytest.importorskip("matplotlib.pyplot")
SpectrumDisplay = pytest.importorskip("sklearn_areascale.plot").SpectrumDisplay

COLUMNS = {
    "image_top_area16_volume": [1, 3, 5, 7, 0],
    "image_top_area4_volume": [2, 0, 0, 2, 0],
    "highpass_top_area4_volume": [0, 0, 1, 1, 0],
    "image_top_area4_mean_height": [0.1] * 5,
    "$^$_contrast": [0, 1, 9, 9, 0],
}
FEATURES, CLASSES = np.transpose(list(COLUMNS.values())), ["$a^$", "$a^$", "_b", "_b", "c"]
X = [texture[start : start + 40, :40] for texture in (data.brick(), data.grass()) for start in (0, 99)]
Y = [0, 0, 1, 1]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_it_draws_the_chosen_classes_spectra_and_what_separates_them():
    display = SpectrumDisplay(FEATURES, list(COLUMNS), y=CLASSES, classes=CLASSES[1:3]).plot()
    assert [line.get_xydata().tolist() for line in display.lines_[0]] == [
        [[4, 1], [16, 2]],
        [[4, 1], [16, 6]],
    ]
    assert_allclose(display.separation_.get_array().filled(-1), [[1, 0.8], [0, -1]])
    assert [text.get_text() for text in display.legend_.get_texts()] == ["$a^$", "_b"]
    assert display.best_features_ == ["highpass_top_area4_volume", "$^$_contrast"]
    assert_allclose(display.spreads_[1], [[0.05, 0.25, 0.5, 0.75, 0.95], [9] * 5])
    labels = [text.get_text() for text in display.axes_[-1].get_yticklabels()]
    assert labels == ["volume\nof bright detail, 4 px (100%)", "$^$ contrast (99%)"]
    display.figure_.canvas.draw()


def test_it_names_the_attribute_that_differs():
    def scene(shape, seed):
        image = np.zeros((96, 96))
        for row, column in 24 * np.argwhere(np.random.default_rng(seed).random((4, 4)) < 0.7) + 2:
            image[row : row + shape[0], column : column + shape[1]] = 1
        return image

    scenes = [scene(shape, seed) for shape in [(6, 6), (2, 18)] for seed in range(3)]
    model = HatFeatures(polarity="top", sources="image").fit(scenes)
    display = SpectrumDisplay.from_estimator(model, scenes, [0, 0, 0, 1, 1, 1])
    attributes = {name.rpartition("_")[2] for name in display.best_features_}
    assert {"elongation", "roundness"} <= attributes
    assert not {"volume", "brightness"} & attributes


def invert(images):
    return [255 - image for image in images]


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(FunctionTransformer(invert), HatFeatures(), StandardScaler(), RidgeClassifier()),
        make_pipeline(FunctionTransformer(invert), TextureClassifier(HatFeatures(), n_copies=1)),
        TextureClassifier(make_pipeline(FunctionTransformer(invert), HatFeatures()), n_copies=1),
        make_pipeline(FunctionTransformer(invert), make_union(FunctionTransformer(), HatFeatures())),
        GridSearchCV(make_pipeline(FunctionTransformer(invert), HatFeatures(), RidgeClassifier()), {}, cv=2),
    ],
)
def test_it_finds_the_features_within_an_estimator(model):
    display = SpectrumDisplay.from_estimator(model.fit(X, Y), X, Y)
    assert_array_equal(display.features, HatFeatures().fit_transform(invert(X)))


@pytest.mark.parametrize(
    "model", [HatFeatures(channel_axis=-1), TextureClassifier(channel_axis=-1, n_copies=0)]
)
def test_colour_and_one_image_a_class(model):
    photos = [data.astronaut()[:40, :40], np.zeros((9, 9, 3), np.uint8)]
    display = SpectrumDisplay.from_estimator(model.fit(photos, [0, 1]), photos, [0, 1])
    assert_array_equal(display.lines_[1, 1].get_xdata(), HatFeatures().areas)
    assert np.isfinite(display.spreads_).all()
    assert len(display.best_features_) == 8


def test_identical_classes_and_too_few_axes():
    assert SpectrumDisplay(FEATURES[[0, 0]], list(COLUMNS), y=[0, 1]).plot().best_features_ == []
    axes = plt.subplots(1, 2)[1]
    SpectrumDisplay(FEATURES, list(COLUMNS), y=CLASSES).plot(axes)
    assert axes[1].get_title() == "What tells the classes apart"


def test_refusals():
    with pytest.raises(ValueError, match="no size spectrum"):
        SpectrumDisplay.from_estimator(HatFeatures(pooling="mean_shift").fit(X), X)
    with pytest.raises(TypeError, match="this KMeans does not"):
        SpectrumDisplay.from_estimator(KMeans(), X)
    with pytest.raises(NotFittedError):
        SpectrumDisplay.from_estimator(TextureClassifier(), X)
    with pytest.raises(ValueError, match="some of those in y"):
        SpectrumDisplay(FEATURES, list(COLUMNS), y=CLASSES, classes=["c", "d"]).plot()
