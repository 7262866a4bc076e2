"""Any function from an image to feature maps, as a pixel transformer."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_scalar

from ._base.estimators import undone_on_error
from ._core.channels import ChannelImage
from ._core.threads import count_threads
from ._pixels.contract import PixelTransformer
from ._pixels.windows import Grid, ReadPixels


class PixelFeatures(PixelTransformer):
    """Describe each pixel by the feature maps that a function makes of its image.

    This lets scikit-image's features, or your own, stand beside this library's in a FeatureUnion. Images
    reach the function in the dtype and on the grey scale seen at `fit`.

    Parameters
    ----------
    function : callable
        Takes one image as an array, with its channels where they are in X. Returns an array of the image's
        shape, channels aside, with or without a last axis of features. It never sees a mask: masked pixels
        have the value of the nearest unmasked one.
    margin : int, optional
        How many pixels away the function looks, such as ``4 * sigma`` for a Gaussian. Large images are then
        worked through in windows, in little memory and on threads, and may be Dask arrays. By default the
        function gets each image whole.
    feature_names : sequence of str, optional
        The names of the features. By default the function's name and a number.
    channel_axis : int, optional
        The axis of each image that holds its channels.
    image_shape : tuple of int, optional
        Read X as a table with one flattened image of this shape in each row.
    n_jobs : int, optional
        The number of threads, each taking whole images or windows. The result does not depend on it.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    n_features_out_ : int
        The number of features, which `fit` finds by calling the function on the first image or window.
    n_dims_in_ : int
        The number of dimensions of the images seen at `fit`, channels aside.
    n_channels_in_ : int
        Their number of channels.

    Examples
    --------
    >>> from skimage import data, feature
    >>> from sklearn.pipeline import make_union
    >>> from sklearn_areascale import AOCScaleSpace, PixelFeatures
    >>> union = make_union(AOCScaleSpace(), PixelFeatures(feature.multiscale_basic_features))
    >>> union.fit_transform(data.coins()[:50, :60]).shape
    (3000, 28)
    """

    def __init__(
        self,
        function: Callable[[NDArray[Any]], Any],
        margin: int | None = None,
        *,
        feature_names: Sequence[str] | None = None,
        channel_axis: int | None = None,
        image_shape: Sequence[int] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.function = function
        self.margin = margin
        self.feature_names = feature_names
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    @undone_on_error
    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters, and count the features. `y` is not used."""
        if not callable(self.function):
            raise TypeError(f"function must take an image and return feature maps, but is {self.function!r}.")
        if self.margin is not None:
            check_scalar(self.margin, "margin", Integral, min_val=0)
        count_threads(self.n_jobs)
        image = self._read_images(X, y, reset=True).images[0]
        if self.margin is not None:
            image = image.crop(Grid(image.shape).window((0,) * len(image.shape), self.margin))
        n_features = self._maps(image).shape[-1]
        if self.feature_names is not None and len(self.feature_names) != n_features:
            raise ValueError(
                f"The function gives {n_features} features, but feature_names is {self.feature_names}."
            )
        self.n_features_out_ = n_features
        return self

    def _margin(self) -> int | None:
        return self.margin

    def _describe(self, image: ChannelImage, n_threads: int) -> ReadPixels:
        maps = self._maps(image)
        if maps.shape[-1] != self.n_features_out_:
            raise ValueError(
                f"The function gave {maps.shape[-1]} features for an image of shape {image.shape}, but "
                f"{self.n_features_out_} at fit. Their number must not depend on the image."
            )
        return maps.reshape(-1, maps.shape[-1]).__getitem__

    def _maps(self, image: ChannelImage) -> NDArray[np.floating[Any]]:
        # A copy, as the function may write to it.
        array = ChannelImage(image.filled().copy(order="K"), None).to_array(self._layout(True).channel_axis)
        maps = np.asarray(self.function(array))
        if image.shape not in (maps.shape, maps.shape[:-1]) or maps.dtype.kind not in "biuf":
            raise ValueError(
                f"The function gave {maps.dtype} of shape {maps.shape} for an image of shape {array.shape}. "
                f"It must give real numbers of shape {image.shape}, or that with a last axis of features. "
                "For colour, it may need telling too: functools.partial(function, channel_axis=-1)."
            )
        return maps.reshape(*image.shape, -1).astype(np.result_type(maps.dtype, np.float32), copy=False)

    def _feature_names(self) -> Sequence[str]:
        if self.feature_names is not None:
            return self.feature_names
        name = getattr(getattr(self.function, "func", self.function), "__name__", "")
        return [f"{name if name.isidentifier() else 'feature'}_{at}" for at in range(self.n_features_out_)]
