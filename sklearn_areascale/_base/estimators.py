"""What the estimators that take images share: reading X at fit and after it, and the loop over images."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import wraps
from itertools import islice, takewhile
from typing import Any, NamedTuple, Self, TypeVar, cast

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm.auto import tqdm

from .._core.checks import check_connectivity
from .._inputs.axes import Layout, settle_by_labels
from .._inputs.grey_scales import Need, StoredScale, learn_grey_scale, to_grey_scale
from .._inputs.images import ImageBatch, read_images
from .._inputs.names import settle_by_names
from .callers import refuse_misuse
from .steps import ImageStep
from .stored import StoredEstimator

Fit = TypeVar("Fit", bound=Callable[..., Any])


def undone_on_error(fit: Fit) -> Fit:
    """Make a fit that is refused or interrupted leave the earlier model whole. It adds a stack level."""

    @wraps(fit)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = dict(vars(self))
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Fit, guarded)


class ImageEstimator(ImageStep, StoredEstimator):
    """Base of the estimators whose X is images. Fitting records `n_dims_in_` and `n_channels_in_`."""

    # A class whose default is None also takes None.
    connectivity: Any = 1
    spacing: Any = None
    channel_axis: int | None
    image_shape: Sequence[int] | None = None
    # What must be the same in new images as at fit.
    _grey_levels: Need = "dtype"
    _grey_scale: StoredScale | None
    _needs_finite = False
    # The channel axis and the names, as `Layout` has them, that a DataArray or label maps showed at fit.
    _found_axis: int | None = None
    _names: tuple[Any, ...] | None = None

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
        if self.connectivity is not None or type(self).connectivity is not None:
            check_connectivity(self.connectivity, batch.ndim)
        for image in batch.images if self._needs_finite else ():
            image.check_finite(type(self).__name__)
        if reset:
            self._grey_scale, images = learn_grey_scale(batch.images, self._grey_levels)
            self.n_dims_in_, self.n_channels_in_ = batch.ndim, batch.n_channels
            self._names = batch.layout.names
            self._found_axis = batch.layout.channel_axis if self._names else None
        else:
            images = [to_grey_scale(image, self._grey_scale, self._grey_levels) for image in batch.images]
        return replace(batch, images=images)

    def _layout(self, fitted: bool = False) -> Layout:
        if fitted:
            axis = self._found_axis if self.channel_axis is None else self.channel_axis
            return Layout(axis, self.image_shape, self.n_dims_in_, True, self._names)
        # A spacing of one number serves any number of dimensions.
        n_dims = np.size(self.spacing) if np.size(self.spacing) > 1 else None
        return Layout(self.channel_axis, self.image_shape, n_dims)

    def _layout_at_fit(self, X: Any, y: Any) -> Layout:
        layout = settle_by_names(self._layout(), X, y if self._finds_channels else None)
        return settle_by_labels(layout, X, y, self._finds_channels)

    def _to_batch(self, X: Any, y: Any, fitted: bool) -> ImageBatch:
        if not (fitted and isinstance(X, ImageBatch)):
            refuse_misuse()
        if isinstance(X, ImageBatch):
            return X
        return read_images(X, self._layout(True) if fitted else self._layout_at_fit(X, y), y)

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
        for frame in filter(None, batch.frames) if self._output == "pixel rows" else ():
            if frame.own_order != frame.pixels:
                raise ValueError(
                    f"X has its pixels along {frame.own_order}, but the first image at fit along "
                    f"{frame.pixels}, and rows have no names to show it. Pass X.transpose(..., "
                    f"{', '.join(map(repr, frame.pixels))}), or use PixelClassifier."
                )
        rows = self._transform_images(batch)
        # `set_output` gives the result a DataFrame's index, which is right only if X has a row for each row.
        return self._in_container(rows) if self._output == "pixel rows" or batch.form == "single" else rows

    def _in_container(self, rows: NDArray[Any]) -> Any:
        """The rows as `set_output` asks. Only `transform` can do that; it leaves a frame's index be."""
        return ImageTransformer.transform(self, _Finished(rows))


def own_random_state(seed: Any) -> np.random.RandomState:
    """As scikit-learn's `check_random_state`, but None gets a fresh generator, not NumPy's global one."""
    return np.random.RandomState() if seed is None else check_random_state(seed)


Item = TypeVar("Item")
Result = TypeVar("Result")


def map_images(
    function: Callable[[Item], Result],
    images: Sequence[Item],
    n_jobs: int | None,
    verbose: bool,
    unit: str = "image",
    **options: Any,
) -> list[Result]:
    """Apply `function` to each image: on threads, unless a joblib backend says otherwise."""
    progress = tqdm(images, unit=unit) if verbose else images
    if (n_workers := effective_n_jobs(n_jobs)) == 1:
        return _map(function, progress)
    remaining = iter(progress)
    # The last group is empty, and closes the progress bar.
    groups = (list(islice(remaining, size)) for size in _task_sizes(len(images), n_workers))
    tasks = (delayed(_map)(function, group) for group in takewhile(bool, groups))
    return [result for group in Parallel(n_jobs, prefer="threads", **options)(tasks) for result in group]


def _task_sizes(n_images: int, n_workers: int) -> Iterator[int]:
    """A task costs as much as a small image, so each takes several: fewer at the end, to finish together."""
    while True:
        yield (size := min(max(n_images, 0) // (4 * n_workers) + 1, 16))
        n_images -= size


def _map(function: Callable[[Item], Result], images: Iterable[Item]) -> list[Result]:
    return list(map(function, images))


def share_threads(
    function: Callable[[int, int, Any], Result], images: Sequence[int], n_threads: int, verbose: bool
) -> list[Result]:
    """Map `function(image, n_threads, progress)`. Threads go to whole images if there are enough."""
    n_outer, n_inner = (n_threads, 1) if len(images) >= 2 * n_threads else (1, n_threads)
    layout = "{percentage:3.0f}%|{bar}| {n:.4g}/{total} images [{elapsed}<{remaining}]"
    with tqdm(total=len(images), disable=not verbose, bar_format=layout) as bar:

        def advance(share: float) -> None:
            # Rounded shares must not add up to more than the whole.
            bar.update(min(share, len(images) - bar.n))

        done = map_images(
            lambda at: function(at, n_inner, advance), images, n_outer, False, require="sharedmem"
        )
        advance(len(images))
    return done
