"""Objects, sorted into classes by size."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning

from ._base.estimators import ImageEstimator, map_images
from ._core.checks import check_count, check_spacing
from ._core.size_partition import find_size_classes
from ._inputs.images import ChannelImage, ImageBatch
from ._sizes.border_objects import is_cut, reliable_areas
from ._sizes.contrast import contrast_weights, mix_channels
from .metrics import SegmenterMixin
from .morphology import label_objects

Labels = NDArray[np.int32]


class SizeSegmenter(SegmenterMixin, ImageEstimator):
    """Find objects and sort them into classes by size, with no labels and no threshold.

    The objects are those of :func:`~sklearn_areascale.morphology.label_objects`. `fit` learns whether they
    are bright or dark, and the areas that part the classes; `predict` applies both to other images. Label
    maps have 0 on the background, and 1 to `n_sizes` from the smallest objects to the largest. See
    :ref:`objects`.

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
    connectivity : int, default=1
        How many axes a step within an object may move along: in 2-D, 1 means 4 neighbours and 2 means 8.
    channel_axis : int, default=None
        The axis of each image that holds its channels.
    image_shape : tuple of int, default=None
        Read X as a table with one flattened image of this shape in each row.
    n_jobs : int, default=None
        The number of images worked on at once. The result does not depend on it.
    verbose : bool, default=False
        Show a progress bar over the images.

    Attributes
    ----------
    polarity_ : {"top", "bottom", "auto"}
        That of most images. It stays "auto" if `fit` saw no objects.
    edges_ : ndarray of shape (n_classes - 1,)
        The rising areas between classes. An object of exactly such an area is in the larger class.
    areas_ : ndarray of shape (n_objects,)
        The area of each object seen at `fit`, image by image.
    channel_weights_ : ndarray of shape (n_channels,)
        The mix of channels that objects are sought in: the one with the strongest edges.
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
    >>> segmenter.polarity_, segmenter.edges_.round(-2)
    ('bottom', array([400.]))
    >>> other, truth = make_coins(areas=(290, 670), dark=True, random_state=1)
    >>> bool((segmenter.predict(other) == truth).mean() > 0.99)
    True
    """

    _grey_levels = "any"
    _needs_finite = True

    def __init__(
        self,
        n_sizes: int = 2,
        polarity: str = "auto",
        min_area: float | None = None,
        max_area: float | None = None,
        spacing: ArrayLike | None = None,
        *,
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
        self.connectivity = connectivity
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the polarity, and the edges between classes.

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
        """Find the objects of the fitted polarity, and give each the class of its area.

        Parameters
        ----------
        X : images
            Of any sizes, brightness and dtype.

        Returns
        -------
        label_maps : ndarray or list of ndarray
            One for each image, arranged as X is. Masked pixels come back masked, with -1 beneath.
        """
        batch = self._read_images(X, reset=False)
        return self._class_maps(
            batch, [labels for labels, _ in self._label_all(batch.images, self.polarity_)]
        )

    def fit_predict(self, X: Any, y: Any = None) -> Any:
        """Fit, and give the label maps that `predict` would, without finding the objects again."""
        return self._class_maps(*self._fit(X, y))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "edges_")

    def _fit(self, X: Any, y: Any) -> tuple[ImageBatch, list[Labels]]:
        n_sizes = check_count(self.n_sizes, "n_sizes")
        batch = self._read_images(X, y, reset=True)
        self.channel_weights_ = contrast_weights([image.channels for image in batch.images])
        found = self._label_all(batch.images, self.polarity)
        self.polarity_ = _commonest_polarity(found)
        objects = [
            labels if own in ("auto", self.polarity_) else self._label(self.polarity_, image)[0]
            for image, (labels, own) in zip(batch.images, found, strict=True)
        ]
        self.areas_ = np.concatenate([self._areas(labels) for labels in objects])
        cut = np.concatenate(list(map(is_cut, objects, (image.valid for image in batch.images))))
        self.edges_, are_distinct = find_size_classes(reliable_areas(self.areas_, cut), n_sizes)
        self._warn_of_classes(are_distinct)
        return batch, objects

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
            warnings.warn(" ".join(doubts), ConvergenceWarning, stacklevel=4)

    def _label_all(self, images: Sequence[ChannelImage], polarity: str) -> list[tuple[Labels, str]]:
        return map_images(partial(self._label, polarity), images, self.n_jobs, self.verbose)

    def _label(self, polarity: str, image: ChannelImage) -> tuple[Labels, str]:
        return label_objects(
            mix_channels(image.channels, self.channel_weights_),
            polarity,
            self.connectivity,
            min_area=self.min_area,
            max_area=self.max_area,
            spacing=self.spacing,
            return_polarity=True,
        )

    def _areas(self, labels: Labels) -> NDArray[np.float64]:
        return np.bincount(labels.ravel())[1:] * check_spacing(self.spacing, labels.ndim).prod()

    def _class_maps(self, batch: ImageBatch, objects: list[Labels]) -> Any:
        maps = []
        for image, labels in zip(batch.images, objects, strict=True):
            classes = np.append(0, 1 + np.digitize(self._areas(labels), self.edges_)).astype(np.int32)
            maps.append(image.to_map(classes[image.to_rows(labels)], -1))
        return batch.as_given(maps)


def _commonest_polarity(found: list[tuple[Labels, str]]) -> str:
    """That of most images, and in a tie that of most objects."""
    counts: dict[str, list[int]] = {}
    for labels, polarity in found:
        if polarity != "auto":
            counts.setdefault(polarity, []).append(int(labels.max()))
    return max(sorted(counts), key=lambda each: (len(counts[each]), sum(counts[each])), default="auto")
