"""Replace a table's repeated rows by weights."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._kernels.clustering.distinct import merge_rows
from .fuzzy_table import unit_scale

WeightedRows = tuple[NDArray[Any], NDArray[np.float64]]


def distinct_rows(rows: NDArray[Any], weights: NDArray[np.float64], limit: int) -> WeightedRows | None:
    """The distinct rows of positive weight and their summed weights, or None if there are over `limit`."""
    out = np.empty((limit, rows.shape[1] + 1))
    n_distinct = merge_rows(rows, weights, np.zeros(2 * limit + 1, dtype=np.int32), out)
    return None if n_distinct < 0 else (out[:n_distinct, :-1], out[:n_distinct, -1])


def sorted_distinct_rows(rows: NDArray[Any], weights: NDArray[np.float64]) -> WeightedRows:
    """All the distinct rows, in an order that does not depend on the table's."""
    merged = distinct_rows(rows, weights, len(rows))
    assert merged is not None
    order = np.lexsort(merged[0].T)
    return merged[0][order], merged[1][order]


def drop_weightless(rows: NDArray[Any], weights: NDArray[np.float64]) -> tuple[WeightedRows, float]:
    """Drop rows of weight 0, which must not set the scale. Also return the weights' new factor."""
    factor = unit_scale(weights)
    return (rows[weights > 0], weights[weights > 0] * factor), factor


def merge_repeats(rows: NDArray[Any], weights: NDArray[np.float64]) -> WeightedRows:
    """The distinct rows if they are at most a third of the table; otherwise hashing does not pay."""
    # Among 8 sqrt(n) draws from n distinct rows about 32 repeat; from n / 3 rows, 96 or more do.
    # The seed is fixed because the draws decide only how fast the answer comes.
    drawn = np.random.default_rng(0).integers(len(rows), size=8 * math.isqrt(len(rows)))
    if distinct_rows(rows[drawn], np.ones(len(drawn)), max(len(drawn) - 64, 0)) is None:
        return rows, weights
    return distinct_rows(rows, weights, min(len(rows) // 3, 2**29)) or (rows, weights)
