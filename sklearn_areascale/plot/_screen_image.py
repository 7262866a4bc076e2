"""An image artist that hands matplotlib no more pixels than the screen has.

matplotlib resamples the whole array through several float copies, and then either drops a thin line or
fades it. This artist shrinks the part in view each time it is drawn, so zooming in shows every pixel.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.image import AxesImage
from matplotlib.transforms import Bbox, BboxTransform
from numpy.typing import NDArray
from scipy import ndimage

# From a crop of an array to what `imshow` takes: values for the colour map, or RGBA.
Paint = Callable[[NDArray[Any]], NDArray[Any]]
# Past this many pixels, the artist's own array is a shrunken one.
LARGEST_COPY = 1024**2
OVERVIEW_SIDE = 512
# The side, in blocks, of the surroundings that a block is compared with.
SURROUNDINGS = 5


class ScreenImage(AxesImage):
    """Shows `paint(pixels)`, where the first two axes of `pixels` are rows and columns."""

    def __init__(self, ax: Any, pixels: NDArray[Any], paint: Paint, **options: Any) -> None:
        super().__init__(ax, **options)
        rows, columns = pixels.shape[:2]
        if rows * columns <= LARGEST_COPY:
            self.set_data(paint(pixels))
        else:
            self.set_data(_shrink(pixels, paint, np.minimum((rows, columns), OVERVIEW_SIDE))[0])
            self._large: tuple[NDArray[Any], Paint] | None = pixels, paint
        bottom, top = (rows - 0.5, -0.5) if self.origin == "upper" else (-0.5, rows - 0.5)
        self.set_extent((-0.5, columns - 0.5, bottom, top))

    def set_data(self, A: Any) -> None:
        self._large = None
        super().set_data(A)

    def make_image(self, renderer: Any, magnification: float = 1.0, unsampled: bool = False) -> Any:
        pixels, paint = self._large or (np.ma.asarray(self.get_array()), np.asanyarray)
        size = pixels.shape[1::-1]
        left, right, bottom, top = self.get_extent()
        first, last = (top, bottom) if self.origin == "upper" else (bottom, top)
        to_data = BboxTransform(Bbox([(0, 0), size]), Bbox([(left, first), (right, last)]))
        to_screen = to_data + self.get_transform()
        seen = to_screen.inverted().transform(self.axes.bbox.corners())
        start, stop = np.clip([np.floor(seen.min(0)), np.ceil(seen.max(0))], 0, size).astype(int)
        if (start == stop).any():
            return None, 0, 0, None
        # Rounded down, so that each block gets at least one pixel of the screen.
        room = magnification * np.ptp(to_screen.transform([start, stop]), axis=0)
        shape = room.clip(1, stop - start).astype(int)[::-1]

        values, opacity = _shrink(pixels[start[1] : stop[1], start[0] : stop[0]], paint, shape)
        rgba = self.to_rgba(values, bytes=True)
        if values.ndim == 2:
            rgba[..., 3] = rgba[..., 3] * opacity

        view = AxesImage(self.axes, origin="upper", extent=(start[0], stop[0], stop[1], start[1]))
        view.update_from(self)
        interpolation = self.get_interpolation() if (room >= stop - start).all() else "nearest"
        view.set(data=rgba, figure=self.figure, transform=to_screen, interpolation=interpolation)
        return view.make_image(renderer, magnification, unsampled)


def _shrink(pixels: NDArray[Any], paint: Paint, shape: NDArray[Any]) -> tuple[NDArray[Any], Any]:
    """Values or RGBA of the given shape, one for each block of pixels, and the opacity of each.

    A line one pixel wide moves the mean of a block of side n by only 1 / n of its contrast. So what sets a
    block's mean apart from its surroundings is counted n times, but never past the block's own extremes.
    Scattered pixels, which the surroundings have too, do not take the picture over.
    """
    if tuple(shape) == pixels.shape[:2]:
        return paint(pixels), 1
    rows, columns = (np.arange(n + 1) * side // n for n, side in zip(shape, pixels.shape, strict=False))
    is_rgba = paint(pixels[:1, :1]).ndim == 3
    # The last plane is the opacity, which weights the others.
    mean, low, high = np.empty((3, 4, *shape), np.float32) if is_rgba else np.empty((3, 2, *shape))
    for row, (top, bottom) in enumerate(pairwise(rows)):
        painted = paint(pixels[top:bottom])
        planes = np.moveaxis(painted, -1, 0) if is_rgba else [painted, ~np.ma.getmaskarray(painted)]
        strip = np.array(planes, mean.dtype, order="C")
        # fmin and fmax pass over NaN, so what cannot be seen is no extreme.
        np.copyto(strip[:-1], np.nan, where=strip[-1] == 0)
        low[:, row] = np.fmin.reduceat(np.fmin.reduce(strip, axis=1), columns[:-1], axis=1)
        high[:, row] = np.fmax.reduceat(np.fmax.reduce(strip, axis=1), columns[:-1], axis=1)
        strip[:-1] = np.where(strip[-1] == 0, 0, strip[:-1] * strip[-1])
        mean[:, row] = np.add.reduceat(strip.mean(axis=1), columns[:-1], axis=1) / np.diff(columns)

    gain, seen = np.max(pixels.shape[:2] / shape) - 1, mean[-1] > 0
    weights = np.where(seen, mean[-1], 1), np.where(seen, ndimage.uniform_filter(mean[-1], SURROUNDINGS), 1)
    for plane, (own, near) in zip(mean, [weights] * (len(mean) - 1) + [(1, 1)], strict=True):
        surroundings = ndimage.uniform_filter(plane, SURROUNDINGS) / near
        plane /= own
        plane += gain * (plane - surroundings)
    np.nan_to_num(mean.clip(low, high, out=mean), copy=False)
    return np.moveaxis(mean, 0, -1) if is_rgba else np.ma.MaskedArray(mean[0], ~seen), mean[-1]
