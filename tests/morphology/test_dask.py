import collections
import weakref

import dask
import dask.array as da
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_areascale import AOCScaleSpace, HatFeatures, metrics, morphology
from sklearn_areascale.datasets import make_coins

from ..definitions import assert_same_image
from ..kernels.area.test_filters import orders, thresholds, tiles_of
from ..strategies import DTYPES, images


@st.composite
def chunkings(draw, shape):
    cuts = [sorted(draw(st.lists(st.integers(0, side), max_size=2))) for side in shape]
    return tuple(tuple(np.diff([0, *at, side]).tolist()) for at, side in zip(cuts, shape, strict=True))


@settings(max_examples=settings().max_examples // 2)
@given(
    images([dtype for dtype in DTYPES if dtype != "g"]).filter(lambda case: case[0].ndim < 4),
    st.lists(thresholds, min_size=1, max_size=2, unique=True),
    orders,
    st.sampled_from([1000, 6]),
    st.data(),
)
def test_any_chunking_gives_the_same_bits(case, scales, order, tile_pixels, choices):
    image, connectivity = case
    lazy = da.from_array(image, choices.draw(chunkings(image.shape)), asarray=False)
    with tiles_of(tile_pixels):
        actual = morphology.area_scale_space(lazy, scales, order, connectivity).compute(scheduler="sync")
    expected = morphology.area_scale_space(image, scales, order, connectivity)
    # Dask joins chunks in native byte order.
    actual = actual.astype(expected.dtype)
    assert_same_image(actual, expected)
    assert np.ma.getdata(actual).tobytes() == np.ma.getdata(expected).tobytes()


@pytest.mark.parametrize("surplus", [0, 1])
def test_a_component_that_snakes_through_every_chunk_is_counted_exactly(surplus):
    snake = np.zeros((41, 40), dtype=np.uint8)
    snake[::2] = snake[1::4, -1] = snake[3::4, 0] = 1
    opened = morphology.area_opening(da.from_array(snake, 7), int(snake.sum()) + surplus)
    np.testing.assert_array_equal(opened.compute(), 0 * snake if surplus else snake)


def test_chunks_are_neither_read_early_nor_held():
    image, alive, most = data.camera()[:128, :128], weakref.WeakValueDictionary(), collections.Counter()

    class Source:
        shape, dtype, ndim = image.shape, image.dtype, image.ndim

        def __getitem__(self, window):
            chunk = image[window].copy()
            if chunk.size:
                alive[id(chunk)] = chunk
                most["alive"] = max(most["alive"], len(alive))
            return chunk

    lazy = morphology.area_open_close(da.from_array(Source(), 16, name=False), 300)
    assert not most
    result = np.empty_like(image)
    da.store(lazy, result, scheduler="sync")
    np.testing.assert_array_equal(result, morphology.area_open_close(image, 300))
    assert 0 < most["alive"] <= 4


def test_what_cannot_be_lazy_says_what_to_do():
    lazy = da.zeros((8, 8), chunks=4)
    for function in [
        morphology.granulometry,
        morphology.object_scale,
        morphology.hat_scale_space,
        morphology.connected_top_hat,
        AOCScaleSpace().fit,
        AOCScaleSpace(image_shape=(-1,)).fit,
        lambda image: HatFeatures().fit([image]),
        lambda image: morphology.area_opening([image, image]),
        lambda image: AOCScaleSpace(image_shape=(-1,)).fit([image[0]]),
    ]:
        with pytest.raises(TypeError, match="crop that fits in memory"):
            function(lazy)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        morphology.area_opening(lazy[lazy[:, 0] > 0])
    with pytest.raises(ValueError, match="Rechunk"):
        morphology.area_opening(da.zeros((2**16, 2**16), chunks=-1))
    with pytest.raises(ValueError, match="masked_invalid"):
        morphology.area_opening(lazy * np.nan).compute()


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.mark.parametrize("persisted", [False, True])
def test_filters_run_on_a_cluster(client, persisted):
    image = data.coins()
    lazy = da.from_array(image, 128)
    with dask.config.set(scheduler=client):
        actual = morphology.area_close_open(lazy.persist() if persisted else lazy, 500, 2).compute()
    np.testing.assert_array_equal(actual, morphology.area_close_open(image, 500, 2))


def test_batches_and_searches_run_under_joblibs_dask_backend(client):
    scenes, labels = map(list, zip(*(make_coins(random_state=seed) for seed in range(4)), strict=True))
    search = GridSearchCV(
        make_pipeline(AOCScaleSpace(), KMeans(3, n_init=3, random_state=0)),
        {"aocscalespace__scales": [(0,), (0, 100, 500)]},
        scoring=metrics.clustering_accuracy_scorer,
        cv=2,
        n_jobs=2,
    )
    with joblib.parallel_config(backend="dask", client=client):
        batches = [kind(n_jobs=2).fit_transform(scenes) for kind in (AOCScaleSpace, HatFeatures)]
        search.fit(scenes, labels)
    assert any(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    for batch, kind in zip(batches, (AOCScaleSpace, HatFeatures), strict=True):
        np.testing.assert_array_equal(batch, kind().fit_transform(scenes))
    assert search.best_params_ == {"aocscalespace__scales": (0, 100, 500)}
