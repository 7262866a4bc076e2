"""A transformer from images to one row of texture features each."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ._core.checks import POLARITIES, check_choice, check_count, check_non_negative
from ._core.image import Image, check_finite
from ._core.threads import count_threads
from ._estimation.base import ImageEstimator, map_images
from ._estimation.images import ChannelImage, ImageBatch
from ._features.hat_clusters import DEFAULT_BANDWIDTH, cluster_names, hat_clusters
from ._features.hat_spectrum import AREAS, hat_spectrum, spectrum_columns


class HatFeatures(TransformerMixin, ImageEstimator):
    """Describe each image's texture by the sizes, shapes and heights of its peaks and pits.

    Nothing is learnt from the images: a row depends on its own image alone. Images may be signals, planes
    or volumes of any size and dtype, with channels and masks. :doc:`/methods_hats` defines every feature.

    Parameters
    ----------
    pooling : {"spectrum", "mean_shift"}, default="spectrum"
        How an image's hats become a row of fixed length. "spectrum" averages their attributes in fixed
        windows of area, and is both the quicker and the more accurate. "mean_shift" is the method of Jalba,
        Roerdink and Wilkinson: it clusters the hats and keeps the main clusters' centroids.
    polarity : {"both", "top", "bottom"}, default="both"
        Whether to describe peaks ("top"), pits ("bottom") or both.
    n_clusters : int, default=6
        The number of clusters kept for each polarity. Only used by "mean_shift".
    bandwidth : float, optional
        The radius of the mean shift's window, in natural logarithms of area; by default 0.45. Only used by
        "mean_shift".
    oriented : bool, default=False
        Add features that tell directions apart, which needs "spectrum". Otherwise flips and quarter turns
        change nothing.
    connectivity : int, default=1
        From 1 to the number of dimensions. In 2-D, 1 means 4 neighbours and 2 means 8.
    channel_axis : int, optional
        The axis of each image that holds its channels. Each channel gets features of its own.
    image_shape : tuple of int, optional
        Read X as a table with one flattened image of this shape in each row; ``(-1,)`` for signals.
    n_jobs : int, optional
        The number of threads, each taking whole images. The result does not depend on it.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    areas_ : ndarray of int
        The centres of the spectrum's windows, in pixels, as they appear in the feature names.
    n_dims_in_ : int
        The number of dimensions of the images seen at `fit`, channels aside.
    n_channels_in_ : int
        Their number of channels.

    See Also
    --------
    sklearn_areascale.morphology.hat_scale_space : One image's hats themselves.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn_areascale import HatFeatures
    >>> textures = {"brick": data.brick(), "grass": data.grass(), "gravel": data.gravel()}
    >>> model = make_pipeline(HatFeatures(), KNeighborsClassifier(1))
    >>> model = model.fit(list(textures.values()), list(textures))
    >>> model.predict([data.grass()[:200, :300].T]).tolist()
    ['grass']
    """

    def __init__(
        self,
        pooling: str = "spectrum",
        polarity: str = "both",
        n_clusters: int = 6,
        bandwidth: float | None = None,
        oriented: bool = False,
        *,
        connectivity: int = 1,
        channel_axis: int | None = None,
        image_shape: Sequence[int] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.pooling = pooling
        self.polarity = polarity
        self.n_clusters = n_clusters
        self.bandwidth = bandwidth
        self.oriented = oriented
        self.connectivity = connectivity
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters, and record the images' number of dimensions and channels. `y` is not used."""
        self._fit(X, y)
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Compute each image's features.

        Parameters
        ----------
        X : images
            With the number of dimensions and channels seen at `fit`, of any sizes.

        Returns
        -------
        ndarray of shape (n_images, n_features)
            Finite features, channel by channel.
        """
        if isinstance(X, ImageBatch):
            return self._transform(X)
        return self._transform_as_given(self._read_finite_images(X, None, reset=False))

    def fit_transform(self, X: Any, y: Any = None) -> NDArray[np.float64]:
        """`fit`, then `transform`, reading X only once."""
        return self._transform_as_given(self._fit(X, y))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns, as in ``image_top_area32_roundness`` or ``top_cluster0_entropy``.

        If there is a `channel_axis`, names start with the channel: ``channel2_``.
        """
        check_is_fitted(self)
        self._check_input_features(input_features)
        if self.pooling == "spectrum":
            names = list(spectrum_columns(self.n_dims_in_, self._polarities(), bool(self.oriented))[0])
        else:
            names = cluster_names(self._polarities(), self.n_clusters)
        if self.channel_axis is not None:
            names = [f"channel{channel}_{name}" for channel in range(self.n_channels_in_) for name in names]
        return np.array(names, dtype=object)

    def _polarities(self) -> tuple[str, ...]:
        return POLARITIES if self.polarity == "both" else (self.polarity,)

    def _descriptor(self) -> Callable[[Image], NDArray[np.float64]]:
        """Check the parameters, and return the function from one channel to its features."""
        check_choice(self.pooling, "pooling", ("spectrum", "mean_shift"))
        check_choice(self.polarity, "polarity", ("both", *POLARITIES))
        n_clusters = check_count(self.n_clusters, "n_clusters")
        bandwidth = DEFAULT_BANDWIDTH if self.bandwidth is None else self.bandwidth
        if check_non_negative(bandwidth, "bandwidth") == 0:
            raise ValueError("bandwidth must be above zero, or None for the default.")
        if not isinstance(self.oriented, bool | np.bool_):
            raise TypeError(f"oriented must be True or False, not {self.oriented!r}.")
        count_threads(self.n_jobs)
        shared: dict[str, Any] = {"connectivity": self.connectivity, "polarities": self._polarities()}
        if self.pooling == "spectrum":
            return partial(hat_spectrum, oriented=bool(self.oriented), **shared)
        if self.oriented:
            raise ValueError("oriented=True needs pooling='spectrum': the paper's hats have no direction.")
        return partial(hat_clusters, n_clusters=n_clusters, bandwidth=float(bandwidth), **shared)

    def _read_finite_images(self, X: Any, y: Any, *, reset: bool) -> ImageBatch:
        batch = self._read_images(X, y, reset=reset)
        for image in batch.images:
            check_finite(Image(image.data, image.valid), "HatFeatures")
        return batch

    def _fit(self, X: Any, y: Any) -> ImageBatch:
        self._descriptor()
        batch = self._read_finite_images(X, y, reset=True)
        self.areas_ = np.array(AREAS)
        return batch

    def _transform_as_given(self, batch: ImageBatch) -> NDArray[np.float64]:
        # Going round again hides a DataFrame's index from `set_output` where it counts one image's rows.
        return self.transform(batch) if batch.form == "single" else self._transform(batch)

    def _transform(self, batch: ImageBatch) -> NDArray[np.float64]:
        describe = partial(_describe_channels, self._descriptor())
        return np.array(map_images(describe, batch.images, self.n_jobs, self.verbose))


def _describe_channels(
    descriptor: Callable[[Image], NDArray[np.float64]], image: ChannelImage
) -> NDArray[np.float64]:
    return np.concatenate([descriptor(channel) for channel in image.channels])
