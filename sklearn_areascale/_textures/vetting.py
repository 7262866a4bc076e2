"""Find the changes that would destroy the classes, by trying each on the classes that are most alike.

A change is dropped if two classes are apart, and after it no feature tells them apart. Zoom can also turn one
class into another, so it is dropped if the classes are a series of sizes.

The trial is made on pieces of the images, so that even one image shows how its class varies. It has features
of its own, so that the outcome depends on neither the transformer nor the number of copies.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, groupby
from operator import itemgetter
from typing import Any

import joblib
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
# The significance levels at which a feature parts two classes, and at which it surely does.
LIKELY, SURE = 0.05, 0.001
# A change must shrink the gap between two classes by this factor.
SHRINKAGE = 3
# A zoom must close this share of the squared gaps. Generated series of sizes reach 0.6 to 0.95, and unrelated
# photographs up to 0.5.
ZOOM_SHARE = 0.55

SPECTRUM = HatSpectrum(POLARITIES, 1, 0, (2, 8, 32, 128), ("image", "highpass", "fourier", "mean"), True)
FEATURES = TextureRow(SPECTRUM, with_exposure=True, mixed=True)
WITHOUT_DIRECTION = replace(FEATURES, pooling=replace(SPECTRUM, oriented=False))

Pair = tuple[int, int]


class Trial:
    """What the training images show about the changes. A *gap* is Cohen's d of a feature for two classes."""

    def __init__(
        self, images: Sequence[ChannelImage], y: NDArray[Any], seed: int, n_jobs: int | None
    ) -> None:
        self._pieces, self._seed, self._n_jobs = _pieces(images, y), seed, n_jobs
        self._pairs = list(combinations(range(len(self._pieces)), 2))
        self._known: dict[tuple[int, str | float | None, int], tuple[Doubles, Doubles]] = {}
        layout = len(images[0].shape), len(images[0].data), True
        names = FEATURES.names(*layout)
        # Any two photographs differ in exposure, so that counts as evidence only against "light".
        self._is_texture = np.array([not name.endswith(EXPOSURE) for name in names])
        self._is_undirected = self._is_texture & np.isin(names, WITHOUT_DIRECTION.names(*layout))
        self._summaries: list[tuple[float, float, float]] = []
        for _, pairs in groupby(self._pairs, itemgetter(0)):
            gaps = np.array(list(map(self._gaps, pairs)))
            widest = gaps.max(axis=1), gaps[:, self._is_undirected].max(axis=1)
            self._summaries += zip(np.median(gaps, axis=1), *widest, strict=True)

    def harmless_changes(self) -> tuple[str, ...]:
        """The changes after which the classes can still be told apart."""
        # Two classes are alike if most features differ by less between them than within them.
        alike = [
            (median, pair)
            for pair, (median, widest, _) in zip(self._pairs, self._summaries, strict=True)
            if median < 1 and self._are_apart(pair, widest, LIKELY)
        ]
        pairs = [pair for _, pair in sorted(alike)[:N_PAIRS]]
        changes = (change for change in CHANGES if change != "zoom" or not self._is_series_of_sizes())
        return tuple(change for change in changes if not any(self._destroys(change, pair) for pair in pairs))

    def needs_direction(self) -> bool:
        """Whether some two classes are not surely apart without it."""
        summaries = zip(self._pairs, self._summaries, strict=True)
        return any(undirected < self._chance(pair, SURE) for pair, (*_, undirected) in summaries)

    def _are_apart(self, pair: Pair, gap: float, level: float) -> bool:
        # One factor is Bonferroni's. The other is there since all pairs lose a change that one pair drops.
        return gap > self._chance(pair, level / len(self._pairs) ** 2)

    def _destroys(self, change: str, pair: Pair) -> bool:
        counts = self._is_texture | (change == "light")
        before = self._gaps(pair) * counts
        # Turning leaves nothing of a direction, but the other changes only weaken a gap, and are safer kept.
        if not self._are_apart(pair, before.max(), LIKELY if change == "turn" else SURE):
            return False
        parted = before > self._chance(pair, LIKELY)
        # The mean of two copies of each piece shows weaker gaps, but one copy clears most changes.
        afters = (self._gaps(pair, change, n_copies) * counts for n_copies in (1, 2))
        return all(
            after[parted].max() < before.max() / SHRINKAGE and after.max() < self._chance(pair, SURE)
            for after in afters
        )

    def _is_series_of_sizes(self) -> bool:
        """Whether each class is one of two that zoom into each other."""
        codes = range(len(self._pieces))
        return bool(self._pairs) and all(
            any(self._zooms_into(code, other) and self._zooms_into(other, code) for other in codes)
            for code in codes
        )

    def _zooms_into(self, code: int, other: int) -> bool:
        """Whether a class, at twice or half its size, closes most of its squared gaps to another."""
        gaps = self._gaps((code, other)) * self._is_texture
        if not self._are_apart((code, other), gaps.max(), LIKELY):
            return False
        own, target = (self._moments(each, None, 1)[0] for each in (code, other))
        moves = np.array([self._moments(code, zoom, 1)[0] - own for zoom in (2.0, 0.5)])
        # A feature that moves too far would close its gap at some lesser zoom.
        closed = np.divide(moves, target - own, np.zeros_like(moves), where=target != own).clip(0, 1)
        return bool(((1 - closed) ** 2 @ gaps**2).min() < (1 - ZOOM_SHARE) * gaps @ gaps)

    def _chance(self, pair: Pair, level: float) -> float:
        """The gap that some feature exceeds with this probability, if both classes are the same."""
        first, second = (len(self._pieces[code]) for code in pair)
        t = -stdtrit(first + second - 2, level / 2 / len(self._is_texture))
        return float(t) * math.sqrt(1 / first + 1 / second)

    def _gaps(self, pair: Pair, change: str | None = None, n_copies: int = 1) -> Doubles:
        (first, squares), (second, more) = (self._moments(code, change, n_copies) for code in pair)
        deviation = np.sqrt((squares + more) / (sum(len(self._pieces[code]) for code in pair) - 2))
        # The constant keeps rounding errors from counting as gaps.
        return np.abs(first - second) / (deviation + 1e-12)

    def _moments(self, code: int, change: str | float | None, n_copies: int) -> tuple[Doubles, Doubles]:
        """The mean of a class's rows, and their sum of squares about it."""
        if (key := (code, change, n_copies)) not in self._known:
            describe = partial(_describe, change, range(self._seed, self._seed + n_copies))
            rows = map_images(describe, self._pieces[code], self._n_jobs, False, require="sharedmem")
            self._known[key] = np.mean(rows, axis=0), len(rows) * np.var(rows, axis=0)
        return self._known[key]


def _describe(change: str | float | None, seeds: range, piece: ChannelImage) -> Doubles:
    copies = [piece] if change is None else [ChannelImage(*changed(*piece, change, seed)) for seed in seeds]
    return np.mean([FEATURES(copy.channels) for copy in copies], axis=0)


def _pieces(images: Sequence[ChannelImage], y: NDArray[Any]) -> list[list[ChannelImage]]:
    """For each class that has two or more, disjoint pieces of one shape, from as many images as can be."""
    classes = [[images[at] for at in np.flatnonzero(y == each).tolist()] for each in np.unique(y)]
    # Repeats of an image are no new evidence.
    classes = [list({joblib.hash(image): image for image in members}.values()) for members in classes]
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
    """Up to `count` pieces, spread over a grid. Each shows over half as many pixels as the best cell."""
    corners = np.argwhere(np.ones(np.maximum(image.shape // shape, 1), bool)) * shape
    if image.valid is not None:
        shown = np.array([image.valid[tuple(map(slice, at, at + shape))].sum() for at in corners])
        corners = corners[shown > shown.max() / 2]
    count = min(count, len(corners))
    chosen = corners[(2 * np.arange(count) + 1) * len(corners) // max(2 * count, 1)]
    return [image.crop(tuple(map(slice, at, at + shape))) for at in chosen]
