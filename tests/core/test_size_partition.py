"""Size classes beside outliers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_areascale._core.size_partition import find_size_classes, partition_sizes

pytestmark = pytest.mark.filterwarnings("error")


def modes(seed, sigma, counts):
    rng = np.random.default_rng(seed)
    return [rng.lognormal(np.log(area), sigma, count) for area, count in counts.items()]


def assert_parted(groups, strays=()):
    thresholds, are_distinct = find_size_classes(np.concatenate([*groups, strays]), len(groups))
    assert are_distinct
    assert [set(np.digitize(group, thresholds)) for group in groups] == [{n} for n in range(len(groups))]


@pytest.mark.parametrize("strays", [[9], [9, 9, 9], [4, 9, 9, 12, 20], [5e4], [4, 9, 3e4, 9e4]], ids=str)
@pytest.mark.parametrize("counts", [(50, 50), (90, 10), (15, 15)], ids=str)
@pytest.mark.parametrize("sigma", [0, 0.1])
def test_strays_take_no_class_from_two_modes(strays, counts, sigma):
    assert_parted(modes(0, sigma, dict(zip((290, 670), counts, strict=True))), strays)


def test_a_stray_between_modes_takes_no_class():
    assert_parted(modes(0, 0.1, {10: 50, 5000: 50, 9000: 50}), [200])


@pytest.mark.parametrize("counts", [(20, 1), (1, 20), (500, 5), (5, 500), (1, 1)], ids=str)
@pytest.mark.parametrize("sigma", [0, 0.1, 0.3])
@pytest.mark.parametrize("seed", range(3))
def test_a_few_objects_get_a_class_that_no_mode_needs(counts, sigma, seed):
    assert_parted(modes(seed, sigma, dict(zip((50, 3000), counts, strict=True))))


def test_a_rare_class_wins_over_a_lone_speck():
    assert_parted(modes(0, 0.2, {200: 500, 3000: 5}), [1])


def test_a_spare_class_goes_to_a_stray_and_the_modes_keep_theirs():
    small, large = modes(0, 0.1, {290: 50, 670: 50})
    assert_parted([[9], small, large])
    thresholds, _ = find_size_classes(np.concatenate([small, large, [9, 5e4]]), 3)
    assert ((small.max() < thresholds) & (thresholds < large.min())).sum() == 1


def test_a_skewed_mode_is_not_cut_at_the_cost_of_a_rare_class():
    skewed = np.random.default_rng(0).uniform(10, 100, 500)
    assert partition_sizes(skewed, 2).are_distinct
    assert_parted([skewed, *modes(0, 0.1, {9000: 5})])


@pytest.mark.parametrize("areas", [[], [7], [7] * 9, [7, 7.000001], [1, 2, 3], range(50, 150)], ids=str)
@pytest.mark.parametrize("n_sizes", [1, 2, 5])
def test_without_strays_nothing_is_left_out(areas, n_sizes):
    found, plain = (each(np.array(areas, float), n_sizes) for each in (find_size_classes, partition_sizes))
    assert_array_equal(found.thresholds, plain.thresholds)
    assert found.are_distinct == plain.are_distinct


def test_the_unit_of_area_changes_nothing():
    areas = np.concatenate([*modes(0, 0.1, {290: 50, 670: 50}), [9]])
    assert_allclose(find_size_classes(areas * 1e-12, 2)[0], find_size_classes(areas, 2)[0] * 1e-12)
