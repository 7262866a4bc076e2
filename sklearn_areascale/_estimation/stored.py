"""The one place where estimators that an earlier release stored are brought up to date."""

import inspect
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .. import __version__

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
        if state.pop(VERSION_KEY, "0.1.0") == "0.1.0":
            state = _added_since_0_1(type(self)) | state
            if "granulometry_" in state:
                state.setdefault("gains_", np.ones(len(state["scales_"]), np.int64))
        super().__setstate__(state)


def _added_since_0_1(kind: type) -> dict[str, Any]:
    added: dict[str, Any] = {}
    for base in reversed(kind.__mro__):
        if issubclass(base, StoredEstimator):
            parameters = inspect.signature(base).parameters.values()
            added |= {each.name: each.default for each in parameters if each.default is not each.empty}
            added |= ADDED_SINCE_0_1.get(base.__name__, {})
    return added
