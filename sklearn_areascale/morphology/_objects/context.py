"""What a candidate's own pixels do not tell: how its rivals score, and what the other objects look like."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.arrays import Doubles, Floats
from .._hills import Indices
from .candidates import Candidates
from .features import N_TRAITS

SIGNS = (1, -1)
# Candidates of a lower score have no say in the context.
LEAST_SCORE = 0.3
# A candidate's parts are smaller than it, and its wholes larger, by this factor of area.
OTHER_SIZE = 1.6


class Leaders(NamedTuple):
    """The best candidates of one sign that do not overlap, and their flat label image."""

    rows: NDArray[np.intp]
    labels: Indices


def find_leaders(candidates: Candidates, scores: Floats) -> list[Leaders]:
    """Those of each of the `SIGNS`."""
    return [Leaders(*candidates.choose(scores, (candidates.sign == sign) & (scores > LEAST_SCORE))) for sign in SIGNS]


def summarise(candidates: Candidates, scores: Floats, leaders: list[Leaders], n_pixels: int) -> Doubles:
    """The *standard* of an image: sums over its leaders, so the standards of several images can be averaged.

    Its axes are the sign; whether each leader counts once, or by its share of the image; and the sums of 1,
    the score, the traits and their squares. Leaders weigh as the square of their lead over `LEAST_SCORE`.
    """
    standard = []
    for rows, _ in leaders:
        traits, weights = candidates.features[rows, :N_TRAITS], np.square(scores[rows] - LEAST_SCORE, dtype=float)
        terms = np.column_stack([np.ones(len(rows)), scores[rows], traits, np.square(traits)])
        shares = candidates.area[rows] / n_pixels
        standard.append([(terms * each[:, None]).sum(axis=0) for each in (weights, weights * shares)])
    return np.array(standard)


def in_context(candidates: Candidates, scores: Floats, leaders: list[Leaders], standard: Doubles) -> Floats:
    """More features, with one row for each candidate."""
    is_dark, log_area = candidates.sign[:, None] < 0, np.log(candidates.area)

    def against(sign: int, leaders: Leaders, standard: Doubles) -> Iterator[Any]:
        own = np.where((candidates.sign == sign) & (scores > LEAST_SCORE), scores, np.float32(0))
        for rank in (log_area, -log_area):
            yield candidates.rivals(own, rank, np.log(OTHER_SIZE))
        label, iou, shares = candidates.overlaps(leaders.labels)
        yield from (iou, shares, np.append(0, scores[leaders.rows])[label])
        yield np.arcsinh(np.append(0, log_area[leaders.rows])[label] - log_area) * (label > 0)
        for sums, unit in zip(standard, (0.1, 1e-4), strict=True):
            means = sums / (sums[0] + 1e-12)
            typical, squares = means[2 : 2 + N_TRAITS], means[2 + N_TRAITS :]
            spread = np.sqrt((squares - np.square(typical)).clip(0))
            yield np.arcsinh((candidates.features[:, :N_TRAITS] - typical) / (spread + 0.1)) * means[0]
            # Past a few dozen objects, their number says nothing more.
            usual = np.append(spread, [means[1], np.tanh(np.log1p(sums[0] / unit) / (2 if unit > 0.01 else 8))])
            yield np.broadcast_to(usual, (len(scores), len(usual)))

    bright, dark = (
        np.column_stack(list(against(*each))).astype(np.float32)
        for each in zip(SIGNS, leaders, standard, strict=True)
    )
    lead = np.arcsinh(np.subtract(*np.log(standard[:, :, 0] + (1e-2, 1e-6))))
    return np.column_stack(
        [scores, np.where(is_dark, dark, bright), np.where(is_dark, bright, dark), candidates.sign[:, None] * lead]
    ).astype(np.float32)
