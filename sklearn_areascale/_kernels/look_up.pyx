"""`numpy.take`, without its conversion of the indices to 64 bits and its checks on each."""

from .common cimport index_t, key_t


def look_up(const key_t[::1] table, Py_ssize_t offset, const index_t[::1] indices, key_t[::1] out):
    """Write `table[offset + indices]` to `out`, which may be `indices` itself."""
    if indices.shape[0]:
        with nogil:
            gather(&table[0] + offset, &indices[0], &out[0], indices.shape[0])


cdef void gather(const key_t* table, const index_t* indices, key_t* out, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = table[indices[i]]
