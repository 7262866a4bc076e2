"""What the estimators that take images share: reading X at fit and after it, and the loop over images."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from joblib import Parallel, delayed
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm.auto import tqdm

from .._core.checks import check_connectivity
from .images import ImageBatch, read_images

Item = TypeVar("Item")
Result = TypeVar("Result")


class ImageEstimator(BaseEstimator):
    """Base of the estimators whose X is images. Fitting records `n_dims_in_` and `n_channels_in_`."""

    connectivity: int
    channel_axis: int | None
    image_shape: Sequence[int] | None

    def _read_images(self, X: Any, y: Any = None, *, reset: bool) -> ImageBatch:
        """Read X. With `reset`, remember its kind; without, refuse another kind."""
        if not reset:
            check_is_fitted(self)
        if self.image_shape is not None and not reset and len(getattr(X, "shape", ())) == 2:
            # Wrong names and widths are reported first, in scikit-learn's words.
            validate_data(self, X, reset=False, skip_check_array=True)
        batch = read_images(X, channel_axis=self.channel_axis, image_shape=self.image_shape, y=y)
        if batch.form == "table":
            validate_data(self, X, reset=reset, skip_check_array=True)
        elif reset:
            for stale in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(stale, None)
        if reset:
            self.n_dims_in_, self.n_channels_in_ = batch.ndim, batch.n_channels
        elif (batch.ndim, batch.n_channels) != (self.n_dims_in_, self.n_channels_in_):
            raise ValueError(
                f"X holds images with {batch.ndim} dimensions and {batch.n_channels} channels, but "
                f"{type(self).__name__} was fitted on {self.n_dims_in_} dimensions and "
                f"{self.n_channels_in_} channels. Only their sizes may differ; one volume goes in a list."
            )
        check_connectivity(self.connectivity, batch.ndim)
        return batch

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = self.image_shape is None
        return tags


def map_images(
    function: Callable[[Item], Result], images: Sequence[Item], n_jobs: int | None, verbose: bool
) -> list[Result]:
    """Apply `function` to each image: on threads, unless a joblib backend says otherwise."""
    progress = tqdm(images, unit="image", disable=not verbose)
    return Parallel(n_jobs=n_jobs, prefer="threads")(delayed(function)(image) for image in progress)
