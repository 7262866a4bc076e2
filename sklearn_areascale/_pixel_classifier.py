"""Images in, label maps out, around any pixel transformer and any clusterer or classifier."""

import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import MetaEstimatorMixin, clone, is_classifier, is_regressor
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import FeatureUnion
from sklearn.utils import Tags, _safe_indexing
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ._aoc_scale_space import AOCScaleSpace
from ._base.callers import refuse_misuse
from ._base.estimators import ImageEstimator
from ._base.parts import (
    DefaultPartsMixin,
    estimator_has,
    fit_earlier_steps,
    merged_layout,
    pass_down,
    set_channel_axis,
)
from ._base.steps import chain, gives, gives_pixel_rows, image_layout, image_steps, leaves
from ._core.image import holds_lazy
from ._core.named import Frame
from ._core.threads import count_threads
from ._gaussian_features import GaussianFeatures
from ._hat_profiles import HatProfiles
from ._inputs.axes import Layout
from ._inputs.grey_scales import learn_grey_scale
from ._inputs.images import ImageBatch, Wrap, as_given, list_images, read_images, to_maps
from ._inputs.labels import metadata_maps, pixel_rows, read_label_maps, read_scribbles
from ._pixels.composites import Opener, as_frame, entries, is_own, is_plain
from ._pixels.crops import Crops
from ._pixels.driver import Driver, Labeller
from ._pixels.foreign import adapt_function
from ._pixels.training import Training
from ._pixels.warm import FeatureCache
from ._scribble_network import ScribbleNetwork
from ._scribbles.planes import PlaneTransformer
from .metrics import SegmenterMixin


class PixelClassifier(MetaEstimatorMixin, SegmenterMixin, DefaultPartsMixin, ImageEstimator):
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
        a new pixel gets the cluster of the nearest row seen at `fit`. None is a
        :class:`ScribbleNetwork`, which has ``estimator__*`` parameters likewise.
    unlabeled : label, None or "auto", default="auto"
        Marks the pixels of y that have no label, as a mask on y does. None says that every value is a class.
        "auto" is -1, but a classifier's `fit` asks about a y with neither -1 nor a mask, if that holds 0 or
        is nine tenths one value. A bool map is always dense.
    spacing : float or sequence of float, default=None
        A pixel's size along each axis, for the transformer's steps. Their sizes are then physical.
    connectivity : int, default=None
        How many axes one step between neighbours may move along. By default the transformer's.
    random_state : int, RandomState instance or None, default=0
        Seeds the parts whose own `random_state` is None, so that the same labels give the same map.
    warm_start : bool, default=False
        Keep the features that `fit` and `predict` compute, so that corrections are quick. A refit on equal
        images then keeps the fitted transformer too, unless its parameters have changed. The features take
        at most scikit-learn's ``working_memory``, and are no part of a stored model. See :doc:`/scribbles`.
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
    n_dims_in_ : int
        The number of dimensions of the images seen at `fit`, channels aside.
    n_channels_in_ : int
        Their number of channels.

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
    _finds_channels = True
    connectivity = None
    transformer_: Any
    _cache: FeatureCache | None = None

    def __init__(
        self,
        transformer: Any = None,
        estimator: Any = None,
        unlabeled: Any = "auto",
        *,
        spacing: Any = None,
        connectivity: int | None = None,
        random_state: Any = 0,
        warm_start: bool = False,
        channel_axis: int | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.transformer = transformer
        self.estimator = estimator
        self.unlabeled = unlabeled
        self.spacing = spacing
        self.connectivity = connectivity
        self.random_state = random_state
        self.warm_start = warm_start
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
        """Fit as `fit` does, and give the label maps that `predict` gives for the same images."""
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

        The maps are as from `predict`, with one more axis at the end. Beneath a mask is 0.
        """
        return self._predict("predict_proba", X)

    @property
    def classes_(self) -> NDArray[Any]:
        """A classifier's classes."""
        return self.estimator_.classes_

    @property
    def channel_axis_(self) -> int | None:
        """The axis that holds the channels."""
        check_is_fitted(self)
        return self._layout(True).channel_axis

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
        features = FeatureUnion(
            [("hats", HatProfiles()), ("gaussians", GaussianFeatures(keep_channels=True))]
        )
        return {"transformer": features, "estimator": ScribbleNetwork(random_state=None)}

    @property
    def _asks(self) -> bool:
        return isinstance(self.unlabeled, str) and self.unlabeled == "auto"

    @property
    def _blank(self) -> Any:
        return -1 if self._asks else self.unlabeled

    def _layout(self, fitted: bool = False) -> Layout:
        return merged_layout(super()._layout(fitted), self.transformer_ if fitted else self.transformer)

    def _make_parts(self, layout: Layout) -> tuple[Any, Any]:
        """Unfitted copies of the transformer and the estimator."""
        transformer, estimator = self._part("transformer"), self._part("estimator")
        if not hasattr(transformer, "transform"):
            raise TypeError(f"transformer must have a transform method, but is {transformer!r}.")
        transformer, estimator = clone(transformer), clone(estimator)
        can_label = (
            is_classifier(estimator) or hasattr(estimator, "predict") or hasattr(estimator, "fit_predict")
        )
        if is_regressor(estimator) or not can_label:
            raise TypeError(f"estimator must be a clusterer or a classifier, but is {estimator!r}.")
        for step in image_steps(transformer):
            adapt_function(step)
            if isinstance(step, FeatureUnion) and (gives_pixel_rows(step) or step is chain(transformer)[0]):
                # What passes through is each pixel's own channels, which are its values at scale 0.
                axis, shape, *_ = image_layout(step) or Layout()
                own = AOCScaleSpace((0,), channel_axis=axis, image_shape=shape)
                step.set_params(
                    **{name: clone(own) for name, part in step.transformer_list if part == "passthrough"}
                )
        set_channel_axis(transformer, layout.channel_axis)
        pass_down(self, transformer, estimator)
        return transformer, estimator

    def _fit(self, X: Any, y: Any, params: dict[str, Any], label: bool) -> Any:
        """Fit the parts, and keep them only if that succeeds. With `label`, return X's label maps."""
        count_threads(self.n_jobs)
        refuse_misuse()
        layout = self._layout_at_fit(X, y)
        transformer, estimator = self._make_parts(layout)
        params = {key: value for key, value in params.items() if value is not None}
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "fit", **params)["estimator"]["fit"]
        axis, labels, training = layout.channel_axis, None, None
        if is_classifier(estimator):
            training = Training.read(transformer, X, y, layout, self._blank, self._asks, params)
        batch = read_images(X, layout, y) if training is None else training.batch
        if not any(image.n_pixels for image in batch.images):
            raise ValueError("Every pixel of X is masked: there is nothing to fit.")
        grey_scale = None
        # This library's steps see to their own grey scale.
        if not all(isinstance(step, ImageEstimator) for step in leaves(transformer, first_only=True)):
            grey_scale, images = learn_grey_scale(batch.images, "dtype")
            batch = replace(batch, images=images)

        cache = self._cache_for(batch)
        is_warm = cache is not None and cache is self._cache
        if is_warm:
            transformer = copy.deepcopy(self.transformer_)
        if training is not None:
            training = training._replace(batch=batch)
            driver = self._driver(transformer, training.sources(transformer, axis, fit=not is_warm), cache)
            rows = training.fit_rows(driver, estimator, cache)
        else:
            driver = self._driver(transformer, Opener(not is_warm).sources(transformer, batch, axis), cache)
            rows = driver.rows([None] * len(batch.images), fit=True)
            params = {
                key: pixel_rows(batch, metadata_maps(batch, value, key)) for key, value in params.items()
            }
            labels = self._fit_clusterer(estimator, rows, params)
        # It shows the dtype and width of results where there is no pixel to predict.
        self._first_row = _safe_indexing(rows, [0])
        self._grey_scale, self._hands_lists = grey_scale, True
        self._found_axis, self._names = axis, layout.names
        self.n_dims_in_, self.n_channels_in_ = batch.ndim, batch.n_channels
        self.transformer_, self.estimator_, self._cache = transformer, estimator, cache

        if not label:
            return None
        if labels is not None:
            return to_maps(batch, labels, -1)
        if self._goes_one_by_one(batch) or (training is not None and training.crops is not None):
            return self._predict("predict", X)
        if training is None:
            return to_maps(batch, self._predict_rows("predict", rows), -1)
        return batch.as_given(
            self._labeller("predict").label_images(driver, batch.images), self._wrap("predict")
        )

    def _cache_for(self, batch: ImageBatch) -> FeatureCache | None:
        """With `warm_start`, the last fit's cache if its transformer still stands, or else an empty one."""
        if not self.warm_start:
            return None
        settings = [self.transformer, self.spacing, self.connectivity, self.random_state, self.channel_axis]
        if self.transformer is not None:
            settings += self.transformer.get_params().values()
        if self._cache is None or not self._cache.fits(settings, batch.images):
            return FeatureCache(settings, batch.images)
        self._cache.begin_round()
        return self._cache

    def _fit_clusterer(self, clusterer: Any, rows: Any, params: dict[str, Any]) -> NDArray[Any] | None:
        """Return the labels of one that cannot predict."""
        last, X, params = fit_earlier_steps(clusterer, rows, None, params)
        if hasattr(last, "predict"):
            last.fit(X, None, **params)
            return None
        labels = last.fit_predict(X, **params)
        self._known_rows, first = np.unique(np.asarray(rows), axis=0, return_index=True)
        self._known_labels = labels[first]
        return labels

    def _predict(self, method: str, X: Any) -> Any:
        check_is_fitted(self)
        if holds_lazy(X):
            return self._predict_lazily(method, X)
        batch = self._read_images(X, reset=False)
        return batch.as_given(self._label_images(method, batch), self._wrap(method))

    def _wrap(self, method: str) -> Wrap:
        """How results get a DataArray's names. Their no-data value is never a class."""
        classes = getattr(self, "classes_", None)
        if method == "predict_proba":
            return partial(Frame.probabilities, classes=classes)
        fill = -1 if classes is None or self._blank is None else self._blank
        return partial(
            Frame.label_map, fill=np.nan if classes is not None and fill in classes.tolist() else fill
        )

    def _goes_one_by_one(self, batch: ImageBatch) -> bool:
        """Foreign steps get one image at a time, so that they cannot let its result depend on the others."""
        is_list = len(batch.images) > 1 and batch.table is None and self._hands_lists
        return is_list and not all(is_own(*entry) for entry in entries(self.transformer_))

    def _label_images(self, method: str, batch: ImageBatch) -> list[NDArray[Any]]:
        if self._goes_one_by_one(batch):
            return [self._label_images(method, ImageBatch([image], "list"))[0] for image in batch.images]
        labeller = self._labeller(method)
        if not any(image.n_pixels for image in batch.images):
            return to_maps(ImageBatch(batch.images, "list"), labeller.empty, labeller.fill)
        return labeller.label_images(self._open(batch), batch.images)

    def _predict_lazily(self, method: str, X: Any) -> Any:
        from ._pixels.lazy import check_lazy, label_lazily  # Dask is optional.

        layout = self._layout(True)
        if layout.image_shape is not None:
            raise TypeError("With image_shape, X cannot be a Dask array. Pass a part: X[:1000].compute().")
        check_lazy(self.transformer_)
        # The result is computed later, whatever has been done to this estimator by then.
        labeller = copy.deepcopy(self)._labeller(method)
        form, arrays, frames = list_images(X, layout)
        maps = [label_lazily(array, layout.channel_axis, labeller) for array in arrays]
        return as_given(form, frames, maps, self._wrap(method))

    def _labelled_pixels(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, dict[str, Any]]:
        check_is_fitted(self)
        params = {} if sample_weight is None else {"sample_weight": sample_weight}
        crops = None
        if holds_lazy(X):
            crops = Crops.round_labels(
                list_images(X, self._layout(True)), self.channel_axis_, y, self._blank, 0
            )
            crops = crops._replace(crops=[crop._replace(frame=crop.block) for crop in crops.crops])
            batch, y, params = crops.read(y, params)
        else:
            batch = self._read_images(X, reset=False)
        pixels, true, params = read_scribbles(batch, read_label_maps(batch, y), self._blank, params)
        if not len(true):
            raise ValueError(f"No pixel is left to score: all are masked or equal {self._blank!r}.")
        labeller, options = self._labeller("predict"), {"unlabeled": None, **params}
        if crops is not None:
            maps = crops.load(self._predict_lazily("predict", crops.arrays))
        elif labeller.logits or len(true) > labeller.run_length or self._goes_one_by_one(batch):
            maps = self._label_images("predict", batch)
        else:
            return true, labeller.predict(self._open(batch).rows(pixels)), options
        predicted = [np.ma.getdata(each).ravel()[own] for each, own in zip(maps, pixels, strict=True)]
        return true, np.concatenate(predicted), options

    def _open(self, batch: ImageBatch) -> Driver:
        sources = Opener(False, self._hands_lists).sources(self.transformer_, batch, self.channel_axis_)
        return self._driver(self.transformer_, sources, self._cache)

    def _driver(self, transformer: Any, sources: list[Any], cache: FeatureCache | None) -> Driver:
        steps = [step for step in leaves(transformer) if gives(step, "pixel rows")]
        n_jobs = [self.n_jobs] if self.n_jobs is not None or not steps else [step.n_jobs for step in steps]
        verbose = self.verbose or any(step.verbose for step in steps)
        sources = sources if cache is None else cache.sources(sources)
        return Driver(transformer, sources, max(map(count_threads, n_jobs)), verbose)

    def _labeller(self, method: str) -> Labeller:
        predict, first = partial(self._predict_rows, method), self._first_row
        fill = 0 if method == "predict_proba" else self._blank if is_classifier(self.estimator_) else -1
        labeller = Labeller(self.transformer_, predict, predict(first)[:0], fill, first.shape[1])
        if not self._reads_maps():
            return labeller
        network = self.estimator_
        return labeller._replace(
            predict=partial(network._from_logits, method), logits=network._map_logits(method)
        )

    def _reads_maps(self) -> bool:
        """Whether the estimator can take the transformers' feature maps, so that no rows are made."""
        return (
            type(self.estimator_) is ScribbleNetwork
            and self.estimator_._takes_maps
            and is_plain(self.transformer_)
            and all(isinstance(step, PlaneTransformer) for _, step in entries(self.transformer_))
        )

    def _predict_rows(self, method: str, rows: Any) -> NDArray[Any]:
        first = self._first_row
        if not hasattr(self.estimator_, "predict"):
            search = NearestNeighbors(n_neighbors=1).fit(self._known_rows)
            return self._known_labels[search.kneighbors(np.asarray(rows), return_distance=False)[:, 0]]
        # `transform_output` may have changed since fit, and KMeans refuses rows of another precision.
        if isinstance(first, np.ndarray) and (isinstance(rows, np.ndarray) or hasattr(rows, "columns")):
            rows = np.asarray(rows, first.dtype if first.dtype.kind == "f" else None)
        elif hasattr(first, "columns") and type(rows) is not type(first):
            rows = as_frame(rows, type(first), first.columns)
        return np.asarray(getattr(self.estimator_, method)(rows))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_cache"}

    def __sklearn_tags__(self) -> Tags:
        # Never tagged as a classifier: scikit-learn would try to stratify the label maps.
        tags = super().__sklearn_tags__()
        tags.target_tags.required = is_classifier(self._part("estimator"))
        return tags
