from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.ndimage import maximum_filter
from skimage import data
from skimage.feature import multiscale_basic_features
from skimage.future import fit_segmenter, predict_segmenter
from sklearn.ensemble import RandomForestClassifier

from sklearn_areascale import PixelClassifier, PixelFeatures

IMAGE, COLOUR = data.coins()[30:60, 20:60], data.astronaut()[100:120, 200:230]


@pytest.mark.parametrize("axis", [0, -1])
def test_rows_are_the_functions_maps(axis):
    function = partial(multiscale_basic_features, sigma_max=1, channel_axis=axis)
    images = [np.moveaxis(image, -1, axis) for image in (COLOUR, COLOUR[:9])]
    model = PixelFeatures(function, channel_axis=axis)
    expected = np.vstack([function(image).reshape(-1, 24) for image in images])
    assert_array_equal(model.fit_transform(images), expected, strict=True)
    assert model.get_feature_names_out()[-1] == "multiscale_basic_features_23"


def test_with_a_forest_it_is_scikit_images_trainable_segmentation():
    scribbles, features = np.zeros(IMAGE.shape, np.uint8), multiscale_basic_features(IMAGE)
    scribbles[0, :8], scribbles[25, 10:30] = 1, 2
    forest = RandomForestClassifier(10, random_state=0)
    ours = PixelClassifier(PixelFeatures(multiscale_basic_features), forest, unlabeled=0).fit(
        IMAGE, scribbles
    )
    theirs = predict_segmenter(features, fit_segmenter(scribbles, features, forest))
    assert_array_equal(ours.predict(IMAGE), theirs)


def test_values_beneath_a_mask_reach_no_pixel():
    mask = np.zeros(IMAGE.shape, bool)
    mask[:, 25:] = True
    model = PixelFeatures(partial(maximum_filter, size=5), feature_names=["most"])
    rows = model.fit_transform(np.ma.array(np.where(mask, 255, IMAGE), mask=mask))
    assert_array_equal(rows, model.transform(IMAGE[:, :25]))
    assert model.transform(np.ma.masked_all((3, 3), "u1")).shape == (0, 1)
    assert list(model.get_feature_names_out()) == ["most"]


def test_the_function_cannot_write_to_the_input():
    image = IMAGE.copy()
    PixelFeatures(lambda array: np.negative(array, out=array)).fit_transform(image)
    assert_array_equal(image, IMAGE)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (PixelFeatures("sobel"), "function must take an image"),
        (PixelFeatures(np.sqrt, -1), "margin"),
        (PixelFeatures(np.sqrt, feature_names=["a", "b"]), "gives 1 features"),
        (PixelFeatures(np.transpose), r"shape \(40, 30\) for an image of shape \(30, 40\)"),
        (PixelFeatures(np.fft.fft2), "real numbers"),
        (PixelFeatures(lambda image: np.zeros((*image.shape, len(image)))), "must not depend on the image"),
    ],
)
def test_bad_input_is_named(model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit_transform([IMAGE, IMAGE[:5]])
