"""An image through its scales."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from .._aoc_scale_space import AOCScaleSpace, ScaleSpaceTransformer
from .._core.image import Image
from ..morphology import area_scale_space
from ._drawing import draw_image, grey_limits, make_panels, masked_values, read_drawable


class ScaleSpaceDisplay:
    """An image or a signal at each of its scales, side by side on one grey scale.

    Make one with :meth:`from_image` or :meth:`from_estimator`.

    Parameters
    ----------
    scale_space : array-like of shape (n_scales, ...)
        The image at each scale, such as one slice of a volume's scale space. Masked pixels are hatched.
    scales : sequence of numbers
        The scale of each.
    channel_axis : int, default=None
        The channel axis of each image. Three or more channels are drawn as RGB from the first three, and
        of two, the first is drawn.

    Attributes
    ----------
    artists_ : list
        Each panel's image, or its line for a signal.
    axes_ : ndarray of matplotlib Axes
        One for each scale.
    figure_ : matplotlib Figure
        The figure that holds them.

    Examples
    --------
    >>> from skimage.data import coins
    >>> from sklearn_areascale.plot import ScaleSpaceDisplay
    >>> display = ScaleSpaceDisplay.from_image(coins(), scales=(0, 100, 2000))
    >>> [ax.get_title() for ax in display.axes_]
    ['Scale 0', 'Scale 100', 'Scale 2,000']
    """

    def __init__(self, scale_space: Any, scales: Sequence[float], *, channel_axis: int | None = None) -> None:
        self.scale_space = scale_space
        self.scales = scales
        self.channel_axis = channel_axis

    def plot(self, ax: Any = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes or array of them, default=None
            One axes for each scale, or one subplot to divide. None makes a new figure.

        Returns
        -------
        ScaleSpaceDisplay
            The display itself.
        """
        if len(self.scale_space) != len(self.scales) or not len(self.scales):
            raise ValueError(
                f"scale_space has {len(self.scale_space)} images and scales has {len(self.scales)} entries: "
                "give one scale for each image, and at least one."
            )
        images = [masked_values(read_drawable(one, self.channel_axis, (1, 2))) for one in self.scale_space]
        low, high = grey_limits(values[:3] for values in images)
        self.axes_ = make_panels(ax, len(images), (3, 2.9))
        self.figure_ = self.axes_[0].figure
        self.artists_ = []
        for panel, values, scale in zip(self.axes_, images, self.scales, strict=True):
            panel.set_title(f"Scale {scale:,.10g}")
            if values.ndim == 3:
                self.artists_.append(draw_image(panel, values, (low, high)))
            else:
                self.artists_.append(panel.plot(values.T.astype(float), drawstyle="steps-mid")[0])
                margin = (high - low) / 20
                panel.set(xlabel="Sample", ylabel="Level", ylim=(low - margin, high + margin))
        return self

    @classmethod
    def from_estimator(cls, estimator: ScaleSpaceTransformer, image: ArrayLike, *, ax: Any = None) -> Self:
        """Draw an image at the scales of a fitted transformer.

        Parameters
        ----------
        estimator : AOCScaleSpace or GranulometrySampler
            The fitted transformer. Of a Pipeline, pass that step.
        image : array-like
            One signal or 2-D image, with channels if the transformer has a ``channel_axis``.
        ax : matplotlib Axes or array of them, default=None
            As in :meth:`plot`.

        Returns
        -------
        ScaleSpaceDisplay
            The display, drawn.
        """
        if not isinstance(estimator, ScaleSpaceTransformer):
            raise TypeError(
                "estimator must be an AOCScaleSpace or a GranulometrySampler, not "
                f"{type(estimator).__name__}. Of a Pipeline, pass that step: pipeline[0]."
            )
        check_is_fitted(estimator)
        channel_axis = estimator._layout(True).channel_axis
        checked = read_drawable(image, channel_axis, (1, 2))
        scales = list(estimator._fitted_scales())
        spaces = [_filter(channel, estimator._pixel_scales(), estimator) for channel in checked.channels]
        stack = np.stack if checked.valid is None else np.ma.stack
        if channel_axis is None:
            return cls(stack(spaces.pop()), scales).plot(ax)
        images = [stack([space.pop(0) for space in spaces], axis=-1) for _ in scales]
        return cls(images, scales, channel_axis=-1).plot(ax)

    @classmethod
    def from_image(
        cls,
        image: ArrayLike,
        scales: Sequence[float] = (0, 16, 64, 256, 1024),
        *,
        order: str = "open-close",
        connectivity: int = 1,
        channel_axis: int | None = None,
        ax: Any = None,
    ) -> Self:
        """Compute an image's scale space and draw it.

        Parameters
        ----------
        image : array-like
            One signal or 2-D image.
        scales : sequence of numbers, default=(0, 16, 64, 256, 1024)
            Areas in pixels. Scale 0 is the image itself.
        order, connectivity, channel_axis
            As in :class:`~sklearn_areascale.AOCScaleSpace`.
        ax : matplotlib Axes or array of them, default=None
            As in :meth:`plot`.

        Returns
        -------
        ScaleSpaceDisplay
            The display, drawn.
        """
        estimator = AOCScaleSpace(scales, order=order, connectivity=connectivity, channel_axis=channel_axis)
        return cls.from_estimator(estimator.fit([image]), image, ax=ax)


def _filter(channel: Image, scales: list[float], estimator: Any) -> list[NDArray[Any]]:
    """A channel at each scale. One scale at a time, in its own dtype, takes a fraction of the memory."""
    options = {name: getattr(estimator, name) for name in ("order", "connectivity", "n_jobs")}
    stages, stage = {}, channel
    for scale in sorted(scales):
        stages[scale] = stage = area_scale_space(stage, [scale], **options)[0]
    return [stages[scale] for scale in scales]
