"""Clustering accuracy as the `scoring` of a search or a cross-validation."""

from typing import Any

from sklearn.pipeline import Pipeline

from .._estimation.images import read_images
from .._estimation.labels import metadata_rows, pixel_rows
from .._estimation.steps import image_layout
from ._accuracy import clustering_accuracy


def clustering_accuracy_scorer(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """Score a fitted clusterer of pixels against label maps: pass it as ``scoring``.

    Parameters
    ----------
    estimator : estimator
        A Pipeline from images to one label for each pixel, a :class:`~sklearn_areascale.PixelClassifier`, an
        :class:`~sklearn_areascale.ICMSegmenter`, or a clusterer of plain tables.
    X : images
        What the estimator predicts on.
    y : label maps
        One for each image. Masked pixels, in X or y, and a PixelClassifier's `unlabeled` ones do not count.
    sample_weight : maps, default=None
        A weight for each pixel.

    Returns
    -------
    accuracy : float
        The :func:`clustering_accuracy` of all the pixels together.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_areascale import ICMSegmenter
    >>> from sklearn_areascale.metrics import clustering_accuracy_scorer
    >>> image = np.array([[0, 0, 9, 9], [0, 1, 8, 9]])
    >>> clustering_accuracy_scorer(ICMSegmenter(2).fit(image), image, image > 5)
    1.0
    """
    predicted = estimator.predict(X)
    estimator = getattr(estimator, "best_estimator_", estimator)
    layout = image_layout(estimator)
    if layout and getattr(predicted, "ndim", None) == 1 and predicted.dtype != object:
        # A Pipeline gives no label for a masked pixel.
        batch = read_images(X, **layout)
        y = pixel_rows(batch, y)
        if sample_weight is not None:
            sample_weight = metadata_rows(batch, sample_weight, "sample_weight")
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    unlabeled = getattr(last, "unlabeled", None)
    return clustering_accuracy(y, predicted, sample_weight=sample_weight, unlabeled=unlabeled)
