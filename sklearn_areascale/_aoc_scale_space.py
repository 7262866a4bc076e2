"""Transformers from images to one scale-space vector for each pixel."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ._core.checks import ORDERS, check_choice, check_scales
from ._core.image import Image
from ._core.threads import count_threads, thread_map
from ._estimation.base import ImageEstimator, map_images
from ._estimation.images import ImageBatch
from .morphology._area.cascade import Stops, plan_cascade, run_cascade
from .morphology._area.tiles import AreaFilter


class ScaleSpaceTransformer(TransformerMixin, ImageEstimator, ABC):
    """Base of the pixel transformers, which differ only in where their scales come from."""

    order: str
    dtype: DTypeLike | None
    n_jobs: int | None
    verbose: bool

    @abstractmethod
    def _fitted_scales(self) -> Sequence[float]:
        """The scales, in the order of the columns."""

    def _check_params(self) -> None:
        """Check the parameters that all pixel transformers have."""
        check_choice(self.order, "order", ORDERS)
        count_threads(self.n_jobs)
        if self.dtype is not None and np.dtype(self.dtype).kind not in "biuf":
            raise ValueError(f"dtype must be None or a bool, integer or float type, not {self.dtype!r}.")

    def _table_dtype(self, image_dtypes: Sequence[np.dtype[Any]]) -> np.dtype[Any]:
        if self.dtype is not None:
            return np.dtype(self.dtype)
        return np.dtype(np.float32 if all(dtype.type is np.float32 for dtype in image_dtypes) else np.float64)

    def transform(self, X: Any) -> NDArray[Any]:
        """Give each pixel its value at each scale.

        Parameters
        ----------
        X : images
            With the number of dimensions and channels seen at `fit`, of any sizes.

        Returns
        -------
        ndarray of shape (n_pixels, n_channels * n_scales)
            One row for each unmasked pixel, image by image in C order. Columns go channel by channel.
        """
        if not isinstance(batch := X, ImageBatch):
            # Going round again hides a DataFrame's index from `set_output`, which would put it on the pixels.
            return self.transform(self._read_images(X, reset=False))
        self._check_params()
        steps, stops = plan_cascade(check_scales(self._fitted_scales()), self.order, self.connectivity)
        dtype = self._table_dtype([image.data.dtype for image in batch.images])
        channels = [channel for image in batch.images for channel in image.channels]
        # Threads go to whole channels if there are enough of those, and otherwise to the tiles of each.
        across = len(channels) >= count_threads(self.n_jobs)
        work = partial(
            _pixel_values, steps=steps, stops=stops, dtype=dtype, n_jobs=1 if across else self.n_jobs
        )
        spaces = map_images(work, channels, self.n_jobs if across else 1, self.verbose)
        return _pixel_table(spaces, batch.n_channels, dtype, count_threads(self.n_jobs))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns: ``scale_100``, or ``channel_2_scale_100`` if there is a `channel_axis`."""
        check_is_fitted(self)
        self._check_input_features(input_features)
        names = [f"scale_{np.format_float_positional(scale, trim='-')}" for scale in self._fitted_scales()]
        if self.channel_axis is not None:
            names = [f"channel_{channel}_{name}" for channel in range(self.n_channels_in_) for name in names]
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"] if self.dtype is None else []
        return tags


def _pixel_values(
    image: Image, steps: list[AreaFilter], stops: Stops, dtype: np.dtype[Any], n_jobs: int | None
) -> NDArray[Any]:
    """The unmasked pixels at each scale, in the image's own dtype."""
    check_fits(image, dtype)
    space = run_cascade(image, steps, stops, n_jobs)
    return space.reshape(len(stops), -1) if image.valid is None else space[:, image.valid]


def _pixel_table(
    spaces: list[NDArray[Any]], n_channels: int, dtype: np.dtype[Any], n_threads: int
) -> NDArray[Any]:
    """Turn each channel's rows of scales into columns of one table."""
    ends = np.cumsum([space.shape[1] for space in spaces[::n_channels]])
    table = np.empty((ends[-1], n_channels * len(spaces[0])), dtype=dtype)
    # Blocks that stay in the cache while they are filled column by column.
    size = max(2**16 // table.shape[1], 2**12)
    blocks = [
        (rows[start : start + size], spaces[image * n_channels : (image + 1) * n_channels], start)
        for image, rows in enumerate(np.split(table, ends[:-1]))
        for start in range(0, len(rows), size)
    ]

    def fill(thread: int) -> None:
        first, last = (len(blocks) * part // n_threads for part in (thread, thread + 1))
        for rows, channels, start in blocks[first:last]:
            for column, values in zip(rows.T, chain.from_iterable(channels), strict=True):
                column[:] = values[start : start + size]

    with thread_map(n_threads) as mapper:
        list(mapper(fill, range(n_threads)))
    return table


def check_fits(image: Image, dtype: np.dtype[Any]) -> None:
    """Refuse a conversion that would wrap, overflow or drop fractions. Floats may round."""
    if np.can_cast(image.data.dtype, dtype):
        return
    values = image.data if image.valid is None else image.data[image.valid]
    with np.errstate(all="ignore"):
        converted = values.astype(dtype)
    if np.any(np.isinf(converted) != np.isinf(values) if dtype.kind == "f" else converted != values):
        raise ValueError(
            f"dtype={dtype.name} cannot hold this image's {image.data.dtype.name} values, which run from "
            f"{values.min()} to {values.max()}. Choose a wider dtype."
        )


class AOCScaleSpace(ScaleSpaceTransformer):
    """Describe each pixel by its values in an area open-close scale space.

    An object keeps its brightness up to the scale of its own area and takes its surroundings' beyond it, so
    objects of one brightness and different sizes get different vectors.

    Parameters
    ----------
    scales : sequence of float, default=(16, 64, 256, 1024)
        Areas in pixels, in any order and without repeats. Scale 0 is the image itself.
    order : {"open-close", "close-open"}, default="open-close"
        Which filter comes first at each scale.
    dtype : dtype, optional
        The type of the result. By default float64, or float32 for float32 images.
    connectivity : int, default=1
        From 1 to the number of dimensions. In 2-D, 1 means 4 neighbours and 2 means 8.
    channel_axis : int, optional
        The axis of each image that holds its channels. Each channel is filtered on its own.
    image_shape : tuple of int, optional
        Read X as a table with one flattened image of this shape in each row.
    n_jobs : int, optional
        The number of threads. The result does not depend on it.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    n_dims_in_ : int
        The number of dimensions of the images seen at `fit`, channels aside.
    n_channels_in_ : int
        Their number of channels.

    See Also
    --------
    GranulometrySampler : The same vectors, at scales learnt from the images.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_areascale import AOCScaleSpace
    >>> image = np.array([[9, 0, 9],
    ...                   [0, 0, 9]])
    >>> AOCScaleSpace(scales=(0, 2)).fit_transform(image)
    array([[9., 0.],
           [0., 0.],
           [9., 9.],
           [0., 0.],
           [0., 0.],
           [9., 9.]])
    """

    def __init__(
        self,
        scales: Sequence[float] = (16, 64, 256, 1024),
        order: str = "open-close",
        dtype: DTypeLike | None = None,
        *,
        connectivity: int = 1,
        channel_axis: int | None = None,
        image_shape: Sequence[int] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.scales = scales
        self.order = order
        self.dtype = dtype
        self.connectivity = connectivity
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters, and record the images' number of dimensions and channels. `y` is not used."""
        self._check_params()
        check_scales(self.scales)
        self._read_images(X, y, reset=True)
        return self

    def _fitted_scales(self) -> Sequence[float]:
        return self.scales
