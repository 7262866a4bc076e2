"""A label map over its image."""

from typing import Any, Self

from numpy.typing import ArrayLike, NDArray

from .._base.steps import image_layout
from .._core.named import over_pixels
from .._inputs.axes import Layout
from ._drawing import (
    add_legend,
    as_map,
    class_colours,
    class_names,
    classes_in,
    draw_grey,
    draw_labels,
    draw_pixels,
    make_panels,
    mpl,
    read_drawable,
)

MAX_LEGEND = 20


class LabelMapDisplay:
    """A label map in colour over its image in grey and, given memberships, how sure each label is.

    Make one with :meth:`from_estimator` or :meth:`from_predictions`.

    Parameters
    ----------
    image : array-like
        One 2-D image.
    labels : array-like
        A label map of the image's shape, or one label for each unmasked pixel, as a Pipeline gives them.
        Masked labels are not coloured.
    memberships : array-like, default=None
        Like `labels`, with a last axis of classes. A second panel then shows each pixel's highest one.
    display_labels : sequence or dict, default=None
        Names for the labels that occur, in sorted order; or a dict from label to name.
    channel_axis : int, default=None
        The image's channel axis. The mean of the channels is drawn.

    Attributes
    ----------
    image_, overlay_ : matplotlib AxesImage
        The image, and the colours over it.
    memberships_ : matplotlib AxesImage or None
        The highest memberships.
    legend_ : matplotlib Legend or None
        The key to the colours, unless there are more than 20.
    axes_ : ndarray of matplotlib Axes
        One panel, or two with memberships.
    figure_ : matplotlib Figure
        The figure that holds them.

    Examples
    --------
    >>> from sklearn_areascale.datasets import make_coins
    >>> from sklearn_areascale.plot import LabelMapDisplay
    >>> image, labels = make_coins(random_state=0)
    >>> display = LabelMapDisplay.from_predictions(image, labels, display_labels=["table", "small", "large"])
    >>> [text.get_text() for text in display.legend_.get_texts()]
    ['table', 'small', 'large']
    """

    def __init__(
        self,
        image: ArrayLike,
        labels: ArrayLike,
        *,
        memberships: ArrayLike | None = None,
        display_labels: Any = None,
        channel_axis: int | None = None,
    ) -> None:
        self.image = image
        self.labels = labels
        self.memberships = memberships
        self.display_labels = display_labels
        self.channel_axis = channel_axis

    def plot(self, ax: Any = None, *, alpha: float = 0.6, legend: bool = True) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes or array of them, default=None
            One axes for each panel, or one subplot to divide. None makes a new figure.
        alpha : float, default=0.6
            The opacity of the colours.
        legend : bool, default=True
            Whether to name the colours below the image.

        Returns
        -------
        LabelMapDisplay
            The display itself.
        """
        image = read_drawable(self.image, self.channel_axis, (2,))
        given = [over_pixels(each, self.image, self.channel_axis) for each in (self.labels, self.memberships)]
        labels = as_map(given[0], image, "labels", 0)
        memberships = None if given[1] is None else as_map(given[1], image, "memberships", 1)
        classes = classes_in(labels)
        names, colours = class_names(classes, self.display_labels), class_colours(classes)

        self.axes_ = make_panels(ax, 1 if memberships is None else 2, (4.6, 4.2))
        self.figure_ = self.axes_[0].figure
        self.image_ = draw_grey(self.axes_[0], image)
        self.overlay_ = draw_labels(self.axes_[0], labels, classes, colours * (1, 1, 1, alpha))
        self.legend_ = self.memberships_ = None
        if legend and 0 < len(classes) <= MAX_LEGEND:
            patches = [mpl.patches.Patch(color=colour) for colour in colours]
            place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 4, "frameon": False}
            self.legend_ = add_legend(self.axes_[0], patches, names, handlelength=1, columnspacing=1, **place)
        if memberships is not None:
            panel, lowest = self.axes_[1], 1 / max(memberships.shape[-1], 2)
            norm = mpl.colors.Normalize(lowest, 1)
            self.memberships_ = draw_pixels(panel, memberships, _highest, cmap="cividis", norm=norm)
            panel.set(xticks=[], yticks=[])
            bar = panel.inset_axes((1.03, 0, 0.04, 1))
            self.figure_.colorbar(self.memberships_, cax=bar, label="Highest membership")
        return self

    @classmethod
    def from_predictions(
        cls,
        image: ArrayLike,
        labels: ArrayLike,
        *,
        memberships: ArrayLike | None = None,
        display_labels: Any = None,
        channel_axis: int | None = None,
        ax: Any = None,
        **options: Any,
    ) -> Self:
        """Draw labels that are already known.

        Parameters
        ----------
        image, labels, memberships, display_labels, channel_axis
            As in :class:`LabelMapDisplay`.
        ax : matplotlib Axes or array of them, default=None
            As in :meth:`plot`.
        **options
            Passed to :meth:`plot`.

        Returns
        -------
        LabelMapDisplay
            The display, drawn.
        """
        display = cls(
            image, labels, memberships=memberships, display_labels=display_labels, channel_axis=channel_axis
        )
        return display.plot(ax, **options)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        image: ArrayLike,
        *,
        memberships: bool = True,
        display_labels: Any = None,
        ax: Any = None,
        **options: Any,
    ) -> Self:
        """Label an image with a fitted estimator, and draw the result.

        Parameters
        ----------
        estimator : estimator
            A fitted PixelClassifier, SizeSegmenter or ICMSegmenter, a Pipeline from images to pixel labels,
            or a search over one of these.
        image : array-like
            One 2-D image, with channels if the estimator has a ``channel_axis``.
        memberships : bool, default=True
            Whether to draw the memberships too, if the estimator has ``predict_proba``.
        display_labels : sequence or dict, default=None
            As in :class:`LabelMapDisplay`.
        ax : matplotlib Axes or array of them, default=None
            As in :meth:`plot`.
        **options
            Passed to :meth:`plot`.

        Returns
        -------
        LabelMapDisplay
            The display, drawn.
        """
        channel_axis = (image_layout(estimator, fitted=True) or Layout()).channel_axis
        read_drawable(image, channel_axis, (2,))

        def predict(method: Any) -> Any:
            result = method([image])
            return result[0] if isinstance(result, list) else result

        fuzzy = memberships and hasattr(estimator, "predict_proba")
        return cls.from_predictions(
            image,
            predict(estimator.predict),
            memberships=predict(estimator.predict_proba) if fuzzy else None,
            display_labels=display_labels,
            channel_axis=channel_axis,
            ax=ax,
            **options,
        )


def _highest(memberships: NDArray[Any]) -> NDArray[Any]:
    # NumPy is slow to reduce a short last axis.
    return memberships.transpose(2, 0, 1).copy().max(axis=0)
