"""Images in, label maps out, around any pixel transformer and any clusterer or classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import MetaEstimatorMixin, clone, is_classifier, is_regressor
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ._core.threads import count_threads
from ._estimation.defaults import DefaultPartsMixin, estimator_has
from ._estimation.foreign import adapt_functions
from ._estimation.image_rows import merged_layout
from ._estimation.parameters import check_weights
from ._estimation.pixel_model import PixelModel
from ._estimation.shapes import channel_axis_from_labels
from ._estimation.steps import set_channel_axis
from ._pixel_defaults import default_estimator, default_transformer
from .metrics import clustering_accuracy


class PixelClassifier(MetaEstimatorMixin, DefaultPartsMixin, PixelModel):
    """Label every pixel of an image, by clustering or from a few labelled pixels.

    It takes and gives label maps, in the form that the images came in. Its samples are whole images, so
    searches and cross-validation split by image. A classifier is given only the labelled pixels' rows, and
    predictions are made in blocks, so no table of all the pixels is built.

    Parameters
    ----------
    transformer : transformer, default=None
        Turns images into one row for each unmasked pixel: :class:`HatProfiles`, :class:`AOCScaleSpace`,
        :class:`GranulometrySampler`, :class:`PixelFeatures`, a Pipeline or FeatureUnion of them, or your own,
        which is handed a list of arrays. It is fitted without labels; steps that need labels belong in
        `estimator`. None is the default of :doc:`/scribbles`, whose parameters can be set and searched as
        ``transformer__*`` all the same.
    estimator : clusterer or classifier, default=None
        A classifier learns from the labelled pixels, a clusterer from all. If a clusterer has no `predict`,
        a new pixel gets the cluster of the nearest row seen at `fit`. None is a classifier that gives the
        same map on every run, and has ``estimator__*`` parameters likewise.
    unlabeled : label, default=-1
        Marks the pixels of y that have no label, as a mask on y does. If y has no such pixel, and looks like
        strokes on a blank of 0 or 255, it is refused. None says that every value is a class.
    channel_axis : int, default=None
        The axis of each image that holds its channels. By default the transformer's, or else the axis that
        the label maps lack.
    n_jobs : int, default=None
        The number of threads; by default the transformer's. The result does not depend on it.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    transformer_ : transformer
        The fitted copy of `transformer`.
    estimator_ : clusterer or classifier
        The fitted copy of `estimator`.
    classes_ : ndarray
        A classifier's classes, in the order of the last axis of `predict_proba`.
    channel_axis_ : int or None
        The axis that holds the channels.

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
        self,
        transformer: Any = None,
        estimator: Any = None,
        unlabeled: Any = -1,
        *,
        channel_axis: int | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.transformer = transformer
        self.estimator = estimator
        self.unlabeled = unlabeled
        self.channel_axis = channel_axis
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Self:
        """Fit the transformer on the images, and the estimator on their pixels.

        Parameters
        ----------
        X : images
            One image, a list or a stack. Of Dask or Zarr arrays, only the windows that hold labels are read.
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
        self._fit(X, y, {"sample_weight": sample_weight, **params}, label=False)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
        """Fit, and label the same images.

        Parameters
        ----------
        X, y, sample_weight, **params
            As for `fit`.

        Returns
        -------
        label_maps : ndarray or list of ndarray
            As from `predict`.
        """
        return self._fit(X, y, {"sample_weight": sample_weight, **params}, label=True)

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

    @available_if(estimator_has("predict_proba"))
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
        true, predicted, weights = self._predict_labelled(X, y, sample_weight)
        if not is_classifier(self.estimator_):
            return clustering_accuracy(true, predicted, sample_weight=weights, unlabeled=None)
        return float(np.average(true == predicted, weights=check_weights(weights, len(true))))

    @property
    def classes_(self) -> NDArray[Any]:
        """A classifier's classes."""
        return self.estimator_.classes_

    @property
    def channel_axis_(self) -> int | None:
        """The axis that holds the channels."""
        check_is_fitted(self)
        return self._image_layout()["channel_axis"]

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
        return router.add(estimator=self._part("estimator"), method_mapping=to_fit)

    def _default_parts(self) -> dict[str, Any]:
        return {"transformer": default_transformer(None), "estimator": default_estimator()}

    def _image_layout(self) -> dict[str, Any]:
        """How X is read: as the transformer or `channel_axis` says, or else as the label maps did."""
        transformer = getattr(self, "transformer_", self.transformer)
        return self._layout(transformer, getattr(self, "_found_axis", None))

    def _layout(self, transformer: Any, found_axis: int | None) -> dict[str, Any]:
        layout = merged_layout(transformer, channel_axis=self.channel_axis, image_shape=None)
        return layout | {"channel_axis": found_axis} if layout["channel_axis"] is None else layout

    def _fit(self, X: Any, y: Any, params: dict[str, Any], label: bool) -> Any:
        """Check the parameters, make the parts, and fit them. With `label`, return X's label maps."""
        count_threads(self.n_jobs)
        if self.transformer is not None and not hasattr(self.transformer, "transform"):
            raise TypeError(f"transformer must have a transform method, but is {self.transformer!r}.")
        estimator = clone(self._part("estimator"))
        if not (hasattr(estimator, "predict") or hasattr(estimator, "fit_predict")) or is_regressor(
            estimator
        ):
            raise TypeError(f"estimator must be a clusterer or a classifier, but is {self.estimator!r}.")
        layout = self._layout(self.transformer, None)
        if layout == {"channel_axis": None, "image_shape": None}:
            layout["channel_axis"] = channel_axis_from_labels(X, y)
        axis = layout["channel_axis"]
        transformer = default_transformer(axis) if self.transformer is None else clone(self.transformer)
        set_channel_axis(transformer, axis)
        adapt_functions(transformer)
        params = {key: value for key, value in params.items() if value is not None}
        return self._fit_parts(transformer, estimator, X, y, layout, params, label)

    def __sklearn_tags__(self) -> Tags:
        # Never tagged as a classifier: scikit-learn would try to stratify the label maps.
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = self._image_layout()["image_shape"] is None
        tags.target_tags.required = is_classifier(self._part("estimator"))
        return tags
