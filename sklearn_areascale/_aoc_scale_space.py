"""A transformer from images to one scale-space vector for each pixel."""

from collections.abc import Sequence
from typing import Any, Self

from numpy.typing import DTypeLike

from ._base.estimators import undone_on_error
from ._core.channels import spatial_shape
from ._core.checks import check_order, check_sizes
from ._core.image import check_size_for_shapes
from ._inputs.images import ImageBatch, list_images
from ._scales.scale_spaces import ScaleSpaceTransformer


class AOCScaleSpace(ScaleSpaceTransformer):
    """Describe each pixel by its values in an area open-close scale space.

    An object keeps its brightness up to the scale of its own area and takes its surroundings' beyond it, so
    objects of one brightness and different sizes get different vectors. Columns go channel by channel, and
    are named ``scale_100``, or ``channel_2_scale_100`` if there is a `channel_axis`.

    Parameters
    ----------
    scales : sequence of float, default=(16, 64, 256, 1024)
        Areas, in any order and without repeats. Scale 0 is the image itself.
    order : {"open-close", "close-open", "self-dual"}, default="open-close"
        Which filter comes first at each scale. "self-dual" treats bright and dark alike, as
        :func:`~sklearn_areascale.morphology.area_scale_space` says.
    dtype : dtype, optional
        The type of the result. By default float64, or float32 if it was fitted on float32 images.
    connectivity : int, default=1
        From 1 to the number of dimensions. In 2-D, 1 means 4 neighbours and 2 means 8.
    spacing : float or sequence of float, optional
        A pixel's size along each axis. With it, `scales` are physical areas, or volumes; without it, pixels.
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

    References
    ----------
    - S. T. Acton and D. P. Mukherjee, "Scale space classification using area morphology", IEEE Transactions
      on Image Processing, 2000.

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
        spacing: Any = None,
        channel_axis: int | None = None,
        image_shape: Sequence[int] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.scales = scales
        self.order = order
        self.dtype = dtype
        self.connectivity = connectivity
        self.spacing = spacing
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    @undone_on_error
    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters, and record the images' number of dimensions and channels. `y` is not used."""
        self._check_params()
        check_order(self.order, self.connectivity)
        check_sizes(self.scales, "scales", allow_zero=True)
        self._read_images(X, y, reset=True)
        self._pixel_area()
        return self

    def _to_batch(self, X: Any, y: Any, fitted: bool) -> ImageBatch:
        if self.order == "self-dual" and not isinstance(X, ImageBatch):
            layout = self._layout(True) if fitted else self._layout_at_fit(X, y)
            for array in list_images(X, layout, y)[1]:
                check_size_for_shapes(spatial_shape(array.shape, layout.channel_axis))
        return super()._to_batch(X, y, fitted)

    def _fitted_scales(self) -> Sequence[float]:
        return self.scales
