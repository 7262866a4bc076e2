"""Scale-space vectors at scales that the images themselves choose."""

import math
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._core.checks import check_area, check_count
from ._core.heights import float_heights
from ._core.image import Image
from ._estimation.base import map_images
from ._estimation.scale_spaces import ScaleSpaceTransformer
from ._features.half_heights import half_height_areas
from ._features.peaks import Doubles, Kind, find_kinds, whole_scales
from .morphology._area.cascade import plan_cascade, run_cascade
from .morphology._granulometry import sieve_curves

# Specks of impulse noise seldom reach this area.
_NOISE_AREA = 10


class GranulometrySampler(ScaleSpaceTransformer):
    """Find the sizes of the objects in images, and describe each pixel at scales that separate them.

    `fit` measures how much of the images disappears at each scale. Peaks of that curve are the areas of
    objects, and one scale is placed below each. `transform` is that of ``AOCScaleSpace(scales_)``.

    Parameters
    ----------
    n_classes : int, default=3
        The number of classes to be told apart, the background included.
    n_scales : int, optional
        The exact number of scales. By default one for each peak, of which the ``n_classes - 1`` strongest
        are kept. There are fewer if the objects have fewer sizes, as when classes differ in brightness.
    min_scale : int, optional
        The least scale; smaller objects are noise. By default 10, or 1 if no image has a single pixel that is
        brighter or darker than all of its neighbours.
    max_scale : int, optional
        The greatest scale; objects of this area or more are background. By default the largest image's
        pixel count over `n_classes`.
    order : {"open-close", "close-open"}, default="open-close"
        Which filter comes first at each scale.
    dtype : dtype, optional
        The type of the result. By default float64, or float32 for float32 images.
    connectivity : int, default=1
        From 1 to the number of dimensions. In 2-D, 1 means 4 neighbours and 2 means 8.
    channel_axis : int, optional
        The axis of each image that holds its channels. All channels get the same scales.
    image_shape : tuple of int, optional
        Read X as a table with one flattened image of this shape in each row.
    n_jobs : int, optional
        The number of threads. The result does not depend on it.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    granulometry_ : ndarray of shape (max_scale,)
        The :func:`~sklearn_areascale.morphology.granulometry`, averaged over all pixels and channels.
    peaks_ : ndarray of int
        The areas of the objects, ascending. If there are none, `fit` warns.
    scales_ : ndarray of int
        The scales, ascending. Unless `n_scales` asks for more, ``scales_[i]`` lies below ``peaks_[i]`` and
        above the peak before it.
    n_dims_in_ : int
        The number of dimensions of the images seen at `fit`, channels aside.
    n_channels_in_ : int
        Their number of channels.

    See Also
    --------
    AOCScaleSpace : The same vectors, at scales that you give.

    Examples
    --------
    >>> from sklearn_areascale import GranulometrySampler
    >>> from sklearn_areascale.datasets import make_coins
    >>> image, _ = make_coins(areas=(300, 700), random_state=0)
    >>> sampler = GranulometrySampler(n_classes=3).fit(image)
    >>> sampler.peaks_.round(-2)
    array([300, 700])
    >>> sampler.transform(image).shape
    (25600, 2)
    """

    def __init__(
        self,
        n_classes: int = 3,
        n_scales: int | None = None,
        min_scale: float | None = None,
        max_scale: float | None = None,
        order: str = "open-close",
        dtype: DTypeLike | None = None,
        *,
        connectivity: int = 1,
        channel_axis: int | None = None,
        image_shape: Sequence[int] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_classes = n_classes
        self.n_scales = n_scales
        self.min_scale = min_scale
        self.max_scale = max_scale
        self.order = order
        self.dtype = dtype
        self.connectivity = connectivity
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the granulometry, its peaks and the scales.

        Parameters
        ----------
        X : images
            One or many, with finite values.
        y : ignored
            Present for pipelines.

        Returns
        -------
        self : GranulometrySampler
            The fitted transformer.
        """
        self._check_params()
        least, most = self._check_own_params()
        images = [image for image in self._read_images(X, y, reset=True).images if image.n_pixels]
        if not images:
            raise ValueError("Every pixel is masked, so there is nothing to learn scales from.")
        channels = [channel for image in images for channel in image.channels]
        n_pixels = max(image.n_pixels for image in images)
        length = max(n_pixels // self.n_classes, 1) if most is None else min(most, n_pixels)

        curves = self._mean_curves(channels, length)
        self.granulometry_ = curves.sum(axis=0)
        if least is None:
            least = min(_NOISE_AREA, max(length // 2, 1)) if curves[:, 1:2].any() else 1

        n_wanted = self.n_scales or self.n_classes - 1
        kinds = self._find_kinds(channels, curves, n_wanted, least)
        n_scales = self.n_scales or len(kinds) or min(n_wanted, max(length - least + 1, 1))
        if most is not None and self.min_scale is None:
            least = min(least, most - n_scales + 1)
        self.peaks_ = np.rint([kind.area for kind in kinds]).astype(np.int64).clip(least, length - 1)
        self.scales_ = whole_scales(kinds, n_scales, least, length)
        if not kinds:
            cause = "no size stands out from noise, texture and shading" if curves.any() else "it is zero"
            warnings.warn(
                f"The granulometry has no peak between areas {least} and {length}: {cause}. The scales "
                f"{self.scales_.tolist()} are spread over that range instead. If the objects are smaller or "
                "larger, set min_scale or max_scale; if you know their areas, use AOCScaleSpace.",
                stacklevel=2,
            )
        return self

    def _check_own_params(self) -> tuple[int | None, int | None]:
        """Return `min_scale` and `max_scale` as whole areas."""
        if check_count(self.n_classes, "n_classes") < 2:
            raise ValueError("n_classes counts the background too, so it must be at least 2.")
        n_scales = 1 if self.n_scales is None else check_count(self.n_scales, "n_scales")
        least = None if self.min_scale is None else max(check_area(self.min_scale, "min_scale"), 1)
        most = None if self.max_scale is None else check_area(self.max_scale, "max_scale")
        if most is not None and most < (least or 1) + n_scales - 1:
            raise ValueError(
                f"There is no room for {n_scales} whole scales from min_scale={least or 1} to "
                f"max_scale={self.max_scale}. Raise max_scale."
            )
        return least, most

    def _mean_curves(self, channels: list[Image], length: int) -> NDArray[np.floating[Any]]:
        """The granulometries of bright and of dark objects, averaged over all pixels."""

        def nonzero_part(image: Image) -> tuple[NDArray[np.intp], NDArray[np.floating[Any]]]:
            # Curves are mostly zeros, and those of all the images are held at once.
            curves = sieve_curves(
                image, min(length, image.n_pixels), self.order, self.connectivity, by_polarity=True
            )
            areas = np.flatnonzero(curves.any(axis=0))
            return areas, curves[:, areas]

        parts = map_images(nonzero_part, channels, self.n_jobs, self.verbose)
        mean = np.zeros((2, length), np.result_type(*{values.dtype for _, values in parts}))
        n_values = sum(channel.n_pixels for channel in channels)
        for channel, (areas, values) in zip(channels, parts, strict=True):
            mean[:, areas] += values * (channel.n_pixels / n_values)
        return mean

    def _find_kinds(
        self, channels: list[Image], curves: NDArray[np.floating[Any]], n_kinds: int, min_area: int
    ) -> list[Kind]:
        steps, stops = plan_cascade([min_area], self.order, self.connectivity)

        def despeckled(image: Image) -> Image:
            return Image(run_cascade(image, steps, stops, 1)[0], image.valid)

        def grey_range(image: Image) -> Any:
            # Impulse noise would make it the range of the dtype.
            clean = despeckled(image).data
            values = clean if image.valid is None else clean[image.valid]
            return float_heights(values.min(keepdims=True), values.max(keepdims=True)).max()

        ranges = np.array(map_images(grey_range, channels, self.n_jobs, False))
        widest = ranges.max()
        if not 0 < widest < np.inf:
            return []

        @cache
        def find_objects(dark: bool) -> tuple[Doubles, Doubles]:
            def find(image: Image) -> tuple[NDArray[Any], NDArray[Any]]:
                return half_height_areas(despeckled(image), self.connectivity, dark, curves.shape[1] - 1)

            areas, heights = map(
                np.concatenate, zip(*map_images(find, channels, self.n_jobs, False), strict=True)
            )
            return areas.astype(np.float64), (heights / widest).astype(np.float64)

        # Chance peaks fall at other areas in each image, so they add up as the root of the number of images.
        n_images = len(channels) / self.n_channels_in_
        unit = (ranges / widest).sum() / math.sqrt(n_images) / sum(channel.n_pixels for channel in channels)
        # Only specks can change by more than the range, and hot pixels would drown the rest in rounding.
        relative = np.minimum(curves, widest) / widest
        return find_kinds((relative / unit).astype(np.float64), n_kinds, min_area, find_objects)

    def _fitted_scales(self) -> Sequence[float]:
        return self.scales_.tolist()
