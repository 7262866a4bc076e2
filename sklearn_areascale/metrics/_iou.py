"""Intersection over union, averaged over the classes."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from ._confusion import confusion


def mean_iou(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, unlabeled: Any = -1, match: bool = False
) -> float:
    """Each class's intersection over union, averaged, so that a rare class counts as much as a common one.

    The pixels of all the maps are pooled. The classes are those that are true or predicted among the pixels
    that count, as in ``jaccard_score(average="macro")``.

    Parameters
    ----------
    y_true, y_pred, sample_weight, unlabeled
        As for :func:`clustering_accuracy`.
    match : bool, default=False
        Take `y_pred` for clusters, and match them one to one with the true classes for the greatest mean. The
        mean is then over the true classes, and one without a partner scores 0.

    Returns
    -------
    mean_iou : float
        From 0 to 1.

    Examples
    --------
    Missing the rare class costs half the score, though three pixels in four are right.

    >>> from sklearn_areascale.metrics import mean_iou
    >>> mean_iou([0, 0, 0, 1, -1], [0, 0, 0, 0, 1])
    0.375
    """
    counts, classes, predicted = confusion(y_true, y_pred, sample_weight, unlabeled)
    true_sizes, predicted_sizes = counts.sum(axis=1), counts.sum(axis=0)
    unions = true_sizes[:, np.newaxis] + predicted_sizes - counts
    scores = np.divide(counts, unions, out=np.zeros_like(counts), where=counts > 0)
    if match:
        return float(
            scores[linear_sum_assignment(scores, maximize=True)].sum() / np.count_nonzero(true_sizes)
        )
    if isinstance(classes[0], str) != isinstance(predicted[0], str) and not set(classes) & set(predicted):
        raise ValueError(
            f"y_true has labels such as {classes[0]!r} and y_pred such as {predicted[0]!r}, so none can be "
            "right. If y_pred holds clusters, set match=True."
        )
    row_of = {name: row for row, name in enumerate(classes) if true_sizes[row]}
    column_of = {name: column for column, name in enumerate(predicted) if predicted_sizes[column]}
    total = sum(scores[row, column_of[name]] for name, row in row_of.items() if name in column_of)
    return float(total / len(row_of | column_of))
