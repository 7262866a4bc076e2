"""Mean shift on a line, with a flat kernel."""

import numpy as np

from libc.stdint cimport int64_t

cdef enum:
    # A flat kernel stops after finitely many steps; this only guards against a cycle made by rounding.
    MAX_STEPS = 100000


def mean_shift(const double[::1] points, const int64_t[::1] weights, double bandwidth):
    """Number the clusters of ascending `points` from 0, in ascending order.

    Each point moves to the weighted mean of those within `bandwidth` until it stops. A cluster is a mode,
    and the modes up to `bandwidth` above it.
    """
    cdef Py_ssize_t n = points.shape[0], i, start, stop, n_clusters = 0
    result = np.empty(n, np.int64)
    cdef int64_t[::1] label = result
    cdef double[::1] mass = np.zeros(n + 1), moment = np.zeros(n + 1)
    cdef double position, moved, mode = 0, first_mode = 0
    with nogil:
        for i in range(n):
            mass[i + 1] = mass[i] + weights[i]
            moment[i + 1] = moment[i] + weights[i] * points[i]
        for i in range(n):
            position = points[i]
            for _ in range(MAX_STEPS):
                # Paths never cross, so one that meets the previous point's path ends at the same mode.
                if i and min(mode, points[i - 1]) <= position <= max(mode, points[i - 1]):
                    position = mode
                    break
                start = count_below(&points[0], n, position - bandwidth, False)
                stop = count_below(&points[0], n, position + bandwidth, True)
                if start == stop:
                    break
                moved = (moment[stop] - moment[start]) / (mass[stop] - mass[start])
                if moved == position:
                    break
                position = moved
            mode = position
            if i == 0 or mode - first_mode > bandwidth:
                n_clusters += 1
                first_mode = mode
            label[i] = n_clusters - 1
    return result


cdef inline Py_ssize_t count_below(
    const double* points, Py_ssize_t n, double limit, bint inclusive
) noexcept nogil:
    cdef Py_ssize_t low = 0, high = n, middle
    while low < high:
        middle = (low + high) // 2
        if points[middle] < limit or (inclusive and points[middle] == limit):
            low = middle + 1
        else:
            high = middle
    return low
