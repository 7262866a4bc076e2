"""The base of the pixel transformers that describe each of an image's principal channels alike."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from .._base.estimators import undone_on_error
from .._core.arrays import Doubles, Floats
from .._core.channels import ChannelImage
from .._core.checks import check_count, check_spacing
from .._core.threads import count_threads, thread_map
from .._pixels.contract import PixelTransformer
from .._pixels.windows import ReadPixels
from .augmentation import describe_augmented
from .feature_maps import FeatureMap, Rows
from .principal_axes import ChannelAxes, learn_axes

# A size parameter's value in the units of `spacing`, and in pixels.
Size = tuple[Any, Any]


class PlaneTransformer(PixelTransformer):
    """`fit` learns to project the channels onto planes. A subclass describes one plane."""

    n_components: int | None
    _grey_levels = "scale"
    _needs_finite = True

    @abstractmethod
    def _resolve_sizes(self) -> dict[str, Size]:
        """Check the size parameters and fill in their defaults. The keys name the fitted attributes."""

    @abstractmethod
    def _plane_maps(self, plane: Floats, valid: NDArray[np.bool_] | None) -> list[FeatureMap]:
        """The features of one plane, whose masked pixels have been filled."""

    @abstractmethod
    def _plane_names(self) -> list[str]:
        """The names of one plane's columns."""

    @undone_on_error
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the principal axes of the channels, and estimate the noise along each.

        Parameters
        ----------
        X : images
            One image, a list or a stack.
        y : label maps, default=None
            Only its shape is used, to tell how X is laid out.

        Returns
        -------
        self : object
            The fitted transformer.
        """
        count_threads(self.n_jobs)
        n_components = None if self.n_components is None else check_count(self.n_components, "n_components")
        images = self._read_images(X, y, reset=True).images
        sizes = self._resolve_sizes()
        self._learn_planes(images, n_components)
        for name, (size, _) in sizes.items():
            setattr(self, name, size)
        # These are stored too, since dividing the physical sizes by the spacing could round.
        self._pixel_sizes = tuple(pixels for _, pixels in sizes.values())
        return self

    def _learn_planes(self, images: list[ChannelImage], n_components: int | None) -> None:
        self._span, self._centre, self._components = learn_axes(images, n_components)
        self.n_components_ = len(self._components)

    @property
    def components_(self) -> Doubles:
        """The weights of the channels in each plane, divided by that plane's noise estimate."""
        return self._components / self._span

    def _describe(self, image: ChannelImage, n_threads: int) -> ReadPixels:
        return self._describe_planes(self._planes(image), image.valid, n_threads)

    def _describe_augmented(self, image: ChannelImage, n_threads: int) -> ReadPixels:
        """As `_describe`, for an augmented copy that is cut up and partly noisy."""
        describe = partial(self._describe_planes, n_threads=n_threads)
        return describe_augmented(describe, self._planes(image), image.valid)

    def _planes(self, image: ChannelImage) -> Floats:
        # Dask's chunks come here unread.
        image.check_finite(type(self).__name__)
        return ChannelAxes(self._span, self._centre, self._components).planes(image.filled())

    def _describe_planes(self, planes: Floats, valid: NDArray[np.bool_] | None, n_threads: int) -> ReadPixels:
        return Rows(self._maps(planes, valid, n_threads))

    def _maps(self, planes: Floats, valid: NDArray[np.bool_] | None, n_threads: int) -> list[FeatureMap]:
        with thread_map(min(n_threads, len(planes))) as mapper:
            return [each for own in mapper(partial(self._plane_maps, valid=valid), planes) for each in own]

    def _feature_names(self) -> Sequence[str]:
        names = self._plane_names()
        if self.n_channels_in_ == 1:
            return names
        kind = "channel" if self.n_components is None else "pc"
        return [f"{kind}{plane}_{name}" for plane in range(self.n_components_) for name in names]

    def _sizes_in_pixels(self) -> tuple[Any, ...]:
        """The sizes stored at `fit`. `_margin` also needs them earlier, when only `n_dims_in_` is set."""
        if hasattr(self, "_pixel_sizes"):
            return self._pixel_sizes
        return tuple(pixels for _, pixels in self._resolve_sizes().values())

    def _sides(self) -> Doubles:
        return check_spacing(self.spacing, self.n_dims_in_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def resolve_size(given: Any, default: Any, unit: float) -> Size:
    """The `given` physical size, or else the `default` in pixels. A pixel measures one `unit`."""
    if given is None:
        return default * unit, default
    size = np.array(given, np.float64) if isinstance(given, list) else given
    return size, size / unit
