"""Label maps in which most pixels may have no label."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .images import ChannelImage, ImageBatch
from .labels import is_labelled, metadata_maps, refuse_lazy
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
    """Find the pixels that have a label, and refuse a blank that would be taken for a class."""
    refuse_lazy(y)
    maps, known, n_unmasked = batch.read_label_maps(y), [], 0
    for image, labels in zip(batch.images, maps, strict=True):
        hidden = labels if image.valid is None else np.ma.MaskedArray(labels, ~image.valid)
        known.append(is_labelled(hidden, unlabeled))
        n_unmasked += int(np.ma.count(hidden)) if np.ma.isMaskedArray(hidden) else hidden.size
    pixels = list(map(np.flatnonzero, known))
    values = np.concatenate([np.ma.getdata(each)[own] for each, own in zip(maps, known, strict=True)])
    given = {name: metadata_maps(batch, each, name) for name, each in metadata.items()}
    found = {
        name: np.concatenate([each[own] for each, own in zip(given[name], known, strict=True)])
        for name in given
    }
    # Whoever has left pixels out, by the marker or by a weight of zero, has not forgotten to.
    all_count = values.dtype.kind in "iuf" and np.all(found.get("sample_weight", 1))
    if unlabeled is not None and all_count and len(values) == n_unmasked:
        _refuse_blank(batch.images, maps, known, values)
    # Classifiers refuse numbers held as objects, as they are beside None.
    return Scribbles(pixels, np.array(values.tolist()) if values.dtype == object else values, found)


def _refuse_blank(
    images: list[ChannelImage], maps: list[NDArray[Any]], known: list[NDArray[np.bool_]], values: NDArray[Any]
) -> None:
    """Tell scribbles on a blank of 0 or 255 from a dense map whose background has that value.

    In a dense map, something in the image changes where a class meets the background. Along a stroke,
    nothing does: one class that borders the blank unseen gives it away.
    """
    if 5 * len(values) < sum(image.n_pixels for image in images):
        return
    blanks = {0, 255, np.iinfo(values.dtype).max if values.dtype.kind in "iu" else 0}
    share, blank = max((np.count_nonzero(values == blank) / max(len(values), 1), blank) for blank in blanks)
    if share < 0.6 or len(classes := np.unique(values[values != blank])) < 2:
        return
    borders = [
        border
        for image, labels, own in zip(images, maps, known, strict=True)
        for border in _borders(image, np.ma.getdata(labels), own, blank)
    ]
    labels, across, beyond = map(np.concatenate, zip(*borders, strict=True))
    # A map of many objects, each with its own number, is judged by the longest borders.
    names, lengths = np.unique(labels, return_counts=True)
    unseen = 0
    for name, length in sorted(zip(names, lengths, strict=True), key=lambda pair: -pair[1])[:32]:
        own = labels == name
        thin = share > 0.9 or np.count_nonzero(values == name) < 8 * length
        # Both average 0 by chance and 1 at a clear edge: whether the change across the border has its usual
        # direction, and whether it is greater than the change beyond.
        usual = np.sign(across[own] @ across[own].mean(axis=0))
        greater = np.sign(np.linalg.norm(across[own], axis=1) - np.linalg.norm(beyond[own], axis=1))
        # The emptier the map, the clearer an edge must be.
        bar = min((0.35 if share > 0.98 else 0.25) + 1.5 / np.sqrt(length), 0.9)
        unseen += length * (thin and max(usual.mean(), greater.mean()) < bar)
    if unseen and unseen >= len(labels) / (4 * min(len(classes), 4)):
        raise ValueError(
            f"{share:.0%} of y is {blank}, and the other labels look like strokes on it, so {blank} is "
            f"probably no class. Set unlabeled={blank} on a PixelClassifier, or pass "
            f"numpy.ma.masked_equal(y, {blank}). If it really is a class, set unlabeled=None, or score with "
            "the metric itself."
        )


def _borders(
    image: ChannelImage, labels: NDArray[Any], known: NDArray[np.bool_], blank: int
) -> list[tuple[NDArray[Any], NDArray[np.float64], NDArray[np.float64]]]:
    """Where a label meets the blank: the label, the image's change across the border, and that beyond it."""
    is_blank = known & (labels == blank)
    marked, borders = known & ~is_blank, []
    for axis in range(labels.ndim):
        for way in (1, -1):
            views = [np.moveaxis(each, axis, 0)[::way] for each in (labels, marked, is_blank)]
            names, inside, outside = views
            data = np.moveaxis(np.moveaxis(image.data, 0, -1), axis, 0)[::way]
            at, *others = np.nonzero(inside[1:-5] & outside[2:-4] & outside[3:-3] & outside[6:])
            name = names[(at + 1, *others)]
            # One pixel deeper where the class is that thick, as real edges are soft.
            inner = at + ~(inside[(at, *others)] & (names[(at, *others)] == name))
            first, second, third = (data[(row, *others)].astype(float) for row in (inner, at + 3, at + 6))
            with np.errstate(invalid="ignore"):
                borders.append((name, first - second, second - third))
    return borders


def thin_out(scribbles: Scribbles, limit: int) -> Scribbles:
    """At most `limit` pixels, with rare classes whole, and weights that restore the classes' shares."""
    if len(scribbles.labels) <= limit:
        return scribbles
    classes, counts = np.unique(scribbles.labels, return_counts=True)
    ascending = np.sort(counts)
    # The greatest count such that the classes, each cut down to it, add up to the limit.
    quota = np.max((limit - (np.cumsum(ascending) - ascending)) // np.arange(len(counts), 0, -1))
    keep, random = np.zeros(len(scribbles.labels), dtype=bool), np.random.default_rng(0)
    for name, count in zip(classes, counts, strict=True):
        keep[random.choice(np.flatnonzero(scribbles.labels == name), min(count, quota), replace=False)] = True
    kept = scribbles.subset(keep)
    weights = np.maximum(counts / quota, 1)[np.searchsorted(classes, kept.labels)]
    weights *= kept.metadata.get("sample_weight", 1)
    return kept._replace(metadata=kept.metadata | {"sample_weight": weights})
