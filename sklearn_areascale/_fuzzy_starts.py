"""Where fuzzy c-means starts: the best of several quick runs on a small stand-in for the table."""

from dataclasses import replace

import numpy as np
from sklearn.cluster import kmeans_plusplus

from ._distinct_rows import sorted_distinct_rows
from ._fuzzy_table import Doubles, FuzzyTable

# Enough to rank the starts; the winner is then run to the user's tolerance on every row.
TRIAL_TOL = 1e-3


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
    n_init: int,
    max_iter: int,
    random_state: np.random.RandomState,
) -> Doubles:
    """The centres of least objective among `n_init` runs on the summary."""
    rows, weights = summary.rows, summary.weights
    if len(rows) <= n_clusters:
        return rows[np.arange(n_clusters) % len(rows)]
    # kmeans_plusplus expands its squares, which loses all precision far from the origin.
    centred = rows - summary.mean
    trials = []
    for _ in range(n_init):
        if init == "random":
            seeds = random_state.choice(len(rows), n_clusters, replace=False, p=weights / weights.sum())
        else:
            seeds = kmeans_plusplus(centred, n_clusters, sample_weight=weights, random_state=random_state)[1]
        trials.append(summary.converge(rows[seeds], max_iter, TRIAL_TOL)[0])
    best = min(trials, key=summary.objective)
    return best[np.argsort(best.sum(axis=1), kind="stable")]
