"""A transformer from images to one row of texture features each."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ._base.estimators import ImageTransformer, map_images, undone_on_error
from ._core.checks import check_sizes
from ._core.threads import count_threads
from ._inputs.grey_scales import Need
from ._inputs.images import ImageBatch
from ._textures.features import texture_row


class HatFeatures(ImageTransformer):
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
    oriented : bool or None, default=False
        Add features that tell directions apart, which needs "spectrum". Otherwise flips and quarter turns
        change nothing. None is False, unless a :class:`TextureClassifier` finds that direction matters.
    areas : sequence of int, default=(2, 8, 32, 128, 512, 2048)
        The centres of the spectrum's windows, in pixels. Each reaches to about a quarter and four times its
        centre. Only used by "spectrum".
    smoothing : float, default=0
        The deviation, in pixels, of a Gaussian blur that comes first. About 1 makes the features less
        sensitive to focus, noise and compression, at the price of the finest detail.
    sources : "all" or sequence of str, default=("image", "highpass")
        What is described: the hats of the "image", of its "highpass" detail and of its "gradient"; how
        regularly it repeats ("fourier"); and its "mean", with the sign. Only used by "spectrum".
    brightness : bool, default=True
        Keep the columns that depend on absolute grey levels: those whose names end in ``brightness``,
        ``contrast``, ``tint`` or ``log_mean_height``. No other changes with a channel's gain or offset.
    mix_channels : bool, default=False
        Describe the mean of the channels in full (``grey_...``), and each channel only by how it departs
        from that. This suits colour, whose channels are much alike. It needs "spectrum".
    connectivity : int, default=1
        From 1 to the number of dimensions. In 2-D, 1 means 4 neighbours and 2 means 8.
    channel_axis : int, optional
        The axis of each image that holds its channels. Each gets features of its own: ``channel2_...``.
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
    bandwidth_ : float
        The radius of the mean shift's window.
    n_dims_in_ : int
        The number of dimensions of the images seen at `fit`, channels aside.
    n_channels_in_ : int
        Their number of channels.

    See Also
    --------
    sklearn_areascale.morphology.hat_scale_space : One image's hats themselves.

    References
    ----------
    - A. C. Jalba, J. B. T. M. Roerdink and M. H. F. Wilkinson, "Morphological hat-transform scale spaces
      and their use in texture classification", IEEE International Conference on Image Processing, 2003.
    - P. Maragos, "Pattern spectrum and multiscale shape representation", IEEE Transactions on Pattern
      Analysis and Machine Intelligence, 1989.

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

    _needs_finite = True

    def __init__(
        self,
        pooling: str = "spectrum",
        polarity: str = "both",
        n_clusters: int = 6,
        bandwidth: float | None = None,
        oriented: bool | None = False,
        *,
        areas: Sequence[float] = (2, 8, 32, 128, 512, 2048),
        smoothing: float = 0,
        sources: str | Sequence[str] = ("image", "highpass"),
        brightness: bool = True,
        mix_channels: bool = False,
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
        self.areas = areas
        self.smoothing = smoothing
        self.sources = sources
        self.brightness = brightness
        self.mix_channels = mix_channels
        self.connectivity = connectivity
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    @undone_on_error
    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters, and record the images' number of dimensions and channels. `y` is not used."""
        areas = np.array(check_sizes(self.areas, "areas", whole=True), np.int64)
        bandwidth = 0.45 if self.bandwidth is None else self.bandwidth
        texture_row(areas, bandwidth, self)
        count_threads(self.n_jobs)
        self._read_images(X, y, reset=True)
        self.areas_, self.bandwidth_ = areas, bandwidth
        return self

    def _transform_images(self, batch: ImageBatch) -> NDArray[np.float64]:
        channels = [image.channels for image in batch.images]
        return np.array(
            map_images(texture_row(self.areas_, self.bandwidth_, self), channels, self.n_jobs, self.verbose)
        )

    def _feature_names(self) -> list[str]:
        row = texture_row(self.areas_, self.bandwidth_, self)
        return row.names(self.n_dims_in_, self.n_channels_in_, self._layout(True).channel_axis is not None)

    @property
    def _grey_levels(self) -> Need:  # type: ignore[override]
        return "dtype" if self.brightness else "any"
