"""xarray's DataArrays: what their names mean, their values with a mask, and results under their coordinates.

xarray is optional, so it is never imported: results are made by the class of the array that came in.
"""

import re
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

CHANNELS = r"(band|channel|colou?r|variable|wavelength)s?|rgba?"
SPACE = {"z": "z", "y": "y|lat(itude)?|rows?", "x": "x|lon(gitude)?|col(umn)?s?"}
NO_DATA = ("_FillValue", "missing_value", "nodata")

Dims = tuple[Hashable, ...]


def is_named(array: object) -> bool:
    """Whether this is a DataArray."""
    return all(hasattr(array, name) for name in ("dims", "coords", "shape"))


def direction_of(dim: Hashable) -> str | None:
    """Which of "z", "y" and "x" a dimension's name stands for, if any."""
    return next((axis for axis, names in SPACE.items() if re.fullmatch(names, str(dim), re.I)), None)


def is_space(dim: Hashable) -> bool:
    """Whether a dimension is named as one of space."""
    return direction_of(dim) is not None


def channel_dim(array: Any) -> Hashable | None:
    """The dimension that is named as the channels. Microscopy's c and s count only beside an x."""
    names = f"{CHANNELS}|c|s" if {"x", "X"} & set(array.dims) else CHANNELS
    found = [dim for dim in array.dims if re.fullmatch(names, str(dim), re.I)]
    if len(several := [dim for dim in found if array.sizes[dim] > 1]) > 1:
        raise ValueError(f"Both of {several} name channels. Join them: image.stack(channels={several}).")
    return next(iter(several or found), None)


def find_channels(array: Any, channel_axis: int | None) -> Hashable | None:
    """The dimension that is named as the channels, or else the one at `channel_axis`."""
    if (named := channel_dim(array)) is not None or channel_axis is None:
        return named
    if not -array.ndim <= channel_axis < array.ndim or is_space(array.dims[channel_axis]):
        raise ValueError(
            f"The image has the dimensions {array.dims}, and no channels where channel_axis says. If it has "
            "channels, name them 'band' or 'channel'."
        )
    return array.dims[channel_axis]


def pixel_dims(array: Any, channel: Hashable | None, n_dims: int | None = None) -> Dims:
    """The other dimensions. Beside a named plane, those of length 1 are left out, unless `n_dims` asks."""
    dims = [dim for dim in array.dims if dim != channel]
    plane = list(filter(is_space, dims))[-2:]
    spare = [dim for dim in dims if len(plane) == 2 and dim not in plane and array.sizes[dim] == 1]
    for dim in sorted(spare, key=is_space)[: max(len(dims) - (n_dims or 2), 0)]:
        dims.remove(dim)
    return tuple(dims)


def along(array: Any, dims: Dims) -> Any:
    """The array with these dimensions alone, in this order. Its others have length 1."""
    return array.squeeze([dim for dim in array.dims if dim not in dims]).transpose(*dims)


def values_of(array: Any) -> Any:
    """A DataArray's values, masked at NaN and at its no-data value. Dask's stay lazy."""
    fills = _no_data_values(array)
    if not fills and array.dtype.kind not in "fO":
        return array.data if array.chunks else array.values
    if array.chunks:
        meta = np.ma.empty((0,) * array.ndim, array.dtype)
        return array.data.map_blocks(partial(_masked, fills), meta=meta)
    masked = _masked(fills, array.values)
    return masked if fills or masked.mask.any() else masked.data


def _no_data_values(array: Any) -> list[Any]:
    """None for booleans, which only inherit such attributes from the array that was compared."""
    given = [array.attrs[key] for key in NO_DATA if array.attrs.get(key) is not None and array.dtype != bool]
    fills = [fill for each in given for fill in np.ravel(each)]
    try:
        return [
            float(fill) if isinstance(fill, str) and array.dtype.kind in "iuf" else fill for fill in fills
        ]
    except ValueError:
        raise ValueError(f"The DataArray's attributes give {given} as no-data, which is no number.") from None


def _masked(fills: list[Any], values: NDArray[Any]) -> Any:
    missing = values != values
    for fill in fills:
        missing |= values == (values.dtype.type(fill) if values.dtype.kind == "f" else fill)
    return np.ma.MaskedArray(values, missing)


def _filled(fill: Any, dtype: np.dtype[Any], values: NDArray[Any]) -> NDArray[Any]:
    return np.ma.filled(values.astype(dtype), fill)


class Frame(NamedTuple):
    """All of a DataArray but its values, and the dimensions that those were taken along."""

    blank: Any
    dims: Dims
    # It is not among the `dims` if it has length 1 and the image is taken for grey.
    channel: Hashable | None

    @classmethod
    def of(cls, array: Any, dims: Dims, channel: Hashable | None) -> "Frame":
        """The frame of an array, which does not keep that in memory."""
        return cls(array.copy(False, np.broadcast_to(np.zeros((), array.dtype), array.shape)), dims, channel)

    @classmethod
    def of_grey(cls, array: Any, spacing: Any = None, channel_axis: int | None = None) -> "Frame":
        """The frame of each channel of an array whose other dimensions are all spatial."""
        channel, n_dims = find_channels(array, channel_axis), max(np.size(spacing), 2)
        return cls.of(array, pixel_dims(array, channel, n_dims), channel)

    @property
    def pixels(self) -> Dims:
        """The dimensions of a label map."""
        return tuple(dim for dim in self.dims if dim != self.channel)

    @property
    def own_order(self) -> Dims:
        """The same, in the DataArray's order."""
        return tuple(dim for dim in self.blank.dims if dim in self.pixels)

    def aligned(self, other: Any) -> Any:
        """Another DataArray on these pixels: its dimensions in their order, and running their way."""
        wanted, sizes = self.pixels, self.blank.sizes
        other = other.squeeze([dim for dim in other.dims if other.sizes[dim] == 1 and dim not in wanted])
        twins = {direction_of(dim): dim for dim in wanted if is_space(dim) and dim not in other.dims}
        for dim in other.dims:
            if dim not in wanted and direction_of(dim) in twins:
                other = other.reset_coords(drop=True).rename({dim: twins.pop(direction_of(dim))})
        if not set(wanted) <= set(other.dims):
            pairs = zip(other.dims[::-1], self.own_order[::-1], strict=False)
            if any(own != dim and own in wanted and not str(own).startswith("dim_") for own, dim in pairs):
                raise ValueError(
                    f"The labels have the dimensions {other.dims}, but the image's pixels have "
                    f"{self.own_order}. Give them the same names, with labels.rename()."
                )
            if other.ndim != len(wanted):
                return other
            other = type(other)(other.data, dims=self.own_order, attrs=other.attrs)
        for dim in wanted:
            if dim in other.indexes and dim in self.blank.indexes and other.sizes[dim] == sizes[dim]:
                other = other.isel({dim: _way(dim, other[dim].values, self.blank[dim].values)})
        return other.transpose(*wanted, ...)

    def label_map(self, values: Any, fill: Any = -1) -> Any:
        """One value for each pixel. Masked ones become `fill`, which `_FillValue` names unless it is NaN."""
        return self._wrap(values, self.pixels, self.blank.dims, fill, self.channel)

    def image(self, values: Any) -> Any:
        """An image with new channels."""
        return self._wrap(values, self.dims, self.blank.dims, np.nan, self.channel)

    def probabilities(self, values: Any, classes: Any) -> Any:
        """Maps with a last axis of classes. It goes where the channels were, or else before space."""
        dims = self.blank.dims
        beside = [
            at for at, dim in enumerate(dims) if (dim == self.channel if self.channel else is_space(dim))
        ]
        at = min(beside, default=len(dims))
        order = (*dims[:at], "class", *dims[at:])
        result = self._wrap(values, (*self.pixels, "class"), order, np.nan, self.channel)
        return result if classes is None else result.assign_coords({"class": classes})

    def levels(self, values: Any, first: Dims = (), fill: Any = None) -> Any:
        """Maps along the `dims`, after any `first`. Without a `fill`, they are the image's own grey levels.

        Those keep its attributes, and beneath their mask they hold its own values.
        """
        if fill is not None:
            return self._wrap(values, (*first, *self.dims), (*first, *self.blank.dims), fill)
        bare = values.map_blocks(np.asarray) if hasattr(values, "map_blocks") else np.asarray(values)
        result = self._wrap(bare, (*first, *self.dims), (*first, *self.blank.dims), None)
        result.name, result.attrs, result.encoding = self.blank.name, self.blank.attrs, self.blank.encoding
        return result

    def _wrap(self, values: Any, dims: Dims, order: Dims, fill: Any, gone: Hashable | None = None) -> Any:
        """Name the axes `dims`, and put them in `order`. The coordinates along `gone` no longer apply."""
        blank, attrs = self.blank, {}
        if np.ma.isMaskedArray(getattr(values, "_meta", values)):
            marker = np.float32 if fill != fill else np.min_scalar_type(fill)
            is_text = values.dtype.kind in "USO" or isinstance(fill, str)
            dtype = np.dtype(object) if is_text else np.result_type(values.dtype, marker)
            fill_in = partial(_filled, fill, dtype)
            values = values.map_blocks(fill_in, dtype=dtype) if hasattr(values, "_meta") else fill_in(values)
            attrs = {"_FillValue": fill} if fill == fill else {}
        spare = [dim for dim in blank.dims if dim not in (*dims, gone)]
        coords = blank.drop_vars([name for name, each in blank.coords.items() if gone in each.dims]).coords
        result = type(blank)(values, dims=dims).expand_dims(spare).assign_coords(coords)
        result = result.transpose(*(dim for dim in order if dim in result.dims))
        # This names the coordinate that holds a map projection.
        result.name, result.attrs, result.encoding = None, attrs, {}
        if mapping := blank.encoding.get("grid_mapping", blank.attrs.get("grid_mapping")):
            result.encoding["grid_mapping"] = mapping
        return result


def _way(dim: Hashable, own: NDArray[Any], wanted: NDArray[Any]) -> slice:
    """Forwards or backwards: whichever brings coordinates within half a pixel of those wanted."""
    are_numbers = own.dtype.kind in "iuf" and wanted.dtype.kind in "iuf" and len(own) > 1
    reach = np.abs(np.diff(wanted.astype(float))).min() / 2 if are_numbers else 0
    for way in (slice(None), slice(None, None, -1)):
        if np.array_equal(own[way], wanted) or (
            reach and (abs(own[way] - wanted.astype(float)) < reach).all()
        ):
            return way
    raise ValueError(
        f"The labels lie elsewhere than the image: along {dim!r} they run from {own[0]} to {own[-1]}, and it "
        f"from {wanted[0]} to {wanted[-1]}. Bring them to its grid with reindex_like or rio.reproject_match; "
        f"or, if only their coordinates are wrong, pass labels.drop_vars({dim!r})."
    )


def plain(array: Any, like: Any = None) -> Any:
    """A DataArray's masked values, laid over those of `like` if that is one too. Anything else as it is."""
    if not is_named(array):
        return array
    return values_of(Frame.of(like, like.dims, None).aligned(array) if is_named(like) else array)


def over_pixels(array: Any, image: Any, channel_axis: int | None = None) -> Any:
    """As `plain`, for a map of the pixels of one image. Any further dimension comes last."""
    if is_named(array) and is_named(image):
        array = Frame.of_grey(image, None, channel_axis).aligned(array)
    return plain(array)


def one_channel(image: Any, spacing: Any = None) -> tuple[Any, Frame | None]:
    """A DataArray of one channel, along its pixels alone, and its frame. Anything else as it is, and None."""
    if not is_named(image):
        return image, None
    frame = Frame.of_grey(image, spacing)
    if frame.channel is not None and image.sizes[frame.channel] > 1:
        raise ValueError(
            f"The image has {image.sizes[frame.channel]} channels along {frame.channel!r}, and this takes "
            f"one. Pass image.isel({frame.channel}=0), or a mix of them."
        )
    return along(image, frame.dims), frame


def in_file_order(image: Any, spacing: Any, channel_axis: int | None) -> tuple[Any, Any, int | None]:
    """A DataArray that ends in z, y and x, with its spacing and its axis of channels or classes."""
    if not is_named(image):
        return image, spacing, channel_axis
    channel = "class" if "class" in image.dims else find_channels(image, channel_axis)
    own = [dim for dim in image.dims if dim != channel]
    dims = sorted(own, key=lambda dim: [None, *SPACE].index(direction_of(dim)))
    if np.shape(spacing) == (len(own),):
        spacing = [spacing[own.index(dim)] for dim in dims]
    if channel is not None:
        dims.insert(channel_axis := image.dims.index(channel), channel)
    return image.transpose(*dims), spacing, channel_axis


def by_channel(
    function: Callable[[Any], Any], image: Any, spacing: Any = None, fill: Any = None, **first: Sequence[Any]
) -> Any:
    """Apply a function of a grey image, to each channel if it is a DataArray. See `Frame.levels`."""
    if not is_named(image):
        return function(image)
    frame = Frame.of_grey(image, spacing)
    if frame.channel is None:
        result = function(values_of(along(image, frame.dims)))
    else:
        frame = frame._replace(dims=(frame.channel, *frame.dims))
        parts = [function(each) for each in values_of(along(image, frame.dims))]
        result = (np.ma.stack if np.ma.isMaskedArray(parts[0]) else np.stack)(parts, len(first))
    return frame.levels(result, tuple(first), fill).assign_coords(first)
