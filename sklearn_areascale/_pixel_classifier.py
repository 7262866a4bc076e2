"""Images in, label maps out, around any pixel transformer and any clusterer or classifier."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier, is_regressor
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ._core.image import holds_lazy
from ._estimation.images import ImageBatch, read_images
from ._estimation.label_maps import to_maps
from ._estimation.labels import is_labelled, metadata_rows, pixel_rows
from ._estimation.steps import image_layout
from .metrics._accuracy import clustering_accuracy, counted_pixels


def _estimator_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class PixelClassifier(MetaEstimatorMixin, BaseEstimator):
    """Label every pixel of an image, by clustering or from a few labelled pixels.

    Unlike a Pipeline of the same two steps, it takes and gives label maps, in the form that the images came
    in. Its samples are whole images, so searches and cross-validation split by image.

    Parameters
    ----------
    transformer : transformer
        Turns images into one row for each unmasked pixel: :class:`AOCScaleSpace`,
        :class:`GranulometrySampler`, a Pipeline or FeatureUnion of them, or your own. It is fitted without
        labels; steps that need labels belong in `estimator`.
    estimator : clusterer or classifier
        A classifier learns from the labelled pixels, a clusterer from all. If a clusterer has no `predict`,
        a new pixel gets the cluster of the nearest row seen at `fit`.
    unlabeled : label, default=-1
        Marks the pixels of y that have no label, as a mask on y does. Nothing in an unsigned map equals -1.
    channel_axis : int, default=None
        The axis of each image that holds its channels. Only needed if `transformer` has no such parameter.

    Attributes
    ----------
    transformer_ : transformer
        The fitted copy of `transformer`.
    estimator_ : clusterer or classifier
        The fitted copy of `estimator`.
    classes_ : ndarray
        A classifier's classes, in the order of the last axis of `predict_proba`.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sklearn_areascale import AOCScaleSpace, PixelClassifier
    >>> image = np.array([[9, 0, 9, 9, 0, 9],
    ...                   [0, 0, 9, 9, 0, 0]])
    >>> scribbles = np.array([[2, 1, 3, 0, 0, 0],
    ...                       [0, 0, 0, 0, 0, 0]])
    >>> model = PixelClassifier(AOCScaleSpace((0, 2)), DecisionTreeClassifier(), unlabeled=0)
    >>> model.fit(image, scribbles).predict(image)
    array([[2, 1, 3, 3, 1, 2],
           [1, 1, 3, 3, 1, 1]])
    """

    # At fit, weights are for the estimator to request.
    __metadata_request__fit = {"sample_weight": UNUSED}  # noqa: RUF012

    def __init__(
        self, transformer: Any, estimator: Any, unlabeled: Any = -1, *, channel_axis: int | None = None
    ) -> None:
        self.transformer = transformer
        self.estimator = estimator
        self.unlabeled = unlabeled
        self.channel_axis = channel_axis

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Self:
        """Fit the transformer on the images, and the estimator on their pixels.

        Parameters
        ----------
        X : images
            One image, a list or a stack.
        y : label maps, default=None
            One for each image. A clusterer ignores them.
        sample_weight : maps, or array-like of shape (n_images,), default=None
            A weight for each pixel, or for each image.
        **params : dict
            Other metadata for the estimator's `fit`, laid out like `sample_weight`.

        Returns
        -------
        self : PixelClassifier
            The fitted estimator.
        """
        self._fit(X, y, {"sample_weight": sample_weight, **params})
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
        """Fit, and label the same images, which are transformed only once.

        Parameters
        ----------
        X, y, sample_weight, **params
            As for `fit`.

        Returns
        -------
        label_maps : ndarray or list of ndarray
            As from `predict`.
        """
        batch, rows, labels = self._fit(X, y, {"sample_weight": sample_weight, **params})
        labels = self._predict_rows("predict", rows) if labels is None else labels
        return to_maps(batch, labels, self._fill("predict"))

    def predict(self, X: Any) -> Any:
        """Label each pixel.

        Parameters
        ----------
        X : images
            Of any sizes. Dask arrays give lazy results.

        Returns
        -------
        label_maps : ndarray or list of ndarray
            One for each image, arranged as X is. Masked pixels come back masked; beneath the mask is
            `unlabeled`, or -1 for a clusterer.
        """
        return self._predict("predict", X)

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Any) -> Any:
        """Give each pixel's probability of each class, or membership of each cluster.

        Parameters
        ----------
        X : images
            Of any sizes. Dask arrays give lazy results.

        Returns
        -------
        probabilities : ndarray or list of ndarray
            As from `predict`, with one more axis at the end. Beneath a mask is 0.
        """
        return self._predict("predict_proba", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the share of labelled pixels that are right, after matching clusters to classes if need be.

        Parameters
        ----------
        X : images
            Of any sizes.
        y : label maps
            One for each image.
        sample_weight : maps, or array-like of shape (n_images,), default=None
            A weight for each pixel, or for each image.

        Returns
        -------
        accuracy : float
            From 0 to 1, over the pixels of all images together.
        """
        check_is_fitted(self)
        batch, rows = self._transform(X)
        true = pixel_rows(batch, y)
        weights = None if sample_weight is None else metadata_rows(batch, sample_weight, "sample_weight")
        labelled = is_labelled(true, self.unlabeled)
        if not labelled.any():
            raise ValueError(f"No pixel is left to score: all are masked or unlabeled={self.unlabeled!r}.")
        predicted = self._predict_rows("predict", rows[labelled])
        true, weights = true[labelled], None if weights is None else weights[labelled]
        if not is_classifier(self.estimator_):
            return clustering_accuracy(true, predicted, sample_weight=weights)
        true, predicted, weights = counted_pixels(true, predicted, weights, None)
        return float(np.average(true == predicted, weights=weights))

    @property
    def classes_(self) -> NDArray[Any]:
        """A classifier's classes."""
        return self.estimator_.classes_

    @property
    def n_features_in_(self) -> int:
        """The width of X, if the transformer has an `image_shape`."""
        return self.transformer_.n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of X's columns, if the transformer has an `image_shape`."""
        return self.transformer_.feature_names_in_

    def get_metadata_routing(self) -> MetadataRouter:
        """Route the metadata of `fit` to the estimator. `score` takes its weights itself."""
        to_fit = MethodMapping().add(caller="fit", callee="fit").add(caller="fit_predict", callee="fit")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=self.estimator, method_mapping=to_fit)

    def _layout(self, transformer: Any) -> dict[str, Any]:
        layout = image_layout(transformer) or {"channel_axis": self.channel_axis, "image_shape": None}
        if self.channel_axis not in (None, layout["channel_axis"]):
            raise ValueError(
                f"channel_axis={self.channel_axis}, but the transformer has channel_axis="
                f"{layout['channel_axis']}. Set it on the transformer."
            )
        return layout

    def _fit(self, X: Any, y: Any, params: dict[str, Any]) -> tuple[ImageBatch, Any, NDArray[Any] | None]:
        """Fit. Return the images, their rows, and the labels of a clusterer that cannot predict."""
        if not hasattr(self.transformer, "transform"):
            raise TypeError(f"transformer must have a transform method, but is {self.transformer!r}.")
        predicts = hasattr(self.estimator, "predict")
        if not (predicts or hasattr(self.estimator, "fit_predict")) or is_regressor(self.estimator):
            raise TypeError(f"estimator must be a clusterer or a classifier, but is {self.estimator!r}.")
        batch = read_images(X, y=y, **self._layout(self.transformer))
        if not any(image.n_pixels for image in batch.images):
            raise ValueError("Every pixel of X is masked: there is nothing to fit.")
        params = {key: metadata_rows(batch, value, key) for key, value in params.items() if value is not None}
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "fit", **params)["estimator"]["fit"]
        if supervised := is_classifier(self.estimator):
            labelled, classes = self._labelled_pixels(batch, y)

        transformer, estimator, labels = clone(self.transformer), clone(self.estimator), None
        rows = _check_rows(transformer.fit_transform(X), batch)
        if supervised:
            estimator.fit(rows[labelled], classes, **{key: value[labelled] for key, value in params.items()})
        elif predicts:
            estimator.fit(rows, **params)
        else:
            labels = estimator.fit_predict(rows, **params)
            self._known_rows, first = np.unique(np.asarray(rows), axis=0, return_index=True)
            self._known_labels = labels[first]
        # It shows the dtype and width of results where there is no pixel to predict.
        self._first_row = rows[np.arange(rows.shape[0]) == 0]
        self.transformer_, self.estimator_ = transformer, estimator
        return batch, rows, labels

    def _labelled_pixels(self, batch: ImageBatch, y: Any) -> tuple[NDArray[np.bool_], NDArray[Any]]:
        labels = pixel_rows(batch, y)
        labelled = is_labelled(labels, self.unlabeled)
        if not labelled.any():
            raise ValueError(f"y labels no pixel: all are masked or equal unlabeled={self.unlabeled!r}.")
        classes = np.ma.getdata(labels)[labelled]
        # Classifiers refuse numbers held as objects, as they are beside None.
        return labelled, np.array(classes.tolist()) if classes.dtype == object else classes

    def _transform(self, X: Any) -> tuple[ImageBatch, Any]:
        """The images and their rows, which are None if every pixel is masked."""
        layout = self._layout(self.transformer_)
        if layout["image_shape"] is not None:
            # The transformer goes first, to report a table's wrong names or width in scikit-learn's words.
            rows = self.transformer_.transform(X)
            batch = read_images(X, **layout)
        else:
            batch = read_images(X, **layout)
            if not any(image.n_pixels for image in batch.images):
                return batch, None
            rows = self.transformer_.transform(X)
        return batch, _check_rows(rows, batch)

    def _predict(self, method: str, X: Any) -> Any:
        check_is_fitted(self)
        predict, fill = partial(self._predict_rows, method), self._fill(method)
        if holds_lazy(X):
            from ._estimation.lazy_pixels import predict_lazily  # Dask is optional.

            return predict_lazily(X, self._layout(self.transformer_), self.transformer_, predict, fill)
        batch, rows = self._transform(X)
        return to_maps(batch, predict(rows), fill)

    def _predict_rows(self, method: str, rows: Any) -> NDArray[Any]:
        """Apply the estimator's method to a table. None is a table without rows."""
        if rows is None or not rows.shape[0]:
            return self._predict_rows(method, self._first_row)[:0]
        if not hasattr(self.estimator_, "predict"):
            search = NearestNeighbors(n_neighbors=1).fit(self._known_rows)
            return self._known_labels[search.kneighbors(np.asarray(rows), return_distance=False)[:, 0]]
        if isinstance(rows, np.ndarray) and isinstance(self._first_row, np.ndarray):
            # KMeans refuses rows of another precision than it was fitted on.
            fitted = self._first_row.dtype
            rows = rows.astype(fitted, copy=False) if fitted.kind == "f" else rows
        elif isinstance(rows, np.ndarray) and hasattr(self._first_row, "columns"):
            rows = type(self._first_row)(dict(zip(self._first_row.columns, rows.T, strict=True)))
        return np.asarray(getattr(self.estimator_, method)(rows))

    def _fill(self, method: str) -> Any:
        if method == "predict_proba":
            return 0
        return self.unlabeled if is_classifier(self.estimator_) else -1

    def __sklearn_tags__(self) -> Tags:
        # Never tagged as a classifier: scikit-learn would try to stratify the label maps.
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = get_tags(self.transformer).input_tags.three_d_array
        tags.target_tags.required = is_classifier(self.estimator)
        return tags


def _check_rows(rows: Any, batch: ImageBatch) -> Any:
    n_pixels = sum(image.n_pixels for image in batch.images)
    if len(np.shape(rows)) != 2 or rows.shape[0] != n_pixels:
        raise ValueError(
            f"The transformer gave shape {np.shape(rows)} for {n_pixels} unmasked pixels. PixelClassifier "
            "needs one row for each pixel, as from AOCScaleSpace. To classify whole images, use a Pipeline."
        )
    return rows
