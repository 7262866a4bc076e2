"""FuzzyCMeans beside scikit-fuzzy, on one thread: `python -m benchmarks.fuzzy_cmeans`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import skfuzzy
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from sklearn_areascale import AOCScaleSpace, FuzzyCMeans

from .photographs import photographs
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
    """Three clusters of 262,144 pixels at three scales, and eight of a wider table.

    Noise below one grey level makes every row distinct, so that both libraries do the same work.
    """
    rng, images = np.random.default_rng(0), photographs()
    with threadpool_limits(1):
        for name in ("camera", "astronaut", "gravel"):
            pixels = AOCScaleSpace((0, 100, 500)).fit_transform(images[name])
            pixels += rng.random(pixels.shape)
            yield whole_fit(name, pixels, 3)
        yield iteration("3 clusters, 3 features", pixels, 3)
        yield iteration("8 clusters, 8 features", rng.random((len(pixels), 8)), 8)


if __name__ == "__main__":
    print_rows(measure())
