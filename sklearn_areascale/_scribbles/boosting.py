"""Gradient boosting of scikit-learn's extremely randomised trees, kept as plain arrays.

One tree serves all the classes in each round, and its leaves take a Newton step on the cross-entropy. Random
thresholds fall most often into wide gaps, so of the columns that part a few strokes, the clearest are used.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.tree import ExtraTreeRegressor

from .._core.arrays import Doubles, Floats
from .._kernels.profiles.maps import Table
from .._kernels.profiles.trees import Forest
from .examples import Examples
from .feature_maps import Integers

# The number of rounds, the learning rate, and whether thresholds are drawn at random or are the best.
Schedule = tuple[int, float, str]
FULL, BRIEF, EXACT = (40, 0.2, "random"), (15, 0.6, "random"), (8, 1.0, "best")
# A tree has at least this depth, and two leaves for each class.
MIN_DEPTH = 4
# A split is the best of at most this many columns, on this many rows drawn by weight. Leaves take all rows.
MAX_COLUMNS, MAX_ROWS = 128, 3000
# The ridge penalty on a leaf's scores, where a row weighs 1.
RIDGE = 1.0


class Trees(NamedTuple):
    """Complete binary trees. The first axis is the tree, and the second its inner node or its leaf."""

    columns: NDArray[np.int32]
    thresholds: Floats
    leaves: Floats

    def times(self, factor: float) -> "Trees":
        """With their logits multiplied."""
        return self._replace(leaves=np.float32(factor) * self.leaves)

    def subset(self, chosen: NDArray[np.bool_]) -> "Trees":
        """Some of the trees."""
        return Trees(self.columns[chosen], self.thresholds[chosen], self.leaves[chosen])

    def greatest_gains(self) -> Floats:
        """At [a, b], the most that these trees can raise the logit of class b above that of class a."""
        by_class = np.moveaxis(self.leaves, -1, 0)
        return np.array([(by_class - own).max(axis=2).sum(axis=1) for own in by_class])

    def scores(self, rows: Floats) -> Floats:
        """The rows' logits."""
        scores = np.zeros((len(rows), self.leaves.shape[-1]), np.float32)
        asked = np.flatnonzero(np.bincount(self.columns.ravel()))
        Forest(*self).add_scores([Table(rows, asked)], np.arange(len(rows)), scores)
        return scores


def boost(examples: Examples, columns: Integers, schedule: Schedule, rng: np.random.Generator) -> Trees:
    """Grow trees that ask only about some of the columns."""
    n_rounds, rate, splitter = schedule
    rows, targets, n_classes = examples.rows.take(columns, axis=1), examples.targets, examples.n_classes
    weights, by_column = examples.weights / examples.weights.mean(), np.asfortranarray(rows)
    depth = max(MIN_DEPTH, (2 * n_classes - 1).bit_length())
    learner = ExtraTreeRegressor(
        splitter=splitter, max_depth=depth, max_features=min(len(columns), MAX_COLUMNS)
    )
    learner.set_params(random_state=np.random.RandomState(rng.integers(2**31)))
    priors = np.log(weights @ targets + RIDGE)
    scores, grown = np.tile(priors, (len(rows), 1)), []
    for _ in range(n_rounds):
        probabilities = softmax(scores, axis=1)
        residuals = targets - probabilities
        drawn = rng.multinomial(MAX_ROWS, weights / len(rows)) if len(rows) > MAX_ROWS else weights
        tree = learner.fit(by_column, residuals, drawn.astype(float), check_input=False).tree_
        leaf = tree.apply(rows)
        gradient, curvature = (
            np.column_stack([np.bincount(leaf, weights * each, tree.node_count) for each in terms.T])
            for terms in (residuals, probabilities * (1 - probabilities))
        )
        steps = rate * (n_classes - 1) / n_classes * gradient / (curvature + RIDGE)
        scores += steps[leaf]
        grown.append(_completed(tree, steps, depth))
    asked, thresholds, leaves = map(np.array, zip(*grown, strict=True))
    leaves[0] += priors
    return Trees(columns[asked].astype(np.int32), thresholds.astype(np.float32), leaves.astype(np.float32))


def _completed(tree: Any, values: Doubles, depth: int) -> tuple[Integers, Doubles, Doubles]:
    """A scikit-learn tree as a complete one. A leaf above the last level is both its own children."""
    is_leaf = tree.children_left < 0
    children = np.where(is_leaf, np.arange(tree.node_count), [tree.children_left, tree.children_right]).T
    levels = [np.zeros(1, np.intp)]
    for _ in range(depth):
        levels.append(children[levels[-1]].ravel())
    inner = np.concatenate(levels[:-1])
    return tree.feature[inner].clip(0), tree.threshold[inner], values[levels[-1]]
