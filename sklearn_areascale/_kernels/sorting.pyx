"""A stable radix sort that carries an item with each key."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from .common cimport index_t, key_t, prefetch

# An index, or a pair of them.
ctypedef fused item_t:
    int32_t
    int64_t

cdef enum:
    # Enough buckets to sort 32 bits in three passes, and few enough for their cursors to stay in cache.
    DIGIT_BITS = 11
    N_BUCKETS = 2048


def sort_descending(const key_t[::1] keys, const item_t[::1] items):
    """New arrays (keys, items), from the highest key to the lowest."""
    cdef Py_ssize_t n = keys.shape[0]
    cdef uint64_t varying = 0
    cdef int low = 0, n_bits = 0, n_passes, width, digit
    cdef key_t[::1] to_keys
    cdef item_t[::1] to_items

    if n:
        with nogil:
            varying = varying_bits(&keys[0], n)
    if varying == 0:
        return np.array(keys), np.array(items)
    while not (varying >> low) & 1:
        low += 1
    while low + n_bits < 64 and varying >> (low + n_bits):
        n_bits += 1
    n_passes = (n_bits + DIGIT_BITS - 1) // DIGIT_BITS
    width = (n_bits + n_passes - 1) // n_passes

    key_type, item_type = f"u{sizeof(key_t)}", f"i{sizeof(item_t)}"
    buffers = [(np.empty(n, key_type), np.empty(n, item_type)) for _ in range(min(n_passes, 2))]
    for digit in range(n_passes):
        to_keys, to_items = buffers[digit % 2]
        with nogil:
            sort_digit(&keys[0], &items[0], &to_keys[0], &to_items[0], n, low + digit * width, width,
                       n_passes == 1)
        PyErr_CheckSignals()
        keys, items = to_keys, to_items
    return buffers[(n_passes - 1) % 2]


cdef uint64_t varying_bits(const key_t* keys, Py_ssize_t n) noexcept nogil:
    cdef key_t varying = 0
    cdef Py_ssize_t i
    for i in range(n):
        varying |= keys[i] ^ keys[0]
    return varying


cdef void sort_digit(
    const key_t* keys, const item_t* items, key_t* to_keys, item_t* to_items,
    Py_ssize_t n, int shift, int width, bint only_digit,
) noexcept nogil:
    # Neighbouring pixels are often equal, so each would wait for the last one's count or cursor. Four
    # tables of counts, and cursors that are read in pairs, overlap those waits.
    # The spare slots keep equal buckets of the tables from lying a whole number of pages apart.
    cdef Py_ssize_t counts[4][N_BUCKETS + 72]
    cdef Py_ssize_t* cursor = counts[0]
    cdef Py_ssize_t i, k, a, b, bucket, other, count, at = 0
    cdef key_t mask = <key_t>((1 << width) - 1), key
    if sizeof(key_t) == 1:
        shift, mask = 0, 255

    for k in range(4):
        memset(counts[k], 0, (<size_t>mask + 1) * sizeof(Py_ssize_t))
    for i in range(n // 4):
        for k in range(4):
            counts[k][(keys[4 * i + k] >> shift) & mask] += 1
    for i in range(n - n % 4, n):
        counts[0][(keys[i] >> shift) & mask] += 1
    for bucket in range(<Py_ssize_t>mask, -1, -1):
        count = counts[0][bucket] + counts[1][bucket] + counts[2][bucket] + counts[3][bucket]
        cursor[bucket] = at
        if only_digit:
            # The bucket holds one key, which is quicker to fill in than to deal out.
            key = <key_t>((keys[0] & ~(<uint64_t>mask << shift)) | (<uint64_t>bucket << shift))
            for i in range(at, at + count):
                to_keys[i] = key
        at += count

    for i in range(0, n - 1, 2):
        bucket, other = (keys[i] >> shift) & mask, (keys[i + 1] >> shift) & mask
        a, b = cursor[bucket], cursor[other] + (bucket == other)
        cursor[bucket] = a + 1
        cursor[other] = b + 1
        to_items[a], to_items[b] = items[i], items[i + 1]
        if only_digit:
            prefetch(to_items + a, 64)
            prefetch(to_items + b, 64)
        else:
            to_keys[a], to_keys[b] = keys[i], keys[i + 1]
    if n % 2:
        b = cursor[(keys[n - 1] >> shift) & mask]
        to_keys[b], to_items[b] = keys[n - 1], items[n - 1]


def number_in_order(const index_t[::1] order, const unsigned char[::1] counts):
    """For each item, how many of those that count come before it in `order`."""
    cdef index_t[::1] number = np.empty(order.shape[0], np.int32)
    cdef index_t n_before = 0
    cdef Py_ssize_t i
    with nogil:
        for i in range(order.shape[0]):
            number[order[i]] = n_before
            n_before += counts[order[i]]
    return number.base
