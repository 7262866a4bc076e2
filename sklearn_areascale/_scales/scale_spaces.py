"""Base of the pixel transformers whose columns are an area scale space."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sklearn.utils import Tags

from .._core.channels import ChannelImage
from .._core.checks import check_spacing
from .._core.grid import threshold_in_pixels
from .._core.image import Image
from .._core.threads import count_threads, thread_map
from .._inputs.images import ImageBatch
from .._pixels.contract import OwnRows, PixelTransformer, as_slice
from .._pixels.windows import Pixels, ReadPixels, Region
from ..morphology import area_scale_space


class ScaleSpaceTransformer(PixelTransformer):
    """A transformer whose columns are an image at several scales. A subclass says where those come from.

    Area filters are merged exactly across tiles and chunks, so these transformers need no windows.
    """

    order: str
    dtype: DTypeLike | None
    _grey_levels = "scale"

    @abstractmethod
    def _fitted_scales(self) -> Sequence[float]:
        """The scales, in the order of the columns and the units of `spacing`."""

    def _pixel_area(self) -> float:
        """The physical area (or volume) of one pixel. This checks `spacing`."""
        return float(check_spacing(self.spacing, self.n_dims_in_).prod())

    def _to_pixels(self, area: float) -> float:
        """An area threshold in pixels. An object of exactly that area stays, however the division rounds."""
        if self.spacing is None:
            return area
        return threshold_in_pixels(area, check_spacing(self.spacing, self.n_dims_in_))

    def _pixel_scales(self) -> list[float]:
        return [self._to_pixels(scale) for scale in self._fitted_scales()]

    def _check_params(self) -> None:
        """Check the parameters that all scale spaces have."""
        count_threads(self.n_jobs)
        if self.dtype is not None and np.dtype(self.dtype).kind not in "biuf":
            raise ValueError(f"dtype must be None or a bool, integer or float type, not {self.dtype!r}.")

    def _finish_rows(self, table: NDArray[Any]) -> None:
        """Post-process rows in place. No row's result may depend on another row."""

    def _scale_space(self, channel: Any, n_jobs: int | None = None) -> Any:
        """One channel at each scale. A Dask array gives a lazy one."""
        return area_scale_space(channel, self._pixel_scales(), self.order, self.connectivity, n_jobs=n_jobs)

    def _scale_by_scale(self, channel: Image, n_jobs: int) -> list[NDArray[Any]]:
        """As `_scale_space`, in a third of the memory: it builds no graph of flat zones, so it is slower."""
        levels, scales = {}, self._pixel_scales()
        for scale in sorted(scales):
            space = area_scale_space(channel, [scale], self.order, self.connectivity, n_jobs=n_jobs)
            levels[scale] = np.ma.getdata(space)[0]
            channel = Image(levels[scale], channel.valid)
        return [levels[scale] for scale in scales]

    def _describe(self, image: ChannelImage, n_threads: int, frugal: bool = True) -> ReadPixels:
        dtype = self._table_dtype(image)
        frugal &= image.data[0].size > 2**20 and self.order != "self-dual"
        filter_channel = self._scale_by_scale if frugal else self._scale_space
        # Threads go to whole channels if there are enough of those, and otherwise to the tiles of each.
        across = len(image.data) >= n_threads
        with thread_map(n_threads if across else 1) as mapper:
            spaces = mapper(partial(filter_channel, n_jobs=1 if across else n_threads), image.channels)
            columns = [np.asarray(level).ravel() for space in spaces for level in space]
        return partial(self._read_columns, columns, dtype)

    def _describe_levels(self, levels: ChannelImage, n_threads: int) -> ReadPixels:
        """As `_describe`, from scale spaces that are computed already, and are given as channels."""
        return partial(
            self._read_columns, [level.ravel() for level in levels.data], self._table_dtype(levels)
        )

    def _read_columns(self, columns: list[NDArray[Any]], dtype: DTypeLike, pixels: Pixels) -> NDArray[Any]:
        rows, where = np.empty((len(pixels), len(columns)), dtype), as_slice(pixels)
        for target, column in zip(rows.T, columns, strict=True):
            target[:] = column[where]
        self._finish_rows(rows)
        return rows

    def _transform_images(self, batch: ImageBatch) -> NDArray[Any]:
        # The table of all the pixels takes most of the memory anyway, so the faster cascade is used.
        source = OwnRows(self, list(map(Region.whole, batch.images)), partial(self._describe, frugal=False))
        rows = source.table([None] * len(batch.images), count_threads(self.n_jobs), self.verbose)
        return rows if len(rows) else rows.astype(self._table_dtype(batch.images[0]))

    def _table_dtype(self, image: ChannelImage) -> np.dtype[Any]:
        """The dtype of the rows, which must hold the image. `fit` fixes it, since KMeans refuses a change."""
        seen = np.dtype(self._grey_scale[0]) if self._grey_scale else image.data.dtype
        default = np.float32 if seen.type is np.float32 else np.float64
        dtype = np.dtype(default if self.dtype is None else self.dtype)
        for channel in image.channels:
            _check_fits(channel, dtype)
        return dtype

    def _feature_names(self) -> list[str]:
        names = [f"scale_{np.format_float_positional(scale, trim='-')}" for scale in self._fitted_scales()]
        if self._layout(True).channel_axis is None:
            return names
        return [f"channel_{channel}_{name}" for channel in range(self.n_channels_in_) for name in names]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"] if self.dtype is None else []
        return tags


def _check_fits(image: Image, dtype: np.dtype[Any]) -> None:
    """Refuse a conversion that would wrap, overflow or drop fractions. Floats may round."""
    if np.can_cast(image.data.dtype, dtype):
        return
    values = image.data if image.valid is None else image.data[image.valid]
    with np.errstate(all="ignore"):
        converted = values.astype(dtype)
    if np.any(np.isinf(converted) != np.isinf(values) if dtype.kind == "f" else converted != values):
        raise ValueError(
            f"dtype={dtype.name} cannot hold this image's {image.data.dtype.name} values, which run from "
            f"{values.min()} to {values.max()}. Choose a wider dtype."
        )
