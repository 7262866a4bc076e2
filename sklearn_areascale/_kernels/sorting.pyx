"""A stable radix sort that carries an item with each key."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from .common cimport key_t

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
    cdef Py_ssize_t cursor[N_BUCKETS]
    cdef Py_ssize_t i, bucket, count, at = 0, end
    cdef uint64_t mask = (<uint64_t>1 << width) - 1
    cdef key_t key

    memset(cursor, 0, (mask + 1) * sizeof(Py_ssize_t))
    for i in range(n):
        cursor[(keys[i] >> shift) & mask] += 1
    for bucket in range(<Py_ssize_t>mask, -1, -1):
        count = cursor[bucket]
        cursor[bucket] = at
        at += count

    if not only_digit:
        for i in range(n):
            key = keys[i]
            bucket = (key >> shift) & mask
            at = cursor[bucket]
            cursor[bucket] = at + 1
            to_keys[at] = key
            to_items[at] = items[i]
        return

    # Each bucket holds one key, which is quicker to fill in than to scatter.
    for i in range(n):
        bucket = (keys[i] >> shift) & mask
        at = cursor[bucket]
        cursor[bucket] = at + 1
        to_items[at] = items[i]
    at = 0
    for bucket in range(<Py_ssize_t>mask, -1, -1):
        key = <key_t>((keys[0] & ~(mask << shift)) | (<uint64_t>bucket << shift))
        end = cursor[bucket]
        for i in range(at, end):
            to_keys[i] = key
        at = end
