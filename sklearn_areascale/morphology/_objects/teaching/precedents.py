"""Whether an image is so unlike the labelled ones that the shipped finder knows it better than a lesson."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ...._core.arrays import Floats
from ..._hills import Indices
from .offers import Offers

# The shipped finder is sure of an object of this score, and any candidate of this first score is remembered.
SURE, PLAUSIBLE = 0.6, 0.4
# Traits that are this far from those of all remembered candidates are new.
NEW = 0.3
N_NEAREST = 5
MOST_MISSED = 0.25


class Precedents(NamedTuple):
    """Traits in the labelled parts: of all plausible candidates, and of the shipped finder's sure objects."""

    seen: Floats
    sure: Floats
    # Whether the labels bore out each sure object.
    was_right: NDArray[np.bool_]

    @classmethod
    def of(cls, offers: Offers, is_known: NDArray[np.bool_], iou: Floats) -> "Precedents":
        sure, traits = _sure(offers), offers.traits
        sure = sure[is_known[sure]]
        return cls(traits[is_known & (offers.first > PLAUSIBLE)], traits[sure], iou[sure] > 0.5)

    @classmethod
    def join(cls, parts: Sequence["Precedents"]) -> "Precedents":
        seen, sure, was_right = map(np.concatenate, zip(*parts, strict=True))
        # One for each cell of a grid is enough, so the model does not grow with the labels.
        return cls(seen[np.unique(np.rint(seen * 2 / NEW), axis=0, return_index=True)[1]], sure, was_right)

    def overrule(self, offers: Offers, labels: Indices) -> bool:
        """Whether a lesson's objects miss too many sure objects that are new, and nearest to right ones."""
        rows = _sure(offers)
        if not len(rows) or not len(self.sure):
            return False
        sure, traits = offers.candidates.take(rows), offers.traits[rows]
        is_missed = sure.overlaps(sure.canvas.extend(labels))[1] <= 0.5
        is_new = KDTree(self.seen).query(traits)[0] > NEW
        nearest = KDTree(self.sure).query(traits, 1 + np.arange(min(N_NEAREST, len(self.sure))))[1]
        return bool(np.mean(is_missed & is_new & (self.was_right[nearest].mean(axis=1) > 0.5)) > MOST_MISSED)


def _sure(offers: Offers) -> NDArray[np.intp]:
    return offers.candidates.choose(offers.as_found, offers.as_found > SURE)[0]
