"""What the estimators that take images share: reading X at fit and after it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._core.checks import check_connectivity
from .callers import refuse_misuse
from .grey_scales import GreyScale, Need, learn_grey_scale, to_grey_scale
from .images import ImageBatch, read_images
from .shapes import Layout, settle_by_labels
from .steps import ImageStep
from .stored import StoredEstimator


class ImageEstimator(ImageStep, StoredEstimator):
    """Base of the estimators whose X is images. Fitting records `n_dims_in_` and `n_channels_in_`."""

    connectivity: int = 1
    spacing: Any = None
    channel_axis: int | None
    image_shape: Sequence[int] | None = None
    # What must be the same in new images as at fit.
    _grey_levels: Need = "dtype"
    _grey_scale: GreyScale | None

    def _read_images(self, X: Any, y: Any = None, *, reset: bool) -> ImageBatch:
        """Read X. With `reset`, remember its kind and grey scale; without, bring it to those or refuse it."""
        if not reset:
            check_is_fitted(self)
        table = X.table if isinstance(X, ImageBatch) else X
        if not reset and self._layout(True).image_shape is not None and len(getattr(table, "shape", ())) == 2:
            # Wrong names and widths are reported first, in scikit-learn's words.
            validate_data(self, table, reset=False, skip_check_array=True)
        batch = self._to_batch(X, y, fitted=not reset)
        if batch.table is not None:
            validate_data(self, batch.table, reset=reset, skip_check_array=True)
        elif reset:
            for stale in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(stale, None)
        if not reset:
            self._check_kind(batch.ndim, batch.n_channels)
        check_connectivity(self.connectivity, batch.ndim)
        if reset:
            self._grey_scale, images = learn_grey_scale(batch.images, self._grey_levels)
            self.n_dims_in_, self.n_channels_in_ = batch.ndim, batch.n_channels
        else:
            images = [to_grey_scale(image, self._grey_scale, self._grey_levels) for image in batch.images]
        return replace(batch, images=images)

    def _layout(self, fitted: bool = False) -> Layout:
        # A spacing of one number serves any number of dimensions.
        n_dims = self.n_dims_in_ if fitted else np.size(self.spacing) if np.size(self.spacing) > 1 else None
        return Layout(self.channel_axis, self.image_shape, n_dims, settled=fitted)

    def _layout_at_fit(self, X: Any, y: Any) -> Layout:
        return settle_by_labels(self._layout(), X, y, self._finds_channels)

    def _to_batch(self, X: Any, y: Any, fitted: bool) -> ImageBatch:
        if isinstance(X, ImageBatch):
            return X
        refuse_misuse()
        return read_images(X, self._layout(True) if fitted else self._layout_at_fit(X, y), y)

    def _predict_labelled(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Any] | None:
        """The label, prediction and weight of each labelled pixel, if that is quicker than `predict`."""
        return None

    def _check_kind(self, ndim: int, n_channels: int) -> None:
        # A stored PixelClassifier may have no record of them.
        if self.n_dims_in_ and (ndim, n_channels) != (self.n_dims_in_, self.n_channels_in_):
            raise ValueError(
                f"X holds images with {ndim} dimensions and {n_channels} channels, but "
                f"{type(self).__name__} was fitted on {self.n_dims_in_} dimensions and "
                f"{self.n_channels_in_} channels. Only their sizes may differ. Convert between grey and "
                "colour with rgb2gray or gray2rgb."
            )

    def _check_input_features(self, input_features: Any) -> None:
        """Check the argument of `get_feature_names_out` against the table seen at fit, if there was one."""
        if input_features is None or not hasattr(self, "n_features_in_"):
            return
        if list(input_features) != list(getattr(self, "feature_names_in_", input_features)):
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(input_features) != self.n_features_in_:
            raise ValueError(
                f"input_features should have length equal to number of features ({self.n_features_in_}), "
                f"got {len(input_features)}"
            )

    def __sklearn_clone__(self) -> Self:
        refuse_misuse()
        return super().__sklearn_clone__()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = self._layout().image_shape is None
        return tags


class _Finished(NamedTuple):
    """Rows that only lack the container that `set_output` asks for."""

    rows: NDArray[Any]


class ImageTransformer(TransformerMixin, ImageEstimator, ABC):
    """Base of the transformers from images to a table. They add `fit` and the two abstract methods."""

    @abstractmethod
    def _transform_images(self, batch: ImageBatch) -> NDArray[Any]:
        """The table of images that are checked, and on the grey scale seen at fit."""

    @abstractmethod
    def _feature_names(self) -> Sequence[str]:
        """The names of its columns."""

    def transform(self, X: Any) -> NDArray[Any]:
        """Compute the features.

        Parameters
        ----------
        X : images
            With the number of dimensions and channels seen at `fit`, of any sizes.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            A pixel transformer gives one row for each unmasked pixel, image by image in C order. The others
            give one for each image.
        """
        if isinstance(X, _Finished):
            return X.rows
        return self._table(self._read_images(X, reset=False))

    def fit_transform(self, X: Any, y: Any = None) -> NDArray[Any]:
        """`fit`, then `transform`, reading X only once."""
        batch = self._to_batch(X, y, fitted=False)
        return self._table(self.fit(batch, y)._read_images(batch, reset=False))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns."""
        check_is_fitted(self)
        self._check_input_features(input_features)
        return np.array(self._feature_names(), dtype=object)

    def _table(self, batch: ImageBatch) -> NDArray[Any]:
        rows = self._transform_images(batch)
        # `set_output` gives the result a DataFrame's index, which is right only if X has a row for each row.
        return self._in_container(rows) if self._output == "pixel rows" or batch.form == "single" else rows

    def _in_container(self, rows: NDArray[Any]) -> Any:
        """The rows as `set_output` asks. Only `transform` can do that; it leaves a frame's index be."""
        return ImageTransformer.transform(self, _Finished(rows))
