from .common cimport index_t


cdef index_t number_basins(index_t* parent, index_t n_segments) noexcept nogil
