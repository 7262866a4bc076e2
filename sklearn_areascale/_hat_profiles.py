"""Describe each pixel by the hats that it lies in, and by those around it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core.arrays import Floats
from ._core.checks import check_non_negative, check_sizes
from ._estimation.planes import PlaneTransformer
from ._features.feature_maps import FeatureMap
from ._features.hat_profiles import ProfileScales, hat_profiles, profile_names


class HatProfiles(PlaneTransformer):
    """Describe each pixel by the bright and dark hats that it lies in, and by those around it.

    A pixel lies in one component of each threshold below it, and in one of each above it. Their sizes,
    shapes and contrasts say what it is part of, and carry from one image to the next as grey levels do not.
    A column's name gives its polarity, group, measure and area:

    - ``through``: how far the pixel stands above or below its ground in components of each area, and the mean
      shape of those components.
    - ``object``: the component with the sharpest outline, in each range of two areas.
    - ``around``: the same heights nearby, and the density and shape of small components, which is texture.

    Rows are float32. Heights are in grains, the median step between neighbouring pixels at `fit`, so they do
    not depend on the images' dtype or unit. :doc:`/scribbles` defines every column.

    Parameters
    ----------
    areas : sequence of float, optional
        Two or more, ascending. A component counts towards the two on either side of its own area. By default
        4, 16, ..., 65536 pixels.
    smoothing : float, optional
        The sigma of a Gaussian blur before the trees are built. By default 0.7 of a pixel's shortest side.
    context : float, optional
        The surroundings are Gaussians of 0.4, 1 and 2.5 times this sigma. By default 8 pixels; 3 in a volume.
    n_components : int or None, default=4
        How many principal axes of the channels are described, at most. None describes each channel itself.
    connectivity : int, default=1
        How many axes one step between neighbours may move along.
    spacing : float or sequence of float, optional
        A pixel's size along each axis. Sizes that are given are then physical, and blurs are round in space.
    channel_axis : int, optional
        The axis of each image that holds its channels.
    image_shape : tuple of int, optional
        Read X as a table with one flattened image of this shape in each row.
    n_jobs : int, optional
        The number of threads. The result does not depend on it.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_channels)
        The weights of the channels in each plane that is described, over that plane's grain.
    n_components_ : int
        The number of planes. Axes along which the training images do not vary are left out.
    n_dims_in_ : int
        The number of dimensions of the images seen at `fit`, channels aside.
    n_channels_in_ : int
        Their number of channels.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_areascale import HatProfiles
    >>> signal = np.array([0, 0, 1, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0])
    >>> profiles = HatProfiles(areas=(1, 4), smoothing=0)
    >>> rows = profiles.fit_transform([signal])
    >>> profiles.get_feature_names_out()[:2]
    array(['top_through_height_1', 'top_through_height_4'], dtype=object)
    >>> rows[:10, :2].T.round(2)
    array([[0., 0., 1., 0., 0., 0., 0., 0., 0., 0.],
           [0., 0., 0., 0., 0., 1., 1., 1., 1., 0.]], dtype=float32)
    """

    def __init__(
        self,
        areas: Sequence[float] | None = None,
        *,
        smoothing: float | None = None,
        context: float | None = None,
        n_components: int | None = 4,
        connectivity: int = 1,
        spacing: Any = None,
        channel_axis: int | None = None,
        image_shape: Sequence[int] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.areas = areas
        self.smoothing = smoothing
        self.context = context
        self.n_components = n_components
        self.connectivity = connectivity
        self.spacing = spacing
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _scales(self) -> ProfileScales:
        sides = self._sides()
        pixel = sides.min()
        areas, smoothing, context = (
            4 ** np.arange(1, 9, dtype=np.float64),
            0.7,
            8.0 if len(sides) < 3 else 3.0,
        )
        if self.areas is not None:
            areas = (
                np.array(check_sizes(self.areas, "areas", at_least=2, ascending=True), float) / sides.prod()
            )
        if self.smoothing is not None:
            smoothing = check_non_negative(self.smoothing, "smoothing") / pixel
        if self.context is not None and not (context := check_non_negative(self.context, "context") / pixel):
            raise ValueError("context is the sigma of a Gaussian, so it must be more than 0.")
        return ProfileScales(areas, smoothing, context, sides / pixel, self.connectivity)

    def _margin(self) -> int:
        return self._scales().margin

    def _plane_maps(self, plane: Floats, valid: NDArray[np.bool_] | None) -> list[FeatureMap]:
        return hat_profiles(plane, valid, self._scales())

    def _plane_names(self) -> list[str]:
        scales, sides = self._scales(), self._sides()
        return profile_names(scales.areas * sides.prod(), scales.context * sides.min())
