import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage import color, data
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from sklearn_areascale import AOCScaleSpace, ChannelTransformer, PixelClassifier
from sklearn_areascale.metrics import mean_iou_scorer

COLOUR, OTHER = data.astronaut()[100:120, 200:230], data.coffee()[100:110, 200:215]


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_it_is_the_transformer_on_each_pixel_fitted_on_the_training_images(axis):
    model = ChannelTransformer(PCA(2), channel_axis=axis).fit(np.moveaxis(COLOUR, -1, axis))
    expected = PCA(2).fit(COLOUR.reshape(-1, 3)).transform(OTHER.reshape(-1, 3)).reshape(10, 15, 2)
    (result,) = model.transform([np.moveaxis(OTHER, -1, axis)])
    assert_allclose(np.moveaxis(result, axis, -1), expected, atol=1e-9)


def test_a_colour_conversion_of_a_stack():
    stack = np.stack([COLOUR, COLOUR[::-1]])
    assert_allclose(
        ChannelTransformer(FunctionTransformer(color.rgb2lab)).fit_transform(stack), color.rgb2lab(stack)
    )
    assert ChannelTransformer(FunctionTransformer(color.rgb2gray)).fit_transform(COLOUR).shape == (20, 30, 1)


def test_masked_pixels_take_no_part_and_the_input_is_not_written_to():
    image = np.ma.masked_greater(COLOUR.astype(float), 220)
    result = ChannelTransformer(StandardScaler(copy=False)).fit_transform(image)
    assert_array_equal(result.mask, np.dstack([image.mask.any(axis=-1)] * 3))
    assert_allclose(result.mean(axis=(0, 1)), 0, atol=1e-12)
    assert_array_equal(image.data, COLOUR)


def test_it_is_fitted_on_a_bounded_sample():
    assert ChannelTransformer(PCA(), 100).fit([COLOUR, OTHER]).transformer_.n_samples_ == 100
    assert ChannelTransformer(PCA(), None).fit([COLOUR, OTHER]).transformer_.n_samples_ == 750


def test_in_a_pipeline_with_names():
    pipeline = make_pipeline(ChannelTransformer(PCA(2)), AOCScaleSpace((9,), channel_axis=-1))
    frame = pipeline.set_output(transform="pandas").fit_transform(COLOUR)
    assert list(frame) == list(pipeline.get_feature_names_out()) == ["channel_0_scale_9", "channel_1_scale_9"]


def test_before_and_within_a_pixel_classifier():
    # The classes differ only in the weakest of 20 bands' directions.
    random = np.random.default_rng(0)
    maps = [random.integers(0, 2, (12, 14)) for _ in range(2)]
    cubes = [random.normal(size=(12, 14, 1)) * 9 + np.eye(20)[labels] for labels in maps]
    within = PixelClassifier(
        make_pipeline(ChannelTransformer(PCA()), AOCScaleSpace((0,))), GaussianNB(), None
    )
    before = make_pipeline(
        ChannelTransformer(PCA()), PixelClassifier(AOCScaleSpace((0,)), GaussianNB(), None)
    )
    for model, prefix in [(within, "transformer__"), (before, "")]:
        grid = {f"{prefix}channeltransformer__transformer__n_components": [1, 2]}
        search = GridSearchCV(model, grid, cv=2, scoring=mean_iou_scorer).fit(cubes, maps)
        assert (search.best_index_, search.best_score_) == (1, 1)


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (ChannelTransformer(GaussianNB()), COLOUR, "transform method"),
        (ChannelTransformer(PCA(), 0), COLOUR, "max_samples"),
        (ChannelTransformer(PCA(), channel_axis=None), COLOUR, "channel_axis"),
        (ChannelTransformer(PCA()), COLOUR[..., 0], "too few dimensions"),
        (ChannelTransformer(PCA()), np.ma.masked_all((5, 5, 3)), "Every pixel"),
        (ChannelTransformer(OneHotEncoder()), COLOUR, "dense row"),
    ],
)
def test_bad_input_is_named(model, X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(X)
