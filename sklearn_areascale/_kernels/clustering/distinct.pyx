"""The distinct rows of a table, by hashing.

Invariant: a slot holds 0, or one more than the place in `out` of a row that hashes to it or to the taken
slots just before it. If 5 and 7 both hash to slot 1, the rows 5, 7, 5 leave the slots 0, 1, 2, and in `out` 5
with weight 2 and 7 with weight 1.
"""

from cython cimport floating
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from ..common cimport check_interrupt

cdef enum:
    BATCH = 256

# 2^64 over the golden ratio: multiplying by it carries every bit into the top ones.
cdef uint64_t MIXER = 0x9E3779B97F4A7C15ULL


cdef inline uint64_t hash_row(const floating[:, :] rows, Py_ssize_t row) noexcept nogil:
    cdef uint64_t state = 0, bits = 0
    cdef double value
    cdef Py_ssize_t feature
    for feature in range(rows.shape[1]):
        # Adding zero gives -0.0 the bits of 0.0.
        value = rows[row, feature] + 0.0
        memcpy(&bits, &value, sizeof(bits))
        state ^= bits
        # Whole numbers differ only in their top bits, which a product alone would shift out.
        state = (state ^ (state >> 32)) * MIXER
    return (state ^ (state >> 32)) * MIXER


cdef inline bint is_same(const floating[:, :] rows, Py_ssize_t row, const double* other) noexcept nogil:
    cdef Py_ssize_t feature
    cdef bint same = True
    for feature in range(rows.shape[1]):
        same &= rows[row, feature] == other[feature]
    return same


def merge_rows(const floating[:, :] rows, const double[:] weights, int32_t[::1] slots, double[:, ::1] out):
    """Write each distinct row of positive weight, followed by its summed weight, in order of appearance.

    Return their number, or -1 if `out` is too short. `slots` is zeros, longer than `out`, at most 2^31.
    """
    cdef Py_ssize_t n_features = rows.shape[1], n_distinct = 0, start = 0, size, i, row, feature, slot, found
    cdef Py_ssize_t n_steps = 0
    cdef Py_ssize_t home[BATCH]
    cdef int32_t tenant[BATCH]
    with nogil:
        while start < rows.shape[0]:
            n_steps += BATCH * n_features
            if n_steps > 1 << 22:
                n_steps = 0
                check_interrupt()
            size = min(<Py_ssize_t>BATCH, rows.shape[0] - start)
            for i in range(size):
                home[i] = <Py_ssize_t>(((hash_row(rows, start + i) >> 32) * <uint64_t>slots.shape[0]) >> 32)
            # In a loop of their own, these reads wait for memory together. A filled slot never changes.
            for i in range(size):
                tenant[i] = slots[home[i]]
            for i in range(size):
                row, slot, found = start + i, home[i], tenant[i] - 1
                if weights[row] == 0:
                    continue
                if found < 0 or not is_same(rows, row, &out[found, 0]):
                    while slots[slot] and not is_same(rows, row, &out[slots[slot] - 1, 0]):
                        slot = slot + 1 if slot + 1 < slots.shape[0] else 0
                    if not slots[slot]:
                        if n_distinct == out.shape[0]:
                            with gil:
                                return -1
                        for feature in range(n_features):
                            out[n_distinct, feature] = rows[row, feature]
                        out[n_distinct, n_features] = 0
                        n_distinct += 1
                        slots[slot] = <int32_t>n_distinct
                    found = slots[slot] - 1
                out[found, n_features] += weights[row]
            start += size
    return n_distinct
