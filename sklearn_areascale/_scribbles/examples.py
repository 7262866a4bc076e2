"""Labelled rows, and the forest that extends their labels to other rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesClassifier

from .._core.arrays import Doubles, Floats
from .feature_maps import Integers

# A rare class is oversampled to at least this share of 1 / n_classes.
MIN_CLASS_SHARE = 0.15
N_TREES = 40
# Trees of any kind are grown on this many rows at most.
MAX_TREE_ROWS = 10_000


class Examples(NamedTuple):
    """Rows with their classes, which count from 0, and positive weights. A class may have no row."""

    rows: Floats
    labels: Integers
    weights: Doubles
    n_classes: int

    @property
    def targets(self) -> Floats:
        """The labels as probabilities."""
        return np.eye(self.n_classes, dtype=np.float32)[self.labels]

    @property
    def totals(self) -> Doubles:
        """The weight of each class."""
        return np.bincount(self.labels, self.weights, self.n_classes).astype(np.float64)

    def subset(self, chosen: NDArray[Any]) -> "Examples":
        """Some of the rows."""
        return Examples(self.rows[chosen], self.labels[chosen], self.weights[chosen], self.n_classes)

    def oversampled(self) -> "Examples":
        """With more weight on rare classes, and weights that add up to 1."""
        totals = self.totals
        shares = np.maximum(totals / totals.sum(), MIN_CLASS_SHARE / self.n_classes)
        weights = self.weights * shares[self.labels] / totals[self.labels]
        return self._replace(weights=weights / weights.sum())

    def thinned(self, rng: np.random.Generator) -> "Examples":
        """As many rows as trees take, drawn by weight, in their order and with the same weight in all."""
        if len(self.rows) <= MAX_TREE_ROWS:
            return self
        total = self.weights.sum()
        chosen, counts = np.unique(
            rng.choice(len(self.rows), MAX_TREE_ROWS, p=self.weights / total), return_counts=True
        )
        return self.subset(chosen)._replace(weights=counts * total / MAX_TREE_ROWS)


def joined(parts: list[Examples]) -> Examples:
    """The rows of each part in turn."""
    rows, labels, weights, (n_classes, *_) = zip(*parts, strict=True)
    return Examples(np.concatenate(rows), np.concatenate(labels), np.concatenate(weights), n_classes)


def soft_labels(examples: Examples, rows: Floats, rng: np.random.Generator, n_threads: int) -> Floats:
    """The probabilities that extremely randomised trees, grown on the examples, give to other rows."""
    examples = examples.thinned(rng)
    forest = ExtraTreesClassifier(N_TREES, random_state=rng.integers(2**31), n_jobs=n_threads)
    # Threads would add up the trees' probabilities in a varying order, so one thread predicts.
    forest.fit(examples.rows, examples.labels, examples.weights).set_params(n_jobs=1)
    probabilities = np.zeros((len(rows), examples.n_classes), np.float32)
    probabilities[:, forest.classes_] = forest.predict_proba(rows)
    return probabilities
