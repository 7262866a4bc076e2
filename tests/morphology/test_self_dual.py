"""The tree of shapes as users reach it: its limits, the estimators, and Ctrl-C."""

import signal
import sys
import tracemalloc

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from skimage import data
from sklearn.naive_bayes import GaussianNB

from sklearn_areascale import AOCScaleSpace, PixelClassifier
from sklearn_areascale._kernels.tree.depths import find_depths
from sklearn_areascale.morphology import area_scale_space, grain_filter, tree_of_shapes

IMAGE = data.coins()[20:120, :130]


def test_the_estimators_columns_are_grain_filters_of_each_channel():
    colour = np.ma.masked_equal(np.dstack([IMAGE, 255 - IMAGE]), 255)
    table = AOCScaleSpace((40, 0, 5), "self-dual", spacing=0.5, channel_axis=-1).fit_transform([colour])
    grey = np.ma.MaskedArray(IMAGE, np.ma.getmaskarray(colour).any(axis=-1))
    expected = np.column_stack([grain_filter(grey, area).compressed() for area in (160, 0, 20)])
    assert_array_equal(table, np.hstack([expected, 255 - expected]))


def test_a_classifier_sees_the_negative_as_it_sees_the_image():
    model, labels = PixelClassifier(AOCScaleSpace(order="self-dual"), GaussianNB()), IMAGE > 120
    assert_array_equal(model.fit_predict(~IMAGE, labels), model.fit_predict(IMAGE, labels))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tree_of_shapes(np.zeros((2, 2, 2, 2))), "up to 3 dimensions"),
        (lambda: tree_of_shapes([[0, np.nan]]), "NaN"),
        (lambda: grain_filter(da.from_array(IMAGE)), "refuses a Dask array"),
        (lambda: area_scale_space(IMAGE, [4], "self-dual", 2), "needs connectivity=1"),
        (lambda: AOCScaleSpace(order="self-dual", connectivity=2).fit(IMAGE), "needs connectivity=1"),
        (
            lambda: PixelClassifier(AOCScaleSpace(order="self-dual")).fit(da.from_array(IMAGE), IMAGE > 9),
            "refuses a Dask array",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("shape", [(2**30,), (23200, 23200), (650, 650, 650)])
@pytest.mark.parametrize(
    "function",
    [
        tree_of_shapes,
        lambda image: grain_filter(xr.DataArray(image)),
        lambda image: area_scale_space(xr.DataArray(image), [4], "self-dual"),
        lambda image: AOCScaleSpace(order="self-dual").fit([image]),
    ],
)
def test_too_large_a_grid_is_refused_before_anything_is_allocated(function, shape):
    function(np.zeros((5,) * len(shape)))
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="too large for the tree of shapes"):
            function(np.broadcast_to(np.float32(0), shape))
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's timers")
def test_the_front_runs_signal_handlers_as_it_moves():
    order = np.arange(1502**2, dtype=np.int32).reshape(1502, 1502)[1:-1, 1:-1].ravel()
    order, levels, calls = np.random.default_rng(0).permutation(order), np.arange(1500**2, dtype="u4"), []
    previous = signal.signal(signal.SIGVTALRM, lambda _, frame: calls.append(frame.f_code.co_filename))
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.001, 0.001)
    try:
        find_depths(levels, order, (1502, 1502), 0, True)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    # Signals that wait are handled as one.
    assert calls.count(__file__) >= 6
