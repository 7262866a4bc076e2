"""Classes of size: the areas that part a collection of objects best.

Sizes differ by factors, so all is done on log areas. Each object counts once: by pixels, a class of small
objects would weigh nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from .arrays import Doubles

# The error in measuring a log area. No class is taken to be narrower.
PRECISION = 0.05
# Classes whose typical areas are within this factor are of one size.
SAME_SIZE = 1.2
# Edges are sought at this many places, evenly spread, which keeps the search's time fixed.
N_PLACES = 512


class SizeClasses(NamedTuple):
    """At most as many classes as were asked for."""

    edges: Doubles
    # Whether every edge lies in a dip of the distribution, rather than cutting through one spread of sizes.
    are_distinct: bool


def find_size_classes(areas: Doubles, n_sizes: int) -> SizeClasses:
    """The likeliest log-normal classes if all are distinct, or else the tightest that differ in size."""
    logs = np.sort(np.log(areas))
    if not len(logs):
        return SizeClasses(np.empty(0), True)
    places = np.linspace(logs[0], logs[-1], N_PLACES)
    cuts = np.unique(np.append(np.searchsorted(logs, places), len(logs)))
    # Entry [i, j] describes the class of the objects from cut i to cut j.
    powers = (np.append(0, np.cumsum((logs - logs.mean()) ** power))[cuts] for power in range(3))
    count, total, squares = (sums - sums[:, np.newaxis] for sums in powers)
    is_class, count = count > 0, count.clip(1)
    scatter = (squares - total**2 / count).clip(0)
    # Kittler and Illingworth's criterion, which unlike k-means finds a few objects beside very many.
    surprise = count * (np.log(scatter / count + PRECISION**2) / 2 - np.log(count / len(logs)))
    # Schwarz's price for a class's share, mean and spread.
    surprise += 1.5 * math.log(len(logs))
    most = min(n_sizes, len(cuts) - 1)
    likeliest = _best_partitions(np.where(is_class, surprise, np.inf), most)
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
