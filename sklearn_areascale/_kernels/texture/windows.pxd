from .relief cimport Relief


cdef Py_ssize_t count_attributes(Py_ssize_t ndim) noexcept nogil
cdef void pool_bins(
    const Relief* relief, const double* windows, Py_ssize_t n_windows, double* attributes
) noexcept nogil
