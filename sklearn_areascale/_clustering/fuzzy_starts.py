"""Where fuzzy c-means starts: the best of several quick runs on a small stand-in for the table."""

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

# Enough to rank the starts; the winner is then run to the user's tolerance on every row.
TRIAL_TOL = 1e-3
# How many times better a run's clusters must be separated for it to overrule a lower objective.
CLEARLY = 3
# Between the two halves of one class, be it Gaussian or flat, the density is no lower than at their centres.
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
            stacklevel=3,
        )
    if isinstance(init, str):
        summary = _summarise(table, n_clusters, random_state)
        return _best_start(summary, n_clusters, init, n_init, max_iter, random_state)
    centres = check_array(init, dtype=np.float64, input_name="init")
    if centres.shape != (n_clusters, table.rows.shape[1]):
        raise ValueError(
            f"init has shape {centres.shape}, but needs one row for each cluster and one column for each "
            f"feature: {(n_clusters, table.rows.shape[1])}."
        )
    return table.scaled(centres)


def _summarise(table: FuzzyTable, n_clusters: int, random_state: np.random.RandomState) -> FuzzyTable:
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


def _best_start(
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
    narrow = _narrowed(summary, centred, max(n_clusters, FEW_FEATURES))

    def run(seeds: Any) -> Doubles:
        centres = narrow.converge(narrow.rows[seeds], max_iter, TRIAL_TOL)[0]
        return centres if narrow is summary else _means(summary, narrow.labels(centres), rows[seeds])

    def draw() -> Any:
        if init == "random":
            return random_state.choice(len(rows), n_clusters, replace=False, p=weights / weights.sum())
        return kmeans_plusplus(centred, n_clusters, sample_weight=weights, random_state=random_state)[1]

    trials = sorted(
        (run(draw()) for _ in range(10 if n_init == "auto" else int(n_init))), key=summary.objective
    )
    if n_init == "auto" and n_clusters > 2 and not _has_valley(summary, trials[0]):
        trials = sorted([*trials, run(_seeds_without_split(summary, trials[0]))], key=summary.objective)
    best = _first_without_split(summary, trials) if n_init == "auto" and n_clusters > 1 else trials[0]
    return best[np.argsort(best.sum(axis=1), kind="stable")]


def _narrowed(summary: FuzzyTable, centred: Doubles, n_features: int) -> FuzzyTable:
    """A wide table on its first principal components, among which its centres mostly lie."""
    if summary.manhattan or min(centred.shape) <= 2 * n_features:
        return summary
    axes = randomized_svd(centred * np.sqrt(summary.weights)[:, np.newaxis], n_features, random_state=0)[2]
    return replace(summary, rows=centred @ axes.T)


def _means(summary: FuzzyTable, labels: Any, centres: Doubles) -> Doubles:
    """Move each centre that has rows to their mean. Going by labels leaves BLAS's rounding behind."""
    for label in np.unique(labels):
        theirs = labels == label
        centres[label] = np.average(summary.rows[theirs], axis=0, weights=summary.weights[theirs])
    return centres


def _seeds_without_split(summary: FuzzyTable, centres: Doubles) -> Any:
    """The rows nearest to the centres, but one of the closest pair goes where another cluster fits worst."""
    pair, seeds = _closest_pair(summary, centres), summary.costs(centres).argmin(axis=0)
    misfit = summary.costs(summary.rows[seeds]).min(axis=1) * summary.weights
    misfit[np.isin(summary.labels(centres), pair)] = 0
    seeds[pair[0]] = misfit.argmax()
    return seeds


def _first_without_split(summary: FuzzyTable, trials: list[Doubles]) -> Doubles:
    """The first run that does not halve one class while another run finds clearly separate ones.

    Where one class is nearly all the rows, halving its noise lowers the objective more than telling two small
    classes apart does, so the right centres are only a local minimum.
    """
    power = 1 if summary.manhattan else 0.5
    # The distance between the closest centres, over the width of the clusters.
    separations = [
        _gaps(summary, centres).min() / (summary.objective(centres) ** power or 1) for centres in trials
    ]
    return next(
        centres
        for centres, separation in zip(trials, separations, strict=True)
        if CLEARLY * separation >= max(separations) or _has_valley(summary, centres)
    )


def _gaps(summary: FuzzyTable, centres: Doubles) -> Doubles:
    """The distance from each centre to each other one."""
    gaps = squareform(pdist(centres, "cityblock" if summary.manhattan else "euclidean"))
    np.fill_diagonal(gaps, np.inf)
    return gaps


def _closest_pair(summary: FuzzyTable, centres: Doubles) -> Any:
    return np.array(divmod(_gaps(summary, centres).argmin(), len(centres)))


def _has_valley(summary: FuzzyTable, centres: Doubles) -> bool:
    """Whether rows are scarcer midway between the two closest centres than around either."""
    pair = _closest_pair(summary, centres)
    first, second = centres[pair]
    theirs = np.isin(summary.labels(centres), pair)
    axis = second - first
    along, weights = (summary.rows - first) @ axis / (axis @ axis or 1), summary.weights * theirs
    # Whole grey levels leave gaps that are no valleys, so each row is spread over one such step. It takes
    # three heavy rows to show that there are steps.
    steps = np.diff(np.unique(along[summary.weights > weights.sum() / 20]))
    step = steps[steps < 1.25].max(initial=1e-9) if len(steps) > 1 else 1e-9
    edges = np.linspace(-0.25, 1.25, 4)[:, np.newaxis]
    before, midway, after = np.diff((np.clip((edges - along) / step + 0.5, 0, 1) * weights).sum(axis=1))
    return bool(midway < VALLEY * min(before, after))
