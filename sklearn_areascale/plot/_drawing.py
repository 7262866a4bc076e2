"""What the displays share: matplotlib itself, panels, colours, legends and the drawing of an image."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.channels import ChannelImage
from .._inputs.axes import Layout
from .._inputs.images import read_images

try:
    import matplotlib as mpl
    import matplotlib.pyplot as plt
    from matplotlib.ticker import AutoLocator

    from ._screen_image import Paint, ScreenImage
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "sklearn_areascale.plot needs matplotlib: run `pip install matplotlib`.", name="matplotlib"
    ) from error

# Okabe and Ito's colours, which stay distinct under every common colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000")


def make_panels(ax: Any, count: int, size: tuple[float, float]) -> NDArray[Any]:
    """`count` axes: those given, or parts of the one given, or a new figure's with `size` inches each."""
    rows = math.ceil(count / 5)
    columns = math.ceil(count / rows)
    if ax is None:
        figure = plt.figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
        grid = figure.add_gridspec(rows, columns)
    elif np.size(ax) == count:
        return np.ravel(ax)
    elif np.ndim(ax) == 0 and ax.get_subplotspec() is not None:
        figure, grid = ax.figure, ax.get_subplotspec().subgridspec(rows, columns)
        ax.set_axis_off()
    else:
        raise ValueError(
            f"This display has {count} panels: ax must be one subplot to divide, or {count} axes."
        )
    return np.array([figure.add_subplot(grid[index]) for index in range(count)])


def class_colours(classes: NDArray[Any]) -> NDArray[np.float64]:
    """An RGBA colour for each class. Small integers keep theirs, whichever others occur."""
    palette = mpl.colors.to_rgba_array(COLOURS)
    if classes.dtype.kind in "biu" and np.isin(classes, range(len(palette))).all():
        return palette[classes.astype(int)]
    if len(classes) <= len(palette):
        return palette[: len(classes)]
    return mpl.colormaps["viridis"](np.linspace(0, 1, len(classes)))


def class_names(classes: NDArray[Any], display_labels: Any) -> list[str]:
    """The name to show for each class. `display_labels` lists them in order, or maps classes to them."""
    if display_labels is None:
        return [str(label) for label in classes]
    if isinstance(display_labels, dict):
        return [str(display_labels.get(label, label)) for label in classes]
    if len(display_labels) != len(classes):
        raise ValueError(
            f"display_labels has {len(display_labels)} names, but there are {len(classes)} classes: "
            f"{classes}. Give one name for each, or a dict from class to name."
        )
    return [str(name) for name in display_labels]


def add_legend(ax: Any, handles: Sequence[Any], names: Sequence[str], **options: Any) -> Any:
    """A legend that shows names as they are, though matplotlib gives "$" and a leading "_" a meaning."""
    legend = ax.legend(handles, [" "] * len(names), **options)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False, usetex=False)
    return legend


def read_drawable(image: Any, channel_axis: int | None, ndims: tuple[int, ...]) -> ChannelImage:
    """Read one image, which must have one of `ndims` dimensions, channels aside."""
    (checked,) = read_images([image], Layout(channel_axis)).images
    if len(checked.shape) not in ndims:
        kinds = "a signal or one 2-D image" if 1 in ndims else "one 2-D image"
        raise ValueError(
            f"This display draws {kinds}, but the shape is {checked.shape}. Set channel_axis for colour; of "
            "a volume or a stack, pass one slice."
        )
    return checked


def as_map(values: Any, image: ChannelImage, name: str, extra_axes: int) -> Any:
    """A map or pixel rows as a map whose mask covers the image's. A map's values are not copied."""
    array: NDArray[Any] = np.asanyarray(values)
    pixel_shape = array.shape[: array.ndim - extra_axes]
    data, mask = np.ma.getdata(array), np.ma.getmaskarray(array)
    if pixel_shape == (image.n_pixels,):
        data = np.ma.getdata(image.to_map(data, np.zeros((), array.dtype)))
        mask = np.ma.getdata(image.to_map(mask, True))
    elif pixel_shape != image.shape:
        raise ValueError(
            f"{name} has shape {array.shape}, but the image has shape {image.shape} and {image.n_pixels} "
            f"unmasked pixels. Give {'a row' if extra_axes else 'a label'} for each pixel."
        )
    elif image.valid is not None:
        mask = mask | ~image.valid.reshape(image.shape + (1,) * extra_axes)
    return np.ma.MaskedArray(data, mask=mask) if mask.any() else data


def masked_values(image: ChannelImage) -> NDArray[Any]:
    """The image's own memory, channels first, masked where the image is."""
    if image.valid is None:
        return image.data
    return np.ma.MaskedArray(image.data, mask=np.broadcast_to(~image.valid, image.data.shape))


def _strips(array: NDArray[Any], axis: int) -> list[NDArray[Any]]:
    """Views along an axis that are small enough to copy."""
    return np.array_split(array, min(array.shape[axis], 1 + array.size // 2**18), axis)


def grey_limits(arrays: Iterable[NDArray[Any]]) -> tuple[float, float]:
    """The range of the finite, unmasked values in some arrays, widened if it is empty."""
    ends = []
    for array in arrays:
        for strip in _strips(array, int(np.argmax(array.shape))):
            values = np.ma.compressed(strip)
            if (values := values[np.isfinite(values)]).size:
                ends += [float(values.min()), float(values.max())]
    low, high = min(ends, default=0), max(ends, default=1)
    return low, high if high > low else low + max(1, abs(low))


def classes_in(labels: NDArray[Any]) -> NDArray[Any]:
    """The sorted labels that occur in a map, outside its mask."""
    return np.unique(np.concatenate([np.unique(np.ma.compressed(strip)) for strip in _strips(labels, 0)]))


def draw_pixels(ax: Any, pixels: NDArray[Any], paint: Paint = np.asanyarray, **options: Any) -> Any:
    """Like `ax.imshow(paint(pixels))`, but a large array is never copied whole, and its thin lines show.

    `paint` is given strips of `pixels`. Values for a colour map need a `norm` that has its limits.
    """
    image = ScreenImage(ax, pixels, paint, **options)
    image.set_clip_path(ax.patch)
    ax.set_aspect("equal")
    return ax.add_image(image)


def draw_image(ax: Any, values: NDArray[Any], limits: tuple[float, float]) -> Any:
    """Draw channels-first values in grey or, with three or more channels, the first three as RGB."""
    if len(values) < 3:
        return _draw_background(ax, values[:1], _paint_mean, limits)
    return _draw_background(ax, values[:3], _paint_rgb, limits)


def draw_grey(ax: Any, image: ChannelImage) -> Any:
    """Draw the mean of an image's channels, from its darkest value to its brightest."""
    values = masked_values(image)
    limits = grey_limits(_channel_mean(strip, 0) for strip in _strips(values, 1))
    return _draw_background(ax, values, _paint_mean, limits)


def draw_labels(ax: Any, labels: NDArray[Any], classes: NDArray[Any], colours: NDArray[Any]) -> Any:
    """Draw a map in the RGBA `colours` of its sorted `classes`. Other labels and masked ones stay clear."""
    return draw_pixels(ax, labels, partial(_paint_labels, classes, colours), interpolation="nearest")


def _draw_background(ax: Any, values: NDArray[Any], paint: Any, limits: tuple[float, float]) -> Any:
    ax.set(xticks=[], yticks=[])
    if np.ma.is_masked(values):
        # A blank would pass for white pixels.
        ax.patch.set(hatch="////", edgecolor="0.6")
    pixels = values.transpose(1, 2, 0)
    return draw_pixels(ax, pixels, partial(paint, *limits), cmap="gray", norm=mpl.colors.Normalize(*limits))


def _channel_mean(values: NDArray[Any], axis: int) -> NDArray[np.float64]:
    channels = np.moveaxis(np.ma.filled(values, 0), axis, 0)
    mean = sum(channel.astype(float) / len(channels) for channel in channels)
    return np.ma.MaskedArray(mean, mask=np.ma.getmaskarray(values).take(0, axis))


def _paint_mean(low: float, high: float, pixels: NDArray[Any]) -> NDArray[np.float64]:
    return _channel_mean(pixels, -1).clip(low, high)


def _paint_rgb(low: float, high: float, pixels: NDArray[Any]) -> NDArray[np.float64]:
    colours = (np.ma.filled(pixels.astype(float), low).clip(low, high) - low) / (high - low)
    return np.dstack([colours, ~np.ma.getmaskarray(pixels)[..., 0]])


def _paint_labels(classes: NDArray[Any], colours: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.float64]:
    codes, shown = np.full(labels.shape, -1), ~np.ma.getmaskarray(labels)
    values = np.asarray(labels)[shown]
    if len(classes):
        found = np.searchsorted(classes, values).clip(max=len(classes) - 1)
        codes[shown] = np.where(classes[found] == values, found, -1)
    return np.vstack([colours, np.zeros(4)]).take(codes, axis=0)


def label_areas(axis: Any) -> None:
    """Label a log axis of areas with plain numbers."""
    low, high = axis.get_view_interval()
    axis.set_major_locator(mpl.ticker.LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axis.set_major_formatter("{x:,.10g}")
    axis.set_minor_formatter(mpl.ticker.NullFormatter())
    axis.set_label_text("Area (pixels)")


def label_lengths(ax: Any, sides: NDArray[np.float64], unit: str) -> None:
    """Give an image the proportions of its pixels' `sides`, and ticks in their unit."""
    ax.set_aspect(sides[0] / sides[1])
    for axis, name, side in zip((ax.yaxis, ax.xaxis), "yx", sides, strict=True):
        axis.set_major_locator(_LengthLocator(side))
        axis.set_major_formatter(partial(_format_length, side))
        axis.set_label_text(f"{name} ({unit})", parse_math=False)
    # The legend goes below.
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")


class _LengthLocator(AutoLocator):
    """Ticks at round physical lengths, on an axis whose coordinates are pixels."""

    def __init__(self, side: float) -> None:
        super().__init__()
        self.side = side

    def tick_values(self, vmin: float, vmax: float) -> Any:
        return np.divide(super().tick_values(vmin * self.side, vmax * self.side), self.side)


def _format_length(side: float, pixels: float, position: int | None) -> str:
    return f"{pixels * side:,.6g}"


def log_bins(largest: int, per_octave: int) -> NDArray[np.int64]:
    """Whole-number edges, evenly spaced in log area where they can be, of bins that cover 1 to `largest`."""
    count = math.floor(math.log2(largest) * per_octave) + 2
    return np.unique(np.ceil(2 ** (np.arange(count) / per_octave)).astype(np.int64))
