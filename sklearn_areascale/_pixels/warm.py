"""What `warm_start` keeps from one fit to the next: the features of windows, found by their pixels."""

import pickle
import sys
import threading
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import joblib
import numpy as np
from sklearn import get_config

from .._core.channels import ChannelImage
from .composites import Source
from .contract import Describe, OwnRows
from .windows import ReadPixels


class FeatureCache:
    """The features of one fitted transformer, in at most scikit-learn's `working_memory`.

    A full cache takes nothing more, since each pass over an image would otherwise evict what the next needs
    first. Instead, a refit drops whatever has not been used since the fit before.
    """

    def __init__(self, settings: list[Any], images: list[ChannelImage]) -> None:
        # The settings are held so that no other object can take their ids.
        self._settings, self._origin = settings, _origin(settings, images)
        self._entries: dict[Hashable, tuple[Any, int]] = {}
        self._used: set[Hashable] = set()
        self._lock = threading.Lock()
        self.begin_round()

    @property
    def n_bytes(self) -> int:
        """The size of all that is kept."""
        return sum(size for _, size in self._entries.values())

    def fits(self, settings: list[Any], images: list[ChannelImage]) -> bool:
        """Whether the transformer was fitted with these very settings, and on equal images."""
        return self._origin == _origin(settings, images)

    def begin_round(self) -> None:
        """Drop what the last round of fitting and predicting did not use."""
        with self._lock:
            self._max_bytes = get_config()["working_memory"] * 2**20
            self._entries = {key: entry for key, entry in self._entries.items() if key in self._used}
            self._used = set()

    def get(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        """What is kept under a key, or else what `compute` gives."""
        with self._lock:
            if key in self._entries:
                self._used.add(key)
                return self._entries[key][0]
        value = compute()
        size = _count_bytes(value)
        with self._lock:
            if self.n_bytes + size <= self._max_bytes:
                self._entries[key] = value, size
                self._used.add(key)
        return value

    def sources(self, sources: list[Source]) -> list[Source]:
        """The same sources, of which this library's now describe no window twice."""
        return [
            OwnRows(each.step, each.regions, partial(self._describe, place, each.describe))
            if isinstance(each, OwnRows)
            else each
            for place, each in enumerate(sources)
        ]

    def _describe(self, place: int, describe: Describe, window: ChannelImage, n_threads: int) -> ReadPixels:
        # A reader may hold on to its window, and the user may write to the image later.
        own = ChannelImage(window.data.copy(), None if window.valid is None else window.valid.copy())
        return self.get((place, joblib.hash(own)), partial(describe, own, n_threads))


def _origin(settings: list[Any], images: list[ChannelImage]) -> Hashable:
    """A setting may be a lambda, which cannot be hashed by value, or a list that is changed in place."""
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        return tuple((id(each), repr(each)) for each in settings), joblib.hash(images)


def _count_bytes(value: Any) -> int:
    """The size of a value with all its arrays, which are not copied."""
    buffers: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    return len(rest) + sum(memoryview(each).nbytes for each in buffers)
