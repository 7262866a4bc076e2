"""Describe each pixel by the hats that it lies in, and by those around it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core.arrays import Floats
from ._core.checks import check_non_negative, check_sizes
from ._scribbles.feature_maps import FeatureMap
from ._scribbles.hat_profiles import ProfileScales, hat_profiles, profile_names
from ._scribbles.planes import PlaneTransformer, Size, resolve_size


class HatProfiles(PlaneTransformer):
    """Describe each pixel by the bright and dark hats that it lies in, and by those around it.

    These are attribute profiles. A pixel lies in one bright component for each threshold below its level, and
    in one dark component for each above. Their sizes, shapes and contrasts tell what it is part of, and
    transfer between images better than grey levels do.
    A column's name gives its polarity, group, measure and area:

    - ``through``: how far the pixel stands above or below its background in components of each area, and the
      mean shape of those components.
    - ``object``: the component with the sharpest outline, in each range of two areas.
    - ``around``: the same heights nearby, and the density and shape of small components, which is texture.

    Rows are float32. Heights are divided by a noise estimate, the median absolute difference between unequal
    neighbouring pixels at `fit`, so they do not depend on the images' dtype or unit. :doc:`/scribbles`
    defines every column.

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
    areas_ : ndarray of shape (n_areas,)
        The areas in use, given or default, in the units of `spacing`.
    smoothing_, context_ : float
        The sigmas in use, in the units of `spacing`.
    components_ : ndarray of shape (n_components, n_channels)
        The weights of the channels in each plane, divided by that plane's noise estimate.
    n_components_ : int
        The number of planes. Axes along which the training images do not vary are left out.
    n_dims_in_ : int
        The number of dimensions of the images seen at `fit`, channels aside.
    n_channels_in_ : int
        Their number of channels.

    References
    ----------
    - M. Dalla Mura, J. A. Benediktsson, B. Waske and L. Bruzzone, "Morphological attribute profiles for the
      analysis of very high resolution images", IEEE Transactions on Geoscience and Remote Sensing, 2010. The
      heights are a soft-binned differential area profile; the other columns are this library's.
    - P. Salembier, A. Oliveras and L. Garrido, "Antiextensive connected operators for image and sequence
      processing", IEEE Transactions on Image Processing, 1998.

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

    def _resolve_sizes(self) -> dict[str, Size]:
        sides = self._sides()
        areas = None if self.areas is None else check_sizes(self.areas, "areas", at_least=2, ascending=True)
        smoothing = None if self.smoothing is None else check_non_negative(self.smoothing, "smoothing")
        context = None if self.context is None else check_non_negative(self.context, "context")
        if context == 0:
            raise ValueError("context is the sigma of a Gaussian, so it must be more than 0.")
        return {
            "areas_": resolve_size(areas, 4 ** np.arange(1, 9, dtype=np.float64), sides.prod()),
            "smoothing_": resolve_size(smoothing, 0.7, float(sides.min())),
            "context_": resolve_size(context, 8.0 if len(sides) < 3 else 3.0, float(sides.min())),
        }

    def _scales(self) -> ProfileScales:
        (areas, smoothing, context), sides = self._sizes_in_pixels(), self._sides()
        return ProfileScales(areas, smoothing, context, sides / sides.min(), self.connectivity)

    def _margin(self) -> int:
        return self._scales().margin

    def _plane_maps(self, plane: Floats, valid: NDArray[np.bool_] | None) -> list[FeatureMap]:
        return hat_profiles(plane, valid, self._scales())

    def _plane_names(self) -> list[str]:
        scales, sides = self._scales(), self._sides()
        return profile_names(scales.areas * sides.prod(), scales.context * sides.min())
