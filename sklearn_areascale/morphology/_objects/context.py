"""What a candidate's own pixels do not tell: how its rivals score, and what the other objects look like."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import call
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.arrays import Doubles, Floats
from ..._core.threads import Mapper
from ..._kernels.objects.features import squash
from .candidates import Candidates
from .nodes.features import CONTRAST, N_TRAITS, SIZE

SIGNS = (1, -1)
# Candidates of a lower score have no say in the context.
LEAST_SCORE = 0.3
# A candidate's parts are smaller than it, and its wholes larger, by this factor of area.
OTHER_SIZE = 1.6
# The logarithms of the sizes that leaders are also summed by, so that two populations are both known.
SIZES = np.arange(0.5, 7, 0.35, dtype=np.float32)
N_WEIGHTINGS = 3


class Context:
    """Candidates with their latest scores. The *leaders* of a sign are its best that do not overlap.

    The `standard` holds sums over the leaders, so those of several images can be averaged. Its first axis is
    the sign. On the second, each leader counts once, by its share of the image, by its contrast times its
    width, or by its nearness to each of the `SIZES`. The third has the sums of 1, the score, the traits and
    their squares. Leaders weigh as the square of their lead over `LEAST_SCORE`.
    """

    def __init__(self, candidates: Candidates, scores: Floats, n_pixels: int, mapper: Mapper = map) -> None:
        self.candidates, self.scores, self._log_area = candidates, scores, np.log(candidates.area)
        self.standard = np.zeros((2, N_WEIGHTINGS + len(SIZES), 2 + 2 * N_TRAITS))
        self._rivals = np.zeros((2, len(scores), 10), np.float32)
        tasks: list[Callable[[], None]] = []
        for side, sign in enumerate(SIGNS):
            if (counts := (candidates.sign == sign) & (scores > LEAST_SCORE)).any():
                tasks += [partial(self._read_rivals, side, counts, way) for way in range(2)]
                tasks.append(partial(self._read_leaders, side, counts, n_pixels))
        list(mapper(call, tasks))

    def _read_rivals(self, side: int, counts: NDArray[np.bool_], way: int) -> None:
        """Those that are smaller, or with `way` 1, larger."""
        found = self.candidates.rivals(self.scores * counts, (-1) ** way * self._log_area, np.log(OTHER_SIZE))
        self._rivals[side, :, 2 * way : 2 * way + 2] = found

    def _read_leaders(self, side: int, counts: NDArray[np.bool_], n_pixels: int) -> None:
        leaders, labels = self.candidates.choose(self.scores, counts)
        (label, iou, shares), scores = self.candidates.overlaps(labels), self.scores[leaders]
        larger = _squashed(np.append([0], self._log_area[leaders])[label] - self._log_area) * (label > 0)
        self._rivals[side, :, 4:] = np.column_stack([iou, shares, np.append([0], scores)[label], larger])
        traits = self.candidates.features[leaders, :N_TRAITS].astype(float)
        terms = np.column_stack([np.ones(len(leaders)), scores, traits, np.square(traits)])
        strength, share = (
            np.exp(traits[:, SIZE] + traits[:, CONTRAST]),
            self.candidates.area[leaders] / n_pixels,
        )
        weights = np.column_stack([terms[:, 0], share, strength, _nearness(traits)])
        weights *= np.square(scores - LEAST_SCORE)[:, None]
        self.standard[side] = np.einsum("ij,ik->jk", weights, terms)

    def features(self, standard: Doubles, rows: slice | NDArray[np.intp]) -> Floats:
        """Those candidates' own features, then their standing among their own sign and among the other."""
        own, sign = self.candidates.features[rows], self.candidates.sign[rows, None]
        bright, dark = (
            np.hstack([rivals[rows], *_compare(own[:, :N_TRAITS], sums)], dtype=np.float32)
            for rivals, sums in zip(self._rivals, standard, strict=True)
        )
        lead = _squashed(np.subtract(*np.log(standard[:, :N_WEIGHTINGS, 0] + (1e-2, 1e-6, 1e-1))))
        sides = np.where(sign < 0, dark, bright), np.where(sign < 0, bright, dark)
        return np.hstack([own, self.scores[rows, None], *sides, sign * lead], dtype=np.float32)


def _nearness(traits: NDArray[Any]) -> Floats:
    return np.maximum(1 - np.abs(traits[:, SIZE, None] - SIZES) / (SIZES[1] - SIZES[0]), 0)


def _compare(traits: Floats, sums: Doubles) -> Iterator[NDArray[Any]]:
    """How the traits differ from those of one sign's leaders: those of the same size, and all of them."""
    alike = _nearness(traits) @ sums[N_WEIGHTINGS:, : 2 + N_TRAITS].astype(np.float32)
    means = alike / (alike[:, :1] + 1e-6)
    # Past a few dozen leaders, their number says nothing more.
    yield from (np.tanh(np.log1p(10 * alike[:, :1]) / 3), alike[:, :1] / (sums[0, 0] + 1e-6), means[:, 1:2])
    yield _squashed(2 * (traits * means[:, :1] - means[:, 2 : 2 + N_TRAITS]))[:, SIZE + 1 :]
    means = sums[:N_WEIGHTINGS] / (sums[:N_WEIGHTINGS, :1] + 1e-12)
    typical, squares = means[:, 2 : 2 + N_TRAITS], means[:, 2 + N_TRAITS :]
    spread = np.sqrt((squares - np.square(typical)).clip(0))
    yield _squashed((traits - typical[0]) / (spread[0] + 0.1)) * means[0, 0]
    for each, is_there in zip(typical[1:], means[1:, 0], strict=True):
        yield _squashed(traits - each) * is_there
    amounts = np.tanh(np.log1p(sums[:2, 0] * (10, 1e4)) / (2, 8))
    yield np.broadcast_to([*spread[0, [SIZE, CONTRAST]], *means[:, 1], *amounts], (len(traits), 7))


def _squashed(values: NDArray[Any]) -> Floats:
    """Near to the values where they are small, and to their logarithms where they are large."""
    copy = np.array(values, np.float32, order="C")
    squash(copy.reshape(-1))
    return copy
