"""TextureClassifier's default estimator, on tables whose right answer is plain."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_areascale._two_expert_classifier import TwoExpertClassifier, _learn_whitening, _whiten


@pytest.mark.parametrize("n_features", [5, 80])
def test_whitening_gives_mahalanobis_distances_under_the_shrunk_covariance(n_features):
    rng = np.random.default_rng(0)
    rows, codes = rng.normal(size=(30, n_features)) @ rng.normal(size=(n_features,) * 2), np.arange(30) % 2
    whitening, means = _learn_whitening(rows, codes, np.ones(30), rng.random(n_features), 0.3)
    offsets = rows - np.array([rows[::2].mean(axis=0), rows[1::2].mean(axis=0)])[codes]
    covariance = 0.7 * offsets.T @ offsets / 30 + np.diag(whitening[1] ** -2.0)
    expected = np.diag(offsets @ np.linalg.solve(covariance, offsets.T))
    assert_allclose(np.square(_whiten(rows, whitening) - means[codes]).sum(axis=1), expected)


def test_fragile_evidence_counts_for_unchanged_rows_and_not_for_changed_ones():
    # Twenty features tell the classes apart until they are altered. One that is never altered nearly does.
    rng = np.random.default_rng(0)

    def rows(y, alteration):
        fragile = y[:, None] + rng.normal(0, np.hypot(0.5, alteration), (len(y), 20))
        return np.column_stack([fragile, y + rng.normal(0, 0.4, len(y))])

    y, is_copy = np.arange(900) % 2, np.arange(900) >= 100
    X = np.where(is_copy[:, None], rows(y, 20), rows(y, 0))
    model = TwoExpertClassifier().fit(X, y, is_copy=is_copy)
    assert model.score(rows(y, 0), y) > 0.99
    assert TwoExpertClassifier().fit(X, y).score(rows(y, 0), y) < 0.95
    assert model.score(rows(y, 20), y) > 0.8


def test_classes_in_several_clumps_with_fewer_landmarks_than_rows():
    rng = np.random.default_rng(0)
    clump = np.arange(1200) % 4
    X = clump[:, None] * 10 + rng.normal(size=(1200, 1))
    model = TwoExpertClassifier(gamma=10, n_landmarks=50).fit(X[:600], clump[:600] % 2)
    assert len(model.landmarks_) == 50
    assert model.score(X[600:], clump[600:] % 2) > 0.99


def test_one_feature_of_thousands_is_found_though_another_class_differs_in_half_of_them():
    rng = np.random.default_rng(0)

    def rows(y):
        X = rng.normal(size=(len(y), 4000))
        X[:, :2000] += 10 * (y[:, None] == 2)
        X[:, 3333] += 8 * (y == 1)
        return X

    y = np.arange(90) % 3
    model = TwoExpertClassifier(max_features=300).fit(rows(y[:30]), y[:30])
    assert model.landmarks_.shape == (30, 301)
    assert model.score(rows(y), y) > 0.97


@parametrize_with_checks([TwoExpertClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_is_copy_needs_one_entry_for_each_row():
    with pytest.raises(ValueError, match="is_copy has shape"):
        TwoExpertClassifier().fit(np.eye(4), [0, 0, 1, 1], is_copy=[True, False])
