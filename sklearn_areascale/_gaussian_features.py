"""Describe each pixel by Gaussian derivatives, the filter bank that goes with HatProfiles."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_scalar

from ._core.arrays import Doubles, Floats
from ._core.channels import ChannelImage
from ._core.checks import check_sizes
from ._scribbles.feature_maps import FeatureMap
from ._scribbles.gaussian_maps import (
    CHANNEL_SIGMA,
    GaussianScales,
    channel_maps,
    gaussian_maps,
    gaussian_names,
)
from ._scribbles.planes import PlaneTransformer, Size, resolve_size
from ._scribbles.principal_axes import ChannelAxes, learn_axes


class GaussianFeatures(PlaneTransformer):
    """Describe each pixel by Gaussian derivatives at several scales, and by their statistics around it.

    This is the usual filter bank. It measures what :class:`HatProfiles` does not: grey level, colour and
    direction. Wide blurs are computed on coarse grids, so each scale costs less than the one before. Rows are
    float32, divided by the same noise estimate as HatProfiles'. :doc:`/scribbles` defines each column.

    Parameters
    ----------
    sigmas : sequence of float, optional
        The scales, ascending. By default 0.7, 1.5, 3, 6, 12, 24 and 48 pixels (their shortest side); in a
        volume, those up to 6.
    contexts : sequence of float, optional
        The sigmas of the neighbourhoods over which derivatives are averaged, ascending. Each pools the scales
        of at most half its size. By default 3, 6 and 16 pixels; in a volume, 6.
    n_components : int or None, default=8
        How many principal axes of the channels are described, at most. None describes each channel itself.
    keep_channels : bool, default=False
        Where principal axes are described, also give each channel's own level and its mean at a sigma of 3
        pixels. A class that shows in one channel of many is then not lost with the lesser axes.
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
    sigmas_, contexts_ : ndarray
        The sigmas in use, given or default, in the units of `spacing`.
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
    - J. J. Koenderink and A. J. van Doorn, "Representation of local geometry in the visual system",
      Biological Cybernetics, 1987.
    - T. Lindeberg, "Feature detection with automatic scale selection", International Journal of Computer
      Vision, 1998. It defines the scale-normalised derivatives that are used here.

    Examples
    --------
    >>> from skimage.data import coins
    >>> from sklearn_areascale import GaussianFeatures
    >>> bank = GaussianFeatures(sigmas=(2,), contexts=()).fit(coins())
    >>> bank.get_feature_names_out()[:4].tolist()
    ['level', 'mean_sigma2', 'detail_sigma2', 'gradient_sigma2']
    """

    # For each channel that is kept, its weight in a plane of its own.
    _gains = np.empty(0)

    def __init__(
        self,
        sigmas: Sequence[float] | None = None,
        *,
        contexts: Sequence[float] | None = None,
        n_components: int | None = 8,
        keep_channels: bool = False,
        spacing: Any = None,
        channel_axis: int | None = None,
        image_shape: Sequence[int] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.sigmas = sigmas
        self.contexts = contexts
        self.n_components = n_components
        self.keep_channels = keep_channels
        self.spacing = spacing
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _resolve_sizes(self) -> dict[str, Size]:
        sigmas = contexts = None
        if self.sigmas is not None:
            sigmas = check_sizes(self.sigmas, "sigmas", ascending=True)
        if self.contexts is not None:
            contexts = check_sizes(self.contexts, "contexts", at_least=0, ascending=True)
        default_sigmas, default_contexts = np.array([0.7, 1.5, 3, 6, 12, 24, 48]), np.array([3.0, 6, 16])
        if self.n_dims_in_ > 2:
            default_sigmas, default_contexts = np.array([0.7, 1.5, 3, 6]), np.array([6.0])
        pixel = self._sides().min()
        return {
            "sigmas_": resolve_size(sigmas, default_sigmas, pixel),
            "contexts_": resolve_size(contexts, default_contexts, pixel),
        }

    def _scales(self) -> GaussianScales:
        (sigmas, contexts), sides = self._sizes_in_pixels(), self._sides()
        return GaussianScales(sigmas, contexts, sides / sides.min())

    def _margin(self) -> int:
        return self._scales().margin

    def _learn_planes(self, images: list[ChannelImage], n_components: int | None) -> None:
        check_scalar(self.keep_channels, "keep_channels", (bool, np.bool_))
        super()._learn_planes(images, n_components)
        keeps = self.keep_channels and n_components is not None and self.n_channels_in_ > 1
        self._gains = learn_axes(images, None).components.diagonal().copy() if keeps else np.empty(0)

    def _planes(self, image: ChannelImage) -> Floats:
        filled = ChannelImage(image.filled(), None)
        channels = [
            ChannelAxes(self._span, self._centre[[at]], np.array([[gain]])).planes(filled.data[[at]])
            for at, gain in enumerate(self._gains)
        ]
        return np.concatenate([super()._planes(filled), *channels])

    def _maps(self, planes: Floats, valid: NDArray[np.bool_] | None, n_threads: int) -> list[FeatureMap]:
        axes, channels = np.split(planes, [self.n_components_])
        maps = super()._maps(axes, valid, n_threads)
        return maps + channel_maps(channels, self._scales().sides) if len(channels) else maps

    def _feature_names(self) -> Sequence[str]:
        kinds = "level", f"mean_sigma{CHANNEL_SIGMA * self._sides().min():g}"
        kept = [f"channel{at}_{kind}" for kind in kinds for at in range(len(self._gains))]
        return [*super()._feature_names(), *kept]

    def _column_scales(self) -> Doubles:
        sigmas, pixel, names = self._scales().sigmas, self._sides().min(), self._plane_names()
        scales = np.full(len(names), np.inf)
        # A column has the scale of the last sigma that it needs. Contexts count as far.
        for count, sigma in reversed(list(enumerate([0, *sigmas]))):
            scales[np.isin(names, gaussian_names(sigmas[:count] * pixel, np.empty(0), self.n_dims_in_))] = (
                sigma
            )
        return np.r_[np.tile(scales, self.n_components_), np.repeat([0, CHANNEL_SIGMA], len(self._gains))]

    def _plane_maps(self, plane: Floats, valid: NDArray[np.bool_] | None) -> list[FeatureMap]:
        return gaussian_maps(plane, self._scales())

    def _plane_names(self) -> list[str]:
        scales, pixel = self._scales(), self._sides().min()
        return gaussian_names(scales.sigmas * pixel, scales.contexts * pixel, self.n_dims_in_)
