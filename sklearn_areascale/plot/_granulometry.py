"""The granulometry, with its peaks and the scales chosen between them."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._granulometry_sampler import GranulometrySampler
from ._drawing import COLOURS, label_areas, log_bins, make_panels

BINS_PER_OCTAVE = 6


class GranulometryDisplay:
    """How much of an image disappears at each area, on a log axis.

    The curve is summed in bins of log area and shown per octave, so that the area under a peak is the mean
    change of grey level that its objects cause. Make one with :meth:`from_estimator` or :meth:`from_image`.

    Parameters
    ----------
    granulometry : array-like of shape (max_scale,)
        The curve, as :func:`~sklearn_areascale.morphology.granulometry` returns it.
    peaks : array-like, default=()
        The areas to mark as objects.
    scales : array-like, default=()
        The areas to mark as chosen scales. Scale 0 has no place on a log axis.
    pixel_area : float, default=None
        The physical area of a pixel. With it, `peaks`, `scales` and the axis are physical areas. The curve is
        always indexed by pixels.

    Attributes
    ----------
    curve_ : matplotlib StepPatch
        The binned curve.
    peak_markers_ : matplotlib Line2D or None
        The marks on the peaks.
    scale_lines_ : matplotlib LineCollection or None
        The lines at the scales.
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        The figure that holds them.

    Examples
    --------
    >>> from sklearn_areascale.datasets import make_coins
    >>> from sklearn_areascale.plot import GranulometryDisplay
    >>> image, _ = make_coins(random_state=0)
    >>> display = GranulometryDisplay.from_image(image, n_classes=3)
    >>> len(display.peaks), display.ax_.get_xscale()
    (2, 'log')
    """

    def __init__(
        self,
        granulometry: ArrayLike,
        *,
        peaks: ArrayLike = (),
        scales: ArrayLike = (),
        pixel_area: float | None = None,
    ) -> None:
        self.granulometry = granulometry
        self.peaks = peaks
        self.scales = scales
        self.pixel_area = pixel_area

    def plot(self, ax: Any = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        GranulometryDisplay
            The display itself.
        """
        curve = np.asarray(self.granulometry, dtype=float)
        if curve.ndim != 1:
            raise ValueError(
                f"granulometry must be a curve, but its shape is {curve.shape}. For an image, use "
                "GranulometryDisplay.from_image."
            )
        bounds = log_bins(max(len(curve), 2), BINS_PER_OCTAVE)
        change, _ = np.histogram(np.arange(len(curve)), bounds, weights=curve)
        change = change / np.diff(np.log2(bounds))
        peaks, scales = np.ravel(self.peaks), np.ravel(self.scales)
        unit = self.pixel_area or 1
        scales = scales[scales >= unit * (1 - 1e-12)]

        (self.ax_,) = make_panels(ax, 1, (6.4, 3.6))
        self.figure_ = self.ax_.figure
        self.curve_ = self.ax_.stairs(change, bounds * unit, fill=True, color=COLOURS[0])
        self.peak_markers_ = self.scale_lines_ = None
        top = change.max() or 1
        if len(peaks):
            label = _with_values("Peaks", peaks, unit)
            (self.peak_markers_,) = self.ax_.plot(
                peaks, np.full(len(peaks), 1.07 * top), "v", color=COLOURS[5], markersize=8, label=label
            )
        if len(scales):
            label = _with_values("Scales", scales, unit)
            self.scale_lines_ = self.ax_.vlines(scales, 0, 1.15 * top, "black", "dashed", label=label)
        if len(peaks) or len(scales):
            self.ax_.legend(loc="best")
        self.ax_.set(xscale="log", ylabel="Grey levels lost per octave", ylim=(0, 1.15 * top))
        label_areas(self.ax_.xaxis)
        if self.pixel_area is not None:
            self.ax_.set_xlabel("Area")
        return self

    @classmethod
    def from_estimator(cls, estimator: GranulometrySampler, *, ax: Any = None) -> Self:
        """Draw what a fitted sampler has learnt.

        Parameters
        ----------
        estimator : GranulometrySampler
            The fitted sampler. Of a Pipeline, pass that step.
        ax : matplotlib Axes, default=None
            As in :meth:`plot`.

        Returns
        -------
        GranulometryDisplay
            The display, drawn.
        """
        if not isinstance(estimator, GranulometrySampler):
            raise TypeError(
                f"estimator must be a GranulometrySampler, not {type(estimator).__name__}. Of a Pipeline, "
                "pass that step: pipeline[0]."
            )
        check_is_fitted(estimator)
        pixel_area = None if estimator.spacing is None else estimator._pixel_area()
        return cls(
            estimator.granulometry_, peaks=estimator.peaks_, scales=estimator.scales_, pixel_area=pixel_area
        ).plot(ax)

    @classmethod
    def from_image(cls, image: ArrayLike, *, ax: Any = None, **params: Any) -> Self:
        """Fit a sampler on an image and draw what it learns.

        Parameters
        ----------
        image : array-like
            One image. As in ``fit``, a signal or a volume goes in a list.
        ax : matplotlib Axes, default=None
            As in :meth:`plot`.
        **params
            Parameters of :class:`~sklearn_areascale.GranulometrySampler`, such as ``n_classes``.

        Returns
        -------
        GranulometryDisplay
            The display, drawn.
        """
        return cls.from_estimator(GranulometrySampler(**params).fit(image), ax=ax)


def _with_values(name: str, areas: Any, pixel_area: float) -> str:
    """A legend entry, with enough decimals to show one pixel."""
    decimals = max(math.ceil(-math.log10(pixel_area) - 1e-9), 0)
    return name if len(areas) > 5 else f"{name}: " + ", ".join(f"{area:.{decimals}f}" for area in areas)
