"""Features that are defined on windows: the fade, and that neither threads, chunks nor disks change them."""

import itertools
import os
import subprocess
import sys
import tracemalloc
from functools import partial
from importlib.util import find_spec

import dask
import dask.array as da
import numpy as np
import pytest
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import uniform_filter
from skimage import data
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_areascale import AOCScaleSpace, ChannelTransformer, PixelClassifier, PixelFeatures
from sklearn_areascale._pixels import windows
from sklearn_areascale._pixels.contract import OwnRows
from sklearn_areascale._pixels.windows import Grid
from tests.definitions import assert_same_image

IMAGE = data.camera()[100:210, 180:305]
SCRIBBLES = np.zeros(IMAGE.shape, np.uint8)
SCRIBBLES[::9, ::7] = 1 + IMAGE[::9, ::7] // 86
SCRIBBLES[40:, 60:] = 0


def shrink_blocks(setattr):
    """Blocks of 32 x 32 with a fade of 4, so that small images have seams."""
    setattr(windows, "BLOCK_PIXELS", 2**10)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    shrink_blocks(monkeypatch.setattr)
    with dask.config.set(scheduler="synchronous"):
        yield


def with_mean(image):
    """Its last feature differs in every window."""
    grey = image if image.ndim < 3 else image[..., 0]
    return np.stack([uniform_filter(grey.astype(float), 3), np.full(grey.shape, grey.mean())], axis=-1)


def window_mean(image):
    return np.full(image.shape, image.mean())


def model(transformer=None, **options):
    return PixelClassifier(transformer or PixelFeatures(with_mean, 3), GaussianNB(), 0, **options)


class Watched:
    """An array on disk, as far as slicing goes, that marks what is read."""

    def __init__(self, array):
        self.array, self.read = array, np.zeros(array.shape, bool)
        self.shape, self.dtype, self.ndim, self.chunks = array.shape, array.dtype, array.ndim, None

    def __getitem__(self, box):
        self.read[box] = True
        return self.array[box]


def test_the_real_grid(monkeypatch):
    monkeypatch.undo()
    assert Grid((512, 767)).edges == [[0, 512], [0, 767]]
    assert Grid((768, 1600)).edges == [[0, 512, 768], [0, 512, 1024, 1600]]


@pytest.mark.parametrize("shape", [(3000,), (70, 100), (22, 9, 31)])
def test_rows_are_the_windows_weighted_by_a_linear_fade(shape):
    image, grid, margin = np.random.default_rng(0).random(shape).cumsum(axis=0), Grid(shape), 2
    expected = np.zeros(shape)
    for position in itertools.product(*(range(len(edges) - 1) for edges in grid.edges)):
        weights, window = np.ones(()), []
        for at, edges in zip(position, grid.edges, strict=True):
            centres, (start, stop) = np.arange(edges[-1]) + 0.5, edges[at : at + 2]
            rising = np.clip((centres - start) / grid.fade, 0, 1) if start else 1
            weights = np.multiply.outer(weights, rising - np.clip((centres - stop) / grid.fade, 0, 1))
            window.append(slice(max(start - margin, 0), stop + grid.fade + margin))
        expected += weights * image[tuple(window)].mean()
    assert len(np.unique(expected)) > 5
    assert_allclose(PixelFeatures(window_mean, margin).fit_transform([image])[:, 0], expected.ravel(), 1e-6)


def test_a_local_feature_is_the_same_as_on_the_whole_image():
    function = partial(uniform_filter, size=7)
    assert_array_equal(PixelFeatures(function, 3).fit_transform(IMAGE)[:, 0], function(IMAGE).ravel())
    assert not np.array_equal(PixelFeatures(function, 1).fit_transform(IMAGE)[:, 0], function(IMAGE).ravel())


def test_each_window_is_described_once_and_only_if_it_is_needed():
    shapes = []
    fitted = model(PixelFeatures(lambda image: shapes.append(image.shape) or with_mean(image), 3))
    fitted.fit(IMAGE, SCRIBBLES)
    shapes.clear()
    fitted.predict(IMAGE)
    assert len(shapes) == 3 * 4
    for (row, column), n_windows in [((40, 40), 1), ((33, 40), 2), ((33, 33), 4)]:
        shapes.clear()
        fitted.score(IMAGE, np.pad([[1]], [(row, 109 - row), (column, 124 - column)]))
        assert len(shapes) == n_windows


@pytest.mark.parametrize("masked", [False, True])
def test_fit_and_predict_see_the_rows_of_transform(masked):
    image = np.ma.masked_inside(IMAGE, 60, 110) if masked else IMAGE
    valid = ~np.ma.getmaskarray(image)
    union = make_union(PixelFeatures(with_mean, 3), AOCScaleSpace((20,)), PixelFeatures(window_mean, 9))
    rows, labels = union.fit_transform(image), SCRIBBLES[valid]
    expected = GaussianNB().fit(rows[labels > 0], labels[labels > 0]).predict_proba(rows)
    results = [model(union, n_jobs=n_jobs).fit(image, SCRIBBLES).predict_proba(image) for n_jobs in (1, 3)]
    assert_allclose(results[0][valid], expected, atol=1e-12)
    assert_same_image(*results)


def check_lazy_cases():
    colour = np.ma.masked_greater(np.dstack([IMAGE, IMAGE[::-1], IMAGE.T[:110, :1] + 0 * IMAGE]), 240)
    reduced = make_pipeline(ChannelTransformer(PCA(2)), PixelFeatures(with_mean, 3), StandardScaler())
    for transformer, image, new, chunks in [
        (None, IMAGE, np.tile(IMAGE, (2, 3)), (50, 70)),
        (None, IMAGE, IMAGE / 255, (110, 17)),
        (make_union(PixelFeatures(with_mean, 3), AOCScaleSpace((0, 9))), IMAGE, IMAGE.astype("u2") * 257, 70),
        (reduced, colour, colour, (40, 60, 1)),
    ]:
        eager = model(transformer).fit(image, SCRIBBLES)
        lazy = model(transformer).fit(
            da.from_array(image, chunks, asarray=False), da.from_array(SCRIBBLES, 45)
        )
        assert_array_equal(lazy.estimator_.theta_.round(8), eager.estimator_.theta_.round(8))
        result = eager.predict_proba(da.from_array(new, chunks, asarray=False))
        assert_same_image(result.compute(), eager.predict_proba(new))


def test_chunks_change_no_bit():
    check_lazy_cases()


@pytest.mark.skipif(not find_spec("dask.array._array_expr"), reason="this Dask has no query planning")
def test_under_query_planning():
    code = f"import {__name__} as test; test.shrink_blocks(setattr); test.check_lazy_cases()"
    settings = {**os.environ, "DASK_ARRAY__QUERY_PLANNING": "True", "DASK_SCHEDULER": "synchronous"}
    result = subprocess.run([sys.executable, "-c", code], env=settings, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "wrap", [lambda array: array, partial(da.from_array, chunks=8)], ids=["disk", "dask"]
)
def test_fit_reads_only_the_windows_that_hold_labels(wrap):
    image, labels, weights = Watched(np.tile(IMAGE, (3, 3))), *np.zeros((2, 330, 375), np.uint8)
    labels[40:44, 40:60], labels[200, 192:200] = 1, 2
    weights += np.arange(375, dtype=np.uint8) // 8
    lazy = model().fit(wrap(image), labels, sample_weight=weights)
    eager = model().fit(image.array, labels, sample_weight=weights)
    assert_array_equal(lazy.estimator_.theta_, eager.estimator_.theta_)
    assert 0 < image.read.mean() < 0.06
    assert lazy.score(da.from_array(image.array, 99), labels) == eager.score(image.array, labels)


def test_a_zarr_stack_with_zarr_labels():
    stack, maps = np.stack([IMAGE, IMAGE[::-1]]), np.stack([SCRIBBLES, SCRIBBLES[::-1]])
    lazy, eager = model().fit(zarr.array(stack), zarr.array(maps), [1, 3]), model().fit(stack, maps, [1, 3])
    assert_array_equal(lazy.estimator_.theta_, eager.estimator_.theta_)
    assert_array_equal(lazy.predict(zarr.array(stack)), eager.predict(stack))


def test_a_lazy_result_is_the_first_models():
    fitted = model().fit(IMAGE, SCRIBBLES)
    expected, lazy = fitted.predict(IMAGE), fitted.predict(da.from_array(IMAGE, 60))
    fitted.estimator_.theta_[:] = 0
    fitted.fit(IMAGE, SCRIBBLES * 2)
    assert_array_equal(lazy.compute(), expected)


def test_a_function_without_a_margin_refuses_dask():
    with pytest.raises(TypeError, match="Set its margin"):
        model(PixelFeatures(with_mean)).fit(IMAGE, SCRIBBLES).predict(da.from_array(IMAGE))


def test_each_group_of_tiles_is_read_without_the_others(monkeypatch):
    tiles = list(np.random.default_rng(0).integers(0, 255, (12, 128, 128), dtype="u1"))
    model = PixelClassifier(AOCScaleSpace((0,)), KMeans(2, random_state=0)).fit(tiles[0])
    expected, table, counts = [model.predict(tile) for tile in tiles], OwnRows.table, []
    monkeypatch.setattr(OwnRows, "table", lambda *given: counts.append(len(given[1])) or table(*given))
    assert_array_equal(model.predict(tiles), expected)
    assert len(counts) > 1 and sum(counts) == len(tiles)


def test_no_table_of_all_pixels_is_built(monkeypatch):
    monkeypatch.setattr(windows, "BLOCK_PIXELS", 2**12)
    image, labels = data.camera(), np.pad(SCRIBBLES, [(0, 402), (0, 387)])
    wide = PixelFeatures(lambda image: np.repeat(image[..., np.newaxis], 100, -1), 2)
    union = make_union(wide, AOCScaleSpace((9,), dtype="f4"))
    fitted = PixelClassifier(union, DecisionTreeClassifier(), 0)
    tracemalloc.start()
    fitted.fit(image, labels).predict(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60 * image.size
