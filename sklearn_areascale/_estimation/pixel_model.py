"""How PixelClassifier fits and applies its two parts: in memory, on crops, or lazily."""

import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.validation import check_is_fitted

from .._core.image import holds_lazy
from .._core.threads import count_threads
from .base import ImageEstimator
from .callers import in_cross_val_predict, refuse_misuse
from .composites import Opener, as_frame
from .crops import Crops
from .driver import Driver, Labeller
from .grey_scales import GreyScale, learn_grey_scale, to_grey_scale
from .images import ImageBatch, list_images, read_images
from .label_maps import MapList, to_maps
from .labels import metadata_rows
from .pixels import PixelTransformer
from .scribbles import read_scribbles
from .steps import leaves
from .stored import StoredEstimator
from .training import Training


class PixelModel(StoredEstimator):
    """The working half of PixelClassifier, which adds the parameters and the public methods."""

    unlabeled: Any
    n_jobs: int | None
    verbose: bool
    _grey_scale: GreyScale | None

    def _image_layout(self) -> dict[str, Any]:
        raise NotImplementedError

    def _fit_parts(
        self,
        transformer: Any,
        estimator: Any,
        X: Any,
        y: Any,
        layout: dict[str, Any],
        params: dict[str, Any],
        label: bool,
    ) -> Any:
        """Fit the parts, and keep them only if that succeeds. With `label`, return X's label maps."""
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "fit", **params)["estimator"]["fit"]
        axis, labels, training = layout["channel_axis"], None, None
        if is_classifier(estimator):
            training = Training.read(transformer, X, y, layout, self.unlabeled, params)
        batch = read_images(X, **layout, y=y) if training is None else training.batch
        if not any(image.n_pixels for image in batch.images):
            raise ValueError("Every pixel of X is masked: there is nothing to fit.")
        grey_scale = None
        if not all(isinstance(step, ImageEstimator) for step in leaves(transformer, first_only=True)):
            # This library's steps see to their own grey scale.
            grey_scale, images = learn_grey_scale(batch.images, "dtype")
            batch = replace(batch, images=images)

        if training is not None:
            training = training._replace(batch=batch)
            driver = self._driver(transformer, training.fit_images(transformer, axis))
            rows = training.fit_rows(driver, estimator)
        else:
            driver = self._driver(transformer, Opener(fit=True).sources(transformer, batch, axis))
            rows = driver.rows([None] * len(batch.images), fit=True)
            params = {key: metadata_rows(batch, value, key) for key, value in params.items()}
            labels = self._fit_clusterer(estimator, rows, params)
        # It shows the dtype and width of results where there is no pixel to predict.
        self._first_row = _safe_indexing(rows, [0])
        self._grey_scale, self._found_axis, self._hands_lists = grey_scale, axis, True
        self.transformer_, self.estimator_ = transformer, estimator

        if not label:
            return None
        if training is None:
            labels = self._predict_rows("predict", rows) if labels is None else labels
            return to_maps(batch, labels, self._fill("predict"))
        if training.crops is not None:
            return self._predict("predict", X)
        return batch.as_given(MapList(self._labeller("predict").label_images(driver, batch.images)))

    def _fit_clusterer(self, clusterer: Any, rows: Any, params: dict[str, Any]) -> NDArray[Any] | None:
        """Return the labels of one that cannot predict."""
        if hasattr(clusterer, "predict"):
            clusterer.fit(rows, **params)
            return None
        labels = clusterer.fit_predict(rows, **params)
        self._known_rows, first = np.unique(np.asarray(rows), axis=0, return_index=True)
        self._known_labels = labels[first]
        return labels

    def _predict(self, method: str, X: Any) -> Any:
        check_is_fitted(self)
        if holds_lazy(X):
            return self._predict_lazily(method, X)
        batch = self._read_images(X)
        if any(image.n_pixels for image in batch.images):
            maps = self._labeller(method).label_images(self._open(batch), batch.images)
        else:
            empty = self._predict_rows(method, None)
            maps = to_maps(replace(batch, form="list"), empty, self._fill(method))
        if batch.form == "stack" and np.ma.isMaskedArray(maps[0]) and in_cross_val_predict():
            # It would drop the masks of stacks as it joins them.
            return MapList(maps)
        return batch.as_given(MapList(maps))

    def _predict_lazily(self, method: str, X: Any) -> Any:
        import dask.array as da  # Dask is optional.

        from .lazy_pixels import check_lazy, label_lazily

        layout = self._image_layout()
        if layout["image_shape"] is not None:
            raise TypeError(
                "With image_shape, X cannot be a Dask array. Pass a part that fits: X[:1000].compute()."
            )
        check_lazy(self.transformer_)
        # The result is computed later, whatever has been done to this estimator by then.
        labeller = copy.deepcopy(self)._labeller(method)
        form, arrays = list_images(X, **layout, y=None, settled=True)
        maps = [label_lazily(array, layout["channel_axis"], labeller) for array in arrays]
        return maps[0] if form == "single" else maps if form == "list" else da.stack(maps)

    def _predict_labelled(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Any]:
        """The label, the prediction and the weight of each labelled pixel."""
        check_is_fitted(self)
        params = {} if sample_weight is None else {"sample_weight": sample_weight}
        crops = None
        if holds_lazy(X):
            form, arrays = list_images(X, **self._image_layout(), y=y, settled=True)
            crops = Crops.round_labels(
                arrays, form, self._image_layout()["channel_axis"], y, self.unlabeled, 0
            )
            crops = crops._replace(crops=[crop._replace(frame=crop.block) for crop in crops.crops])
            batch, y = crops.images(), crops.labels(y)
            params = {key: crops.metadata(value) for key, value in params.items()}
        else:
            batch = self._read_images(X)
        pixels, true, params = read_scribbles(batch, y, self.unlabeled, params)
        if not len(true):
            raise ValueError(f"No pixel is left to score: all are masked or unlabeled={self.unlabeled!r}.")
        labeller, weights = self._labeller("predict"), params.get("sample_weight")
        if crops is not None:
            maps = crops.load(self._predict_lazily("predict", crops.arrays))
        elif len(true) > labeller.run_length:
            maps = labeller.label_images(self._open(batch), batch.images)
        else:
            return true, labeller.predict(self._open(batch).rows(pixels)), weights
        predicted = [np.ma.getdata(each).ravel()[own] for each, own in zip(maps, pixels, strict=True)]
        return true, np.concatenate(predicted), weights

    def _read_images(self, X: Any) -> ImageBatch:
        layout, first = self._image_layout(), next(leaves(self.transformer_, first_only=True))
        if layout["image_shape"] is not None and isinstance(first, ImageEstimator):
            # The transformer reads it, to report a table's wrong names or width in scikit-learn's words.
            return first._read_images(X, reset=False)
        batch = read_images(X, **layout, settled=True)
        return replace(batch, images=to_grey_scale(batch.images, self._grey_scale, "dtype"))

    def _open(self, batch: ImageBatch) -> Driver:
        opener, axis = Opener(False, self._hands_lists), self._image_layout()["channel_axis"]
        return self._driver(self.transformer_, opener.sources(self.transformer_, batch, axis))

    def _driver(self, transformer: Any, sources: list[Any]) -> Driver:
        steps = [step for step in leaves(transformer) if isinstance(step, PixelTransformer)]
        n_jobs = [self.n_jobs] if self.n_jobs is not None or not steps else [step.n_jobs for step in steps]
        verbose = self.verbose or any(step.verbose for step in steps)
        return Driver(transformer, sources, max(map(count_threads, n_jobs)), verbose)

    def _labeller(self, method: str) -> Labeller:
        predict = partial(self._predict_rows, method)
        return Labeller(
            self.transformer_, predict, predict(None), self._fill(method), self._first_row.shape[1]
        )

    def _predict_rows(self, method: str, rows: Any) -> NDArray[Any]:
        """Apply the estimator's method to a table. None is a table without rows."""
        first = self._first_row
        if rows is None:
            return self._predict_rows(method, first)[:0]
        if not hasattr(self.estimator_, "predict"):
            search = NearestNeighbors(n_neighbors=1).fit(self._known_rows)
            return self._known_labels[search.kneighbors(np.asarray(rows), return_distance=False)[:, 0]]
        # `transform_output` may have changed since fit, and KMeans refuses rows of another precision.
        if isinstance(first, np.ndarray) and (isinstance(rows, np.ndarray) or hasattr(rows, "columns")):
            rows = np.asarray(rows, first.dtype if first.dtype.kind == "f" else None)
        elif hasattr(first, "columns") and type(rows) is not type(first):
            rows = as_frame(rows, type(first), first.columns)
        return np.asarray(getattr(self.estimator_, method)(rows))

    def _fill(self, method: str) -> Any:
        if method == "predict_proba":
            return 0
        return self.unlabeled if is_classifier(self.estimator_) else -1

    def __sklearn_clone__(self) -> Self:
        refuse_misuse()
        return super().__sklearn_clone__()
