"""Partition areas into size classes: an optimal 1-D clustering of their logarithms, by dynamic programming.

Each object counts once. If objects were weighted by area, a class of small ones would weigh nothing.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
    """As `partition_sizes`, but outliers are left out if the other areas then have `n_sizes` modes.

    So a few areas far from the rest get a class only if no mode needs it.
    """
    logs = np.sort(np.log(areas))
    inliers = _without_outliers(logs, n_sizes)
    if len(inliers) < len(logs):
        thresholds, are_distinct = classes = partition_sizes(np.exp(inliers), n_sizes)
        if are_distinct and len(thresholds) == n_sizes - 1 and _lie_in_valleys(np.log(thresholds), inliers):
            return classes
    return partition_sizes(areas, n_sizes)


def partition_sizes(areas: Doubles, n_sizes: int) -> SizeClasses:
    """The most likely log-normal classes if BIC supports that many, or else those of least variance."""
    logs = np.sort(np.log(areas))
    if not len(logs):
        return SizeClasses(np.empty(0), True)
    cuts, likelihood_cost, scatter = _class_costs(logs)
    most = min(n_sizes, len(cuts) - 1)
    likeliest = _best_partitions(likelihood_cost, most)
    tightest = _best_partitions(scatter, most)
    for n in range(most - 1, 0, -1):
        are_distinct = likeliest[n][0] < min(cost for cost, _ in likeliest[:n])
        starts = cuts[(likeliest if are_distinct else tightest)[n][1]]
        if np.diff([part.mean() for part in np.split(logs, starts)]).min() >= math.log(SAME_SIZE):
            return SizeClasses(np.exp((logs[starts - 1] + logs[starts]) / 2), are_distinct)
    return SizeClasses(np.empty(0), True)


def _class_costs(logs: Doubles) -> tuple[NDArray[np.intp], Doubles, Doubles]:
    """Where sorted log areas may be cut, and two costs of a class from cut i to cut j: BIC, and scatter."""
    candidates = np.linspace(logs[0], logs[-1], N_CANDIDATES)
    cuts = np.unique(np.append(np.searchsorted(logs, candidates), len(logs)))
    powers = (np.append([0], np.cumsum((logs - logs.mean()) ** power))[cuts] for power in range(3))
    count, total, squares = (sums - sums[:, np.newaxis] for sums in powers)
    is_class, count = count > 0, count.clip(1)
    scatter = (squares - total**2 / count).clip(0)
    # Kittler and Illingworth's criterion, which unlike k-means finds a few objects beside very many.
    likelihood_cost = count * (np.log(scatter / count + MIN_SIGMA**2) / 2 - np.log(count / len(logs)))
    # The BIC penalty for a class's three parameters: its share, mean and variance.
    likelihood_cost += 1.5 * math.log(len(logs))
    return cuts, np.where(is_class, likelihood_cost, np.inf), np.where(is_class, scatter, np.inf)


def _without_outliers(logs: Doubles, n_sizes: int) -> Doubles:
    """The sorted log areas that fall in a class, in the likeliest fit of classes and an outlier component.

    That component is uniform over the range of the log areas, and has the share of one object.
    """
    if not len(logs) or logs[0] == logs[-1]:
        return logs
    cuts, costs, _ = _class_costs(logs)
    # The classes' costs omit the Gaussian's constant, so it is taken off an outlier's too.
    outlier_cost = math.log(len(logs) * (logs[-1] - logs[0])) - math.log(2 * math.pi * math.e) / 2
    # A class now costs what it adds to leaving its objects as outliers.
    costs -= outlier_cost * (cuts - cuts[:, np.newaxis])
    # Entry [i, j] is the cost of the best class anywhere between those cuts.
    trimmed = np.minimum.accumulate(np.minimum.accumulate(costs[::-1])[::-1], axis=1)
    _, between = _best_partitions(trimmed, min(n_sizes, len(cuts) - 1))[-1]
    classes = []
    for first, last in pairwise([0, *between, len(cuts) - 1]):
        block = costs[first : last + 1, first : last + 1]
        start, stop = cuts[first + np.array(np.unravel_index(block.argmin(), block.shape))]
        classes.append(logs[start:stop])
    return np.concatenate(classes)


def _lie_in_valleys(thresholds: Doubles, logs: Doubles) -> bool:
    """Whether fewer of the sorted log areas are near each threshold than near the mean on either side.

    BIC alone does not show that, because it also prefers two classes for one skewed mode.
    """
    means = np.array([part.mean() for part in np.split(logs, np.searchsorted(logs, thresholds))])
    # Three windows of this radius would tile the way from one mean to the next.
    centres, radii = np.array([means[:-1], thresholds, means[1:]]), np.diff(means) / 4
    below, at, above = np.searchsorted(logs, centres + radii) - np.searchsorted(logs, centres - radii)
    return bool((at < np.minimum(below, above)).all())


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
