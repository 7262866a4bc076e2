"""The arithmetic of fuzzy c-means on one table of weighted rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from .._core.arrays import Doubles
from .._core.keys import to_keys
from .._core.threads import Mapper
from .._kernels.clustering import fuzzy
from .._kernels.sorting import sort_descending

# Sums are taken chunk by chunk and added in order, so that they do not depend on the number of threads.
CHUNK = 2**16


@lru_cache(maxsize=16)
def _chunks(n_rows: int, n_clusters: int, n_features: int) -> list[slice]:
    """Row chunks of bounded work, so that Ctrl-C acts soon. A power takes about as long as 32 features."""
    return list(gen_batches(n_rows, min(max(2**27 // (n_clusters * (n_features + 32)), 128), CHUNK)))


def unit_scale(values: NDArray[Any]) -> float:
    """The power of two that brings the largest magnitude near 1. Multiplying by it rounds nothing."""
    exponent = math.frexp(max(-float(values.min()), float(values.max())))[1]
    return math.ldexp(1.0, -max(-1000, min(exponent, 1000)))


@dataclass
class FuzzyTable:
    """Weighted rows. Centres, costs and objectives are in the units of `rows * scale`."""

    rows: NDArray[Any]
    weights: Doubles
    scale: float
    manhattan: bool
    m: float
    map: Mapper = map

    def scaled(self, centres: NDArray[Any]) -> Doubles:
        """Convert centres from the rows' own units to the table's."""
        return np.ascontiguousarray(centres, dtype=np.float64) * self.scale

    def distances(self, centres: Doubles) -> Doubles:
        """The distance from each row to each centre, in the rows' own units."""
        distances = self.costs(centres)
        if not self.manhattan:
            np.sqrt(distances, out=distances)
        distances /= self.scale
        return distances

    def unscaled_objective(self, centres: Doubles) -> float:
        """The objective in the rows' own units."""
        objective = self.objective(centres) / self.scale
        return objective if self.manhattan else objective / self.scale

    def costs(self, centres: Doubles) -> Doubles:
        """The squared Euclidean or the Manhattan distance from each row to each centre."""
        out = np.empty((len(self.rows), len(centres)))
        self._each_chunk(
            centres, lambda at: fuzzy.costs(self.rows[at], centres, self.scale, self.manhattan, out[at])
        )
        return out

    def memberships(self, centres: Doubles) -> Doubles:
        """Each row's membership of each cluster."""
        out = np.empty((len(self.rows), len(centres)))
        self._each_chunk(
            centres,
            lambda at: fuzzy.memberships(self.rows[at], centres, self.scale, self.manhattan, self.m, out[at]),
        )
        return out

    def labels(self, centres: Doubles) -> NDArray[np.int32]:
        """Each row's nearest centre."""
        out = np.empty(len(self.rows), dtype=np.int32)
        self._each_chunk(
            centres, lambda at: fuzzy.nearest(self.rows[at], centres, self.scale, self.manhattan, out[at])
        )
        return out

    def objective(self, centres: Doubles) -> float:
        """The sum of weight * membership^m * cost."""
        return self._pulled_sums(centres)[1]

    @cached_property
    def mean(self) -> Doubles:
        """The weighted mean of the rows, as one centre."""
        return self._means(np.zeros((1, self.rows.shape[1])))

    @cached_property
    def spread(self) -> float:
        """The typical distance of a row from the mean."""
        sums, objective = self._pulled_sums(self.mean)
        return float(objective / sums[0, -1]) ** (1 if self.manhattan else 0.5)

    def step(self, centres: Doubles) -> Doubles:
        """One iteration. A centre whose memberships are all zero stays where it is."""
        return self._medians(centres) if self.manhattan else self._means(centres)

    def converge(
        self, centres: Doubles, max_iter: int, tol: float, progress: Callable[[], Any] = lambda: None
    ) -> tuple[Doubles, int]:
        """Iterate until no centre moves more than ``tol * spread``. Also return the number of iterations."""
        n_iter, move = 0, math.inf
        while n_iter < max_iter and move > tol * self.spread:
            before, centres = centres, self.step(centres)
            move = np.linalg.norm(centres - before, ord=1 if self.manhattan else 2, axis=1).max()
            n_iter += 1
            progress()
        return centres, n_iter

    def _each_chunk(self, centres: Doubles, function: Callable[[slice], Any]) -> list[Any]:
        return list(self.map(function, _chunks(len(self.rows), *centres.shape)))

    def _pulled_sums(self, centres: Doubles) -> tuple[Doubles, float]:
        def add_up(at: slice) -> tuple[Doubles, float]:
            sums = np.zeros((len(centres), centres.shape[1] + 1))
            rows, weights = self.rows[at], self.weights[at]
            return sums, fuzzy.pulled_sums(rows, weights, centres, self.scale, self.manhattan, self.m, sums)

        sums, objectives = zip(*self._each_chunk(centres, add_up), strict=True)
        return sum(sums[1:], sums[0]), sum(objectives)

    def _means(self, centres: Doubles) -> Doubles:
        sums = self._pulled_sums(centres)[0]
        return np.divide(sums[:, :-1], sums[:, -1:], out=centres.copy(), where=sums[:, -1:] > 0)

    @cached_property
    def _orders(self) -> list[NDArray[np.intp]]:
        def order(column: NDArray[Any]) -> NDArray[np.intp]:
            # Unlike NumPy's, this sort can be interrupted by Ctrl-C.
            return sort_descending(to_keys(column, reverse=True), np.arange(len(column), dtype=np.intp))[1]

        return list(self.map(order, self.rows.T))

    def _medians(self, centres: Doubles) -> Doubles:
        pulls = np.empty((len(self.rows), len(centres)))

        def add_up(at: slice) -> Doubles:
            fuzzy.pulls(self.rows[at], self.weights[at], centres, self.scale, True, self.m, pulls[at])
            return np.einsum("ij->j", pulls[at])

        # Just under half, so that an exact tie goes to the lower value however the sums round.
        halves = np.sum(self._each_chunk(centres, add_up), axis=0) * (0.5 - 1e-12)
        at = np.array(list(self.map(lambda order: fuzzy.median_rows(order, pulls, halves), self._orders)))
        medians = np.take_along_axis(self.rows, at.T, axis=0).astype(np.float64) * self.scale
        return np.ascontiguousarray(np.where(halves[:, np.newaxis] > 0, medians, centres))
