"""The one place where estimators that an earlier release stored are brought up to date."""

import inspect
import warnings
from typing import Any

import numpy as np
from packaging.version import Version
from sklearn.base import BaseEstimator

from .. import __version__
from .steps import leaves

VERSION_KEY = "_areascale_version"

# What an estimator stored by 0.1.0 lacks, by class. A parameter is listed only if its default would change
# that estimator's results: the others get their default.
ADDED_SINCE_0_1: dict[str, dict[str, Any]] = {
    # Its grey scale was not recorded, so images are taken as they come.
    "ImageEstimator": {"_grey_scale": None},
    "HatFeatures": {"areas": (2, 8, 32, 128, 512, 2048)},
    "PixelClassifier": {"_grey_scale": None, "_found_axis": None, "_hands_lists": False},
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
        if version <= Version("0.1.0"):
            state = _added_since_0_1(type(self)) | state
            if "granulometry_" in state:
                state.setdefault("gains_", np.ones(len(state["scales_"]), np.int64))
        if version <= Version("0.2.0"):
            _update_0_2(state)
        super().__setstate__(state)


def _update_0_2(state: dict[str, Any]) -> None:
    if scale := state.get("_grey_scale"):
        # The least and the greatest of the images' peaks were kept.
        dtype, dimmest, brightest = scale
        state["_grey_scale"] = (
            dtype,
            0.0,
            brightest,
            dtype == "uint16" and not (dimmest % 257 or brightest % 257),
        )
    if "_first_row" in state:
        first = next(leaves(state["transformer_"], first_only=True))
        state |= {name: getattr(first, name, None) for name in ("n_dims_in_", "n_channels_in_")}


def _added_since_0_1(kind: type) -> dict[str, Any]:
    added: dict[str, Any] = {}
    for base in reversed(kind.__mro__):
        if issubclass(base, StoredEstimator):
            parameters = inspect.signature(base).parameters.values()
            added |= {each.name: each.default for each in parameters if each.default is not each.empty}
            added |= ADDED_SINCE_0_1.get(base.__name__, {})
    return added
