"""Find the changes that would destroy the classes, by trying each on the classes that are most alike.

A change is dropped if two classes are clearly apart, and overlap after it in every feature that parted them.
The trial is made on pieces of the images, so that one image shows how its class varies, and with features of
its own, so that the outcome depends on neither the transformer nor the number of copies.
"""

import math
from collections.abc import Sequence
from functools import cache, partial
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from .._base.estimators import map_images
from .._core.arrays import Doubles
from .._core.channels import ChannelImage
from .._core.checks import POLARITIES
from .augmentation import CHANGES, changed, picture_hash
from .features import EXPOSURE, TextureRow
from .spectrum import HatSpectrum
from .tiles import trimmed, typical_shape

# The number of pieces of each class, and the pixels in each piece.
MIN_PIECES, MAX_PIECES = 8, 12
MIN_PIXELS, MAX_PIXELS = 2**6, 2**13
# The most pairs of classes on which the changes are tried.
N_PAIRS = 3
# Significance levels: for a feature to part two classes, and for any two classes to be clearly apart.
PARTS, CLEARLY = 0.05, 0.001
# Classes overlap if their gap, in standard deviations, is below this, and has shrunk by this factor.
OVERLAP = 3

FEATURES = TextureRow(
    HatSpectrum(POLARITIES, 1, 0, (2, 8, 32, 128), ("image", "highpass", "mean"), oriented=True),
    with_exposure=True,
    mixed=True,
)


def harmless_changes(
    images: Sequence[ChannelImage], y: NDArray[Any], seed: int, n_jobs: int | None
) -> tuple[str, ...]:
    """The changes after which the classes can still be told apart."""
    pieces = _pieces(images, y)
    if len(pieces) < 2:
        return CHANGES

    @cache
    def rows(code: int, change: str | None = None) -> Doubles:
        return np.array(map_images(partial(_describe, change, seed), pieces[code], n_jobs, False))

    names = FEATURES.names(len(images[0].shape), len(images[0].data), True)
    is_texture = np.array([not name.endswith(EXPOSURE) for name in names])
    dropped, pairs = set(), list(combinations(range(len(pieces)), 2))

    def chance(pair: tuple[int, int], level: float) -> float:
        """The gap that any feature of two samples of one class exceeds with this probability."""
        first, second = (len(pieces[code]) for code in pair)
        return float(-stdtrit(first + second - 2, level / 2 / len(names))) * math.sqrt(1 / first + 1 / second)

    # Two classes are alike if most features differ by less between them than within them.
    suspects = []
    for pair in pairs:
        gaps = _gaps(*map(rows, pair))
        if gaps.max() > (clear := chance(pair, CLEARLY / len(pairs))) and (typical := np.median(gaps)) < 1:
            suspects.append((typical, pair, clear))

    for _, pair, clear in sorted(suspects)[:N_PAIRS]:
        gaps = _gaps(*map(rows, pair))
        for change in set(CHANGES) - dropped:
            # Any two photographs differ in exposure, which must not vouch for the other changes.
            before = gaps if change == "light" else gaps * is_texture
            if before.max() > clear:
                after = _gaps(*(rows(code, change) for code in pair))[before > chance(pair, PARTS)]
                if after.max() < min(OVERLAP, before.max() / OVERLAP):
                    dropped.add(change)
    return tuple(change for change in CHANGES if change not in dropped)


def _describe(change: str | None, seed: int, piece: ChannelImage) -> Doubles:
    return FEATURES((piece if change is None else ChannelImage(*changed(*piece, change, seed))).channels)


def _gaps(first: Doubles, second: Doubles) -> Doubles:
    """Cohen's d of each feature: the gap between the means over the pooled standard deviation."""
    squares = len(first) * first.var(axis=0) + len(second) * second.var(axis=0)
    deviation = np.sqrt(squares / (len(first) + len(second) - 2))
    # The constant keeps rounding errors from counting as gaps.
    return np.abs(first.mean(axis=0) - second.mean(axis=0)) / (deviation + 1e-12)


def _pieces(images: Sequence[ChannelImage], y: NDArray[Any]) -> list[list[ChannelImage]]:
    """For each class that has two or more, disjoint pieces of one shape, from as many images as can be."""
    classes = [[images[at] for at in np.flatnonzero(y == each)] for each in np.unique(y)]
    shape = _piece_shape(np.array(typical_shape(images, may_turn=False)), min(map(len, classes)))
    pieces = []
    for members in classes:
        # The order of the images must not matter.
        members = sorted(members, key=lambda image: picture_hash(*image))[:MAX_PIECES]
        count = MAX_PIECES // len(members)
        pieces.append([piece for image in members for piece in _cut(trimmed(image), shape, count)])
    return [each for each in pieces if len(each) > 1]


def _piece_shape(shape: NDArray[Any], n_images: int) -> NDArray[Any]:
    """The largest cube, cut to the images' shape, of which the rarest class has enough."""
    side = int(shape.max())
    while (piece := np.minimum(shape, side)).prod() > MIN_PIXELS:
        if piece.prod() <= MAX_PIXELS and n_images * (shape // piece).prod() >= MIN_PIECES:
            break
        side -= side // 64 + 1
    return piece


def _cut(image: ChannelImage, shape: NDArray[Any], count: int) -> list[ChannelImage]:
    """Up to `count` pieces, spread over the cells of a grid that are at least half as unmasked as the best."""
    corners = np.argwhere(np.ones(np.maximum(image.shape // shape, 1), bool)) * shape
    if image.valid is not None:
        shown = np.array([image.valid[tuple(map(slice, at, at + shape))].sum() for at in corners])
        corners = corners[shown > shown.max() / 2]
    count = min(count, len(corners))
    chosen = corners[(2 * np.arange(count) + 1) * len(corners) // max(2 * count, 1)]
    return [image.crop(tuple(map(slice, at, at + shape))) for at in chosen]
