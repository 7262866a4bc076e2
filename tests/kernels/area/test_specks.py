"""The filters at the smallest thresholds, alone and before a larger one."""

import numpy as np
import pytest

from sklearn_areascale import morphology
from sklearn_areascale.morphology._area import specks, tiles

from ...definitions import area_filter, assert_same_image


@pytest.mark.parametrize("tile_pixels", [40, 2**18])
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((2, 2), "u1"), ((300,), "i2"), ((37, 1, 31), "u1"), ((23, 19), "?"), ((7, 9, 8), ">f8")],
)
def test_in_tiles_and_in_place(shape, dtype, tile_pixels, monkeypatch):
    monkeypatch.setattr(tiles, "TILE_PIXELS", tile_pixels)
    monkeypatch.setattr("sklearn_areascale.morphology._area.cascade.has_many_specks", lambda *_: True)
    image = np.random.default_rng(0).integers(-3, 4, shape).clip(0 if dtype == "?" else -3).astype(dtype)
    for threshold in (2, 3, 4, 9):
        expected = area_filter(area_filter(image, threshold, 1), threshold, 1, closing=True)
        assert_same_image(morphology.area_open_close(image, threshold, n_jobs=2), expected)


@pytest.mark.parametrize("closing", [False, True])
def test_noise_has_many_specks_and_a_slope_has_none(closing):
    noise = np.random.default_rng(0).integers(0, 256, (200, 200), np.uint8)
    assert specks.has_many_specks(noise, closing)
    assert not specks.has_many_specks(np.tile(np.arange(200, dtype=np.uint8), (200, 1)), closing)
