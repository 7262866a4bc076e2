"""Numbered objects, judged by one standard for a batch."""

from collections.abc import Sequence
from typing import Any, Self

from numpy.typing import ArrayLike

from ._sizes.batch_finder import BatchFinder
from .metrics import object_f1_scorer


class ObjectSegmenter(BatchFinder):
    """Find and number the objects of a batch of images, with no labels and no grey level to give.

    This is :func:`~sklearn_areascale.morphology.label_objects` as an estimator. That function judges each
    candidate beside the other objects of its image. Here `fit` keeps the polarity, size, shape and contrast
    of a batch's objects, and `predict` judges every image by those, so that a blank control has none. See
    :ref:`objects`.

    Parameters
    ----------
    polarity : {"auto", "top", "bottom"}, default="auto"
        Whether the objects are bright ("top") or dark ("bottom").
    min_area, max_area : float, default=None
        The sizes that are sought. Other objects are left out whole.
    threshold : float, default=0.5
        The least score of an object, from 0 to 1.
    spacing : float or sequence of float, default=None
        A pixel's size along each axis. With it, areas are physical, and in a volume they are volumes.
    connectivity : int, default=1
        How many axes a step within an object may move along: in 2-D, 1 means 4 neighbours and 2 means 8.
    channel_axis : int, default=None
        The axis of each image that holds its channels.
    image_shape : tuple of int, default=None
        Read X as a table with one flattened image of this shape in each row.
    n_jobs : int, default=None
        The number of images worked on at once, or of threads for a single one. The result does not depend
        on it.
    verbose : bool, default=False
        Show a progress bar over the images.

    Attributes
    ----------
    polarity_ : {"top", "bottom", "auto"}
        That of most images; `fit` warns of those that have the other. It stays "auto" if `fit` saw no
        objects, or if most images have both kinds.
    standard_ : ndarray or None
        Sums of the objects' traits. If `fit` saw none, or only masks, it is None, and each image is
        judged alone.
    channel_weights_ : ndarray of shape (n_channels,)
        The mix of channels that objects are sought in: the one with the strongest edges.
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
    """

    def __init__(
        self,
        polarity: str = "auto",
        *,
        min_area: float | None = None,
        max_area: float | None = None,
        threshold: float = 0.5,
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
        self.spacing = spacing
        self.connectivity = connectivity
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what this batch's objects look like.

        Parameters
        ----------
        X : images
            One image, a list or a stack.
        y : ignored
            Present for searches.

        Returns
        -------
        self : ObjectSegmenter
            The fitted estimator.
        """
        self._learn_standard(self._read_images(X, y, reset=True), 2)
        return self

    def predict(self, X: Any, return_scores: bool = False) -> Any:
        """Find the objects.

        Parameters
        ----------
        X : images
            Of any sizes, brightness and dtype.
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
        batch = self._read_images(X, reset=False)
        found = self._find(batch, self.n_jobs, self.verbose)
        labels, scores = (
            self._as_given(batch, [each.labels for each in found]),
            [each.scores for each in found],
        )
        return (labels, scores[0] if batch.form == "single" else scores) if return_scores else labels

    def fit_predict(self, X: Any, y: Any = None) -> Any:
        """Fit, and give the label images that `predict` would."""
        batch = self._read_images(X, y, reset=True)
        found = self._learn_standard(batch, 2) or self._find(batch, self.n_jobs, self.verbose)
        return self._as_given(batch, [each.labels for each in found])

    def score(self, X: Any, y: Any) -> float:
        """Give the :func:`~sklearn_areascale.metrics.object_f1` of the objects that are found.

        Parameters
        ----------
        X : images
            Of any sizes.
        y : label images
            One for each image, with 0 on the background. Pixels that are masked or -1 do not count.

        Returns
        -------
        f1 : float
            From 0 to 1, over the objects of all images together.
        """
        return object_f1_scorer(self, X, y)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "standard_")
