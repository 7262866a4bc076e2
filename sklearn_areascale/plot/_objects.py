"""Objects: the distribution of their sizes, and their outlines."""

from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from .._base.steps import image_layout, inner_leaves, last_image_reader, unwrapped
from .._core.checks import check_count, check_spacing
from .._core.named import one_channel, over_pixels, plain
from .._inputs.axes import Layout
from .._size_segmenter import SizeSegmenter
from ._drawing import (
    add_legend,
    as_map,
    class_colours,
    class_names,
    classes_in,
    draw_grey,
    draw_labels,
    label_areas,
    label_lengths,
    make_panels,
    mpl,
    read_drawable,
)
from ._outlines import OUTLINE_COLOURS, colour_objects, outermost_pixels


class SizeDistributionDisplay:
    """A histogram of objects' areas on a log axis, coloured by class, with the edges between classes.

    Make one with :meth:`from_estimator` or :meth:`from_predictions`.

    Parameters
    ----------
    areas : array-like of shape (n_objects,)
        Each object's area.
    edges : array-like, default=()
        The rising areas between classes.
    xlabel : str, default="Area (pixels)"
        The name and the unit of the areas.

    Attributes
    ----------
    bars_ : list of matplotlib BarContainer
        The histogram of each class.
    edge_lines_ : list of matplotlib Line2D
        The lines at the edges.
    legend_ : matplotlib Legend or None
        Each class's range and number of objects, if there are edges.
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        The figure that holds them.

    Examples
    --------
    >>> from sklearn_areascale import SizeSegmenter
    >>> from sklearn_areascale.datasets import make_coins
    >>> from sklearn_areascale.plot import SizeDistributionDisplay
    >>> segmenter = SizeSegmenter(spacing=0.2).fit(make_coins(random_state=0)[0])
    >>> SizeDistributionDisplay.from_estimator(segmenter, unit="mm").ax_.get_xlabel()
    'Area (mm²)'
    """

    def __init__(self, areas: ArrayLike, *, edges: ArrayLike = (), xlabel: str = "Area (pixels)") -> None:
        self.areas = areas
        self.edges = edges
        self.xlabel = xlabel

    def plot(self, ax: Any = None, *, bins: int = 30) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        bins : int, default=30
            The number of bars, evenly spaced in log area.

        Returns
        -------
        SizeDistributionDisplay
            The display itself.
        """
        areas, edges = np.asarray(self.areas, dtype=float), np.sort(np.ravel(self.edges))
        shown = np.append(areas, edges)
        if areas.ndim != 1 or not (np.isfinite(shown) & (shown > 0)).all():
            raise ValueError(
                "areas and edges must be lists of positive numbers. For a label image, use "
                "SizeDistributionDisplay.from_predictions."
            )
        low, high = (shown.min(), shown.max()) if len(shown) else (1, 10)
        bounds = np.geomspace(low / 1.1, high * 1.1, check_count(bins, "bins") + 1)
        classes = np.digitize(areas, edges)

        (self.ax_,) = make_panels(ax, 1, (6.4, 3.6))
        self.figure_ = self.ax_.figure
        self.bars_, below = [], np.zeros(bins)
        for index, colour in enumerate(class_colours(np.arange(1, len(edges) + 2))):
            counts = np.histogram(areas[classes == index], bounds)[0]
            bars = self.ax_.bar(bounds[:-1], counts, np.diff(bounds), below, align="edge", color=colour)
            self.bars_.append(bars)
            below = below + counts
        self.edge_lines_ = [self.ax_.axvline(edge, color="black", linestyle="dashed") for edge in edges]
        self.legend_ = None
        if len(edges):
            sizes = np.bincount(classes, minlength=len(edges) + 1)
            names = [f"{name} (n = {size:,})" for name, size in zip(_ranges(edges), sizes, strict=True)]
            self.legend_ = add_legend(self.ax_, self.bars_, names, loc="best")
        self.ax_.set(
            xscale="log", xlim=bounds[[0, -1]], ylim=(0, 1.3 * max(below.max(), 1)), ylabel="Objects"
        )
        self.ax_.yaxis.set_major_locator(mpl.ticker.MaxNLocator(integer=True))
        label_areas(self.ax_.xaxis)
        if high < 4 * low:
            # So short a log axis may hold no round number.
            self.ax_.xaxis.set_major_locator(mpl.ticker.MaxNLocator(5))
        self.ax_.set_xlabel(self.xlabel, parse_math=False)
        return self

    @classmethod
    def from_estimator(
        cls, estimator: SizeSegmenter, *, unit: str | None = None, ax: Any = None, **options: Any
    ) -> Self:
        """Draw the objects that a segmenter was fitted on, and the edges that it learnt.

        Parameters
        ----------
        estimator : SizeSegmenter
            The fitted segmenter, or a search over one.
        unit : str, default=None
            The unit of length of its `spacing`, such as "µm".
        ax : matplotlib Axes, default=None
            As in :meth:`plot`.
        **options
            Passed to :meth:`plot`.

        Returns
        -------
        SizeDistributionDisplay
            The display, drawn.
        """
        segmenter = _fitted_segmenter(estimator)
        xlabel = _axis_name(segmenter.n_dims_in_, _spacing_of(segmenter), unit)
        return cls(segmenter.areas_, edges=segmenter.edges_, xlabel=xlabel).plot(ax, **options)

    @classmethod
    def from_predictions(
        cls,
        labels: ArrayLike,
        *,
        edges: ArrayLike = (),
        spacing: ArrayLike | None = None,
        unit: str | None = None,
        ax: Any = None,
        **options: Any,
    ) -> Self:
        """Draw the objects of a label image.

        Parameters
        ----------
        labels : array-like of int
            One number for each object, as from :func:`~sklearn_areascale.morphology.label_objects`.
        edges : array-like, default=()
            The areas between classes.
        spacing : float or sequence of float, default=None
            A pixel's size along each axis.
        unit : str, default=None
            The unit of length of `spacing`.
        ax : matplotlib Axes, default=None
            As in :meth:`plot`.
        **options
            Passed to :meth:`plot`.

        Returns
        -------
        SizeDistributionDisplay
            The display, drawn.
        """
        numbers = _read_labels(plain(one_channel(labels, spacing)[0]))
        counts = np.unique(numbers[numbers > 0], return_counts=True)[1]
        areas = counts * check_spacing(spacing, numbers.ndim).prod()
        return cls(areas, edges=edges, xlabel=_axis_name(numbers.ndim, spacing, unit)).plot(ax, **options)


class OutlineDisplay:
    """The outlines of objects over their image, which stays visible inside them.

    Make one with :meth:`from_estimator` or :meth:`from_predictions`.

    Parameters
    ----------
    image : array-like
        One 2-D image.
    labels : array-like of int
        A label image of the same shape, with 0 on the background.
    objects : array-like of int, default=None
        If the labels are classes, a label image of the objects, so that those of one class are outlined
        one by one where they touch.
    display_labels : sequence or dict, default=None
        If the labels are classes, the names of those that occur, background aside; or a dict from label to
        name. Each class then has a colour of its own. By default all outlines have one, except that
        objects that touch get different ones.
    channel_axis : int, default=None
        The image's channel axis. The mean of the channels is drawn.
    spacing : float or sequence of float, default=None
        A pixel's height and width. With it, the image has its true proportions and the ticks show physical
        lengths. Data coordinates stay columns and rows, for whatever is drawn on top.
    unit : str, default=None
        The unit of length of `spacing`, such as "µm".

    Attributes
    ----------
    image_, outlines_ : matplotlib AxesImage
        The image, and the objects' outermost pixels over it.
    legend_ : matplotlib Legend or None
        The key to the colours, if there are `display_labels`.
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        The figure that holds them.

    Examples
    --------
    >>> from skimage.data import coins
    >>> from sklearn_areascale.morphology import label_objects
    >>> from sklearn_areascale.plot import OutlineDisplay
    >>> display = OutlineDisplay.from_predictions(coins(), label_objects(coins()))
    """

    def __init__(
        self,
        image: ArrayLike,
        labels: ArrayLike,
        *,
        objects: ArrayLike | None = None,
        display_labels: Any = None,
        channel_axis: int | None = None,
        spacing: ArrayLike | None = None,
        unit: str | None = None,
    ) -> None:
        self.image = image
        self.labels = labels
        self.objects = objects
        self.display_labels = display_labels
        self.channel_axis = channel_axis
        self.spacing = spacing
        self.unit = unit

    def plot(self, ax: Any = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        OutlineDisplay
            The display itself.
        """
        given = [over_pixels(each, self.image, self.channel_axis) for each in (self.labels, self.objects)]
        image, labels = read_drawable(self.image, self.channel_axis, (2,)), _read_labels(given[0])
        if labels.shape != image.shape:
            raise ValueError(f"labels has shape {labels.shape}, but the image has shape {image.shape}.")
        objects = labels if self.objects is None else _read_labels(given[1], "objects")
        if objects.shape != image.shape:
            raise ValueError(f"objects has shape {objects.shape}, but the image has shape {image.shape}.")
        sides, length_unit = check_spacing(self.spacing, 2), _area_unit(1, self.spacing, self.unit)
        outlined = (outermost_pixels(labels) | outermost_pixels(objects)) & (labels > 0)
        if self.display_labels is None:
            outlines = colour_objects(objects, outlined)
            classes, names = np.arange(1, len(OUTLINE_COLOURS) + 1), []
            colours = mpl.colors.to_rgba_array(OUTLINE_COLOURS)
        else:
            outlines, classes = outlined * labels, classes_in(labels)
            classes = classes[classes > 0]
            names, colours = class_names(classes, self.display_labels), class_colours(classes)

        (self.ax_,) = make_panels(ax, 1, (5.4, 4.8))
        self.figure_ = self.ax_.figure
        self.image_ = draw_grey(self.ax_, image)
        self.outlines_ = draw_labels(self.ax_, outlines, classes, colours)
        if self.spacing is not None:
            label_lengths(self.ax_, sides, length_unit)
        self.legend_ = None
        if names:
            lines = [mpl.lines.Line2D([], [], color=colour) for colour in colours]
            place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 3, "frameon": False}
            self.legend_ = add_legend(self.ax_, lines, names, **place)
        return self

    @classmethod
    def from_predictions(
        cls,
        image: ArrayLike,
        labels: ArrayLike,
        *,
        objects: ArrayLike | None = None,
        display_labels: Any = None,
        channel_axis: int | None = None,
        spacing: ArrayLike | None = None,
        unit: str | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw objects that are already known.

        Parameters
        ----------
        image, labels, objects, display_labels, channel_axis, spacing, unit
            As in :class:`OutlineDisplay`.
        ax : matplotlib Axes, default=None
            As in :meth:`plot`.

        Returns
        -------
        OutlineDisplay
            The display, drawn.
        """
        display = cls(
            image,
            labels,
            objects=objects,
            display_labels=display_labels,
            channel_axis=channel_axis,
            spacing=spacing,
            unit=unit,
        )
        return display.plot(ax)

    @classmethod
    def from_estimator(
        cls, estimator: Any, image: ArrayLike, *, unit: str | None = None, ax: Any = None
    ) -> Self:
        """Find an image's objects with a fitted estimator, and outline each.

        The objects of a classifier or a SizeSegmenter have the colours of their classes.

        Parameters
        ----------
        estimator : estimator
            One whose ``predict`` gives label images, or a Pipeline or a search that ends in one. If it also
            has ``predict_objects``, the labels are taken for classes, and that method gives the `objects`.
        image : array-like
            One 2-D image, with channels if the estimator has a ``channel_axis``.
        unit : str, default=None
            The unit of length of its `spacing`, for the axes and the legend.
        ax : matplotlib Axes, default=None
            As in :meth:`plot`.

        Returns
        -------
        OutlineDisplay
            The display, drawn.
        """
        if not hasattr(estimator, "predict"):
            raise TypeError(
                f"estimator must have a predict method, but {type(estimator).__name__} has none. For a label "
                "image, use from_predictions."
            )
        channel_axis = (image_layout(estimator, fitted=True) or Layout()).channel_axis
        drawable = read_drawable(image, channel_axis, (2,))
        spacings = map(_spacing_of, inner_leaves(estimator))
        spacing = next((each for each in spacings if each is not None), None)
        area_unit = _area_unit(2, spacing, unit)
        finder, images = last_image_reader(estimator, [image])

        def predict(method: Any) -> Any:
            result = method(images)
            result = over_pixels(result[0] if np.ndim(result[0]) else result, image, channel_axis)
            return as_map(result, drawable, "The prediction", 0)

        labels = predict(finder.predict)
        objects = predict(finder.predict_objects) if hasattr(finder, "predict_objects") else None
        names: dict[int, str] | None = None
        if hasattr(finder, "edges_"):
            ranges = [f"{name} {area_unit}" for name in _ranges(finder.edges_)] or ["objects"]
            names = dict(enumerate(ranges, 1))
        elif objects is not None or hasattr(finder, "classes_"):
            # The classes are named by their numbers.
            names = {}
        return cls.from_predictions(
            image,
            labels,
            objects=objects,
            display_labels=names,
            channel_axis=channel_axis,
            spacing=spacing,
            unit=unit,
            ax=ax,
        )


def _fitted_segmenter(estimator: Any) -> SizeSegmenter:
    segmenter = unwrapped(estimator)
    if not isinstance(segmenter, SizeSegmenter):
        raise TypeError(
            f"estimator must be a SizeSegmenter, not {type(segmenter).__name__}. For a label image, use "
            "from_predictions."
        )
    check_is_fitted(segmenter)
    return segmenter


def _read_labels(labels: Any, name: str = "labels") -> NDArray[Any]:
    """With 0 for masked pixels."""
    numbers = np.ma.filled(np.asanyarray(labels), 0)
    if numbers.dtype.kind not in "biu":
        raise ValueError(
            f"{name} must hold integers, with 0 on the background, but has dtype {numbers.dtype}."
        )
    return numbers


def _spacing_of(step: Any) -> Any:
    return getattr(getattr(step, "finder_", None) or step, "spacing", None)


def _area_unit(ndim: int, spacing: Any, unit: str | None) -> str:
    if spacing is None:
        if unit is not None:
            raise ValueError(f"unit is {unit!r}, but there is no spacing, so the areas are in pixels.")
        return {1: "samples", 2: "pixels"}.get(ndim, "voxels")
    return ("spacing units" if unit is None else unit) + {1: "", 2: "²", 3: "³"}.get(ndim, f"^{ndim}")


def _axis_name(ndim: int, spacing: Any, unit: str | None) -> str:
    quantity = {1: "Length", 2: "Area"}.get(ndim, "Volume")
    return f"{quantity} ({_area_unit(ndim, spacing, unit)})"


def _ranges(edges: NDArray[Any]) -> list[str]:
    """A name for each class, unless there is only one."""
    ends = [f"{edge:,.0f}" if edge >= 100 else f"{edge:.3g}" for edge in edges]
    between = [f"{low} to {high}" for low, high in pairwise(ends)]
    return [f"under {ends[0]}", *between, f"from {ends[-1]}"] if ends else []
