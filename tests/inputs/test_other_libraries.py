"""Arrays, images, containers and backends of other libraries."""

import io

import joblib
import numpy as np
import PIL.Image
import PIL.ImageSequence
import pytest
import zarr
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer, StandardScaler

from sklearn_areascale import (
    AOCScaleSpace,
    GranulometrySampler,
    HatFeatures,
    ICMSegmenter,
    PixelClassifier,
    PixelFeatures,
    morphology,
)
from sklearn_areascale._core.threads import count_threads
from sklearn_areascale.datasets import make_coins

IMAGE, LABELS = make_coins((30, 34), areas=(20, 70), counts=2, random_state=0)
CALLS = {
    "area_opening": morphology.area_opening,
    "component_tree": morphology.component_tree,
    "granulometry": morphology.granulometry,
    "AOCScaleSpace": AOCScaleSpace().fit,
    "HatFeatures": lambda image: HatFeatures().fit([image]),
    "PixelClassifier": lambda image: PixelClassifier(unlabeled=None).fit(IMAGE, LABELS).predict(image),
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@every_call
def test_zarr_past_the_limit_is_refused_before_it_is_loaded(call, monkeypatch):
    huge = zarr.zeros((50_000, 50_000), dtype="u1")
    for name in ("__array__", "__getitem__"):
        monkeypatch.setattr(zarr.Array, name, lambda *_, **__: pytest.fail("It was loaded."))
    with pytest.raises(ValueError, match="limit in memory"):
        call(huge)


def three_frames():
    frames, file = [PIL.Image.fromarray(IMAGE // n) for n in (1, 2, 3)], io.BytesIO()
    frames[0].save(file, "TIFF", save_all=True, append_images=frames[1:])
    return PIL.Image.open(file)


@every_call
def test_further_frames_are_not_dropped(call):
    with pytest.raises(ValueError, match="has 3 frames"):
        call(three_frames())


def test_the_lines_that_the_refusal_gives_work():
    image = three_frames()
    assert morphology.area_opening(np.stack(PIL.ImageSequence.all_frames(image))).shape == (3, 30, 34)
    image.seek(1)
    assert_array_equal(morphology.area_opening(image.copy(), 0), IMAGE // 2)


@pytest.mark.filterwarnings("ignore:.*peak")
@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_process_backends(backend):
    # Above a megabyte, joblib hands its workers read-only arrays.
    images = [np.tile(IMAGE, (22, 19)), IMAGE]
    for model in (ICMSegmenter(2, max_iter=2, random_state=0), GranulometrySampler(), HatFeatures()):
        method = "fit_predict" if hasattr(model, "predict") else "fit_transform"
        with joblib.parallel_config(backend=backend):
            result = getattr(clone(model).set_params(n_jobs=2), method)(images)
        assert_array_equal(result[-1], getattr(model, method)(images)[-1])


def test_a_clusters_cores_are_not_taken_for_threads():
    options = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=1, threads_per_worker=7, **options) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        counts = joblib.Parallel()(joblib.delayed(count_threads)(n_jobs) for n_jobs in (2, None, -1))
        assert counts == [2, 1, joblib.cpu_count()] and count_threads(2) == 2
    with joblib.parallel_config(n_jobs=3):
        assert count_threads(None) == 3


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("output", ["polars", "pandas"])
def test_data_frames_between_the_steps(output):
    union = make_union(AOCScaleSpace((0, 40)), PixelFeatures(np.sqrt, 0))
    model = PixelClassifier(make_pipeline(union, StandardScaler()), GaussianNB(), n_jobs=2)
    scribbles = np.where(IMAGE % 2, LABELS.astype(int), -1)
    expected = clone(model).fit(IMAGE, scribbles).predict_proba(IMAGE)
    with config_context(transform_output=output):
        assert_allclose(model.fit(IMAGE, scribbles).predict_proba(IMAGE), expected, atol=1e-9)
        assert model.score(IMAGE, scribbles) > 0.9
    assert_array_equal(model.estimator_.feature_names_in_, model.transformer_.get_feature_names_out())


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_sparse_step():
    binned = make_pipeline(AOCScaleSpace((0, 40)), KBinsDiscretizer(4, strategy="uniform"))
    model = PixelClassifier(
        make_union(binned, PixelFeatures(np.sqrt)), LogisticRegression(max_iter=500), None
    )
    assert np.mean(model.fit_predict(IMAGE, LABELS) == LABELS) > 0.95


def features(image):
    return np.dstack([image, gaussian_filter(image, 2)]).reshape(-1, 2)


class ListTaker(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        assert type(X) is list
        return np.vstack([features(image) for image in X])


@pytest.mark.parametrize(
    "foreign",
    [
        ListTaker(),
        FunctionTransformer(features),
        FunctionTransformer(lambda images: np.vstack([features(image) for image in images])),
        make_pipeline(FunctionTransformer(np.negative), FunctionTransformer(lambda image: features(-image))),
        make_union(AOCScaleSpace((0,)), FunctionTransformer(lambda image: features(image)[:, 1:])),
    ],
)
def test_a_foreign_transformer_does_not_depend_on_the_form_of_x(foreign):
    expected = GaussianNB().fit(features(IMAGE), LABELS.ravel()).predict_proba(features(IMAGE))
    for X, y in [(IMAGE, LABELS), ([IMAGE] * 2, [LABELS] * 2), (IMAGE[np.newaxis], LABELS[np.newaxis])]:
        model = PixelClassifier(foreign, GaussianNB(), None).fit(X, y)
        for result in (model.predict_proba(IMAGE), model.predict_proba([IMAGE[:9], IMAGE])[1]):
            assert_allclose(result.reshape(-1, 3), expected, atol=1e-9)


def test_a_foreign_step_before_ours_keeps_masks_and_may_drop_channels():
    colour = np.ma.masked_less(np.dstack([IMAGE] * 3), 64)
    grey = FunctionTransformer(lambda image: np.asarray(image)[..., 0])
    model = PixelClassifier(make_pipeline(grey, AOCScaleSpace((0, 40))), GaussianNB(), None).fit(
        colour, LABELS
    )
    expected = PixelClassifier(AOCScaleSpace((0, 40)), GaussianNB(), None).fit_predict(colour[..., 0], LABELS)
    assert model.predict(colour).tolist() == expected.tolist()
