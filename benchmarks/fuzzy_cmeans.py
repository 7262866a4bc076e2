"""FuzzyCMeans beside scikit-fuzzy, on one thread: `python -m benchmarks.fuzzy_cmeans`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import skfuzzy
from numpy.typing import NDArray
from skimage import data
from threadpoolctl import threadpool_limits

from sklearn_areascale import AOCScaleSpace, FuzzyCMeans

from .timing import Row, best_times, print_rows

N_ITER = 20


def fixed_run(table: NDArray[Any], n_clusters: int, n_iter: int) -> NDArray[np.float64]:
    """The peer's seconds and ours for `n_iter` iterations, from one start to the same centres."""
    start = np.quantile(table, np.linspace(0.1, 0.9, n_clusters), axis=0)
    start += np.random.default_rng(0).normal(size=start.shape) * table.std() / 10
    inverse = 1 / ((table - start[:, np.newaxis]) ** 2).sum(axis=2)
    peer = partial(skfuzzy.cmeans, table.T, n_clusters, 2, 0, n_iter, init=inverse / inverse.sum(axis=0))
    model = FuzzyCMeans(n_clusters, init=start, max_iter=n_iter, tol=0).fit(table)
    assert model.n_iter_ == n_iter
    np.testing.assert_allclose(model.cluster_centers_, peer()[0], rtol=1e-8)
    return np.array(best_times(peer, partial(model.fit, table), seconds=1))


def iteration(work: str, table: NDArray[Any], n_clusters: int) -> Row:
    """One iteration: the difference between a long run and a short one, so that set-up cancels."""
    peer, ours = (fixed_run(table, n_clusters, 1 + N_ITER) - fixed_run(table, n_clusters, 1)) / N_ITER
    return Row(f"fuzzy c-means iteration, {work}", "scikit-fuzzy", peer, ours)


def whole_fit(work: str, table: NDArray[Any], n_clusters: int) -> Row:
    """From a table to labels, with each library's own start, to the same centres."""
    model = FuzzyCMeans(n_clusters, random_state=0).fit(table)
    # The peer bounds the norm of the change in all memberships. This is 1e-4 for each row, like our tol.
    peer = partial(skfuzzy.cmeans, table.T, n_clusters, 2, 1e-4 * len(table) ** 0.5, 300, seed=0)
    centres, memberships, *_ = peer()
    order = np.argsort(centres.sum(axis=1))
    np.testing.assert_allclose(model.cluster_centers_, centres[order], atol=1e-3 * np.ptp(table))
    assert np.mean(memberships[order].argmax(axis=0) == model.labels_) > 0.999
    seconds = best_times(peer, partial(model.fit_predict, table))
    return Row(f"fuzzy c-means to labels, {work}", "scikit-fuzzy", *seconds)


def measure() -> Iterator[Row]:
    """Three clusters of the 262,144 pixels of `camera` at three scales, and eight of a wider table."""
    rng = np.random.default_rng(0)
    pixels = AOCScaleSpace((0, 100, 500)).fit_transform(data.camera())
    with threadpool_limits(1):
        yield iteration("distinct rows, 3 x 3 centres", pixels + rng.random(pixels.shape), 3)
        yield iteration("distinct rows, 8 x 8 centres", rng.random((len(pixels), 8)), 8)
        yield iteration("scale space of camera", pixels, 3)
        yield whole_fit("scale space of camera", pixels, 3)


if __name__ == "__main__":
    print_rows(measure())
