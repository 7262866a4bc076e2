"""An image with channels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt

from .image import Image, check_finite, check_no_nan

Box = tuple[slice, ...]


class ChannelImage(NamedTuple):
    """A checked image with its channels on the first axis; a grey image has one."""

    data: NDArray[Any]
    # As in `Image`. A pixel that is masked in any channel is masked in all.
    valid: NDArray[np.bool_] | None

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one channel."""
        return self.data.shape[1:]

    @property
    def channels(self) -> list[Image]:
        """Each channel as a grey image."""
        return [Image(channel, self.valid) for channel in self.data]

    @property
    def n_pixels(self) -> int:
        """The number of pixels that are not masked, and so of rows in a pixel table."""
        return Image(self.data[0], self.valid).n_pixels

    def check_finite(self, purpose: str) -> None:
        """Refuse infinity in any channel."""
        check_finite(Image(self.data, self.valid), purpose)

    def crop(self, box: Box) -> "ChannelImage":
        """The part of the image in a box. Its values are not copied."""
        valid = None if self.valid is None else np.ascontiguousarray(self.valid[box])
        return ChannelImage(self.data[(slice(None), *box)], valid)

    def filled(self) -> NDArray[Any]:
        """The values, with the nearest unmasked pixel's in each masked one. No copy if none is masked."""
        if self.valid is None or self.valid.all():
            return self.data
        if not self.valid.any():
            return np.zeros_like(self.data)
        return self.data[:, *distance_transform_edt(~self.valid, return_distances=False, return_indices=True)]

    def to_array(self, channel_axis: int | None) -> NDArray[Any]:
        """The image as users hold it: masked if it was, with its channels where they were."""
        array = Image(self.data, self.valid).with_mask(self.data)
        return array[0] if channel_axis is None else np.moveaxis(array, 0, channel_axis)

    def to_rows(self, pixel_map: NDArray[Any]) -> NDArray[Any]:
        """One row for each unmasked pixel of a map whose first axes are the image's."""
        if self.valid is None:
            return pixel_map.reshape(-1, *pixel_map.shape[len(self.shape) :])
        return pixel_map[self.valid]

    def to_map(self, rows: NDArray[Any], fill: Any) -> NDArray[Any]:
        """The inverse of `to_rows`. Masked pixels come back masked, with `fill` beneath."""
        if self.valid is None:
            return rows.reshape(*self.shape, *rows.shape[1:])
        data = np.full((*self.shape, *rows.shape[1:]), fill, dtype=rows.dtype)
        data[self.valid] = rows
        mask = np.ones(data.shape, dtype=bool)
        mask[self.valid] = False
        return np.ma.MaskedArray(data, mask=mask, fill_value=fill)


def spatial_shape(shape: tuple[int, ...], channel_axis: int | None) -> tuple[int, ...]:
    """An image's shape without its channels."""
    if channel_axis is None:
        return tuple(shape)
    if len(shape) < 2 or not -len(shape) <= channel_axis < len(shape):
        raise ValueError(
            f"channel_axis={channel_axis} does not fit an image of shape {shape}. It counts the axes of one "
            "image, which needs another axis besides."
        )
    return tuple(side for axis, side in enumerate(shape) if axis != channel_axis % len(shape))


def split_channels(array: NDArray[Any], channel_axis: int | None) -> ChannelImage:
    """Check one image in memory, and separate its values from its mask."""
    array = array[np.newaxis] if channel_axis is None else np.moveaxis(array, channel_axis, 0)
    valid = None
    if np.ma.isMaskedArray(array):
        valid = np.ascontiguousarray(~np.ma.getmaskarray(array).any(axis=0))
    data = np.asarray(array)
    check_no_nan(data, valid)
    return ChannelImage(data, valid)
