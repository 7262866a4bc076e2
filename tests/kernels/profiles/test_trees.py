"""The kernel that adds up trees, against a walk down each tree, and against scikit-learn's own."""

import numpy as np
import pytest
from sklearn.tree import ExtraTreeRegressor

from sklearn_areascale._scribbles.boosting import Trees, _completed


@pytest.mark.parametrize("seed", range(20))
def test_each_row_gets_the_leaf_that_it_walks_to(seed):
    rng = np.random.default_rng(seed)
    n_rows, width, n_trees, depth, n_classes = rng.integers([0, 1, 0, 1, 1], [150, 6, 12, 7, 7])
    n_inner = 2**depth - 1
    # Whole numbers, so that values often equal thresholds.
    rows, thresholds, leaves = (
        rng.integers(4, size=shape).astype(np.float32)
        for shape in [
            (n_rows, width),
            (n_trees, n_inner),
            (n_trees, n_inner + 1, n_classes),
        ]
    )
    columns = rng.integers(width, size=thresholds.shape, dtype=np.int32)
    expected = np.zeros((n_rows, n_classes))
    for row, tree in np.ndindex(n_rows, n_trees):
        node = 0
        while node < n_inner:
            node = 2 * node + (2 if rows[row, columns[tree, node]] > thresholds[tree, node] else 1)
        expected[row] += leaves[tree, node - n_inner]
    np.testing.assert_array_equal(Trees(columns, thresholds, leaves).scores(rows), expected)


@pytest.mark.parametrize("n_rows", [1, 5, 200])
def test_a_completed_tree_predicts_as_scikit_learns(n_rows):
    rng = np.random.default_rng(0)
    X, new = rng.random((n_rows, 3), np.float32), rng.random((300, 3), np.float32)
    model = ExtraTreeRegressor(max_depth=4, random_state=0).fit(X, rng.random((n_rows, 2)))
    parts = _completed(model.tree_, model.tree_.value[..., 0], 4)
    trees = Trees(
        *(part[np.newaxis].astype(dtype) for part, dtype in zip(parts, ("i4", "f4", "f4"), strict=True))
    )
    np.testing.assert_allclose(trees.scores(new), model.predict(new), rtol=1e-6)
