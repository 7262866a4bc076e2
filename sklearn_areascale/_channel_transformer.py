"""From images to images, through any transformer of a pixel's channels."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import MetaEstimatorMixin, TransformerMixin, clone
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from ._base.estimators import ImageEstimator, map_images, undone_on_error
from ._core.channels import ChannelImage
from ._core.named import Frame
from ._core.threads import count_threads
from ._inputs.images import sample_pixels
from ._pixels.windows import Grid, whole_box


class ChannelTransformer(MetaEstimatorMixin, TransformerMixin, ImageEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Change each pixel's channels with a transformer of tables, and give images back.

    In a Pipeline it puts PCA, a scaler or a colour conversion before a spatial step, fitted on the training
    images alone. The next step needs the same `channel_axis`, which PixelClassifier sets by itself.

    Parameters
    ----------
    transformer : transformer
        Gets one row for each unmasked pixel and one column for each channel, in the images' dtype. It must
        treat each row alone.
    max_samples : int or None, default=262144
        It is fitted on this many pixels at most, drawn alike on every run. None takes all.
    channel_axis : int, default=-1
        The axis of each image that holds its channels, in X and in the result.
    n_jobs : int, default=None
        The number of threads, each taking whole images. The result does not depend on it.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    transformer_ : transformer
        The fitted copy of `transformer`.
    n_dims_in_ : int
        The number of dimensions of the images seen at `fit`, channels aside.
    n_channels_in_ : int
        Their number of channels.
    n_channels_out_ : int
        The number of channels of the result.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn.decomposition import PCA
    >>> from sklearn_areascale import ChannelTransformer
    >>> ChannelTransformer(PCA(2)).fit_transform(data.astronaut()).shape
    (512, 512, 2)
    """

    _output = "images"

    def __init__(
        self,
        transformer: Any,
        max_samples: int | None = 2**18,
        *,
        channel_axis: int = -1,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.transformer = transformer
        self.max_samples = max_samples
        self.channel_axis = channel_axis
        self.n_jobs = n_jobs
        self.verbose = verbose

    @undone_on_error
    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the transformer on the images' pixels. `y` is not used."""
        if not hasattr(self.transformer, "transform"):
            raise TypeError(f"transformer must have a transform method, but is {self.transformer!r}.")
        count_threads(self.n_jobs)
        check_scalar(self.channel_axis, "channel_axis", Integral)
        if self.max_samples is not None:
            check_scalar(self.max_samples, "max_samples", Integral, min_val=1)
        images = self._read_images(X, y, reset=True).images
        n_pixels = sum(image.n_pixels for image in images)
        if not n_pixels:
            raise ValueError("Every pixel of X is masked: there is nothing to fit.")
        pairs = zip(images, sample_pixels(images, self.max_samples or n_pixels), strict=True)
        rows = np.vstack(
            [np.moveaxis(image.data, 0, -1)[np.unravel_index(own, image.shape)] for image, own in pairs]
        )
        self.transformer_ = clone(self.transformer).fit(rows)
        first = self._transform_rows(rows[:1])
        self.n_channels_out_, self._dtype = first.shape[1], first.dtype.name
        return self

    def transform(self, X: Any) -> Any:
        """Give the images with their new channels.

        Parameters
        ----------
        X : images
            With the number of dimensions and channels seen at `fit`, of any sizes.

        Returns
        -------
        images : ndarray or list of ndarray
            Arranged as X is, and masked where it is.
        """
        batch = self._read_images(X, reset=False)
        images = map_images(self._convert_image, batch.images, self.n_jobs, self.verbose)
        return batch.as_given([image.to_array(self.channel_axis) for image in images], Frame.image)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> NDArray[np.object_]:
        """Name the new channels by number."""
        check_is_fitted(self)
        return np.array([f"channel_{channel}" for channel in range(self.n_channels_out_)], dtype=object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Do nothing, as images are never DataFrames. A Pipeline calls this on each of its steps."""
        return self

    def _convert_image(self, image: ChannelImage) -> ChannelImage:
        """Block by block, so that no table of all the pixels is made, and Dask's chunks change no bit."""
        data = np.zeros((self.n_channels_out_, *image.shape), self._dtype)
        for block in Grid(image.shape).blocks(whole_box(image.shape), image.valid):
            part = image.crop(block.box)
            rows = self._transform_rows(part.to_rows(np.moveaxis(part.data, 0, -1)))
            data[:, *block.box] = np.moveaxis(np.ma.getdata(part.to_map(rows, 0)), -1, 0)
        return ChannelImage(data, image.valid)

    def _transform_rows(self, rows: NDArray[Any]) -> NDArray[Any]:
        # A copy, as `copy=False` would let the transformer write to the user's image.
        result = np.asarray(self.transformer_.transform(np.array(rows, order="C")))
        if result.shape[:1] != rows.shape[:1] or result.ndim > 2 or result.dtype.kind not in "biuf":
            raise ValueError(
                f"The transformer gave {result.dtype} of shape {result.shape} for {len(rows)} pixels. It "
                "must give a dense row of numbers for each."
            )
        return result.reshape(len(rows), -1)
