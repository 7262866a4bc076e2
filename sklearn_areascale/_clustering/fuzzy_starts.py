"""Initialise fuzzy c-means by the best of several quick runs on a coreset, a small weighted sample."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import kmeans_plusplus
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array
from sklearn.utils.extmath import randomized_svd

from .._core.arrays import Doubles
from .distinct_rows import distinct_rows, sorted_distinct_rows
from .fuzzy_table import FuzzyTable

# This tolerance is enough to rank the starts. The winner is then run to the user's tolerance on every row.
TRIAL_TOL = 1e-3
# A run overrules one of lower objective only if its clusters are this many times better separated.
SEPARATION_RATIO = 3
# Two centres lie in different classes if the density midway is below this share of that at either. Between
# the halves of one class, Gaussian or uniform, it does not fall.
VALLEY = 0.8
# Trials on a wide table run on at least this many principal components.
FEW_FEATURES = 16


def first_centres(
    table: FuzzyTable,
    n_clusters: int,
    init: Any,
    n_init: str | int,
    max_iter: int,
    random_state: np.random.RandomState,
) -> Doubles:
    """The centres that `init` gives, or those of the best start of the kind that it names."""
    if few := distinct_rows(table.rows, table.weights, n_clusters - 1):
        warnings.warn(
            f"X has only {len(few[0])} distinct points, fewer than n_clusters={n_clusters}, "
            "so some clusters coincide or are empty.",
            ConvergenceWarning,
            stacklevel=4,
        )
    if isinstance(init, str):
        coreset = _draw_coreset(table, n_clusters, random_state)
        return _best_start(coreset, n_clusters, init, n_init, max_iter, random_state)
    centres = check_array(init, dtype=np.float64, input_name="init")
    if centres.shape != (n_clusters, table.rows.shape[1]):
        raise ValueError(
            f"init has shape {centres.shape}, but needs one row for each cluster and one column for each "
            f"feature: {(n_clusters, table.rows.shape[1])}."
        )
    return table.scaled(centres)


def _draw_coreset(table: FuzzyTable, n_clusters: int, random_state: np.random.RandomState) -> FuzzyTable:
    """A few thousand distinct rows, weighted so that their objective estimates the table's."""
    size = max(4096, 64 * n_clusters)
    rows, weights = table.rows, table.weights
    if len(rows) > size:
        # Importance sampling, in three equal parts: by cost from the mean, which finds small, far classes;
        # by weight; and uniformly, so that a few heavy rows cannot take all the draws.
        probability = table.costs(table.mean).ravel()
        probability *= weights
        probability /= probability.sum() or 1
        probability += weights / weights.sum()
        probability += 1 / np.count_nonzero(weights)
        probability *= size / 3
        drawn = np.flatnonzero(random_state.random_sample(len(rows)) < probability)
        rows, weights = rows[drawn], weights[drawn] / np.minimum(probability[drawn], 1)
    rows, weights = sorted_distinct_rows(rows, weights)
    return replace(table, rows=rows * table.scale, weights=weights, scale=1.0, map=map)


def _best_start(
    coreset: FuzzyTable,
    n_clusters: int,
    init: str,
    n_init: str | int,
    max_iter: int,
    random_state: np.random.RandomState,
) -> Doubles:
    """The centres of least objective among `n_init` runs. "auto" skips runs that split a class."""
    rows, weights = coreset.rows, coreset.weights
    if len(rows) <= n_clusters:
        return rows[np.arange(n_clusters) % len(rows)]
    # kmeans_plusplus expands its squares, which loses all precision far from the origin.
    centred = rows - coreset.mean
    reduced = _reduced(coreset, centred, max(n_clusters, FEW_FEATURES))

    def run(seeds: Any) -> Doubles:
        centres = reduced.converge(reduced.rows[seeds], max_iter, TRIAL_TOL)[0]
        return centres if reduced is coreset else _means(coreset, reduced.labels(centres), rows[seeds])

    def draw() -> Any:
        if init == "random":
            return random_state.choice(len(rows), n_clusters, replace=False, p=weights / weights.sum())
        return kmeans_plusplus(centred, n_clusters, sample_weight=weights, random_state=random_state)[1]

    trials = sorted(
        (run(draw()) for _ in range(10 if n_init == "auto" else int(n_init))), key=coreset.objective
    )
    if n_init == "auto" and n_clusters > 2 and not _has_valley(coreset, trials[0]):
        trials = sorted([*trials, run(_seeds_without_split(coreset, trials[0]))], key=coreset.objective)
    best = _first_without_split(coreset, trials) if n_init == "auto" and n_clusters > 1 else trials[0]
    return best[np.argsort(best.sum(axis=1), kind="stable")]


def _reduced(coreset: FuzzyTable, centred: Doubles, n_features: int) -> FuzzyTable:
    """Project a wide table onto its first principal components, which nearly span its centres."""
    if coreset.manhattan or min(centred.shape) <= 2 * n_features:
        return coreset
    axes = randomized_svd(centred * np.sqrt(coreset.weights)[:, np.newaxis], n_features, random_state=0)[2]
    return replace(coreset, rows=centred @ axes.T)


def _means(coreset: FuzzyTable, labels: Any, centres: Doubles) -> Doubles:
    """Move each centre that has rows to their mean. Using only labels discards BLAS's rounding."""
    for label in np.unique(labels):
        theirs = labels == label
        centres[label] = np.average(coreset.rows[theirs], axis=0, weights=coreset.weights[theirs])
    return centres


def _seeds_without_split(coreset: FuzzyTable, centres: Doubles) -> Any:
    """Seed at the rows nearest the centres, but move one of the closest pair to the worst-fitted row."""
    pair, seeds = _closest_pair(coreset, centres), coreset.costs(centres).argmin(axis=0)
    misfit = coreset.costs(coreset.rows[seeds]).min(axis=1) * coreset.weights
    misfit[np.isin(coreset.labels(centres), pair)] = 0
    seeds[pair[0]] = misfit.argmax()
    return seeds


def _first_without_split(coreset: FuzzyTable, trials: list[Doubles]) -> Doubles:
    """The first run that does not halve one class while another run finds clearly separate ones.

    Where one class is nearly all the rows, halving its noise lowers the objective more than telling two small
    classes apart does, so the right centres are only a local minimum.
    """
    power = 1 if coreset.manhattan else 0.5
    # The distance between the closest centres, over the width of the clusters.
    separations = [
        _gaps(coreset, centres).min() / (coreset.objective(centres) ** power or 1) for centres in trials
    ]
    return next(
        centres
        for centres, separation in zip(trials, separations, strict=True)
        if SEPARATION_RATIO * separation >= max(separations) or _has_valley(coreset, centres)
    )


def _gaps(coreset: FuzzyTable, centres: Doubles) -> Doubles:
    """The distance from each centre to each other one."""
    gaps = squareform(pdist(centres, "cityblock" if coreset.manhattan else "euclidean"))
    np.fill_diagonal(gaps, np.inf)
    return gaps


def _closest_pair(coreset: FuzzyTable, centres: Doubles) -> Any:
    return np.array(divmod(_gaps(coreset, centres).argmin(), len(centres)))


def _has_valley(coreset: FuzzyTable, centres: Doubles) -> bool:
    """Whether rows are scarcer midway between the two closest centres than around either."""
    pair = _closest_pair(coreset, centres)
    first, second = centres[pair]
    theirs = np.isin(coreset.labels(centres), pair)
    axis = second - first
    along, weights = (coreset.rows - first) @ axis / (axis @ axis or 1), coreset.weights * theirs
    # Quantised values leave gaps that are not valleys, so each row is spread over one quantisation step. The
    # step is estimated only if at least three heavy rows show it.
    steps = np.diff(np.unique(along[coreset.weights > weights.sum() / 20]))
    step = steps[steps < 1.25].max(initial=1e-9) if len(steps) > 1 else 1e-9
    bounds = np.linspace(-0.25, 1.25, 4)[:, np.newaxis]
    before, midway, after = np.diff((np.clip((bounds - along) / step + 0.5, 0, 1) * weights).sum(axis=1))
    return bool(midway < VALLEY * min(before, after))
