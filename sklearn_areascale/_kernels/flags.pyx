"""Scans of a row of 0/1 flags, eight at a time through tables, so that no branch depends on a flag."""

import numpy as np

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from .common cimport index_t


cdef inline uint8_t pattern_of(const uint8_t* flags) noexcept nogil:
    cdef uint64_t eight
    memcpy(&eight, flags, 8)
    return (eight * 0x0102040810204080ULL) >> 56


# For each pattern of eight flags: the places of those that are set, and their running count.
cdef index_t PLACES[256][8]
cdef index_t COUNTS[256][8]
cdef uint8_t[::1] _flags
for _flags in np.unpackbits(np.arange(256, dtype=np.uint8)[:, np.newaxis], axis=1):
    PLACES[pattern_of(&_flags[0])] = np.argsort(np.logical_not(_flags), kind="stable")
    COUNTS[pattern_of(&_flags[0])] = np.cumsum(_flags)


cdef Py_ssize_t list_flagged(const uint8_t* flags, Py_ssize_t width, index_t* columns) noexcept nogil:
    """List the flagged columns and return their number. `columns` needs room for `width` of them."""
    cdef Py_ssize_t x = 0, k, n_found = 0
    cdef uint8_t pattern
    cdef index_t found[8]
    while x + 8 <= width:
        pattern = pattern_of(flags + x)
        for k in range(8):
            found[k] = <index_t>x + PLACES[pattern][k]
        memcpy(columns + n_found, found, sizeof(found))
        n_found += COUNTS[pattern][7]
        x += 8
    while x < width:
        columns[n_found] = <index_t>x
        n_found += flags[x]
        x += 1
    return n_found


cdef void count_flags(const uint8_t* flags, Py_ssize_t width, index_t start, index_t* counts) noexcept nogil:
    """Write the running count of the flags, counting on from `start`."""
    cdef Py_ssize_t x = 0, k
    cdef uint8_t pattern
    cdef index_t found[8]
    while x + 8 <= width:
        pattern = pattern_of(flags + x)
        for k in range(8):
            found[k] = start + COUNTS[pattern][k]
        memcpy(counts + x, found, sizeof(found))
        start += COUNTS[pattern][7]
        x += 8
    while x < width:
        start += flags[x]
        counts[x] = start
        x += 1
