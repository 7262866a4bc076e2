"""The table of true by predicted labels, from maps in any arrangement."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs.labels import as_maps, check_weights, flatten, is_labelled

# The table then takes 1 GiB.
MAX_PAIRS = 2**27


def confusion(
    y_true: Any, y_pred: Any, sample_weight: Any, unlabeled: Any
) -> tuple[NDArray[Any], list[Any], list[Any]]:
    """The weight of the pixels that count, by true and by predicted label; and the labels of both axes."""
    true, predicted, weights = _counted_pixels(y_true, y_pred, sample_weight, unlabeled)
    (rows, classes), (columns, clusters) = _number(true), _number(predicted)
    if (size := len(classes) * len(clusters)) > MAX_PAIRS:
        raise ValueError(
            f"{len(classes):,} true and {len(clusters):,} predicted labels make more than {MAX_PAIRS:,} "
            "pairs. Are these grey levels rather than labels?"
        )
    counts = np.bincount(rows * len(clusters) + columns, weights, size)
    return counts.reshape(len(classes), -1), classes, clusters


def _counted_pixels(
    y_true: Any, y_pred: Any, sample_weight: Any, unlabeled: Any
) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.float64]]:
    """The true label, the predicted label and the weight of each pixel that counts."""
    true_maps, predicted_maps = as_maps(y_true), as_maps(y_pred, y_true)
    true, predicted = flatten(true_maps), flatten(predicted_maps)
    if not true.size:
        raise ValueError("y_true is empty: there is nothing to score.")
    weights = check_weights(
        None if sample_weight is None else flatten(as_maps(sample_weight, y_true)), true.size
    )
    shapes = _shapes(true_maps), _shapes(predicted_maps)
    is_flat = [len(shape) == 1 and len(shape[0]) <= 1 for shape in shapes]
    if is_flat[1] and true.size > predicted.size == np.ma.count(true):
        valid = ~np.ma.getmaskarray(true)
        true, weights = true[valid], weights[valid]
    if true.size != predicted.size or not (any(is_flat) or shapes[0] == shapes[1]):
        raise ValueError(
            f"y_true and y_pred need one label for each pixel, but have {true.size} and {predicted.size} "
            f"labels, in shapes {shapes[0][:5]} and {shapes[1][:5]}."
        )
    counted = ~np.ma.getmaskarray(predicted)
    counted[counted] = is_labelled(true[counted], unlabeled)
    true, predicted, weights = (
        np.ma.getdata(true)[counted],
        np.ma.getdata(predicted)[counted],
        weights[counted],
    )
    if not weights.any():
        raise ValueError("No pixel is left to score: all are masked, unlabeled or of zero weight.")
    if (predicted != predicted).any():
        raise ValueError("y_pred contains NaN. To leave those pixels out, use numpy.ma.masked_invalid.")
    return true, predicted, weights


def _shapes(maps: list[NDArray[Any]]) -> list[tuple[int, ...]]:
    """The shapes, such that a stack and the list of its maps agree."""
    shapes = [part.shape for part in maps]
    if len(set(shapes)) == 1:
        return [tuple(side for side in (len(maps), *shapes[0]) if side != 1)]
    return shapes


def _number(labels: NDArray[Any]) -> tuple[NDArray[np.intp], list[Any]]:
    """Number the labels from 0, and list the different ones."""
    if labels.dtype.kind == "O":
        # Objects of mixed types cannot be sorted.
        numbers: dict[Any, int] = {}
        return np.array([numbers.setdefault(label, len(numbers)) for label in labels]), list(numbers)
    names = np.unique(labels)
    return np.searchsorted(names, labels), names.tolist()
