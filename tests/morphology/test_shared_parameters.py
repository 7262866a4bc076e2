"""`connectivity`, `spacing` and `n_jobs` mean the same in every function that has them."""

import inspect
from decimal import Decimal

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data

from sklearn_areascale import morphology as m
from sklearn_areascale._core import threads
from sklearn_areascale.morphology._area import tiles
from sklearn_areascale.morphology._tree import build

IMAGE = data.coins()[20:120, :130]
AREA_FILTERS = [m.area_opening, m.area_closing, m.area_open_close, m.area_close_open]
FUNCTIONS = [name for name in m.__all__ if name.islower()]
WITHOUT = {
    "connectivity": {"split_objects", "tree_of_shapes", "grain_filter"},
    "spacing": {"granulometry", "connected_top_hat", "connected_bottom_hat", "iter_hats"},
    "n_jobs": {"granulometry", "split_objects", "tree_of_shapes", "grain_filter"},
}


def having(parameter):
    return [name for name in FUNCTIONS if name not in WITHOUT[parameter]]


def call(name, **options):
    """A function's result on the image, as an array."""
    result = getattr(m, name)(IMAGE, *[(0, 9, 90)] * (name == "area_scale_space"), **options)
    if name == "iter_hats":
        return next(result)
    if name == "hat_scale_space":
        return result.entry_map()
    return result.node_map if isinstance(result, m.ComponentTree) else result


@pytest.mark.parametrize("parameter", WITHOUT)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_siblings_have_the_same_parameters(name, parameter):
    found = inspect.signature(getattr(m, name)).parameters.get(parameter)
    if name in WITHOUT[parameter]:
        assert found is None
    elif parameter == "connectivity":
        assert found.default == 1
    else:
        assert found.default is None and found.kind == found.KEYWORD_ONLY


@pytest.mark.parametrize("name", having("n_jobs"))
def test_threads_are_used_and_change_nothing(name, monkeypatch):
    expected, pools, pool = call(name), [], threads.ThreadPoolExecutor
    monkeypatch.setattr(build, "STRIP_PIXELS", 2**11)
    monkeypatch.setattr(tiles, "TILE_PIXELS", 2**11)
    monkeypatch.setattr(threads, "ThreadPoolExecutor", lambda count, **_: pools.append(count) or pool(count))
    assert_array_equal(call(name, n_jobs=3), expected)
    assert set(pools) == {3}
    with pytest.raises(ValueError, match="n_jobs"):
        call(name, n_jobs=0)


@pytest.mark.parametrize("name", having("spacing"))
def test_spacing_is_checked_and_defaults_to_one(name):
    assert_array_equal(call(name, spacing=1), call(name))
    for spacing in (0, np.nan, (1, 1, 1)):
        with pytest.raises(ValueError, match="spacing"):
            call(name, spacing=spacing)


@pytest.mark.parametrize("wrap", [np.asarray, lambda image: da.from_array(image, 60)], ids=["numpy", "dask"])
def test_areas_are_physical(wrap):
    for function in AREA_FILTERS:
        assert_array_equal(function(wrap(IMAGE), 3, 2, spacing=(0.2, 0.5)), function(IMAGE, 30, 2))
    # 0.41 and 0.45 both round up to 5 pixels.
    space = m.area_scale_space(wrap(IMAGE), iter([3, 0, 0.41, 0.45]), "close-open", 2, spacing=(0.2, 0.5))
    assert_array_equal(space, m.area_scale_space(IMAGE, [30, 0, 5], "close-open", 2)[[0, 1, 2, 2]])


@pytest.mark.parametrize("side", ["0.1", "0.3", "0.7", "1.1", "3e-7", "1e9"])
@pytest.mark.parametrize(("function", "power"), [(m.area_opening, 3), (m.diameter_opening, 1)])
def test_an_object_of_exactly_the_threshold_stays(function, power, side):
    for length in range(1, 40):
        rod = np.pad(np.ones((1, 1, length), np.uint8), 1)
        size = float(length * Decimal(side) ** power)
        assert_array_equal(function(rod, size, spacing=float(side)), rod)
        assert not function(rod, size * (1 + 1e-9), spacing=float(side)).any()


@pytest.mark.parametrize(("threshold", "spacing"), [(np.inf, 0.5), (1, 1e-200)])
def test_a_physical_threshold_may_exceed_any_image(threshold, spacing):
    assert (m.area_opening(IMAGE, threshold, spacing=spacing) == IMAGE.min()).all()


def test_long_pixels_measure_like_repeated_ones():
    stretched, spacing = IMAGE.repeat(3, axis=1), (1, 3)
    for function in (m.diameter_opening, m.diameter_closing):
        assert_array_equal(function(IMAGE, 7, spacing=spacing), function(stretched, 7)[:, ::3])
    assert_array_equal(m.object_scale(IMAGE, spacing=spacing), np.array(m.object_scale(stretched))[..., ::3])
    # Repeating pixels would turn slopes into plateaus, and so add hats. A binary image has no slopes.
    actual, expected = m.hat_scale_space(IMAGE > 120, spacing=spacing), m.hat_scale_space(stretched > 120)
    for name in ("area", "perimeter", "complexity", "compactness", "inertia"):
        assert_allclose(getattr(actual, name), getattr(expected, name))


def test_spacing_leaves_the_heights_of_hats_alone():
    actual, expected = m.hat_scale_space(IMAGE, spacing=(0.2, 0.7)), m.hat_scale_space(IMAGE)
    for name in ("mean_height", "entropy", "base", "top", "parent"):
        assert_array_equal(getattr(actual, name), getattr(expected, name))
