"""Scans of a row of 0/1 flags, eight at a time through tables, so that no branch depends on a flag."""

import numpy as np

from libc.stdint cimport uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

from .common cimport index_t
from .vectors cimport vectorised


cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && !defined(__clang__)
    typedef int32_t areascale_eight __attribute__((vector_size(32), aligned(4), may_alias));
    #define AREASCALE_EIGHT(at) (*(areascale_eight*)(at))
    #define areascale_replace_eight(at, table) (AREASCALE_EIGHT(at) = \\
        __builtin_shuffle(AREASCALE_EIGHT((table) + *(at)), AREASCALE_EIGHT(at) - *(at)))
    #else
    #define areascale_replace_eight(at, table) for (int k = 0; k < 8; k++) (at)[k] = (table)[(at)[k]]
    #endif
    """
    # Eight running counts point into eight successive entries, so one shuffle looks them all up.
    void replace_eight "areascale_replace_eight"(index_t* counts, const index_t* table) noexcept nogil


cdef inline uint8_t pattern_of(const uint8_t* flags) noexcept nogil:
    cdef uint64_t eight
    memcpy(&eight, flags, 8)
    return (eight * 0x0102040810204080ULL) >> 56


# For each pattern of eight flags: the places of those that are set, their running count, and their number.
cdef uint16_t PLACES[256][8]
cdef index_t COUNTS[256][8]
cdef uint8_t TOTALS[256]
cdef uint8_t[::1] _flags
for _flags in np.unpackbits(np.arange(256, dtype=np.uint8)[:, np.newaxis], axis=1):
    PLACES[pattern_of(&_flags[0])] = np.argsort(np.logical_not(_flags), kind="stable")
    COUNTS[pattern_of(&_flags[0])] = np.cumsum(_flags)
    TOTALS[pattern_of(&_flags[0])] = np.sum(_flags)


cdef Py_ssize_t list_flagged(const uint8_t* flags, Py_ssize_t width, uint16_t* columns) noexcept nogil:
    """List the flagged columns and return their number. `columns` needs room for `width` of them."""
    cdef Py_ssize_t x, k, n_found = 0
    cdef uint8_t pattern
    cdef uint16_t start[8]
    cdef uint16_t found[8]
    memset(start, 0, sizeof(start))
    for x in range(width // 8):
        pattern = pattern_of(flags + 8 * x)
        for k in range(8):
            found[k] = start[k] + PLACES[pattern][k]
            start[k] += 8
        memcpy(columns + n_found, found, sizeof(found))
        n_found += TOTALS[pattern]
    for x in range(width - width % 8, width):
        columns[n_found] = <uint16_t>x
        n_found += flags[x]
    return n_found


cdef void count_flags(const uint8_t* flags, Py_ssize_t width, index_t start, index_t* counts) noexcept nogil:
    """Write the running count of the flags, counting on from `start`."""
    cdef Py_ssize_t x
    count_eights(flags, width // 8, start, counts)
    for x in range(width - width % 8, width):
        counts[x] = (counts[x - 1] if x else start) + flags[x]


cdef vectorised count_eights(
    const uint8_t* flags, Py_ssize_t n_eights, index_t start, index_t* counts
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef uint8_t pattern
    cdef index_t found[8]
    for i in range(n_eights):
        pattern = pattern_of(flags + 8 * i)
        for k in range(8):
            found[k] = start + COUNTS[pattern][k]
        for k in range(8):
            counts[8 * i + k] = found[k]
        start += TOTALS[pattern]


cdef void replace_counts(index_t* counts, Py_ssize_t width, const index_t* table) noexcept nogil:
    """Replace running counts by their entries in a table, which has seven more than the last count needs."""
    cdef Py_ssize_t x
    replace_eights(counts, width // 8, table)
    for x in range(width - width % 8, width):
        counts[x] = table[counts[x]]


cdef vectorised replace_eights(index_t* counts, Py_ssize_t n_eights, const index_t* table) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n_eights):
        replace_eight(counts + 8 * i, table)
