from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklearn_areascale import morphology
from sklearn_areascale.morphology._area import cascade as _cascade
from sklearn_areascale.morphology._area import tiles as _tiles
from sklearn_areascale.morphology._area.seams import Layers, Summary, merge_summaries
from sklearn_areascale.morphology._hills import Face, Links

from ...definitions import area_filter, assert_same_image, cascade
from ...strategies import images

thresholds = st.one_of(st.integers(0, 12), st.integers(0, 140))
scale_sets = st.lists(thresholds, min_size=1, max_size=5, unique=True)
orders = st.sampled_from(["open-close", "close-open"])


def tiles_of(n_pixels):
    return mock.patch.object(_tiles, "TILE_PIXELS", n_pixels)


@given(images(), thresholds)
def test_filters_equal_their_definitions(case, threshold):
    image, connectivity = case
    opened = area_filter(image, threshold, connectivity)
    closed = area_filter(image, threshold, connectivity, closing=True)
    for function, expected in [
        (morphology.area_opening, opened),
        (morphology.area_closing, closed),
        (morphology.area_open_close, area_filter(opened, threshold, connectivity, closing=True)),
        (morphology.area_close_open, area_filter(closed, threshold, connectivity)),
    ]:
        assert_same_image(function(image, threshold, connectivity), expected)


@given(images(), thresholds, st.booleans(), st.integers(1, 30), st.sampled_from([1, 3]))
def test_tiles_and_threads_change_nothing(case, threshold, closing, tile_pixels, n_jobs):
    image, connectivity = case
    function = morphology.area_closing if closing else morphology.area_opening
    with tiles_of(tile_pixels):
        actual = function(image, threshold, connectivity, n_jobs=n_jobs)
    assert_same_image(actual, area_filter(image, threshold, connectivity, closing))


@given(images(), scale_sets, orders, st.integers(0, 10))
def test_cascade_equals_its_definition_wherever_it_moves_to_zones(case, scales, order, n_on_zones):
    image, connectivity = case
    with mock.patch.object(_cascade, "_zones_pay", lambda image, done, n_filters, _: n_filters <= n_on_zones):
        space = morphology.area_scale_space(image, scales, order, connectivity)
    for actual, expected in zip(space, cascade(image, scales, connectivity, order), strict=True):
        assert_same_image(actual, expected)


@given(images(dtypes=["f2", "f4", "f8", ">f8"], masks=False), scale_sets, st.sampled_from([1, -1]))
def test_every_output_has_the_bits_of_an_input(case, scales, sign):
    image = (case[0] * sign).astype(case[0].dtype)
    bits = f"u{image.itemsize}"
    for result in morphology.area_scale_space(image, scales, connectivity=case[1]):
        assert np.isin(result.view(bits), image.view(bits)).all()
        np.testing.assert_array_equal(result.view(bits)[result == image], image.view(bits)[result == image])


@pytest.mark.parametrize("tile_pixels", [1500, 2**18])
@pytest.mark.parametrize("shape", [(9000,), (70, 90), (5, 30, 40)])
def test_runs_count_as_their_pixels(shape, tile_pixels):
    """Most runs have a few pixels, and the first is longer than one layer can hold."""
    rng, size = np.random.default_rng(0), np.prod(shape)
    lengths = [2500, *rng.integers(1, 9, size)]
    image = np.repeat(rng.integers(0, 6, size + 1, np.uint8), lengths)[:size].reshape(shape)
    for threshold in (9, 2500, 2600, size + 1):
        with tiles_of(tile_pixels):
            assert_same_image(morphology.area_opening(image, threshold), area_filter(image, threshold))


def test_a_level_of_many_single_pixels_is_counted_in_full():
    image = np.random.default_rng(0).integers(0, 5, (70, 90), np.uint8)
    for threshold in (9, 700):
        assert_same_image(morphology.area_opening(image, threshold, 2), area_filter(image, threshold, 2))


def test_areas_beyond_32_bits_add_up_across_a_seam():
    def half(side):
        """A block of three billion pixels at level 9, on a floor of as many at level 1."""
        layers = Layers(np.array([9, 1], np.uint8), np.zeros(2, np.int32), np.full(2, 3 * 10**9))
        no_links = Links(np.empty(0, np.uint8), np.empty((0, 2), np.int32))
        return Summary(1, layers, no_links, {side: Face(np.array([9], np.uint8), np.zeros(1, np.int32))})

    for threshold, level in [(6 * 10**9, 9), (6 * 10**9 + 1, 1)]:
        cutoffs, _ = merge_summaries([half((0, -1)), half((0, 0))], (2,), 1, threshold, [])
        assert [cutoff.levels.tolist() for cutoff in cutoffs] == [[level], [level]]
