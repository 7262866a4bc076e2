from libc.stdint cimport uint8_t

from .common cimport index_t, key_t


cdef struct Forest:
    index_t* parent
    index_t n_segments
    # The two ends of each link, side by side.
    index_t* ends
    Py_ssize_t n_links
    bint flat


cdef void cut_row(
    Forest* shared, const key_t* f, const key_t* before, const key_t* after, const uint8_t* ok,
    Py_ssize_t width, index_t* label, key_t* summit, key_t* levels, uint8_t* rises, uint8_t* flags,
    index_t* columns,
) noexcept nogil
cdef void flag_straight(
    const key_t* f, const key_t* g, const uint8_t* f_ok, const uint8_t* g_ok, Py_ssize_t width,
    key_t* heights, uint8_t* flags,
) noexcept nogil
cdef void flag_diagonal(
    const key_t* f, const key_t* g, const uint8_t* f_ok, const uint8_t* g_ok, Py_ssize_t width, int shift,
    key_t* heights, uint8_t* flags,
) noexcept nogil
cdef void flag_changes(
    const key_t* f, const key_t* g, const uint8_t* f_ok, const uint8_t* g_ok, Py_ssize_t width, int shift,
    key_t* heights, uint8_t* flags,
) noexcept nogil
cdef void link_rows(
    Forest* shared, const index_t* label, const index_t* other_label, int shift, const index_t* columns,
    Py_ssize_t n_columns, const key_t* heights, const key_t* summit, key_t* levels,
) noexcept nogil
cdef index_t number_hills(index_t* parent, index_t n_segments, index_t* scratch) noexcept nogil
cdef void relabel(index_t* label, Py_ssize_t n, const index_t* new_label) noexcept nogil
cdef void drop_inner_links(Forest* forest, key_t* levels) noexcept nogil
