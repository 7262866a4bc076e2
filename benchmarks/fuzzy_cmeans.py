"""FuzzyCMeans beside scikit-fuzzy, on one thread: `python -m benchmarks.fuzzy_cmeans`."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import skfuzzy
from numpy.typing import NDArray
from skimage import data
from threadpoolctl import threadpool_limits

from sklearn_areascale import AOCScaleSpace, FuzzyCMeans

Row = tuple[str, str, float, float]
N_ITER = 20


def best_time(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    """The least CPU time of several runs, and the result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def fixed_run(table: NDArray[Any], n_clusters: int, n_iter: int) -> NDArray[np.float64]:
    """The CPU seconds, the peer's and ours, of `n_iter` iterations from one start to the same centres."""
    start = np.quantile(table, np.linspace(0.1, 0.9, n_clusters), axis=0)
    start += np.random.default_rng(0).normal(size=start.shape) * table.std() / 10
    inverse = 1 / ((table - start[:, np.newaxis]) ** 2).sum(axis=2)
    peer = partial(skfuzzy.cmeans, table.T, n_clusters, 2, 0, n_iter, init=inverse / inverse.sum(axis=0))
    peer_seconds, (centres, *_) = best_time(peer, 2)
    model = FuzzyCMeans(n_clusters, init=start, max_iter=n_iter, tol=0)
    our_seconds, _ = best_time(partial(model.fit, table), 7)
    assert model.n_iter_ == n_iter
    np.testing.assert_allclose(model.cluster_centers_, centres, rtol=1e-8)
    return np.array([peer_seconds, our_seconds])


def iteration(work: str, table: NDArray[Any], n_clusters: int) -> Row:
    """One iteration: the difference between a long run and a short one, so that set-up cancels."""
    peer, ours = (fixed_run(table, n_clusters, 1 + N_ITER) - fixed_run(table, n_clusters, 1)) / N_ITER
    return work, "scikit-fuzzy", peer, ours


def whole_fit(work: str, table: NDArray[Any], n_clusters: int) -> Row:
    """From a table to labels, with each library's own start, to the same centres."""
    model = FuzzyCMeans(n_clusters, random_state=0)
    ours, labels = best_time(partial(model.fit_predict, table), 5)
    # The peer bounds the norm of the change in all memberships. This is 1e-4 for each row, like our tol.
    error = 1e-4 * len(table) ** 0.5
    peer, (centres, memberships, *_) = best_time(
        partial(skfuzzy.cmeans, table.T, n_clusters, 2, error, 300, seed=0), 1
    )
    order = np.argsort(centres.sum(axis=1))
    np.testing.assert_allclose(model.cluster_centers_, centres[order], atol=1e-3 * np.ptp(table))
    assert np.mean(memberships[order].argmax(axis=0) == labels) > 0.999
    return work, "scikit-fuzzy", peer, ours


def measure() -> list[Row]:
    """Rows of (work, peer, the peer's seconds, our seconds)."""
    rng = np.random.default_rng(0)
    scale_space = AOCScaleSpace((0, 100, 500))
    pixels = scale_space.fit_transform(data.camera())
    # The noise keeps the tiles from being copies of each other.
    large = np.tile(data.camera(), (4, 4)) + rng.normal(0, 2, (2048, 2048))
    large_pixels = scale_space.fit_transform(large.clip(0, 255).astype(np.uint8))
    with threadpool_limits(1):
        return [
            iteration(
                "fuzzy c-means iteration, 262,144 x 3 distinct rows", pixels + rng.random(pixels.shape), 3
            ),
            iteration("fuzzy c-means iteration, 65,536 x 8 distinct rows", rng.random((2**16, 8)), 8),
            iteration("fuzzy c-means iteration, scale space of camera", pixels, 3),
            whole_fit("fuzzy c-means to labels, 4-megapixel scale space", large_pixels, 3),
        ]


if __name__ == "__main__":
    print(f"{'work':56}{'peer, ms':>10}{'ours, ms':>10}{'ratio':>8}")
    for work, _, peer, ours in measure():
        print(f"{work:56}{peer * 1e3:10.1f}{ours * 1e3:10.2f}{peer / ours:8.1f}")
