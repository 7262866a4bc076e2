cdef class Forest:
    cdef const int[:, ::1] columns
    cdef const float[:, ::1] thresholds
    cdef const float[:, :, ::1] leaves
    # The length of a row of scores, which is padded.
    cdef Py_ssize_t width

    cdef void score(self, const float* tile, float* scores) noexcept nogil
