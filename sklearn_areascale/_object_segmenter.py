"""Numbered objects, judged by one standard for a batch or by what labels teach."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_regressor
from sklearn.utils.validation import check_is_fitted

from ._base.estimators import undone_on_error
from ._core.checks import check_choice
from ._inputs.images import ImageBatch
from ._inputs.labels import read_label_maps
from ._inputs.objects import Labels, areas_of, read_objects
from ._sizes.batch_finder import BatchFinder
from .metrics import object_f1_scorer


class ObjectSegmenter(BatchFinder):
    """Find and number the objects of a batch of images: with no labels, or as a few labels teach.

    This is :func:`~sklearn_areascale.morphology.label_objects` as an estimator. That function judges each
    candidate beside the other objects of its image. Here `fit(X)` keeps the polarity, size, shape and
    contrast of a batch's objects, and `predict` judges every image by those, so that a blank control has
    none; see :ref:`objects`. `fit(X, y)` learns from outlines or dots which objects you mean; see
    :ref:`teaching`.

    Parameters
    ----------
    polarity : {"auto", "top", "bottom"}, default="auto"
        Whether the objects are bright ("top") or dark ("bottom").
    min_area, max_area : float, default=None
        The sizes that are sought. Other objects are left out whole.
    threshold : float, default=0.5
        The least score of an object, from 0 to 1.
    annotations : {"outlines", "dots"}, default="outlines"
        Whether y marks all the pixels of each object, or a spot near its middle.
    regressor : estimator, default=None
        With y, it learns from a table of candidates what to add to each one's score. The default is a small
        network.
    spacing : float or sequence of float, default=None
        A pixel's size along each axis. With it, areas are physical, and in a volume they are volumes.
    connectivity : int, default=1
        How many axes a step within an object may move along: in 2-D, 1 means 4 neighbours and 2 means 8.
    channel_axis : int, default=None
        The axis of each image that holds its channels.
    image_shape : tuple of int, default=None
        Read X as a table with one flattened image of this shape in each row.
    n_jobs : int, default=None
        The number of threads, which share the images or the tiles of a large one. The result does not depend
        on it.
    verbose : bool, default=False
        Show a progress bar over the images or tiles.

    Attributes
    ----------
    polarity_ : {"top", "bottom", "auto"}
        That of most images; `fit` warns of those that have the other. It stays "auto" if `fit` saw no
        objects, or if most images have both kinds.
    standard_ : ndarray or None
        Sums of the objects' traits. If `fit` saw none, or only masks, it is None, and each image is
        judged alone. With y, it is None too.
    lesson_ : dict of arrays, or None
        What y taught about pixels, and the traits of the labelled images' candidates.
    regressor_ : estimator, list of ndarray, or None
        With y: a fitted clone of `regressor`, or the default network's layers.
    max_width_ : ndarray of shape (n_dims,)
        The pixels along each axis of the largest object that the tiles of a large image keep whole: twice
        those of the widest at `fit`, and at least 180 in 2-D. See :ref:`large_objects`.
    channel_weights_ : ndarray of shape (n_channels,)
        The mix of channels that objects are sought in: the one with the strongest edges, or with y the one
        that best shows the outlines.
    n_dims_in_ : int
        The number of dimensions of the images seen at `fit`, channels aside.
    n_channels_in_ : int
        Their number of channels.

    See Also
    --------
    SizeSegmenter : Sorts the objects by size.

    Examples
    --------
    >>> from sklearn_areascale import ObjectSegmenter
    >>> from sklearn_areascale.datasets import make_coins
    >>> images = [make_coins(areas=(300,), counts=n, dark=True, random_state=n)[0] for n in (8, 12, 5, 0)]
    >>> finder = ObjectSegmenter().fit(images[:2])
    >>> finder.polarity_, [int(labels.max()) for labels in finder.predict(images)]
    ('bottom', [8, 12, 5, 0])

    One image's labels teach it to count only the small coins.

    >>> image, sizes = make_coins(areas=(100, 400), counts=(9, 6), random_state=0)
    >>> other = make_coins(areas=(100, 400), counts=(4, 7), random_state=1)[0]
    >>> int(ObjectSegmenter().fit(image, sizes == 1).predict(other).max())
    4
    """

    def __init__(
        self,
        polarity: str = "auto",
        *,
        min_area: float | None = None,
        max_area: float | None = None,
        threshold: float = 0.5,
        annotations: str = "outlines",
        regressor: Any = None,
        spacing: ArrayLike | None = None,
        connectivity: int = 1,
        channel_axis: int | None = None,
        image_shape: Sequence[int] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.polarity = polarity
        self.min_area = min_area
        self.max_area = max_area
        self.threshold = threshold
        self.annotations = annotations
        self.regressor = regressor
        self.spacing = spacing
        self.connectivity = connectivity
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    @undone_on_error
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what this batch's objects look like.

        Parameters
        ----------
        X : images
            One image, a list or a stack.
        y : label images, default=None
            One for each image: a positive whole number on each object or dot, 0 on the background, and -1 or
            a mask where nobody looked. Each connected part is an object, so a mask of 0 and 1 will do.

        Returns
        -------
        self : ObjectSegmenter
            The fitted estimator.
        """
        self._fit(self._read_images(X, y, reset=True), y)
        return self

    def predict(self, X: Any, return_scores: bool = False) -> Any:
        """Find the objects.

        Parameters
        ----------
        X : images
            Of any sizes, brightness and dtype. A Dask array gives lazy results.
        return_scores : bool, default=False
            Whether to return the objects' scores too.

        Returns
        -------
        label_images : ndarray or list of ndarray
            One for each image, arranged as X is: 0 on the background, and 1 to n on the objects, in the order
            of their first pixels. Masked pixels come back masked, with -1 beneath.
        scores : ndarray of shape (n,), or a list of them for several images
            Only with `return_scores`. Each estimates an object's intersection over union with a true one.
        """
        labels, scores = self._predict(X)
        return (labels, scores) if return_scores else labels

    @undone_on_error
    def fit_predict(self, X: Any, y: Any = None) -> Any:
        """Fit, and give the label images that `predict` would."""
        batch = self._read_images(X, y, reset=True)
        return self._as_given(batch, self._fit(batch, y) or [labels for labels, _ in self._find(batch)])

    def score(self, X: Any, y: Any) -> float:
        """Give the :func:`~sklearn_areascale.metrics.object_f1` of the objects that are found.

        Parameters
        ----------
        X : images
            Of any sizes.
        y : label images
            One for each image, with 0 on the background. Pixels that are masked or -1 do not count. With
            ``annotations="dots"``, y may hold dots too, and an object matches a dot that it covers. It is
            read so if most of its marks are single pixels, or under a quarter of the objects at `fit`.

        Returns
        -------
        f1 : float
            From 0 to 1, over the objects of all images together.
        """
        check_is_fitted(self)
        if self.annotations == "dots":
            maps = read_label_maps(self._read_images(X, reset=False), y)
            areas = np.concatenate([areas_of(read_objects(each, "y")[0]) for each in maps])
            if len(areas) and np.median(areas) < max(self.lesson_["area"] / 4 if self.lesson_ else 0, 2):
                return object_f1_scorer(self, X, y, iou=0)
        return object_f1_scorer(self, X, y)

    def _fit(self, batch: ImageBatch, y: Any) -> list[Labels] | None:
        """Return the objects if they came up on the way."""
        check_choice(self.annotations, "annotations", ("outlines", "dots"))
        if self.regressor is not None and not (
            isinstance(self.regressor, BaseEstimator) and is_regressor(self.regressor)
        ):
            raise TypeError(f"regressor must be a scikit-learn regressor, not {self.regressor!r}.")
        if y is None:
            self.lesson_ = self.regressor_ = None
            return self._learn_standard(batch, 4)
        self.lesson_, self.regressor_ = self._learn_lesson(
            batch, y, self.annotations == "dots", self.regressor
        )
        return None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "standard_")
