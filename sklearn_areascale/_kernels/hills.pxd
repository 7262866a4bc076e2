from .common cimport index_t


cdef index_t number_hills(index_t* parent, index_t n_segments, index_t* scratch) noexcept nogil
