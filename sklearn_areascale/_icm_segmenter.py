"""Bayesian segmentation by iterated conditional modes."""

from collections.abc import Sequence
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_scalar

from ._base.estimators import ImageEstimator, map_images, undone_on_error
from ._clustering.label_fields import Pixels, fit_classes, segment
from ._core.checks import check_non_negative
from ._core.threads import count_threads
from ._fuzzy_cmeans import FuzzyCMeans
from ._inputs.images import ImageBatch, to_maps
from .metrics import SegmenterMixin


class ICMSegmenter(SegmenterMixin, ImageEstimator):
    """Segment images by grey level or colour, with a prior that neighbours share a label.

    This is the Bayesian baseline of Acton and Mukherjee. Classes are Gaussian, with one mean each and a
    shared variance. A pixel's energy under a label is ``|value - mean|**2 / (2 * sigma**2)``, plus `beta` for
    each neighbour with another label. This is a Potts prior, optimised by iterated conditional modes.

    Parameters
    ----------
    n_clusters : int, default=3
        The number of classes.
    beta : float, default=1.0
        The strength of the prior. At 0 the result is that of k-means.
    max_iter : int, default=100
        The most sweeps. They stop earlier when no label changes.
    connectivity : int, default=None
        How many axes one step between neighbours may move along: in 2-D, 1 means 4 neighbours and 2 means 8.
        None is all of them: 8 in 2-D, and 26 in 3-D.
    random_state : int, RandomState instance or None, default=None
        Seeds the :class:`FuzzyCMeans` that gives the first labels.
    channel_axis : int, default=None
        The axis of each image that holds its channels.
    image_shape : tuple of int, default=None
        Read X as a table with one flattened image of this shape in each row.
    n_jobs : int, default=None
        The number of images swept at once. The result does not depend on it.
    verbose : bool, default=False
        Show a progress bar over the images in `predict`.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_channels)
        The mean of each class, numbered roughly from dark to bright.
    sigma_ : float
        The standard deviation that all classes and channels share.
    n_iter_ : int
        The number of sweeps in `fit`.
    n_dims_in_ : int
        The number of dimensions of the images seen at `fit`, channels aside.
    n_channels_in_ : int
        Their number of channels.

    References
    ----------
    - J. Besag, "On the statistical analysis of dirty pictures", Journal of the Royal Statistical Society,
      Series B, 1986.
    - S. T. Acton and D. P. Mukherjee, "Scale space classification using area morphology", IEEE Transactions
      on Image Processing, 2000.

    Examples
    --------
    The prior gives the 6 on the left to its dark neighbours.

    >>> import numpy as np
    >>> from sklearn_areascale import ICMSegmenter
    >>> image = np.array([[0, 1, 2, 9, 8],
    ...                   [1, 6, 0, 8, 9],
    ...                   [2, 0, 1, 9, 7]])
    >>> ICMSegmenter(2, beta=2).fit_predict(image)
    array([[0, 0, 0, 1, 1],
           [0, 0, 0, 1, 1],
           [0, 0, 0, 1, 1]], dtype=int32)
    """

    _grey_levels = "scale"
    _needs_finite = True
    connectivity = None

    def __init__(
        self,
        n_clusters: int = 3,
        beta: float = 1.0,
        *,
        max_iter: int = 100,
        connectivity: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        channel_axis: int | None = None,
        image_shape: Sequence[int] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.beta = beta
        self.max_iter = max_iter
        self.connectivity = connectivity
        self.random_state = random_state
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    @undone_on_error
    def fit(self, X: Any, y: Any = None) -> Self:
        """Start from fuzzy c-means, then alternate sweeps over the labels with new means and variance.

        Parameters
        ----------
        X : images
            One image, a list or a stack. All share one set of classes.
        y : ignored
            Present for searches.

        Returns
        -------
        self : ICMSegmenter
            The fitted estimator.
        """
        check_non_negative(self.beta, "beta")
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        images = _pixels(self._read_images(X, y, reset=True))
        rows = np.concatenate([image.rows for image in images], dtype=np.float64)
        if not len(rows):
            raise ValueError("Every pixel of X is masked: there is nothing to fit.")
        # The sweeps move the means anyway, so the start need not be exact.
        start = FuzzyCMeans(self.n_clusters, tol=1e-2, random_state=self.random_state, n_jobs=self.n_jobs)
        self.cluster_centers_, self.sigma_, self.n_iter_ = fit_classes(
            images,
            start.fit(rows).cluster_centers_,
            self.beta,
            self.max_iter,
            self.connectivity,
            count_threads(self.n_jobs),
        )
        return self

    def predict(self, X: Any) -> Any:
        """Give each pixel its nearest mean's label, then sweep with the fitted means and variance.

        Parameters
        ----------
        X : images
            Of any sizes.

        Returns
        -------
        label_maps : ndarray or list of ndarray
            One for each image, arranged as X is. Masked pixels come back masked, with -1 beneath.
        """
        batch = self._read_images(X, reset=False)
        label = partial(
            segment,
            means=self.cluster_centers_,
            sigma=self.sigma_,
            beta=self.beta,
            max_iter=self.max_iter,
            connectivity=self.connectivity,
        )
        return to_maps(
            batch, np.concatenate(map_images(label, _pixels(batch), self.n_jobs, self.verbose)), -1
        )

    @undone_on_error
    def fit_predict(self, X: Any, y: Any = None) -> Any:
        """Fit, and give the label maps that `predict` gives for the same images. `y` is not used."""
        batch = self._read_images(X, y, reset=True)
        return self.fit(batch).predict(batch)


def _pixels(batch: ImageBatch) -> list[Pixels]:
    return [
        Pixels(each.shape, each.valid, each.to_rows(np.moveaxis(each.data, 0, -1))) for each in batch.images
    ]
