"""Where fuzzy c-means starts: the best of several quick runs on a small stand-in for the table."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import kmeans_plusplus

from .distinct_rows import sorted_distinct_rows
from .fuzzy_table import Doubles, FuzzyTable

# Enough to rank the starts; the winner is then run to the user's tolerance on every row.
TRIAL_TOL = 1e-3
# How many times better a run's clusters must be separated for it to overrule a lower objective.
CLEARLY = 3
# Between the two halves of one class, be it Gaussian or flat, the density is no lower than at their centres.
VALLEY = 0.8


def summarise(table: FuzzyTable, n_clusters: int, random_state: np.random.RandomState) -> FuzzyTable:
    """A few thousand distinct rows, weighted so that their objective estimates the table's."""
    size = max(4096, 64 * n_clusters)
    rows, weights = table.rows, table.weights
    if len(rows) > size:
        # A third of the draws each go by share of the spread, which finds small, far classes; by weight;
        # and evenly, so that a few heavy rows cannot take them all.
        chance = table.costs(table.mean).ravel()
        chance *= weights
        chance /= chance.sum() or 1
        chance += weights / weights.sum()
        chance += 1 / np.count_nonzero(weights)
        chance *= size / 3
        drawn = np.flatnonzero(random_state.random_sample(len(rows)) < chance)
        rows, weights = rows[drawn], weights[drawn] / np.minimum(chance[drawn], 1)
    rows, weights = sorted_distinct_rows(rows, weights)
    return replace(table, rows=rows * table.scale, weights=weights, scale=1.0, map=map)


def best_start(
    summary: FuzzyTable,
    n_clusters: int,
    init: str,
    n_init: str | int,
    max_iter: int,
    random_state: np.random.RandomState,
) -> Doubles:
    """The centres of least objective among `n_init` runs on the summary; "auto" passes over split classes."""
    rows, weights = summary.rows, summary.weights
    if len(rows) <= n_clusters:
        return rows[np.arange(n_clusters) % len(rows)]
    # kmeans_plusplus expands its squares, which loses all precision far from the origin.
    centred = rows - summary.mean
    trials = []
    for _ in range(10 if n_init == "auto" else int(n_init)):
        if init == "random":
            seeds = random_state.choice(len(rows), n_clusters, replace=False, p=weights / weights.sum())
        else:
            seeds = kmeans_plusplus(centred, n_clusters, sample_weight=weights, random_state=random_state)[1]
        trials.append(summary.converge(rows[seeds], max_iter, TRIAL_TOL)[0])
    trials.sort(key=summary.objective)
    best = _first_without_split(summary, trials) if n_init == "auto" and n_clusters > 1 else trials[0]
    return best[np.argsort(best.sum(axis=1), kind="stable")]


def _first_without_split(summary: FuzzyTable, trials: list[Doubles]) -> Doubles:
    """The first run that does not halve one class while another run finds clearly separate ones.

    Where one class is nearly all the rows, halving its noise lowers the objective more than telling two small
    classes apart does, so the right centres are only a local minimum.
    """
    metric, power = ("cityblock", 1) if summary.manhattan else ("euclidean", 0.5)
    # The distance between the closest centres, over the width of the clusters.
    separations = [
        pdist(centres, metric).min() / (summary.objective(centres) ** power or 1) for centres in trials
    ]
    return next(
        centres
        for centres, separation in zip(trials, separations, strict=True)
        if CLEARLY * separation >= max(separations) or _has_valley(summary, centres, metric)
    )


def _has_valley(summary: FuzzyTable, centres: Doubles, metric: str) -> bool:
    """Whether rows are scarcer midway between the two closest centres than around either."""
    gaps = squareform(pdist(centres, metric))
    np.fill_diagonal(gaps, np.inf)
    pair = np.array(np.unravel_index(gaps.argmin(), gaps.shape))
    first, second = centres[pair]
    theirs = np.isin(summary.labels(centres), pair)
    axis = second - first
    along = (summary.rows[theirs] - first) @ axis / (axis @ axis or 1)
    before, midway, after = np.histogram(along, 3, (-0.25, 1.25), weights=summary.weights[theirs])[0]
    return bool(midway < VALLEY * min(before, after))
