from libc.stdint cimport uint8_t, uint16_t

from .common cimport index_t


cdef Py_ssize_t list_flagged(const uint8_t* flags, Py_ssize_t width, uint16_t* columns) noexcept nogil
cdef void count_flags(const uint8_t* flags, Py_ssize_t width, index_t start, index_t* counts) noexcept nogil
cdef void replace_counts(index_t* counts, Py_ssize_t width, const index_t* table) noexcept nogil
