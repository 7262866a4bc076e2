"""Bring the columns of a table to a common, bounded scale in one pass."""

from .softsign cimport softsign


def squash(const float[:, ::1] rows, const float[::1] centre, const float[::1] reach, float[:, ::1] out):
    """Write `d / (reach + |d|)`, where d is the distance from `centre`. Infinity and NaN give NaN."""
    cdef Py_ssize_t i, k, width = rows.shape[1]
    cdef const float* row
    cdef const float* centres = &centre[0]
    cdef const float* reaches = &reach[0]
    cdef float* result
    with nogil:
        for i in range(rows.shape[0]):
            row, result = &rows[i, 0], &out[i, 0]
            for k in range(width):
                result[k] = softsign(row[k], centres[k], reaches[k])
