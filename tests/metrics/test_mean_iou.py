from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.dummy import DummyClassifier
from sklearn.metrics import jaccard_score
from sklearn.pipeline import make_pipeline

from sklearn_areascale import AOCScaleSpace, PixelClassifier
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import mean_iou, mean_iou_scorer

pixels = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(1, 5)), min_size=1)


@given(pixels)
def test_equals_the_macro_jaccard_score(pixels):
    true, predicted, weights = np.array(pixels).T
    expected = jaccard_score(true, predicted, average="macro", sample_weight=weights)
    assert mean_iou(true, predicted, sample_weight=weights) == pytest.approx(expected)


@given(pixels)
def test_matching_gives_the_best_of_all_matchings(pixels):
    true, predicted, _ = np.array(pixels).T
    best = max(
        np.mean(
            [np.sum((true == c) & (renamed == c)) / np.sum((true == c) | (renamed == c)) for c in set(true)]
        )
        for renamed in (np.take(order, predicted) for order in permutations(range(3)))
    )
    assert mean_iou(true, predicted, match=True) == pytest.approx(best)


def test_unlabelled_masked_and_weightless_pixels_bring_no_class():
    true, predicted = np.array([["a", "b", ""]]), np.array([["a", "b", "c"]])
    assert mean_iou([true], [predicted], unlabeled="") == 1
    assert mean_iou(true, np.ma.masked_equal(predicted, "c")) == 1
    assert mean_iou(true, predicted, sample_weight=[[1, 1, 0]]) == 1
    assert mean_iou(true, predicted) == 0.5
    with pytest.raises(ValueError, match="match=True"):
        mean_iou(true, [[0, 1, 2]])


def test_the_scorer_matches_clusters_but_not_classes():
    image, truth = make_coins(random_state=0)
    scales = AOCScaleSpace((0, 100, 500))
    pipeline = make_pipeline(scales, KMeans(3, random_state=0)).fit(image)
    assert mean_iou_scorer(pipeline, image, 7 - truth) > 0.98
    background = PixelClassifier(scales, DummyClassifier(), unlabeled=0).fit(image, truth + 1)
    assert mean_iou_scorer(background, image, truth + 1) == pytest.approx(np.mean(truth == 0) / 3)
    assert mean_iou_scorer(background, image, (truth + 1) * (truth > 0)) == 0
