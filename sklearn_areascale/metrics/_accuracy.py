"""Accuracy after matching clusters to classes."""

from typing import Any

from scipy.optimize import linear_sum_assignment

from ._confusion import confusion


def clustering_accuracy(y_true: Any, y_pred: Any, *, sample_weight: Any = None, unlabeled: Any = -1) -> float:
    """The share of pixels that are right after the best one-to-one matching of clusters to classes.

    One matching serves all the maps. A cluster or class that is left without a partner counts as wrong.

    Parameters
    ----------
    y_true : array-like, or list of arrays
        The classes, of any type: a label map, a stack or list of maps of any sizes, or a flat array.
    y_pred : array-like, or list of arrays
        The clusters, in the same shapes or flat, as a Pipeline gives them. A flat array may leave out the
        pixels that are masked in `y_true`. Pixels masked in either argument do not count.
    sample_weight : array-like, or list of arrays, default=None
        A weight for each pixel of `y_true`.
    unlabeled : label, default=-1
        Pixels with this value in `y_true` do not count. None makes every value a class.

    Returns
    -------
    accuracy : float
        From 0 to 1.

    Examples
    --------
    >>> from sklearn_areascale.metrics import clustering_accuracy
    >>> clustering_accuracy(["sea", "sea", "land", "land"], [1, 1, 0, 1])
    0.75
    """
    counts = confusion(y_true, y_pred, sample_weight, unlabeled)[0]
    return float(min(counts[linear_sum_assignment(counts, maximize=True)].sum() / counts.sum(), 1))
