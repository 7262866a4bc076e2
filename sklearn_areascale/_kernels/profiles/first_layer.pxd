cdef class Inputs:
    cdef Py_ssize_t n_columns, n_hidden
    cdef const Py_ssize_t[::1] columns
    cdef const float[::1] centre, reach
    cdef float[::1] weights, squashed

    cdef void apply(self, const float* tile, Py_ssize_t n, float* hidden) noexcept nogil
    cdef void apply_to_four(self, const float** rows, float* hidden) noexcept nogil
