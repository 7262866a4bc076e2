"""Objects of large images: tiles against the whole image, and Dask against memory."""

import os
import subprocess
import sys
from importlib.util import find_spec
from types import SimpleNamespace

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage
from skimage.measure import label

from sklearn_areascale import ObjectSegmenter, SizeSegmenter
from sklearn_areascale._core.channels import split_channels
from sklearn_areascale._sizes import tiles
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import object_f1

pytestmark = pytest.mark.filterwarnings("error")
IMAGE, SIZES = make_coins((260, 300), areas=(80, 350), counts=(60, 35), random_state=0)
CORNER = np.s_[:130, :150]
SHAPES = pytest.mark.parametrize("shape", [(40_000,), (300, 410), (3, 9000), (60, 70, 50)], ids=str)


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(tiles, "TILE_PIXELS", 2**14)


def in_tiles(find, array, max_width):
    image, tiling = split_channels(array, None), tiles.Tiling(array.shape, max_width)
    assert len(tiling.tiles) > 1
    offers = [
        tiles.offer(find, tiling.core(tile), tiling.frame(tile), array.shape, image.crop(tiling.frame(tile)))
        for tile in tiling.tiles
    ]
    (blocks, scores), labels = tiles.assemble(tiling, offers, None), np.empty(array.shape, int)
    for tile, block in zip(tiling.tiles, blocks, strict=True):
        labels[tiling.core(tile)] = block
    return labels, scores


def components(image):
    """Each has its area as its score."""
    labels = ndimage.label(np.ma.filled(image.to_array(None), 0))[0]
    return SimpleNamespace(labels=labels, scores=np.float32(np.bincount(labels.ravel())[1:]))


def blobs(shape):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 1.2)
    return noise > np.quantile(noise, 0.94)


@SHAPES
def test_tiles_give_the_components_of_the_whole(shape):
    mask = np.random.default_rng(1).random(shape) < 0.02
    array = np.ma.MaskedArray(blobs(shape), mask)
    whole = components(split_channels(array, None))
    labels, scores = in_tiles(components, array, tiles.widths_of(whole.labels))
    assert_array_equal(labels, np.where(mask, -1, whole.labels))
    assert_array_equal(scores, whole.scores)


def test_tiles_that_disagree_on_outlines_give_each_object_once():
    truth, rng = ndimage.label(SIZES)[0], np.random.default_rng(0)

    def unsteady(image):
        found = components(image)
        found.labels = ndimage.grey_dilation(found.labels, rng.integers(1, 4, 2))
        return found

    labels, scores = in_tiles(unsteady, SIZES, tiles.widths_of(truth) + 6)
    assert object_f1(truth, labels) == 1 and len(scores) == truth.max()
    assert_array_equal(labels, label(labels))


def test_an_object_that_is_too_wide_gives_a_warning():
    line = np.zeros((200, 400), bool)
    line[50] = True
    with pytest.warns(UserWarning, match="wider than max_width_"):
        in_tiles(components, line, np.array([20, 20]))


@pytest.mark.parametrize("y", [None, SIZES[CORNER] > 0], ids=["untaught", "taught"])
def test_chunks_and_threads_change_nothing(y, capsys):
    finder = ObjectSegmenter().fit(IMAGE[CORNER], y)
    labels, scores = finder.predict(IMAGE, return_scores=True)
    assert object_f1(SIZES > 0, labels) == 1
    assert_array_equal(labels, label(labels))
    assert_array_equal(finder.set_params(n_jobs=2, verbose=True).predict(IMAGE), labels)
    assert "6/6" in capsys.readouterr().err
    for chunks in ((37, 300), 128):
        image = da.from_array(IMAGE, chunks)
        lazy = finder.predict(image, return_scores=True)
        assert lazy[0].chunks == image.chunks and lazy[0].dtype == np.int32
        for got, expected in zip(da.compute(*lazy), (labels, scores), strict=True):
            assert_array_equal(got, expected)


def test_a_large_image_teaches_from_the_tiles_that_have_labels():
    y = np.full(IMAGE.shape, -1)
    y[:100, :100] = ndimage.label(SIZES == 1)[0][:100, :100]
    assert ObjectSegmenter().fit(IMAGE, y).score(IMAGE, SIZES == 1) > 0.95


def test_sizes_of_a_masked_stack_with_channels():
    mask = np.indices(IMAGE.shape).sum(axis=0) < 90
    colour = np.ma.MaskedArray(np.dstack([IMAGE, 255 - IMAGE]), np.dstack([mask, 0 * mask]))
    segmenter = SizeSegmenter(channel_axis=-1).fit(colour[CORNER])
    for method in (segmenter.predict, segmenter.predict_objects):
        lazy, expected = method(da.from_array(colour[None], (1, 100, 90, 1), asarray=False)), method(colour)
        assert_array_equal(lazy.compute()[0].mask, mask)
        assert_array_equal(lazy.compute()[0].filled(-1), expected.data)
    assert np.mean(segmenter.predict(colour) == SIZES) > 0.98


@pytest.mark.skipif(not find_spec("dask.array._array_expr"), reason="this Dask has no query planning")
def test_under_query_planning():
    code = f"""
import {__name__} as test
test.tiles.TILE_PIXELS = 2**14
finder = test.ObjectSegmenter().fit(test.IMAGE[test.CORNER])
labels, scores = finder.predict(test.da.from_array(test.IMAGE, 90), return_scores=True)
assert labels.max().compute() == len(scores.compute()) == 95
"""
    settings = {**os.environ, "DASK_ARRAY__QUERY_PLANNING": "True"}
    result = subprocess.run([sys.executable, "-c", code], env=settings, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_nothing_is_read_until_it_is_computed_and_the_model_is_kept():
    def unreadable(block):
        raise OSError("read")

    finder = ObjectSegmenter().fit(IMAGE[CORNER])
    failing = finder.predict(da.from_array(IMAGE, 100).map_blocks(unreadable, meta=IMAGE[:0, :0]))
    with pytest.raises(OSError, match="read"):
        failing.compute()
    lazy, expected = finder.predict(da.from_array(IMAGE[CORNER])), finder.predict(IMAGE[CORNER])
    finder.fit(255 - IMAGE[CORNER])
    assert_array_equal(lazy.compute(), expected)


def test_lazy_input_is_checked_as_any_other():
    finder = ObjectSegmenter(channel_axis=0).fit(IMAGE[None, *CORNER])
    with pytest.raises(ValueError, match="2 channels"):
        finder.predict(da.zeros((2, 50, 50)))
    with pytest.raises(ValueError, match="NaN"):
        finder.predict(da.full((1, 50, 50), np.nan)).compute()
    with pytest.raises(TypeError, match="Pass a crop"):
        finder.fit(da.zeros((1, 50, 50)))
