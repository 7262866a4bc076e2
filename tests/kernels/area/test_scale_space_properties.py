"""What Acton and Mukherjee claim of the scale space, and counter-examples where the claim is too wide."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import label

from sklearn_areascale.morphology import area_scale_space, object_scale

from ...definitions import assert_same_image, object_components, objects
from ...strategies import images

orders = st.sampled_from(["open-close", "close-open"])
scale_sets = st.lists(st.integers(2, 30), min_size=1, max_size=4, unique=True).map(lambda s: [0, *sorted(s)])


def space_of(case, scales, order):
    return area_scale_space(case[0], scales, order=order, connectivity=case[1])


def neighbour_pairs(image, connectivity):
    """Flat indices of every two unmasked neighbours."""
    places = np.argwhere(~np.ma.getmaskarray(image))
    steps = np.abs(places[:, None] - places)
    touch = (steps.max(axis=2, initial=0) == 1) & (steps.sum(axis=2) <= connectivity)
    return np.ravel_multi_index(places.T, image.shape)[np.argwhere(touch).T]


@given(images(), orders)
def test_fidelity(case, order):
    for level in space_of(case, [0, 1], order):
        assert_same_image(level, case[0].astype(level.dtype))


@given(images(), scale_sets, orders)
def test_causality(case, scales, order):
    space = space_of(case, scales, order)
    for start, level in enumerate(space):
        assert_same_image(space_of((level, case[1]), scales[start:], order), space[start:])


@given(images(), scale_sets, orders)
def test_strong_causality_edges_never_appear_or_turn_round(case, scales, order):
    one, other = neighbour_pairs(*case)
    rises = [level.flat[one] < level.flat[other] for level in np.ma.getdata(space_of(case, scales, order))]
    for fine, coarse in pairwise(rises):
        assert not (coarse & ~fine).any()


@given(images(masks=False).filter(lambda case: case[0].ndim < 4), scale_sets, orders)
def test_flat_zones_only_merge(case, scales, order):
    ranks = [
        np.unique(level, return_inverse=True)[1].reshape(level.shape)
        for level in space_of(case, scales, order)
    ]
    for fine, coarse in pairwise(label(rank + 1, connectivity=case[1]) for rank in ranks):
        assert len(set(zip(fine.flat, coarse.flat, strict=True))) == fine.max()


@given(images(masks=False), scale_sets, orders)
def test_no_object_is_smaller_than_its_scale(case, scales, order):
    for scale, level in zip(scales, space_of(case, scales, order), strict=True):
        assert np.min(object_scale(level, case[1])) >= min(scale, level.size)


@given(images(), scale_sets, orders, st.data())
def test_invariance_to_flips_and_quarter_turns(case, scales, order, data):
    image, connectivity = case
    axes = data.draw(st.permutations(range(image.ndim)))
    flips = tuple(slice(None, None, data.draw(st.sampled_from([1, -1]))) for _ in axes)
    moved = space_of((image.transpose(axes)[flips], connectivity), scales, order)
    for actual, level in zip(moved, space_of(case, scales, order), strict=True):
        assert_same_image(actual, level.transpose(axes)[flips])


@given(images(dtypes=["i2"], extremes=False), scale_sets, orders)
def test_invariance_to_increasing_changes_of_grey_scale(case, scales, order):
    changed = space_of((case[0].astype(float) ** 3 / 8 + 1, case[1]), scales, order)
    assert np.ma.allequal(changed, space_of(case, scales, order).astype(float) ** 3 / 8 + 1)


@given(images(dtypes=["i2", "f4"], extremes=False), scale_sets)
def test_negation_swaps_the_orders(case, scales):
    assert np.ma.allequal(
        space_of((-case[0], case[1]), scales, "close-open"), -space_of(case, scales, "open-close")
    )


@pytest.mark.parametrize("order", ["open-close", "close-open"])
def test_proposition_2_fails_as_printed(order):
    """Two pixels of one object should stay in one. Here pixel 2 goes from a dark object to a bright one."""
    fine, coarse = area_scale_space([0, 0, 1, 2, 1, 1], [0, 2], order=order)
    assert objects(fine)[2,].tolist() == [1, 1, 1, 0, 0, 0]
    assert objects(coarse)[2,].tolist() == [0, 0, 1, 1, 1, 1]


@given(images(dtypes=["i2"], extremes=False), scale_sets, orders)
def test_proposition_3_neighbours_only_come_closer(case, scales, order):
    one, other = neighbour_pairs(*case)
    steps = [
        abs(level.flat[one] - level.flat[other]) for level in np.ma.getdata(space_of(case, scales, order))
    ]
    assert (np.diff(steps, axis=0) <= 0).all()


@given(images(masks=False), st.integers(2, 30))
def test_proposition_3_an_object_that_is_removed_first_becomes_flat(case, scale):
    for side, order in enumerate(["open-close", "close-open"]):
        (level,) = space_of(case, [scale], order)
        for pixel, components in object_components(*case).items():
            if components[side].sum() < scale:
                assert (level[components[side]] == level[pixel]).all()


@pytest.mark.parametrize("order", ["open-close", "close-open"])
def test_proposition_3_fails_as_printed(order):
    """Two pixels of one object should come closer, but filling a pit takes one further from the other."""
    signal = np.array([0] * 8 + [1, 1, 9, 9, 2, 9, 9])
    rim, pit = 8, 12
    assert objects(signal)[rim,][pit]
    for scales in ([0, 2], range(len(signal) + 1)):
        space = area_scale_space(signal, scales, order=order)
        assert np.abs(space[:, rim] - space[:, pit]).sum() > len(scales) * abs(signal[rim] - signal[pit])


@given(images(masks=False), st.integers(2, 12))
def test_proposition_4_a_first_scale_between_two_objects_parts_them(case, scale):
    image = case[0]
    ascending, descending = object_scale(*case)
    for order, own, opposite in (
        ("open-close", ascending, descending),
        ("close-open", descending, ascending),
    ):
        (level,) = space_of(case, [scale], order)
        small, large = (own < opposite) & (own < scale), (own < opposite) & (own >= scale)
        alike = image[small][:, None] == image[large]
        assert (level[small][:, None] != level[large])[alike].all()


@pytest.mark.parametrize("order", ["open-close", "close-open"])
def test_proposition_4_fails_as_printed(order):
    """Equally bright objects of two sizes should part at some scale, but the gap between them goes first."""
    signal = np.array([0] * 7 + [5, 5, 0, 5, 5, 5] + [0] * 7)
    small, large = 7, 10
    assert [objects(signal)[pixel,].sum() for pixel in (small, large)] == [2, 3]
    space = area_scale_space(signal, range(len(signal) + 1), order=order)
    np.testing.assert_array_equal(space[:, small], space[:, large])
