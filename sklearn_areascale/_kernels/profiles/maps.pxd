cdef enum:
    # The pixels of a tile, and the floats from one column to the next. Readers may write into the gap.
    TILE = 64
    PITCH = TILE + 8
    # The widths of maps that are added to rows are multiples of this.
    CHUNK = 48


cdef class Reader:
    cdef readonly Py_ssize_t width
    # Those of the map's columns that `read` writes.
    cdef const Py_ssize_t[::1] columns
    # The reader whose columns come next in a tile, or None.
    cdef Reader following

    cdef void read(self, Py_ssize_t start, Py_ssize_t n, float* tile) noexcept nogil
    cdef void add(self, Py_ssize_t start, Py_ssize_t n, float* rows) noexcept nogil
    cdef void read_all(self, Py_ssize_t start, Py_ssize_t n, float* tile) noexcept nogil
    cdef void add_all(self, Py_ssize_t start, Py_ssize_t n, float* rows) noexcept nogil


cdef Reader chain(list readers)
cdef float[::1] aligned_empty(Py_ssize_t size)
cdef float[::1] aligned_zeros(Py_ssize_t size)
cdef void take(const float* values, Py_ssize_t first, const Py_ssize_t* pixels, Py_ssize_t n,
               float* column) noexcept nogil
