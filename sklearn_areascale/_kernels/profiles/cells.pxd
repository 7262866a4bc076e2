from .maps cimport Reader


cdef struct Line:
    # The cells along the last axis, blended for one line of pixels; and that line's first pixel and length.
    const float* cells
    Py_ssize_t n_cells, width, shift, start, length
    # How far the pixels between two cells' centres are on from the first to the second.
    const float* fractions


cdef class Cells(Reader):
    cdef const float[:, ::1] cells
    cdef const Py_ssize_t[::1] shape, shifts, pixels
    cdef Line line
    # The lines of cells that the line of pixels lies between, with their weights.
    cdef Py_ssize_t[::1] corners
    cdef float[::1] weights, blended, fractions

    cdef set_grid(self, shape, shifts, pixels, Py_ssize_t width)
    cdef const float* cell_line(self, Py_ssize_t index) noexcept nogil
    cdef Py_ssize_t go_to_line(self, const Py_ssize_t* pixels, Py_ssize_t n) noexcept nogil
    cdef void blend_line(self, Py_ssize_t line) noexcept nogil
