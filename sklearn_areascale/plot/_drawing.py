"""What the displays share: matplotlib itself, panels, colours, legends and the drawing of an image."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._estimation.images import ChannelImage, read_images

try:
    import matplotlib as mpl
    import matplotlib.pyplot as plt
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
    (checked,) = read_images([image], channel_axis=channel_axis).images
    if len(checked.shape) not in ndims:
        kinds = "a signal or one 2-D image" if 1 in ndims else "one 2-D image"
        raise ValueError(
            f"This display draws {kinds}, but the shape is {checked.shape}. Set channel_axis for colour; of "
            "a volume or a stack, pass one slice."
        )
    return checked


def masked_values(image: ChannelImage) -> NDArray[np.float64]:
    """The values as floats, channels first, masked where the image is."""
    mask = False if image.valid is None else ~image.valid
    return np.ma.MaskedArray(image.data.astype(float), mask=np.broadcast_to(mask, image.data.shape))


def grey_limits(values: NDArray[Any]) -> tuple[float, float]:
    """The range of the finite, unmasked values, widened if it is empty."""
    finite = np.ma.masked_invalid(values)
    low, high = (finite.min(), finite.max()) if finite.count() else (0, 1)
    return low, high if high > low else low + max(1, abs(low))


def draw_image(ax: Any, values: NDArray[Any], limits: tuple[float, float]) -> Any:
    """Draw channels-first values in grey or, with three or more channels, the first three as RGB."""
    low, high = limits
    ax.set(xticks=[], yticks=[])
    if np.ma.is_masked(values):
        # A blank would pass for white pixels.
        ax.patch.set(hatch="////", edgecolor="0.6")
    if len(values) < 3:
        return ax.imshow(values[0].clip(low, high), cmap="gray", vmin=low, vmax=high)
    colours = (np.ma.filled(values[:3], low).clip(low, high) - low) / (high - low)
    return ax.imshow(np.dstack([*colours, ~np.ma.getmaskarray(values[0])]))


def label_areas(axis: Any) -> None:
    """Label a log axis of areas with plain numbers."""
    low, high = axis.get_view_interval()
    axis.set_major_locator(mpl.ticker.LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axis.set_major_formatter("{x:,.10g}")
    axis.set_minor_formatter(mpl.ticker.NullFormatter())
    axis.set_label_text("Area (pixels)")


def log_bins(largest: int, per_octave: int) -> NDArray[np.int64]:
    """Whole-number edges, evenly spaced in log area where they can be, of bins that cover 1 to `largest`."""
    count = math.floor(math.log2(largest) * per_octave) + 2
    return np.unique(np.ceil(2 ** (np.arange(count) / per_octave)).astype(np.int64))
