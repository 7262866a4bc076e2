"""The one place where estimators that an earlier release stored are brought up to date."""

import inspect
import warnings
from typing import Any

import numpy as np
from packaging.version import Version
from sklearn.base import BaseEstimator

from .. import __version__
from .._core.checks import check_spacing
from .steps import leaves

VERSION_KEY = "_areascale_version"

# Modules that stored files name, and where their contents are now. Importing `_estimation` installs them.
MOVED_MODULES = {
    "_estimation.texture_model": "_two_expert_classifier",
    "_estimation.foreign": "_pixels.foreign",
}

# What an estimator stored by 0.1.0 lacks, by class. A parameter is listed only if its default would change
# that estimator's results: the others get their default.
ADDED_SINCE_0_1: dict[str, dict[str, Any]] = {
    # Its grey scale was not recorded, so images are taken as they come.
    "ImageEstimator": {"_grey_scale": None},
    "HatFeatures": {"areas": (2, 8, 32, 128, 512, 2048)},
    "PixelClassifier": {"_hands_lists": False},
}
# The sizes in pixels that 0.2.0 resolved at each call: up to 2-D, and in volumes.
PLANE_SIZES_OF_0_2: dict[str, dict[str, Any]] = {
    "HatProfiles": {"areas": [4.0 ** np.arange(1, 9)] * 2, "smoothing": [0.7, 0.7], "context": [8, 3]},
    "GaussianFeatures": {
        "sigmas": [(0.7, 1.5, 3, 6, 12, 24, 48), (0.7, 1.5, 3, 6)],
        "contexts": [(3, 6, 16), (6,)],
    },
}


class StoredEstimator(BaseEstimator):
    """Base of every estimator. pickle, joblib and skops all restore an object through `__setstate__`."""

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), VERSION_KEY: __version__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = Version(state.pop(VERSION_KEY, "0.1.0"))
        if version > Version(__version__):
            warnings.warn(
                f"This {type(self).__name__} was stored by sklearn_areascale {version}, which is newer than "
                f"this one, {__version__}, so its results may be wrong. Upgrade, or fit it again.",
                stacklevel=2,
            )
        for kind in reversed(type(self).__mro__) if version <= Version("0.2.0") else ():
            if version <= Version("0.1.0"):
                state = ADDED_SINCE_0_1.get(kind.__name__, {}) | state
            _update_0_2(kind.__name__, state)
        for kind in type(self).__mro__ if version < Version(__version__) else ():
            parameters = (
                inspect.signature(kind).parameters.values() if issubclass(kind, StoredEstimator) else ()
            )
            state = {each.name: each.default for each in parameters if each.default is not each.empty} | state
        super().__setstate__(state)


def _update_0_2(name: str, state: dict[str, Any]) -> None:
    """Update what one of an estimator's classes stored, in 0.2.0 or before."""
    if name == "ImageEstimator" and state.get("_grey_scale"):
        # Only the images' peaks were kept. They showed a white of 1 or 65535 if within a factor of 4 of it.
        dtype, dimmest, brightest = state["_grey_scale"]
        has_white = dtype == "uint16" and (brightest > 65535 / 4 or dimmest % 257 == brightest % 257 == 0)
        state["_grey_scale"] = dtype, 0.0, brightest, has_white, (brightest - 4) * ("float" in dtype)
    elif name == "PixelClassifier" and "transformer_" in state:
        first = next(leaves(state["transformer_"], first_only=True))
        state |= {each: getattr(first, each, None) for each in ("n_dims_in_", "n_channels_in_")}
    elif name == "SizeSegmenter" and "edges_" in state:
        # It kept no standard, so each image is judged by its own.
        state |= {"standard_": None, "finder_": None}
        # Nor did it keep its objects' widths, so the largest area stands in, with room for long shapes.
        sides = check_spacing(state["spacing"], state["n_dims_in_"])
        widths = 8 * state["areas_"].max(initial=0) ** (1 / len(sides)) / sides
        state["max_width_"] = np.maximum(widths, 32).astype(np.int64)
    elif name == "ScribbleNetwork" and "coefs_" in state:
        columns, scores = np.empty((0, 1), np.int32), np.empty((0, 2, len(state["classes_"])), np.float32)
        state |= {"shares_": np.array([1.0, 0.0]), "_trees": (columns, columns.astype(np.float32), scores)}
        state["_takes_maps"] = False
    elif name == "TextureClassifier":
        if state["random_state"] is None:
            state["random_state"] = 0
        if "_changes" in state:
            # It described every image whole.
            state |= {"changes_": state.pop("_changes"), "tile_shape_": None}
    elif name == "TwoExpertClassifier" and "coef_" in state:
        state["columns_"] = np.arange(state["landmarks_"].shape[1] - 1)
    elif name == "GranulometrySampler" and "scales_" in state:
        state.setdefault("gains_", np.ones(len(state["scales_"]), np.int64))
    elif name == "HatFeatures":
        if isinstance(state.get("sources"), str) and state["sources"] == "all":
            state["sources"] = ("image", "highpass", "gradient", "fourier")
        if "areas_" in state:
            state["bandwidth_"] = state["bandwidth"] or 0.45
    elif name in PLANE_SIZES_OF_0_2 and "_components" in state:
        sides, state["_pixel_sizes"] = check_spacing(state["spacing"], state["n_dims_in_"]), ()
        for key, defaults in PLANE_SIZES_OF_0_2[name].items():
            unit, is_given = sides.prod() if key == "areas" else sides.min(), state[key] is not None
            size = np.float64(state[key] if is_given else defaults[len(sides) > 2])
            state[f"{key}_"] = size if is_given else size * unit
            state["_pixel_sizes"] += (size / unit if is_given else size,)
