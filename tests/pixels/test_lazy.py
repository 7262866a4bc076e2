import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import FeatureUnion, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_areascale import AOCScaleSpace, FuzzyCMeans, GranulometrySampler, ICMSegmenter, PixelClassifier
from sklearn_areascale.datasets import make_coins
from tests.definitions import assert_same_image

IMAGE, LABELS = make_coins((30, 34), areas=(20, 70), counts=2, random_state=0)
SCALES = (40, 0)


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def fuzzy(transformer):
    return PixelClassifier(transformer, FuzzyCMeans(3, n_init=1, random_state=0))


def refuse_to_compute(*args, **kwargs):
    raise AssertionError("The array was computed.")


def assert_lazy_equals_eager(model, image, chunks, method="predict"):
    with dask.config.set(scheduler=refuse_to_compute):
        lazy = getattr(model, method)(da.from_array(image, chunks))
    expected = getattr(model, method)(image)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert_same_image(lazy.compute(), expected)


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_fit_on_a_crop_and_label_the_whole(method, dtype):
    model = fuzzy(AOCScaleSpace(SCALES, order="close-open", connectivity=2)).fit(IMAGE[:20].astype(dtype))
    assert_lazy_equals_eager(model, IMAGE.astype(dtype), (11, 20), method)


def test_learnt_scales():
    assert_lazy_equals_eager(fuzzy(GranulometrySampler(3)).fit(IMAGE), IMAGE, 17)


@pytest.mark.parametrize("estimator", [KMeans(3, random_state=0), AgglomerativeClustering(3)])
def test_other_clusterers(estimator):
    assert_lazy_equals_eager(PixelClassifier(AOCScaleSpace(SCALES), estimator).fit(IMAGE), IMAGE, 17)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("output", ["default", "pandas"])
def test_unions_and_pipelines(output):
    scaled = make_pipeline(AOCScaleSpace((30,)), FunctionTransformer(np.log1p), StandardScaler())
    parts = [("a", scaled), ("b", "drop"), ("c", AOCScaleSpace((0, 5), connectivity=2))]
    union = FeatureUnion(parts, transformer_weights={"c": 0.01}).set_output(transform=output)
    model = PixelClassifier(union, LogisticRegression(), None).fit(IMAGE, LABELS)
    assert_allclose(model.predict_proba(da.from_array(IMAGE, 17)).compute(), model.predict_proba(IMAGE))


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
@pytest.mark.parametrize("names", [np.array([0, 1, 2], "u1"), np.array(["a", "b", "c"])])
def test_masks_channels_and_label_types(method, names):
    mask = np.zeros((*IMAGE.shape, 2), dtype=bool)
    # A whole chunk in one channel, and a line through the coins in the other.
    mask[:15, :17, 0] = mask[20, :, 1] = True
    colour = np.ma.array(np.dstack([IMAGE, IMAGE[::-1]]), mask=mask)
    model = PixelClassifier(AOCScaleSpace(SCALES, channel_axis=-1), DecisionTreeClassifier(max_depth=5), None)
    assert_lazy_equals_eager(model.fit(colour, names[LABELS]), colour, (15, 17, 1), method)


def test_stacks_and_volumes():
    stack = np.stack([IMAGE, IMAGE[::-1]])
    assert_lazy_equals_eager(fuzzy(AOCScaleSpace(SCALES)).fit(IMAGE), stack, (1, 15, 34))
    model = fuzzy(AOCScaleSpace(SCALES)).fit([stack])
    (lazy,) = model.predict([da.from_array(stack, (1, 15, 34))])
    assert_same_image(lazy.compute(), model.predict([stack])[0])
    assert_same_image(model.predict(da.from_array(stack)).compute(), lazy.compute())


def test_on_a_cluster():
    model = fuzzy(AOCScaleSpace(SCALES)).fit(IMAGE)
    options = {
        "processes": False,
        "protocol": "tcp://",
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        labels = client.compute(model.predict(da.from_array(IMAGE, 17))).result()
    assert_same_image(labels, model.predict(IMAGE))


@pytest.mark.parametrize(
    "transformer",
    [
        FunctionTransformer(lambda image: image.reshape(-1, 1)),
        make_pipeline(FunctionTransformer(np.flipud), AOCScaleSpace()),
        make_pipeline(AOCScaleSpace(), make_union(FunctionTransformer(lambda rows: rows - rows.mean()))),
    ],
)
def test_steps_that_chunks_would_change_are_refused(transformer):
    with pytest.raises(TypeError, match="FunctionTransformer might give other results on chunks"):
        fuzzy(transformer).fit(IMAGE).predict(da.from_array(IMAGE, 17))


def test_nothing_else_loads_a_dask_array():
    model, lazy = fuzzy(AOCScaleSpace()).fit(IMAGE), da.from_array(IMAGE, 17)
    classifier = PixelClassifier(AOCScaleSpace(), LogisticRegression())
    calls = [
        (model.fit, lazy),
        (model.score, IMAGE, lazy),
        (model.score, [IMAGE], [lazy]),
        (model.fit, IMAGE, None, lazy),
        (classifier.fit, IMAGE, lazy),
        (ICMSegmenter().fit, lazy),
    ]
    with dask.config.set(scheduler=refuse_to_compute):
        for method, *arguments in calls:
            with pytest.raises(TypeError, match="Dask"):
                method(*arguments)
        with pytest.raises(ValueError, match="channel_axis"):
            model.predict(da.dstack([lazy] * 3))
