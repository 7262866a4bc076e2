"""Sums over the grey levels of each component, which a huge level outside it must not round away."""

import numpy as np

from ..common cimport area_t, check_interrupt, index_t


def merge_levels(const index_t[::1] parent, const area_t[::1] count, const double[::1] step,
                 const double[::1] ratio):
    """The mean and the variance of each component's levels, from its own level and in a unit of its own.

    A node's level lies `step` above its parent's, and its unit is `ratio`, both in the parent's unit.
    """
    cdef double[:, ::1] moments = np.zeros((parent.shape[0], 2))
    cdef Py_ssize_t node
    cdef index_t up
    cdef double first, second, n
    with nogil:
        for node in range(parent.shape[0]):
            up, n, first, second = parent[node], count[node], moments[node, 0], moments[node, 1]
            moments[node, 0] = first / n
            moments[node, 1] = max(second * n - first * first, 0) / (n * n)
            if up >= 0:
                first, second = first * ratio[node], second * ratio[node] * ratio[node]
                moments[up, 0] += first + step[node] * n
                moments[up, 1] += second + step[node] * (2 * first + step[node] * n)
    return moments.base.T


def sum_shortfalls(const double[::1] levels, const double[::1] counts, const index_t[::1] slots,
                   const double[::1] bounds, const index_t[::1] starts, const index_t[::1] stops):
    """For each bound, the sum of count * (bound - level) over the lower levels in slots start to stop - 1.

    Levels and bounds ascend, so each level is added once to a segment tree over the slots. Its entry k holds
    the sums of entries 2k and 2k + 1, and the slots are the second half. A run is summed from entries that
    lie within it, never as a difference.
    """
    cdef Py_ssize_t n = levels.shape[0], added = 0, query, at, stop
    cdef double[:, ::1] sums = np.zeros((2 * n, 2))
    cdef double[::1] result = np.zeros(bounds.shape[0])
    with nogil:
        for query in range(bounds.shape[0]):
            while added < n and levels[added] < bounds[query]:
                at = n + slots[added]
                while at:
                    sums[at, 0] += counts[added]
                    sums[at, 1] += counts[added] * levels[added]
                    at >>= 1
                added += 1
                if added % 262144 == 0:
                    check_interrupt()
            at, stop = n + starts[query], n + stops[query]
            while at < stop:
                if at & 1:
                    result[query] += bounds[query] * sums[at, 0] - sums[at, 1]
                if stop & 1:
                    result[query] += bounds[query] * sums[stop - 1, 0] - sums[stop - 1, 1]
                at, stop = (at + 1) >> 1, stop >> 1
            if query % 262144 == 0:
                check_interrupt()
    return result.base
