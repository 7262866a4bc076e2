"""PixelClassifier opens what it understands, runs the rest whole, and drops nothing."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter, sobel
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler

from sklearn_areascale import (
    AOCScaleSpace,
    ChannelTransformer,
    GaussianFeatures,
    PixelClassifier,
    PixelFeatures,
    ScribbleNetwork,
)
from sklearn_areascale._pixels import windows
from sklearn_areascale._pixels.foreign import call_on_images
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import mean_iou_scorer

IMAGE, TRUTH = make_coins((40, 44), areas=(30, 90), counts=2, random_state=0)
IMAGE, LABELS = IMAGE.astype(float), TRUTH + 1
COLOUR = np.dstack([IMAGE, IMAGE[::-1], 255 - IMAGE / 2])
SCALES = (0, 10, 60)


class Recorder(GaussianNB):
    def fit(self, X, y):
        self.rows_ = np.asarray(X)
        return super().fit(X, y)


def rows_of(transformer, X=IMAGE, y=LABELS):
    return PixelClassifier(transformer, Recorder()).fit(X, y).estimator_.rows_


class Centred(TransformerMixin, BaseEstimator):
    """Each row depends on all the others."""

    def fit(self, X, y=None):
        self.is_fitted_ = True
        return self

    def transform(self, X):
        return X - X.mean(axis=0)


class DoublingPipeline(Pipeline):
    def transform(self, X):
        return 2 * super().transform(X)

    def fit_transform(self, X, y=None):
        return self.fit(X).transform(X)


class DoublingUnion(FeatureUnion):
    def transform(self, X):
        return 2 * super().transform(X)

    def fit_transform(self, X, y=None):
        return self.fit(X).transform(X)


@pytest.mark.parametrize(
    "transformer",
    [
        make_pipeline(AOCScaleSpace(SCALES), FunctionTransformer(lambda f: f * 2)),
        make_pipeline(FunctionTransformer(lambda f: f * 2), AOCScaleSpace(SCALES)),
        make_pipeline(AOCScaleSpace(SCALES), Centred()),
        make_pipeline(AOCScaleSpace(SCALES), make_union("passthrough", Normalizer())),
        make_pipeline(AOCScaleSpace(SCALES), FrozenEstimator(StandardScaler().fit(np.eye(3)))),
        FrozenEstimator(make_pipeline(AOCScaleSpace(SCALES), PCA(2)).fit(IMAGE.T / 2)),
        make_union(FrozenEstimator(GaussianFeatures((1,)).fit(IMAGE * 3)), AOCScaleSpace()),
        DoublingPipeline([("scales", AOCScaleSpace(SCALES))]),
        DoublingUnion([("scales", AOCScaleSpace(SCALES))]),
    ],
)
def test_the_result_is_that_of_the_transformer_run_whole(transformer, monkeypatch):
    monkeypatch.setattr(windows, "BLOCK_PIXELS", 2**8)
    rows, scribbles = clone(transformer).fit(IMAGE, None).transform(IMAGE), LABELS * (np.arange(44) % 3 == 0)
    known = scribbles.ravel() > 0
    expected = GaussianNB().fit(rows[known], scribbles.ravel()[known]).predict_proba(rows)
    model = PixelClassifier(transformer, Recorder(), 0).fit(IMAGE, scribbles)
    assert_allclose(model.estimator_.rows_, rows[known], atol=1e-4)
    assert_allclose(model.predict_proba([IMAGE, IMAGE / 3])[0].reshape(-1, 3), expected, atol=1e-4)


@pytest.mark.parametrize(
    "wrap", [lambda step: step, make_pipeline, lambda step: FrozenEstimator(step.fit(COLOUR))]
)
def test_channels_reach_the_steps_that_are_run_whole(wrap):
    steps = wrap(ChannelTransformer(PCA(2))), AOCScaleSpace(SCALES), FunctionTransformer(lambda f: f * 2)
    expected = make_pipeline(ChannelTransformer(PCA(2)), AOCScaleSpace(SCALES, channel_axis=-1))
    assert_allclose(rows_of(make_pipeline(*steps), COLOUR), 2 * expected.fit_transform(COLOUR))


def test_a_channel_transformer_in_a_pipeline_of_its_own_takes_dask():
    steps = make_pipeline(make_pipeline(ChannelTransformer(PCA(2))), AOCScaleSpace(SCALES))
    model = PixelClassifier(steps, GaussianNB()).fit(COLOUR, LABELS)
    assert_array_equal(model.predict(da.from_array(COLOUR, 20)), model.predict(COLOUR))


@pytest.mark.parametrize("image", [IMAGE, COLOUR], ids=["grey", "colour"])
def test_passthrough_in_a_union_is_each_pixels_channels(image):
    union = FeatureUnion(
        [("own", "passthrough"), ("scales", AOCScaleSpace((60,)))], transformer_weights={"own": 3}
    )
    model = PixelClassifier(union, Recorder()).fit(image, LABELS)
    own = image.reshape(IMAGE.size, -1)
    assert_array_equal(np.hsplit(model.estimator_.rows_, 2)[0], 3 * own)
    assert_array_equal(model.predict(da.from_array(image, 20)), model.predict(image))


def test_any_classifier_or_frozen_estimator_is_taken():
    rows = AOCScaleSpace(SCALES).fit_transform(IMAGE)
    stacking = StackingClassifier([("bayes", GaussianNB())])
    for estimator in (stacking, FrozenEstimator(GaussianNB().fit(rows, LABELS.ravel()))):
        model = PixelClassifier(AOCScaleSpace(SCALES), estimator).fit(IMAGE, LABELS)
        assert model.score(IMAGE, LABELS) > 0.95 and model.predict_proba(IMAGE).shape == (40, 44, 3)
    frozen = FrozenEstimator(KMeans(3, random_state=0).fit(rows))
    labels = PixelClassifier(AOCScaleSpace(SCALES), frozen).fit(IMAGE * 0).predict(IMAGE)
    assert_array_equal(labels.ravel(), frozen.labels_)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("wrap", [make_pipeline, lambda last: make_pipeline(PCA(4), make_pipeline(last))])
def test_the_network_in_a_pipeline_gets_its_sample(wrap, routing):
    weights, scribbles = np.random.default_rng(0).random(IMAGE.shape), LABELS * (np.arange(44) % 3 == 0)

    def fitted(wrap, prevalence):
        with config_context(enable_metadata_routing=routing):
            network = ScribbleNetwork(n_steps=50, prevalence=prevalence)
            network = network.set_fit_request(sample_weight=True) if routing else network
            model = PixelClassifier(GaussianFeatures((1, 3)), wrap(network), 0)
            return model.fit(IMAGE, scribbles, weights).predict_proba(IMAGE)

    assert not np.allclose(fitted(wrap, 0), fitted(wrap, 1), atol=0.01)
    if wrap is make_pipeline:
        # By itself it reads the feature maps, which gives nearly the same as their rows.
        assert_allclose(fitted(wrap, 1), fitted(lambda network: network, 1), atol=2e-3)


def test_a_scorer_finds_the_blank_within_nested_pipelines():
    scribbles = LABELS * (np.arange(44) % 3 == 0)
    inner = PixelClassifier(AOCScaleSpace(SCALES), GaussianNB(), 0)
    nested = make_pipeline(make_pipeline(FunctionTransformer(np.sqrt), inner)).fit(IMAGE, scribbles)
    assert mean_iou_scorer(nested, IMAGE, scribbles) == mean_iou_scorer(inner, np.sqrt(IMAGE), scribbles)


def edges(image):
    return sobel(image, axis=0).reshape(-1, 1)


@pytest.mark.parametrize("n_images", [1, 2])
@pytest.mark.parametrize(
    ("function", "image", "expected"),
    [
        (edges, IMAGE, edges(IMAGE)),
        (lambda images: np.vstack([edges(each) for each in images]), IMAGE, edges(IMAGE)),
        (lambda images: np.vstack([edges(each) for each in images]), COLOUR, edges(COLOUR)),
        (
            lambda image: np.column_stack([edges(band) for band in image]),
            np.stack([IMAGE, IMAGE / 2]),
            np.hstack([edges(IMAGE), edges(IMAGE / 2)]),
        ),
    ],
    ids=["one image", "list", "list of volumes", "loop over bands"],
)
def test_a_function_sees_only_the_users_images(function, image, expected, n_images):
    seen = []

    def spy(X):
        seen.extend(X if isinstance(X, list) else [X])
        return function(X)

    labels = np.dstack([LABELS] * 3) if image is COLOUR else LABELS
    rows = rows_of(FunctionTransformer(spy), [image] * n_images, [labels] * n_images)
    assert_array_equal(rows, np.vstack([expected] * n_images))
    assert all(np.array_equal(each, image) for each in seen)


def blur_each(X):
    return np.stack([gaussian_filter(each, 1) for each in X])


@pytest.mark.parametrize("image", [IMAGE, COLOUR], ids=["grey", "colour"])
def test_a_function_that_could_take_either_is_refused_with_both_ways_to_say(image):
    def steps(function):
        return make_pipeline(FunctionTransformer(function), AOCScaleSpace((0,)))

    with pytest.raises(ValueError, match="return a list"):
        rows_of(steps(blur_each), image)
    assert_array_equal(
        rows_of(steps(lambda X: list(blur_each(X))), image).ravel(), blur_each([image]).ravel()
    )
    assert_array_equal(
        rows_of(steps(lambda X: blur_each(np.asarray(X))), image).ravel(), blur_each(image).ravel()
    )


def test_in_a_model_of_0_2_it_takes_one_image():
    assert_array_equal(call_on_images(blur_each, [IMAGE])[0], blur_each(IMAGE))


@pytest.mark.parametrize(
    "function", [lambda f: f[::-1], lambda f: f + f, lambda f: np.vstack([r - r[0] for r in f])]
)
def test_what_a_list_would_take_too_is_done_to_the_image(function):
    steps = make_pipeline(FunctionTransformer(function, np.negative), AOCScaleSpace((0,)))
    assert_array_equal(rows_of(steps).ravel(), function(IMAGE).ravel())


def test_passthrough_after_a_function_that_makes_rows_is_those_rows():
    steps = make_pipeline(FunctionTransformer(edges), make_union("passthrough", Normalizer()))
    assert_array_equal(rows_of(steps)[:, :1], edges(IMAGE))


def test_weights_reach_a_clusterer_in_a_pipeline():
    model = PixelClassifier(AOCScaleSpace((0,)), make_pipeline(FunctionTransformer(), KMeans(1)))
    centre = model.fit(IMAGE, None, TRUTH > 0).estimator_[-1].cluster_centers_
    assert_allclose(centre, IMAGE[TRUTH > 0].mean())


def test_nor_do_other_functions_see_a_made_up_image_or_pixel():
    large, seen = np.tile(COLOUR, (8, 1, 1)), []
    assert PixelFeatures(lambda image: image - large, channel_axis=-1).fit(large).n_features_out_ == 3
    steps = ChannelTransformer(FunctionTransformer(lambda rows: seen.append(rows.min()) or rows))
    model = PixelClassifier(make_pipeline(steps, AOCScaleSpace()), GaussianNB()).fit(COLOUR + 9, LABELS)
    model.predict(da.from_array(COLOUR + 9)).compute(scheduler="synchronous")
    assert min(seen) >= 9


@pytest.mark.parametrize("n_images", [1, 4])
def test_threads_keep_scikit_learns_configuration(n_images, monkeypatch):
    monkeypatch.setattr(windows, "BLOCK_PIXELS", 2**8)
    seen = set()
    features = PixelFeatures(lambda image: seen.add(get_config()["working_memory"]) or image, 1, n_jobs=2)
    with config_context(working_memory=123):
        features.fit_transform([IMAGE] * n_images)
    assert seen == {123}
