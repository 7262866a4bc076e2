from itertools import permutations

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklearn_areascale.metrics import clustering_accuracy

TRUE = np.array([[0, 0, 1], [1, 2, 2]])
PREDICTED = np.array([[5, 5, 3], [3, 3, 4]])


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(1, 5)), min_size=1))
def test_equals_the_best_of_all_matchings(pixels):
    true, predicted, weights = np.array(pixels).T
    best = max(np.average(np.take(p, predicted) == true, weights=weights) for p in permutations(range(4)))
    assert clustering_accuracy(true, predicted, sample_weight=weights) == pytest.approx(best)


@pytest.mark.parametrize(
    "names",
    [
        np.array(["a", "bb", ""]),
        np.array([2**64 - 1, 2**64 - 2, 0], dtype="u8"),
        np.array([-128, 127, 0], dtype="i1"),
        np.array([0.5, -np.inf, 3], dtype=">f4"),
        np.array(["a", 1, 2.5], dtype=object),
    ],
)
def test_any_label_type(names):
    assert clustering_accuracy(names[TRUE], PREDICTED) == 5 / 6
    assert clustering_accuracy(PREDICTED, names[TRUE]) == 5 / 6


def test_maps_stacks_lists_and_flat_arrays_agree():
    for true in ([TRUE, TRUE], np.stack([TRUE, TRUE]), pd.Series([TRUE, TRUE]), [TRUE.tolist()] * 2):
        for predicted in ((PREDICTED, PREDICTED), np.tile(PREDICTED.ravel(), 2)):
            assert clustering_accuracy(true, predicted) == 5 / 6
    assert clustering_accuracy([TRUE, TRUE.T[:1]], [PREDICTED, PREDICTED.T[:1]]) == 7 / 8


def test_one_matching_serves_all_maps():
    assert clustering_accuracy([TRUE == 0, TRUE == 0], [TRUE == 0, TRUE != 0]) == 0.5


def test_masked_and_unlabeled_pixels_do_not_count():
    wrong = np.array([[0, 0, 0], [0, 1, 0]], dtype=bool)
    assert clustering_accuracy(np.ma.array(TRUE, mask=wrong), PREDICTED) == 1
    assert clustering_accuracy([TRUE], [np.ma.array(PREDICTED, mask=wrong)]) == 1
    assert clustering_accuracy(np.ma.array(TRUE, mask=wrong), PREDICTED[~wrong]) == 1
    assert clustering_accuracy(np.where(wrong, 9, TRUE), PREDICTED, unlabeled=9) == 1
    assert clustering_accuracy(np.where(wrong, np.nan, TRUE), PREDICTED, unlabeled=np.nan) == 1


@pytest.mark.parametrize(
    ("true", "predicted", "message"),
    [
        (TRUE, PREDICTED.T, "one label for each pixel"),
        (TRUE, PREDICTED.ravel()[1:], "one label for each pixel"),
        ([TRUE, TRUE.T], [TRUE.T, TRUE], "one label for each pixel"),
        ([], [], "empty"),
        (np.ma.masked_all(2), [0, 1], "No pixel is left"),
        ([0, np.nan], [0, 1], "NaN"),
        ([0, 1], [0, np.nan], "NaN"),
        (np.arange(20_000), np.arange(20_000), "grey levels"),
        (TRUE, da.from_array(TRUE), "Dask"),
    ],
)
def test_bad_input_is_named(true, predicted, message):
    with pytest.raises((ValueError, TypeError), match=message):
        clustering_accuracy(true, predicted)
