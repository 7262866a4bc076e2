"""Bayesian segmentation by iterated conditional modes."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ._clustering.fuzzy_table import Doubles, unit_scale
from ._core.checks import check_count, check_non_negative
from ._core.grid import neighbour_steps
from ._core.image import check_finite
from ._estimation.base import ImageEstimator, map_images
from ._estimation.images import ChannelImage
from ._estimation.label_maps import to_maps
from ._estimation.labels import metadata_rows, pixel_rows
from ._fuzzy_cmeans import FuzzyCMeans
from ._kernels.clustering import icm
from .metrics._accuracy import clustering_accuracy


class LabelField:
    """One image's labels, laid out for the sweep. They start as the nearest of the `means`."""

    def __init__(self, image: ChannelImage, rows: Doubles, means: Doubles) -> None:
        # An axis of one pixel has no neighbours along it, so it needs no border.
        shape = [side for side in image.shape if side > 1] or [1]
        labels = np.full(np.add(shape, 2), -1, dtype=np.int32)
        inside = (slice(1, -1),) * len(shape)
        labels[inside] = 0 if image.valid is None else np.where(image.valid, 0, -1).reshape(shape)
        moves = neighbour_steps(len(shape), connectivity=len(shape))
        self.steps = (moves @ labels.strides // labels.itemsize).astype(np.intp)
        self.labels, self.rows = labels.ravel(), rows
        self.sweep(means, 0.0)

    def sweep(self, means: Doubles, penalty: float) -> Self:
        """Visit each pixel once, in C order. Set `n_changed`, and the kernel's `totals`."""
        self.totals = np.zeros((len(means), means.shape[1] + 2))
        steps = self.steps if penalty else self.steps[:0]
        self.n_changed = icm.sweep(self.labels, steps, self.rows, means, penalty, self.totals)
        return self


class ICMSegmenter(ImageEstimator):
    """Segment images by grey level or colour, with a prior that neighbours share a label.

    This is the Bayesian baseline of Acton and Mukherjee. Classes are Gaussian, with one mean each and a
    shared variance. A pixel's energy under a label is ``|value - mean|**2 / (2 * sigma**2)``, plus `beta` for
    each neighbour with another label. Neighbours touch by a face, an edge or a corner: 8 in 2-D, 26 in 3-D.

    Parameters
    ----------
    n_clusters : int, default=3
        The number of classes.
    beta : float, default=1.0
        The strength of the prior. At 0 the result is that of k-means.
    max_iter : int, default=100
        The most sweeps. They stop earlier when no label changes.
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

    # The base class checks this. It is not a parameter: the prior's neighbourhood is fixed.
    connectivity = 1

    def __init__(
        self,
        n_clusters: int = 3,
        beta: float = 1.0,
        *,
        max_iter: int = 100,
        random_state: int | np.random.RandomState | None = None,
        channel_axis: int | None = None,
        image_shape: Sequence[int] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.beta = beta
        self.max_iter = max_iter
        self.random_state = random_state
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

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
        check_count(self.max_iter, "max_iter")
        images = self._read_images(X, y, reset=True).images
        rows = np.concatenate([_pixel_values(image) for image in images])
        if not len(rows):
            raise ValueError("Every pixel of X is masked: there is nothing to fit.")
        scale = unit_scale(rows)
        rows *= scale
        start = FuzzyCMeans(self.n_clusters, random_state=self.random_state, n_jobs=self.n_jobs).fit(rows)
        parts = np.split(rows, np.cumsum([image.n_pixels for image in images])[:-1])
        fields = [LabelField(*pair, start.cluster_centers_) for pair in zip(images, parts, strict=True)]
        means, variance = _estimate(fields, start.cluster_centers_)
        self.n_iter_ = 0
        while self.n_iter_ < self.max_iter and (not self.n_iter_ or any(f.n_changed for f in fields)):
            sweep = partial(LabelField.sweep, means=means, penalty=2 * variance * self.beta)
            fields = map_images(sweep, fields, self.n_jobs, verbose=False)
            means, variance = _estimate(fields, means)
            self.n_iter_ += 1
        self.cluster_centers_, self.sigma_ = means / scale, math.sqrt(variance) / scale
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
        labels = map_images(self._segment, batch.images, self.n_jobs, self.verbose)
        return to_maps(batch, np.concatenate(labels), -1)

    def fit_predict(self, X: Any, y: Any = None) -> Any:
        """Fit, and give the label maps that `predict` gives for the same images. `y` is not used."""
        return self.fit(X, y).predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the share of pixels that are right after matching clusters to classes.

        Parameters
        ----------
        X : images
            Of any sizes.
        y : label maps
            One for each image. Masked pixels do not count.
        sample_weight : maps, or array-like of shape (n_images,), default=None
            A weight for each pixel, or for each image.

        Returns
        -------
        accuracy : float
            From 0 to 1, over the pixels of all images together.
        """
        batch = self._read_images(X, reset=False)
        true = pixel_rows(batch, y)
        weights = None if sample_weight is None else metadata_rows(batch, sample_weight, "sample_weight")
        return clustering_accuracy(true, pixel_rows(batch, self.predict(X)), sample_weight=weights)

    def _segment(self, image: ChannelImage) -> NDArray[np.int32]:
        scale = unit_scale(np.append(self.cluster_centers_, self.sigma_))
        means = self.cluster_centers_ * scale
        field = LabelField(image, _pixel_values(image) * scale, means)
        for _ in range(self.max_iter):
            if not field.sweep(means, 2 * (self.sigma_ * scale) ** 2 * self.beta).n_changed:
                break
        return field.labels[field.labels >= 0]


def _pixel_values(image: ChannelImage) -> Doubles:
    for channel in image.channels:
        check_finite(channel, "ICMSegmenter")
    return np.ascontiguousarray(image.to_rows(np.moveaxis(image.data, 0, -1)), dtype=np.float64)


def _estimate(fields: list[LabelField], means: Doubles) -> tuple[Doubles, float]:
    """The means and variance under the labels of the last sweep. An empty class keeps its mean."""
    totals = np.sum([field.totals for field in fields], axis=0)
    gaps, squares, counts = totals[:, :-2], totals[:, -2], totals[:, -1:]
    shifts = gaps / np.maximum(counts, 1)
    return means + shifts, max(squares.sum() - (shifts * gaps).sum(), 0) / (counts.sum() * means.shape[1])
