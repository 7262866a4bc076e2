"""Partition areas into size classes: an optimal 1-D clustering of their logarithms, by dynamic programming.

Each object counts once. If objects were weighted by area, a class of small ones would weigh nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from .arrays import Doubles

# The error in measuring a log area. No class is taken to be narrower.
MIN_SIGMA = 0.05
# Classes whose typical areas are within this factor are of one size.
SAME_SIZE = 1.2
# This many evenly spaced thresholds are tried, which bounds the time of the search.
N_CANDIDATES = 512


class SizeClasses(NamedTuple):
    """The areas that separate the classes. There may be fewer classes than were asked for."""

    thresholds: Doubles
    # Whether every threshold lies in a valley of the distribution, rather than cutting through one mode.
    are_distinct: bool


def find_size_classes(areas: Doubles, n_sizes: int) -> SizeClasses:
    """The most likely log-normal classes if BIC supports that many, or else those of least variance."""
    logs = np.sort(np.log(areas))
    if not len(logs):
        return SizeClasses(np.empty(0), True)
    candidates = np.linspace(logs[0], logs[-1], N_CANDIDATES)
    cuts = np.unique(np.append(np.searchsorted(logs, candidates), len(logs)))
    # Entry [i, j] describes the class of the objects from cut i to cut j.
    powers = (np.append(0, np.cumsum((logs - logs.mean()) ** power))[cuts] for power in range(3))
    count, total, squares = (sums - sums[:, np.newaxis] for sums in powers)
    is_class, count = count > 0, count.clip(1)
    scatter = (squares - total**2 / count).clip(0)
    # Kittler and Illingworth's criterion, which unlike k-means finds a few objects beside very many.
    likelihood_cost = count * (np.log(scatter / count + MIN_SIGMA**2) / 2 - np.log(count / len(logs)))
    # The BIC penalty for a class's three parameters: its share, mean and variance.
    likelihood_cost += 1.5 * math.log(len(logs))
    most = min(n_sizes, len(cuts) - 1)
    likeliest = _best_partitions(np.where(is_class, likelihood_cost, np.inf), most)
    tightest = _best_partitions(np.where(is_class, scatter, np.inf), most)
    for n in range(most - 1, 0, -1):
        are_distinct = likeliest[n][0] < min(cost for cost, _ in likeliest[:n])
        starts = cuts[(likeliest if are_distinct else tightest)[n][1]]
        if np.diff([part.mean() for part in np.split(logs, starts)]).min() >= math.log(SAME_SIZE):
            return SizeClasses(np.exp((logs[starts - 1] + logs[starts]) / 2), are_distinct)
    return SizeClasses(np.empty(0), True)


def _best_partitions(costs: Doubles, most: int) -> list[tuple[float, list[int]]]:
    """For 1 to `most` runs from the first cut to the last, the least total cost and the cuts between runs."""
    totals = costs[0]
    paths: list[list[int]] = [[] for _ in totals]
    best = [(float(totals[-1]), paths[-1])]
    for _ in range(1, most):
        options = totals[:, np.newaxis] + costs
        totals, paths = options.min(axis=0), [[*paths[cut], cut] for cut in options.argmin(axis=0)]
        best.append((float(totals[-1]), paths[-1]))
    return best
