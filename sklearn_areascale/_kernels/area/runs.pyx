"""Turn a tile's pixels into fewer layers, one for each *run*: successive pixels of one level and one hill.

A run is packed into one index, with its hill in the low bits and its length less one above them.

Example: the levels 5 5 5 2 2 in the hills 0 0 1 1 1 are runs of 2, 1 and 2 pixels.
"""

import numpy as np

from libc.stdint cimport uint8_t, uint16_t

from ..common cimport index_t, key_t
from ..flags cimport list_flagged
from ..vectors cimport vectorised

# With more runs than this for each pixel, listing them costs more than sorting fewer layers saves.
cdef double MOST_RUNS = 0.55


def find_runs(const key_t[::1] keys, const index_t[::1] hills):
    """The runs' levels and the runs, or None if they would be too many. Hills must be below 2^20."""
    cdef Py_ssize_t n = keys.shape[0], start = 0, n_runs = 0
    with nogil:
        count_changes(&keys[0], n, &n_runs)
    if n_runs > MOST_RUNS * n:
        return None
    cdef key_t[::1] levels = np.empty(n, f"u{sizeof(key_t)}")
    cdef index_t[::1] runs = np.empty(n, np.int32)
    with nogil:
        n_runs = 0
        while start < n:
            n_runs += list_runs(&keys[start], &hills[start], min(LONGEST_RUN, n - start), &levels[n_runs],
                                &runs[n_runs])
            start += LONGEST_RUN
    return levels.base[:n_runs], runs.base[:n_runs]


cdef vectorised count_changes(const key_t* keys, Py_ssize_t n, Py_ssize_t* n_changes) noexcept nogil:
    """Count the changes of level, in whole batches of as many as a byte can count."""
    cdef Py_ssize_t batch, x
    cdef uint8_t count
    for batch in range((n - 1) // 128):
        count = 0
        for x in range(128 * batch, 128 * batch + 128):
            count += keys[x] != keys[x + 1]
        n_changes[0] += count


cdef Py_ssize_t list_runs(
    const key_t* keys, const index_t* hills, Py_ssize_t n, key_t* levels, index_t* runs
) noexcept nogil:
    cdef uint8_t is_last[LONGEST_RUN]
    cdef uint16_t lasts[LONGEST_RUN]
    cdef Py_ssize_t i, last, first = 0
    flag_lasts(keys, hills, n, is_last)
    cdef Py_ssize_t n_runs = list_flagged(is_last, n, lasts)
    for i in range(n_runs):
        last = lasts[i]
        levels[i], runs[i] = keys[last], hills[last] | <index_t>((last - first) << HILL_BITS)
        first = last + 1
    return n_runs


cdef vectorised flag_lasts(
    const key_t* keys, const index_t* hills, Py_ssize_t n, uint8_t* is_last
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(n - 1):
        is_last[x] = (keys[x] != keys[x + 1]) | (hills[x] != hills[x + 1])
    is_last[n - 1] = 1
