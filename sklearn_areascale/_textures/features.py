"""One row of texture features for an image with any number of channels."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.checks import POLARITIES, check_choice, check_count, check_non_negative
from .._core.image import Image
from .levels import grey_levels
from .mean_shift import HatClusters
from .spectrum import SOURCES, HatSpectrum

# The suffixes of the features that change if the intensities are scaled or shifted.
EXPOSURE = ("brightness", "contrast", "log_mean_height", "tint")
# A channel's residual is its difference from the channels' mean. Cameras and JPEG keep less detail in colour
# than in grey, so the residual is blurred by this sigma, and is measured only in this range of areas.
RESIDUAL_SMOOTHING = 1.0
RESIDUAL_AREAS = (4, 32)
# A mixture of standardised channels that stays below this is only rounding error, and counts as constant.
ROUNDING = 1e-4


@dataclass(frozen=True)
class TextureRow:
    """The features of each channel in turn; or, if `mixed`, those of their mean and their residuals."""

    pooling: HatSpectrum | HatClusters
    with_exposure: bool
    mixed: bool

    def names(self, ndim: int, n_channels: int, has_channel_axis: bool) -> list[str]:
        """The names of the features."""
        names = self._all_names(ndim, n_channels, has_channel_axis)
        return [names[column] for column in _kept(self, ndim, n_channels)]

    def __call__(self, channels: list[Image]) -> NDArray[np.float64]:
        """The features of one image."""
        parts = self._mix(channels) if self.mixed and len(channels) > 1 else list(map(self.pooling, channels))
        return np.concatenate(parts)[_kept(self, channels[0].data.ndim, len(channels))]

    def _all_names(self, ndim: int, n_channels: int, has_channel_axis: bool = True) -> list[str]:
        names, shared = self.pooling.names(ndim), []
        if self.mixed and n_channels > 1:
            shared = [f"grey_{name}" for name in names]
            names = [*self._residual_pooling().names(ndim), "agreement", "tint", "contrast_tint"]
        if not has_channel_axis:
            return names
        return shared + [f"channel{channel}_{name}" for channel in range(n_channels) for name in names]

    def _residual_pooling(self) -> HatSpectrum:
        assert isinstance(self.pooling, HatSpectrum)
        return replace(
            self.pooling,
            smoothing=math.hypot(self.pooling.smoothing, RESIDUAL_SMOOTHING),
            areas=tuple(
                area for area in self.pooling.areas if RESIDUAL_AREAS[0] <= area <= RESIDUAL_AREAS[1]
            ),
            sources=("image", "mean") if "mean" in self.pooling.sources else ("image",),
        )

    def _mix(self, channels: list[Image]) -> list[NDArray[np.float64]]:
        """Channels are standardised before they are mixed, so that their units make no difference."""
        greys = [grey_levels(channel) for channel in channels]
        valid = greys[0].image.valid
        mean = np.asarray(sum(grey.standardised() for grey in greys) / np.float32(len(greys)))
        pooling = self._residual_pooling()
        exposures = np.array([pooling.exposure(grey) for grey in greys])
        logs = np.column_stack([exposures[:, 0], np.log(exposures[:, 1] + 1e-3)])
        tints = logs - logs.mean(axis=0)

        def describe(pooling: Any, values: NDArray[Any], exposure: NDArray[np.float64]) -> Any:
            # Channels that are equal, or cancel, leave only rounding, which must not be taken for texture.
            features = pooling(Image(values if np.abs(values).max() > ROUNDING else 0 * values, valid))
            at = _exposure_column(pooling, mean.ndim)
            features[at : at + len(exposure)] = exposure
            return features

        parts = [describe(self.pooling, mean, exposures.mean(axis=0))]
        for grey, exposure, tint in zip(greys, exposures, tints, strict=True):
            residual = grey.standardised() - mean
            size = math.sqrt(np.square(residual).sum(dtype=float) / max(grey.image.n_pixels, 1))
            parts += [describe(pooling, residual, exposure), np.array([-math.log(size + 0.01), *tint])]
        return parts


@lru_cache(maxsize=64)
def _exposure_column(spectrum: HatSpectrum, ndim: int) -> int:
    return spectrum.names(ndim).index("brightness")


@lru_cache(maxsize=64)
def _kept(row: TextureRow, ndim: int, n_channels: int) -> NDArray[np.intp]:
    names = row._all_names(ndim, n_channels)
    return np.flatnonzero([row.with_exposure or not name.endswith(EXPOSURE) for name in names])


def texture_row(areas: NDArray[np.int64], bandwidth: float, given: Any) -> TextureRow:
    """Check the other parameters of the `given` HatFeatures, and return the function that they describe."""
    check_choice(given.pooling, "pooling", ("spectrum", "mean_shift"))
    check_choice(given.polarity, "polarity", ("both", *POLARITIES))
    for name in ("oriented", "brightness", "mix_channels"):
        if not isinstance(getattr(given, name), bool | np.bool_ | None):
            raise TypeError(f"{name} must be True or False, not {getattr(given, name)!r}.")
    n_clusters = check_count(given.n_clusters, "n_clusters")
    if check_non_negative(bandwidth, "bandwidth") == 0:
        raise ValueError("bandwidth must be above zero, or None for the default.")
    sources = check_names(given.sources, "sources", SOURCES)
    if not sources:
        raise ValueError(f"sources is empty: give one or more of {SOURCES}.")

    polarities = POLARITIES if given.polarity == "both" else (given.polarity,)
    shared = polarities, given.connectivity, check_non_negative(given.smoothing, "smoothing")
    pooling: HatSpectrum | HatClusters = HatClusters(*shared, n_clusters, float(bandwidth))
    if given.pooling == "spectrum":
        pooling = HatSpectrum(*shared, tuple(areas.tolist()), sources, bool(given.oriented))
    elif given.oriented or given.mix_channels:
        name = "oriented" if given.oriented else "mix_channels"
        raise ValueError(f"{name}=True needs pooling='spectrum': it is no part of the paper's vector.")
    return TextureRow(pooling, bool(given.brightness), bool(given.mix_channels))


def check_names(given: Any, name: str, choices: tuple[str, ...]) -> tuple[str, ...]:
    """The `choices` that a parameter names, in their own order. It is one of them, several, or "all"."""
    if isinstance(given, str):
        given = choices if given == "all" else [given]
    if not isinstance(given, Collection):
        raise TypeError(f"{name} must be 'all' or a sequence of names from {choices}, not {given!r}.")
    for each in given:
        check_choice(each, f"Each of the {name}", choices)
    return tuple(choice for choice in choices if choice in given)
