"""Objects, sorted into classes by size."""

import warnings
from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from ._base.estimators import undone_on_error
from ._base.steps import unwrapped
from ._core.checks import check_count, check_spacing
from ._core.size_partition import find_size_classes
from ._inputs.axes import Layout
from ._inputs.images import ImageBatch
from ._sizes.batch_finder import BatchFinder
from ._sizes.border_objects import is_cut, reliable_areas
from .metrics import SegmenterMixin

Labels = NDArray[np.int32]
# The parameters that a given finder has already, with their defaults.
_FINDERS_OWN = {
    "polarity": "auto",
    "min_area": None,
    "max_area": None,
    "threshold": 0.5,
    "spacing": None,
    "connectivity": 1,
}


class SizeSegmenter(SegmenterMixin, BatchFinder):
    """Find objects and sort them into classes by size, with no labels and no grey level to give.

    The objects are those of an :class:`ObjectSegmenter`. `fit` learns what they look like, and the areas that
    part the classes; `predict` applies both to other images. Label maps have 0 on the background, and 1 to
    `n_sizes` from the smallest objects to the largest. See :ref:`objects`.

    Parameters
    ----------
    n_sizes : int, default=2
        The number of classes, besides the background. `fit` warns if the objects come in fewer sizes, and
        makes fewer classes; it also warns if it has to cut through one continuous spread of sizes.
    polarity : {"auto", "top", "bottom"}, default="auto"
        Whether the objects are bright ("top") or dark ("bottom").
    min_area, max_area : float, default=None
        Smaller and larger objects are left in the background.
    spacing : float or sequence of float, default=None
        A pixel's size along each axis. With it, all areas are physical, and in a volume they are volumes.
    threshold : float, default=0.5
        The least score of an object, from 0 to 1.
    finder : ObjectSegmenter, default=None
        A fitted one, whose objects are sorted. It is not fitted again, and clones keep it fitted. It sets the
        polarity, the limits, the threshold, the spacing and the connectivity, and any axes not given here.
    connectivity : int, default=1
        How many axes a step within an object may move along: in 2-D, 1 means 4 neighbours and 2 means 8.
    channel_axis : int, default=None
        The axis of each image that holds its channels.
    image_shape : tuple of int, default=None
        Read X as a table with one flattened image of this shape in each row.
    n_jobs : int, default=None
        The number of images, or tiles of a large one, worked on at once. The result does not depend on it.
    verbose : bool, default=False
        Show a progress bar over the images or tiles.

    Attributes
    ----------
    polarity_ : {"top", "bottom", "auto"}
        As in :class:`ObjectSegmenter`.
    edges_ : ndarray of shape (n_classes - 1,)
        The rising areas between classes. An object of exactly such an area is in the larger class.
    areas_ : ndarray of shape (n_objects,)
        The area of each object seen at `fit`, image by image.
    finder_ : ObjectSegmenter or None
        A copy of `finder`.
    standard_ : ndarray or None
        As in :class:`ObjectSegmenter`, unless there is a `finder`.
    channel_weights_ : ndarray of shape (n_channels,)
        The mix of channels that objects are sought in: the one with the strongest edges.
    max_width_ : ndarray of shape (n_dims,)
        As in :class:`ObjectSegmenter`.
    n_dims_in_ : int
        The number of dimensions of the images seen at `fit`, channels aside.
    n_channels_in_ : int
        Their number of channels.

    Examples
    --------
    >>> from sklearn_areascale import SizeSegmenter
    >>> from sklearn_areascale.datasets import make_coins
    >>> image, _ = make_coins(areas=(290, 670), dark=True, random_state=0)
    >>> segmenter = SizeSegmenter(2).fit(image)
    >>> segmenter.polarity_, bool(290 < segmenter.edges_[0] < 670)
    ('bottom', True)
    >>> other, truth = make_coins(areas=(290, 670), dark=True, random_state=1)
    >>> bool((segmenter.predict(other) == truth).mean() > 0.99)
    True
    """

    def __init__(
        self,
        n_sizes: int = 2,
        polarity: str = "auto",
        min_area: float | None = None,
        max_area: float | None = None,
        spacing: ArrayLike | None = None,
        *,
        threshold: float = 0.5,
        finder: Any = None,
        connectivity: int = 1,
        channel_axis: int | None = None,
        image_shape: Sequence[int] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_sizes = n_sizes
        self.polarity = polarity
        self.min_area = min_area
        self.max_area = max_area
        self.spacing = spacing
        self.threshold = threshold
        self.finder = finder
        self.connectivity = connectivity
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    @undone_on_error
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what the objects look like, and the edges between classes.

        Parameters
        ----------
        X : images
            One image, a list or a stack. All share one set of classes.
        y : ignored
            Present for searches.

        Returns
        -------
        self : SizeSegmenter
            The fitted estimator.
        """
        self._fit(X, y)
        return self

    def predict(self, X: Any) -> Any:
        """Find the objects, and give each the class of its area.

        Parameters
        ----------
        X : images
            Of any sizes, brightness and dtype. A Dask array gives a lazy result.

        Returns
        -------
        label_maps : ndarray or list of ndarray
            One for each image, arranged as X is. Masked pixels come back masked, with -1 beneath.
        """
        check_is_fitted(self)
        return self._predict(X, self._classifier())[0]

    def predict_objects(self, X: Any) -> Any:
        """Find the objects, and give each its own number instead of its class.

        Parameters
        ----------
        X : images
            Of any sizes, brightness and dtype. A Dask array gives a lazy result.

        Returns
        -------
        label_images : ndarray or list of ndarray
            As :meth:`ObjectSegmenter.predict` gives them. They tell apart touching objects of one class.
        """
        return self._predict(X)[0]

    @undone_on_error
    def fit_predict(self, X: Any, y: Any = None) -> Any:
        """Fit, and give the label maps that `predict` would, without finding the objects again."""
        (batch, objects), classify = self._fit(X, y), self._classifier()
        classes = (np.append([0], classify(np.bincount(labels.ravel())[1:])) for labels in objects)
        return self._as_given(
            batch, [own.astype(np.int32)[labels] for own, labels in zip(classes, objects, strict=True)]
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "edges_")

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        twin.finder = deepcopy(self.finder)
        return twin

    def _layout(self, fitted: bool = False) -> Layout:
        finder: Any = self.finder_ if fitted else unwrapped(self.finder)
        is_given = self.channel_axis is not None or self.image_shape is not None
        if is_given or not hasattr(finder, "standard_"):
            return super()._layout(fitted)
        return finder._layout(True)

    def _fit(self, X: Any, y: Any) -> tuple[ImageBatch, list[Labels]]:
        n_sizes = check_count(self.n_sizes, "n_sizes")
        self.finder_ = self._copy_finder()
        batch = self._read_images(X, y, reset=True)
        if self.finder_ is None:
            found = self._learn_standard(batch, 4)
        else:
            self.polarity_, self.channel_weights_ = self.finder_.polarity_, self.finder_.channel_weights_
            self.max_width_, found = self.finder_.max_width_, None
        objects = found or [labels for labels, _ in self._find(batch)]
        self.areas_ = np.concatenate([np.bincount(each.ravel())[1:] for each in objects]) * self._pixel_area()
        cut = np.concatenate(list(map(is_cut, objects, (image.valid for image in batch.images))))
        self.edges_, are_distinct = find_size_classes(reliable_areas(self.areas_, cut), n_sizes)
        self._warn_of_classes(are_distinct)
        return batch, objects

    def _copy_finder(self) -> BatchFinder | None:
        if self.finder is None:
            return None
        finder = unwrapped(self.finder)
        if not isinstance(finder, BatchFinder) or isinstance(finder, SizeSegmenter):
            raise TypeError(f"finder must be a fitted ObjectSegmenter, not {self.finder!r}.")
        check_is_fitted(finder, msg="finder is used as it is, so fit that %(name)s first.")
        if given := [
            name for name, default in _FINDERS_OWN.items() if np.any(getattr(self, name) != default)
        ]:
            raise ValueError(f"finder decides which objects there are, so set {' and '.join(given)} on it.")
        return deepcopy(finder)

    def _source(self) -> BatchFinder:
        return self.finder_ or self

    def _warn_of_classes(self, are_distinct: bool) -> None:
        n_found, doubts = len(self.edges_) + 1, []
        if not len(self.areas_):
            doubts.append("X has no objects, so there are no sizes to learn.")
        elif n_found < self.n_sizes:
            doubts.append(f"n_sizes is {self.n_sizes}, but the objects come in only {n_found}.")
        if not are_distinct:
            doubts.append(
                f"The objects do not fall into {n_found} distinct sizes, so edges_ cuts through a continuous "
                "spread. SizeDistributionDisplay shows it."
            )
        if doubts:
            warnings.warn(" ".join(doubts), ConvergenceWarning, stacklevel=5)

    def _pixel_area(self) -> float:
        return float(check_spacing(self._source().spacing, self.n_dims_in_).prod())

    def _classifier(self) -> partial[NDArray[np.intp]]:
        return partial(_classify, self.edges_, self._pixel_area())


def _classify(edges: NDArray[np.float64], pixel_area: float, n_pixels: NDArray[Any]) -> NDArray[np.intp]:
    return 1 + np.digitize(n_pixels * pixel_area, edges)
