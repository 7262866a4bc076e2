"""Hat entries, on a signal or on an image."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.checks import check_area
from .._core.image import as_array
from .._core.named import one_channel
from ..morphology import HatScaleSpace, hat_scale_space
from ._drawing import draw_image, draw_pixels, grey_limits, label_areas, make_panels, mpl


class HatDisplay:
    """The hats of a signal or an image, coloured by area.

    On a signal, each hat is the slab between its base and its top. On an image, each pixel takes the colour
    of the innermost hat drawn that holds it. Make one with :meth:`from_image`.

    Parameters
    ----------
    hats : HatScaleSpace
        The hats of a signal or a 2-D image.
    keep : array-like of bool, shape (n_entries,), default=None
        The hats to draw, such as ``hats.compactness < 2``. None means all.

    Attributes
    ----------
    background_ : matplotlib Line2D or AxesImage
        The signal or the image.
    hats_ : matplotlib PolyCollection or AxesImage
        The hats.
    colorbar_ : matplotlib Colorbar
        The key to their areas.
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        The figure that holds them.

    Examples
    --------
    >>> from sklearn_areascale.plot import HatDisplay
    >>> display = HatDisplay.from_image([0, 0, 2, 5, 3, 6, 2, 0, 0])
    >>> sorted(display.hats_.get_array().tolist())
    [1, 1, 5]
    """

    def __init__(self, hats: HatScaleSpace, *, keep: ArrayLike | None = None) -> None:
        self.hats = hats
        self.keep = keep

    def plot(self, ax: Any = None, *, cmap: Any = "viridis") -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        cmap : str or matplotlib Colormap, default="viridis"
            The colours of the areas.

        Returns
        -------
        HatDisplay
            The display itself.
        """
        hats = self.hats
        if not isinstance(hats, HatScaleSpace):
            raise TypeError("hats must come from hat_scale_space. For an image, use HatDisplay.from_image.")
        keep = np.ones(len(hats), bool) if self.keep is None else np.asarray(self.keep)
        if keep.shape != (len(hats),) or keep.dtype != bool:
            raise ValueError(f"keep must hold one boolean for each of the {len(hats)} hats.")
        values = hats.reconstruct()
        _check_shape(values.shape)
        areas = hats.area[keep] if keep.any() else np.ones(1)
        style = {"cmap": cmap, "norm": mpl.colors.LogNorm(areas.min(), max(areas.max(), 2 * areas.min()))}

        (self.ax_,) = make_panels(ax, 1, (7, 3.2) if values.ndim == 1 else (5.4, 4.4))
        self.figure_ = self.ax_.figure
        if values.ndim == 1:
            values = values.astype(float)
            self.hats_ = _draw_slabs(self.ax_, hats, keep, values, style)
            (self.background_,) = self.ax_.plot(values, "black", drawstyle="steps-mid", linewidth=1)
            self.ax_.set(xlabel="Sample", ylabel="Level")
        else:
            self.background_ = draw_image(self.ax_, values[np.newaxis], grey_limits([values]))
            paint = partial(_paint_areas, _innermost_area(hats, keep))
            self.hats_ = draw_pixels(self.ax_, hats.entry_map(), paint, interpolation="nearest", **style)
        bar = self.ax_.inset_axes((1.03, 0, 0.035, 1))
        self.colorbar_ = self.figure_.colorbar(self.hats_, cax=bar)
        label_areas(bar.yaxis)
        self.ax_.set_title(f"{hats.polarity.capitalize()} hats")
        return self

    @classmethod
    def from_image(
        cls,
        image: ArrayLike,
        *,
        polarity: str = "top",
        connectivity: int = 1,
        min_area: float = 0,
        max_area: float = np.inf,
        ax: Any = None,
        **options: Any,
    ) -> Self:
        """Find the hats of a signal or an image, and draw them.

        Parameters
        ----------
        image : array-like
            One signal or grey 2-D image.
        polarity, connectivity
            As in :func:`~sklearn_areascale.morphology.hat_scale_space`.
        min_area, max_area : float, default=0 and infinity
            Draw only the hats with an area in this range, ends included.
        ax : matplotlib Axes, default=None
            As in :meth:`plot`.
        **options
            Passed to :meth:`plot`.

        Returns
        -------
        HatDisplay
            The display, drawn.
        """
        _check_shape(as_array(one_channel(image)[0]).shape)
        check_area(min_area, "min_area")
        check_area(max_area, "max_area")
        hats = hat_scale_space(image, polarity, connectivity)
        return cls(hats, keep=(hats.area >= min_area) & (hats.area <= max_area)).plot(ax, **options)


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) > 2:
        raise ValueError(
            f"HatDisplay draws a signal or one grey 2-D image, but the shape is {shape}. Pass one channel of "
            "a colour image, or one slice of a volume."
        )


def _innermost_area(hats: HatScaleSpace, keep: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The area of the innermost kept entry round each entry, itself included, or 0."""
    # Index -1 reads the 0 at the end. Going backwards meets each entry after the one that encloses it.
    area = np.append(hats.area, [0])
    for entry in np.flatnonzero(~keep)[::-1]:
        area[entry] = area[hats.parent[entry]]
    return area


def _paint_areas(area: NDArray[np.int64], entries: NDArray[np.int32]) -> NDArray[np.int64]:
    return np.ma.masked_equal(area[np.ma.filled(entries, -1)], 0)


def _draw_slabs(ax: Any, hats: HatScaleSpace, keep: NDArray[np.bool_], signal: Any, style: Any) -> Any:
    """Draw each hat as a box, clipped to the signal: its own outline could be as long as the signal."""
    start = np.full(len(hats) + 1, len(signal))
    np.minimum.at(start, np.ma.filled(hats.entry_map(), -1), np.arange(len(signal)))
    for entry, parent in enumerate(hats.parent):
        start[parent] = min(start[parent], start[entry])
    left = start[:-1] - 0.5
    right = left + hats.area
    corners = [(left, hats.base), (right, hats.base), (right, hats.top), (left, hats.top)]
    boxes: Any = np.transpose(np.array(corners, dtype=float), (2, 0, 1))[keep]
    slabs = mpl.collections.PolyCollection(boxes, array=hats.area[keep], edgecolor="white", lw=0.4, **style)
    ax.add_collection(slabs)

    ground = grey_limits([signal])[hats.polarity == "bottom"]
    x = np.repeat(np.arange(len(signal) + 1) - 0.5, 2)
    y = np.concatenate([[ground], np.repeat(np.ma.filled(signal, ground), 2), [ground]])
    slabs.set_clip_path(mpl.patches.Polygon(np.column_stack([x, y]), transform=ax.transData))
    return slabs
