"""Label maps in which most pixels may have no label."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .images import ImageBatch
from .labels import is_labelled, matches, metadata_maps, read_label_maps
from .windows import Pixels


class Scribbles(NamedTuple):
    """The labelled, unmasked pixels of each image; then their labels and metadata, image after image."""

    pixels: list[Pixels]
    labels: NDArray[Any]
    metadata: dict[str, NDArray[Any]]

    def subset(self, keep: NDArray[np.bool_]) -> "Scribbles":
        """Only some of them."""
        parts = np.split(keep, np.cumsum(list(map(len, self.pixels)))[:-1])
        pixels = [own[part] for own, part in zip(self.pixels, parts, strict=True)]
        return Scribbles(pixels, self.labels[keep], {key: each[keep] for key, each in self.metadata.items()})


def read_scribbles(batch: ImageBatch, y: Any, unlabeled: Any, metadata: dict[str, Any]) -> Scribbles:
    """Find the pixels that have a label."""
    maps = read_label_maps(batch, y)
    known = [
        is_labelled(labels if image.valid is None else np.ma.MaskedArray(labels, ~image.valid), unlabeled)
        for image, labels in zip(batch.images, maps, strict=True)
    ]
    pixels = list(map(np.flatnonzero, known))
    values = np.concatenate([np.ma.getdata(each)[own] for each, own in zip(maps, known, strict=True)])
    given = {name: metadata_maps(batch, each, name) for name, each in metadata.items()}
    found = {
        name: np.concatenate([each[own] for each, own in zip(given[name], known, strict=True)])
        for name in given
    }
    # Classifiers refuse numbers held as objects, as they are beside None.
    return Scribbles(pixels, np.array(values.tolist()) if values.dtype == object else values, found)


def marks_blanks(maps: list[NDArray[Any]]) -> bool:
    """Whether y itself shows how a pixel without a label is marked: by -1, or by a mask."""
    return any(np.ma.is_masked(each) or matches(np.asarray(each), -1).any() for each in maps)


def ask_for_blank(labels: NDArray[Any]) -> None:
    """The rule for the blank. 0 is no label in napari and ilastik, and is a class in scikit-learn."""
    if labels.dtype == bool or not len(labels):
        return
    if matches(labels, None).any():
        raise ValueError("y holds None. If that marks the pixels without a label, set unlabeled=None.")
    names, counts = np.unique(labels, return_counts=True)
    doubtful = counts * ((10 * counts >= 9 * len(labels)) | matches(names, 0) | matches(names, ""))
    if doubtful.any():
        name, share = names[doubtful.argmax()].item(), doubtful.max() / len(labels)
        raise ValueError(
            f"{share:.0%} of y is {name!r}, which may be a class or may mark the pixels without a label. Set "
            f"unlabeled={name!r} if it marks them, or unlabeled=None if every value is a class."
        )


def check_learnable(batch: ImageBatch, scribbles: Scribbles, unlabeled: Any) -> None:
    """Refuse scribbles with nothing to tell apart, as when only the objects were drawn on."""
    labels = scribbles.labels
    if not len(labels):
        raise ValueError(f"y labels no pixel: all are masked or equal unlabeled={unlabeled!r}.")
    if np.all(labels == labels[0]) and len(labels) < sum(image.n_pixels for image in batch.images):
        raise ValueError(
            f"y labels only one class, {labels[:1].tolist()[0]!r}, which every pixel would get. Label some "
            f"of the background too. If {unlabeled!r} is the background of a dense map, set unlabeled=None."
        )


def thin_out(scribbles: Scribbles, limit: int) -> tuple[Scribbles, Any]:
    """At most `limit` pixels, with rare classes whole; and weights that restore the classes' shares."""
    if len(scribbles.labels) <= limit:
        return scribbles, 1.0
    classes, counts = np.unique(scribbles.labels, return_counts=True)
    ascending = np.sort(counts)
    # The greatest count such that the classes, each cut down to it, add up to the limit.
    quota = np.max((limit - (np.cumsum(ascending) - ascending)) // np.arange(len(counts), 0, -1))
    keep, random = np.zeros(len(scribbles.labels), dtype=bool), np.random.default_rng(0)
    for name, count in zip(classes, counts, strict=True):
        keep[random.choice(np.flatnonzero(scribbles.labels == name), min(count, quota), replace=False)] = True
    kept = scribbles.subset(keep)
    return kept, np.maximum(counts / quota, 1)[np.searchsorted(classes, kept.labels)]
