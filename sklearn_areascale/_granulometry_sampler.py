"""Scale-space vectors at scales that the images themselves choose."""

import warnings
from collections.abc import Iterable, Sequence
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sklearn.utils import check_scalar

from ._base.estimators import map_images, undone_on_error
from ._core.checks import ORDERS, check_area, check_choice, check_count
from ._core.threads import count_threads
from ._scales.gains import choose_gains, holds_gains, is_shaded, stretch_differences
from ._scales.peaks import find_kinds, whole_scales
from ._scales.scale_spaces import ScaleSpaceTransformer
from ._scales.survey import Surveyor, pool_surveys

# Specks of impulse noise seldom reach this area.
_NOISE_AREA = 10


class GranulometrySampler(ScaleSpaceTransformer):
    """Find the sizes of the objects in images, and describe each pixel at scales that separate them.

    `fit` measures how much of the images disappears at each scale. Peaks of that curve are the areas of
    objects, and one scale is placed below each. `transform` is that of ``AOCScaleSpace(scales_)``, except
    that it multiplies the differences between scales by `gains` where a clusterer would overlook them: for
    objects that cover few pixels, and under uneven light.

    Parameters
    ----------
    n_classes : int, default=3
        The number of classes to be told apart, the background included.
    n_scales : int, optional
        The exact number of scales. By default one below each of ``n_classes - 1`` peaks, and under uneven
        light one more above them all. There are fewer if the objects have fewer sizes, as when classes
        differ in brightness.
    min_scale : float, optional
        The least scale; smaller objects are noise. By default 10 pixels, or 1 if no image has a single pixel
        that is brighter or darker than all of its neighbours.
    max_scale : float, optional
        The greatest scale; objects of this area or more are background. By default the largest image's
        area over `n_classes`. What covers half of an image is always background.
    order : {"open-close", "close-open"}, default="open-close"
        Which filter comes first at each scale.
    dtype : dtype, optional
        The type of the result. By default float64, or float32 for float32 images. Integers and float16
        hold plain grey levels, so their gains must be 1.
    gains : "auto", None, int or sequence of int, default="auto"
        "auto" learns `gains_`. None gives the paper's plain scale space: every gain is 1, and no scale is
        added for uneven light. A whole number of 1 or more, or one for each scale, sets `gains_`, and leaves
        the scales as "auto" chooses them.
    connectivity : int, default=1
        From 1 to the number of dimensions. In 2-D, 1 means 4 neighbours and 2 means 8.
    spacing : float or sequence of float, optional
        A pixel's size along each axis. With it, `min_scale`, `max_scale`, `peaks_`, `scales_` and the
        columns' names are physical areas, or volumes. Without it, they are numbers of pixels.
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
    granulometry_ : ndarray of shape (n_areas,)
        The grey levels that an opening and a closing remove at each area below `max_scale`, averaged over all
        pixels and channels, after an area filter at `min_scale`. Its index is in pixels, whatever `spacing`
        is. :func:`~sklearn_areascale.morphology.granulometry` gives the exact curve of the whole cascade.
    peaks_ : ndarray of int, or of float with a spacing
        The areas of the objects, ascending. If there are none, `fit` warns.
    scales_ : ndarray of int, or of float with a spacing
        The scales, ascending. Unless `n_scales` asks for more, ``scales_[i]`` lies below ``peaks_[i]`` and
        above the peak before it.
    gains_ : ndarray of int
        For each scale, the factor on the difference between its column and the next one's, so the last has
        no effect. Each channel of a row keeps its mean. If all are 1, the columns are plain grey levels.
    n_dims_in_ : int
        The number of dimensions of the images seen at `fit`, channels aside.
    n_channels_in_ : int
        Their number of channels.

    See Also
    --------
    AOCScaleSpace : The same vectors, at scales that you give.

    References
    ----------
    - S. T. Acton and D. P. Mukherjee, "Scale space classification using area morphology", IEEE Transactions
      on Image Processing, 2000. The gains and the rules that find the peaks are this library's.
    - P. Maragos, "Pattern spectrum and multiscale shape representation", IEEE Transactions on Pattern
      Analysis and Machine Intelligence, 1989.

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
        gains: str | int | Sequence[int] | None = "auto",
        connectivity: int = 1,
        spacing: Any = None,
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
        self.gains = gains
        self.connectivity = connectivity
        self.spacing = spacing
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    @undone_on_error
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the granulometry, its peaks, the scales and their gains.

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
        check_choice(self.order, "order", ORDERS)
        given_gains = self._check_own_params()
        images = [image for image in self._read_images(X, y, reset=True).images if image.n_pixels]
        least, most = self._scale_limits()
        if not images:
            raise ValueError("Every pixel is masked, so there is nothing to learn scales from.")
        channels = [channel for image in images for channel in image.channels]
        n_pixels = max(image.n_pixels for image in images)
        length = max(n_pixels // self.n_classes, 1) if most is None else min(most, n_pixels)
        # Threads go to whole channels if there are enough of those, and otherwise to the tiles of each.
        across = len(channels) >= count_threads(self.n_jobs)
        surveyor = Surveyor(self.order, self.connectivity, 1 if across else count_threads(self.n_jobs))
        if least is None:
            least = min(_NOISE_AREA, max(length // 2, 1)) if any(map(surveyor.has_specks, channels)) else 1
        survey = partial(surveyor.survey, min_area=least, max_area=length)
        surveys = map_images(survey, channels, self.n_jobs if across else 1, self.verbose)
        self.granulometry_, objects, variation = pool_surveys(surveys, self.n_channels_in_, length)

        n_wanted = self.n_scales or self.n_classes - 1
        kinds = find_kinds(
            objects, n_wanted, sum(channel.n_pixels for channel in channels), self.n_channels_in_
        )
        n_scales = self.n_scales or len(kinds) or min(n_wanted, max(length - least + 1, 1))
        if most is not None and self.min_scale is None:
            least = min(least, most - n_scales + 1)
        peaks = np.rint([kind.area for kind in kinds]).astype(np.int64).clip(least, length - 1)
        scales = whole_scales(kinds, n_scales, least, length)
        gains = np.ones_like(scales)
        if kinds and self.gains is not None and holds_gains(self.dtype):
            ceiling = min(round(kinds[-1].ceiling), length)
            if self.n_scales is None and ceiling > scales[-1] and is_shaded(kinds, variation, n_pixels):
                scales = np.append(scales, [ceiling])
            gains = choose_gains(kinds, scales, variation)
        if given_gains is not None:
            if given_gains.shape not in ((), scales.shape):
                raise ValueError(
                    f"gains has {len(given_gains)} entries, but {len(scales)} scales were chosen. Give one "
                    "number, or fix the number of scales with n_scales."
                )
            gains[:] = given_gains
        self.peaks_, self.scales_, self.gains_ = self._from_pixels(peaks), self._from_pixels(scales), gains
        if not kinds:
            low, high = self._from_pixels(np.array([least, length]))
            has_curve = self.granulometry_.any()
            cause = "no size stands out from noise, texture and shading" if has_curve else "it is zero"
            warnings.warn(
                f"The granulometry has no peak between areas {low} and {high}: {cause}. The scales "
                f"{self.scales_.tolist()} are spread over that range instead. If the objects are smaller or "
                "larger, set min_scale or max_scale; if you know their areas, use AOCScaleSpace.",
                stacklevel=3,
            )
        return self

    def _check_own_params(self) -> NDArray[np.int64] | None:
        """Return the gains, if they are given as numbers."""
        if check_scalar(self.n_classes, "n_classes", Integral) < 2:
            raise ValueError("n_classes counts the background too, so it must be at least 2.")
        if self.n_scales is not None:
            check_scalar(self.n_scales, "n_scales", Integral, min_val=1)
        if isinstance(self.gains, str):
            check_choice(self.gains, "gains, unless it is None or whole numbers,", ("auto",))
        if self.gains is None or isinstance(self.gains, str):
            return None
        gains = np.array(
            [check_count(gain, "Each of the gains") for gain in self.gains]
            if isinstance(self.gains, Iterable)
            else check_count(self.gains, "gains"),
            np.int64,
        )
        if (gains > 1).any() and not holds_gains(self.dtype):
            raise ValueError(f"Gains above 1 need a dtype of float32 or wider, not {np.dtype(self.dtype)}.")
        return gains

    def _scale_limits(self) -> tuple[int | None, int | None]:
        """Check `spacing`, `min_scale` and `max_scale`, and return the last two in whole pixels."""
        self._pixel_area()

        def in_pixels(area: float, name: str) -> int:
            check_area(area, name)
            return check_area(self._to_pixels(area), name)

        least = None if self.min_scale is None else max(in_pixels(self.min_scale, "min_scale"), 1)
        most = None if self.max_scale is None else in_pixels(self.max_scale, "max_scale")
        n_scales = self.n_scales or 1
        if most is not None and most < (least or 1) + n_scales - 1:
            raise ValueError(
                f"There is no room for {n_scales} whole scales from min_scale, which is {least or 1} pixels, "
                f"to max_scale, which is {most}. Raise max_scale."
            )
        return least, most

    def _from_pixels(self, areas: NDArray[np.int64]) -> NDArray[Any]:
        if self.spacing is None:
            return areas
        # Rounding to 14 digits keeps column names short, and is within the tolerance of `_to_pixels`.
        return np.array([float(f"{area:.14g}") for area in areas * self._pixel_area()])

    def _finish_rows(self, table: NDArray[Any]) -> None:
        if holds_gains(table.dtype):
            stretch_differences(table, self.gains_)

    def _fitted_scales(self) -> Sequence[float]:
        return self.scales_.tolist()
