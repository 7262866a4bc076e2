"""Weigh features by the evidence that they tell classes apart, so that many idle ones cannot drown a few.

For each pair of neighbouring classes, a feature's gap is either zero or drawn from a wide Gaussian (a spike
and slab). The share of real gaps is fitted, and each pair deals one vote among the features in proportion to
their posterior probabilities. Where most features differ, as between ordinary textures, all weigh much alike.
"""

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import euclidean_distances

from .._core.arrays import Doubles

# Each class is paired with this many of its nearest.
N_RIVALS = 10
# The prior standard deviation of a real gap, in those of a class.
SLAB = 4.0
# The variance of a class's copies counts as this many originals, which steadies a t statistic of few images.
PRIOR_COUNT = 4
# The steps of expectation-maximisation that fit the share.
N_STEPS = 30


def relevance(
    rows: Doubles, codes: NDArray[np.intp], weights: Doubles, is_copy: NDArray[np.bool_]
) -> Doubles:
    """A positive weight for each feature. A vote goes, on average, to a feature of weight 1."""
    summaries = [
        _summarise(rows[codes == code], weights[codes == code], is_copy[codes == code])
        for code in range(codes.max() + 1)
    ]
    if len(summaries) < 2:
        return np.ones(rows.shape[1])
    counts, means, variances, wide = map(np.array, zip(*summaries, strict=True))
    # The least variance is above rounding error, and keeps every statistic finite.
    least = 1e-6 * rows.var(axis=0) + 1e-24 * np.square(means).max(axis=0) + np.finfo(float).tiny

    votes = np.zeros(rows.shape[1])
    for a, b in _rivals((means - means.mean(axis=0)) / np.sqrt(wide.mean(axis=0) + least)):
        if not (wide[a].any() or wide[b].any()):
            # Classes that do not vary cannot show which gaps are chance.
            votes += 1 / len(votes)
            continue
        own_freedom, size = counts[a] + counts[b] - 2, 1 / (1 / counts[a] + 1 / counts[b])
        own = (counts[a] * variances[a] + counts[b] * variances[b]) / max(own_freedom, 1) + least
        # The mean is geometric, since copies may vary a thousand times as much as originals.
        freedom = own_freedom + PRIOR_COUNT
        variance = own * (((wide[a] + wide[b]) / 2 + least) / own) ** (PRIOR_COUNT / freedom)
        # This is t^2 over its degrees of freedom. Under the slab, t^2 is `stretch` times as large.
        statistic = size * np.square(means[a] - means[b]) / (variance * freedom)
        stretch = 1 + size * SLAB**2
        log_ratio = (freedom + 1) * (np.log1p(statistic) - np.log1p(statistic / stretch)) - np.log(stretch)
        posterior = _posterior(log_ratio / 2)
        votes += posterior / posterior.sum()
    return votes * votes.sum() / (votes @ votes)


def _summarise(
    rows: Doubles, weights: Doubles, is_copy: NDArray[np.bool_]
) -> tuple[int, Doubles, Doubles, Doubles]:
    """The number, mean and variance of a class's originals, and the variance with its copies."""

    def moments(values: Doubles, shares: Doubles) -> tuple[Doubles, Doubles]:
        mean = np.average(values, 0, shares)
        return mean, np.average(np.square(values - mean), 0, shares)

    chosen = ~is_copy | is_copy.all()
    return int(chosen.sum()), *moments(rows[chosen], weights[chosen]), moments(rows, weights)[1]


def _rivals(means: Doubles) -> list[tuple[int, int]]:
    """The pairs of classes of which one is among the other's nearest."""
    distances = euclidean_distances(means)
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, : min(N_RIVALS, len(means) - 1)]
    return sorted({(min(a, b), max(a, b)) for a, others in enumerate(nearest.tolist()) for b in others})


def _posterior(log_bayes_factors: Doubles) -> Doubles:
    """Each feature's probability of a real gap, under the share of such features that fits them best."""
    share, against = 0.5, np.exp(-log_bayes_factors)
    for _ in range(N_STEPS):
        posterior = 1 / (1 + against * (1 / share - 1))
        share = (posterior.sum() + 1) / (len(posterior) + 2)
    return posterior
