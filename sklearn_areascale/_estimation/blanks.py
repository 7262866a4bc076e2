"""Tells strokes on a blank from a dense label map whose background has the blank's value.

In a dense map, something in the image changes where a class meets the background. Along a stroke, nothing
does. The thresholds were set on the dense maps of the benchmark's real sets, and on strokes cut from them.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .images import ChannelImage


class Border(NamedTuple):
    """Wherever a label meets the blank: the label, and the change in each channel of the image."""

    labels: NDArray[Any]
    # From inside to 2 pixels outside; and from there to 5, or NaN if that pixel has a label.
    across: NDArray[np.float64]
    beyond: NDArray[np.float64]


def refuse_blank(
    images: list[ChannelImage], maps: list[NDArray[Any]], known: list[NDArray[np.bool_]], values: NDArray[Any]
) -> None:
    """Refuse label maps, whose `known` pixels hold `values`, if one class borders a blank unseen."""
    blank = _usual_blank(values)
    share = 0 if blank is None else np.count_nonzero(values == blank) / len(values)
    if not 0.6 <= share < 1 or 5 * len(values) < sum(image.n_pixels for image in images):
        return
    parts = [
        part
        for image, labels, own in zip(images, maps, known, strict=True)
        for part in _borders(image, np.ma.getdata(labels), own, blank)
    ]
    border = Border(*map(np.concatenate, zip(*parts, strict=True)))
    names, lengths = np.unique(border.labels, return_counts=True)
    unseen = 0
    # A map of many objects, each with its own number, is judged by the longest borders.
    for name, length in sorted(zip(names, lengths, strict=True), key=lambda pair: -pair[1])[:32]:
        # Broad classes may differ in texture alone, and then show no edge.
        if (share > 0.9 and len(names) > 1) or np.count_nonzero(values == name) < 8 * length:
            clarity = _clarity(Border(*(each[border.labels == name] for each in border)))
            unseen += length * (clarity < _least_clarity(share, len(names), length))
    if unseen and unseen >= len(border.labels) / (4 * min(len(names), 4)):
        raise ValueError(
            f"{share:.0%} of y is {blank!r}, and the other labels look like strokes on it, so {blank!r} is "
            f"probably no class. Set unlabeled={blank!r} on a PixelClassifier, or pass "
            f"numpy.ma.masked_equal(y, {blank!r}); the background then needs strokes too. If it really "
            "is a class, set unlabeled=None, or score with the metric itself."
        )


def _usual_blank(values: NDArray[Any]) -> Any:
    """The commonest label, if it is one that maps are filled with: 0, "", or far from those of classes."""
    if values.dtype.kind not in "biufU" or not len(values):
        return None
    # Drawn at random, as a stride could fall in step with regular strokes.
    names, counts = np.unique(np.random.default_rng(0).choice(values, 1000), return_counts=True)
    name = names[counts.argmax()].item()
    return name if not name or (not isinstance(name, str) and not 0 < name < 99) else None


def _least_clarity(share: float, n_classes: int, length: int) -> float:
    """What an edge must show: a short border shows more by chance."""
    if n_classes == 1:
        # A dense mask is far likelier than strokes of one class, so it has the benefit of the doubt.
        return 0.15 if share > 0.8 and length >= 50 else -1
    return min(0.2 + 1 / np.sqrt(length), 0.9)


def _clarity(border: Border) -> float:
    """About 0 by chance, and 1 at a clear edge.

    The change across an edge mostly has one direction, or else is greater than the change beyond it.
    """
    with np.errstate(invalid="ignore"):
        # A blurred edge goes on changing further out.
        change = border.across + np.nan_to_num(border.beyond) / 2
        usual = np.sign(change @ change.mean(axis=0))
        greater = np.sign(np.linalg.norm(border.across, axis=1) - np.linalg.norm(border.beyond, axis=1))
    return max(usual.mean(), np.nansum(greater) / max(np.isfinite(greater).sum(), 1))


def _borders(image: ChannelImage, labels: NDArray[Any], known: NDArray[np.bool_], blank: Any) -> list[Border]:
    """One image's border, as it is met along each axis in each direction."""
    is_blank = known & (labels == blank)
    marked, borders = known & ~is_blank, []
    for axis in range(labels.ndim):
        for way in (1, -1):
            views = [np.moveaxis(each, axis, 0)[::way] for each in (labels, marked, is_blank)]
            names, inside, outside = views
            data = np.moveaxis(np.moveaxis(image.data, 0, -1), axis, 0)[::way]
            at, *others = np.nonzero(inside[1:-5] & outside[2:-4] & outside[3:-3])
            name = names[(at + 1, *others)]
            # One pixel deeper where the class is that thick, as real edges are soft.
            inner = at + ~(inside[(at, *others)] & (names[(at, *others)] == name))
            first, second, third = (data[(row, *others)].astype(float) for row in (inner, at + 3, at + 6))
            third[~outside[(at + 6, *others)]] = np.nan
            with np.errstate(invalid="ignore"):
                borders.append(Border(name, first - second, second - third))
    return borders
