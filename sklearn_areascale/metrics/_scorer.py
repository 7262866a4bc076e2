"""The metrics as the `scoring` of a search or a cross-validation."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from .._base.steps import image_layout, last_image_reader
from .._inputs.images import read_images, row_numbers, to_maps
from .._inputs.labels import check_weights, pixel_rows, read_label_maps, read_scribbles
from ._accuracy import clustering_accuracy
from ._iou import mean_iou
from ._object_f1 import object_f1

Scorer = TypeVar("Scorer", bound=Callable[..., float])


def _request_weights() -> MetadataRequest:
    request = MetadataRequest(owner="scorer")
    request.score.add_request(param="sample_weight", alias=True)
    return request


def _takes_routed_weights(scorer: Scorer) -> Scorer:
    # The scorers are functions, which stored searches refer to by name.
    vars(scorer)["get_metadata_routing"] = _request_weights
    return scorer


@_takes_routed_weights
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
        One for each image. Masked pixels, in X or y, do not count. Nor do those labelled -1, or with a
        PixelClassifier's own `unlabeled`.
    sample_weight : maps, or array-like of shape (n_images,), default=None
        A weight for each pixel, or for each image. Under metadata routing it is always requested.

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
    true, predicted, options = _labels(estimator, X, y, sample_weight)
    return clustering_accuracy(true, predicted, **options)


@_takes_routed_weights
def mean_iou_scorer(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """Score a fitted classifier or clusterer of pixels by its :func:`mean_iou`: pass it as ``scoring``.

    It takes what :func:`clustering_accuracy_scorer` takes. If the estimator has no ``classes_``, its clusters
    are first matched to the classes.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_areascale import ICMSegmenter
    >>> from sklearn_areascale.metrics import mean_iou_scorer
    >>> image = np.array([[0, 0, 9, 9], [0, 1, 8, 9]])
    >>> mean_iou_scorer(ICMSegmenter(2).fit(image), image, image < 5)
    1.0
    """
    true, predicted, options = _labels(estimator, X, y, sample_weight)
    return mean_iou(true, predicted, **options, match=not hasattr(estimator, "classes_"))


def object_f1_scorer(estimator: Any, X: Any, y: Any, *, iou: float = 0.5) -> float:
    """Score a fitted finder of objects by its :func:`object_f1`: pass it as ``scoring``.

    Parameters
    ----------
    estimator : estimator
        One whose ``predict`` gives label images or binary masks, or a Pipeline that labels each pixel. If it
        has ``predict_objects``, that is scored instead.
    X : images
        What the estimator predicts on. Its reading of X decides whether an array is a stack or a volume.
    y : label images
        One for each image. Pixels that are -1, or are masked in X or y, do not count.
    iou : float, default=0.5
        As in :func:`object_f1`. For a search, set it with :func:`functools.partial`.

    Returns
    -------
    f1 : float
        From 0 to 1, over the objects of all images together.

    Examples
    --------
    >>> from skimage.measure import label
    >>> from sklearn_areascale import SizeSegmenter
    >>> from sklearn_areascale.datasets import make_coins
    >>> from sklearn_areascale.metrics import object_f1_scorer
    >>> image, classes = make_coins(random_state=0)
    >>> object_f1_scorer(SizeSegmenter(1).fit(image), image, label(classes))
    1.0
    """
    estimator, X = last_image_reader(estimator, X)
    found = estimator.predict_objects(X) if hasattr(estimator, "predict_objects") else estimator.predict(X)
    if (layout := image_layout(estimator, fitted=True)) is None:
        return object_f1(y, found, iou)
    batch = read_images(X, layout)
    maps = read_label_maps(batch, to_maps(batch, found, -1) if _is_flat(found) else found)
    masked = [
        each if image.valid is None else np.ma.masked_where(~image.valid, each)
        for image, each in zip(batch.images, maps, strict=True)
    ]
    return object_f1(read_label_maps(batch, y), masked, iou)


class SegmenterMixin:
    """The `score` of the estimators that give label maps."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the share of labelled pixels that are right. Clusters are first matched to the classes.

        Parameters
        ----------
        X : images
            Of any sizes.
        y : label maps
            One for each image. Pixels that are masked, or equal to `unlabeled` or else -1, do not count.
        sample_weight : maps, or array-like of shape (n_images,), default=None
            A weight for each pixel, or for each image.

        Returns
        -------
        accuracy : float
            From 0 to 1, over the pixels of all images together.
        """
        true, predicted, options = self._labelled_pixels(X, y, sample_weight)
        if not hasattr(self, "classes_"):
            return clustering_accuracy(true, predicted, **options)
        return float(
            np.average(true == predicted, weights=check_weights(options.get("sample_weight"), len(true)))
        )

    def _labelled_pixels(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, dict[str, Any]]:
        """As `_labels`. A subclass may know a quicker way than to predict every pixel."""
        return _predict_all(self, X, y, sample_weight)


def _labels(estimator: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, dict[str, Any]]:
    """The true and the predicted labels, and the metrics' options."""
    estimator, X = last_image_reader(estimator, X)
    if isinstance(estimator, SegmenterMixin):
        return estimator._labelled_pixels(X, y, sample_weight)
    return _predict_all(estimator, X, y, sample_weight)


def _is_flat(predicted: Any) -> bool:
    """Whether this is one array of labels, rather than maps."""
    return getattr(predicted, "ndim", None) == 1 and np.ndim(predicted[:1].tolist()) == 1


def _predict_all(estimator: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, dict[str, Any]]:
    predicted, layout = estimator.predict(X), image_layout(estimator, fitted=True)
    batch = read_images(X, layout) if layout else None
    is_flat = _is_flat(predicted)
    if batch is None or (is_flat and len(predicted) != sum(image.n_pixels for image in batch.images)):
        # The samples are rows of a table, or whole images.
        return y, predicted, {"sample_weight": sample_weight}
    metadata = {} if sample_weight is None else {"sample_weight": sample_weight}
    pixels, true, metadata = read_scribbles(batch, read_label_maps(batch, y), -1, metadata)
    if not len(true):
        raise ValueError("No pixel is left to score: all are masked or -1.")
    # A Pipeline gives no label for a masked pixel.
    rows = predicted if is_flat else np.ma.getdata(pixel_rows(batch, predicted))
    return true, rows[row_numbers(batch.images, pixels)], {"unlabeled": None, **metadata}
