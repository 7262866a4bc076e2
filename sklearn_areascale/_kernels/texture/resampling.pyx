"""Affine maps of a plane by linear or cubic B-spline interpolation, with the plane mirrored at its borders.

This is SciPy's `affine_transform` with mode="mirror", in single precision and for two axes only.

Example: the row 0 4 8 goes on as ... 8 4 0 4 8 4 0 ..., so its linear interpolation at -0.25 is 1.
"""

import numpy as np

from libc.math cimport sqrt
from libc.stdlib cimport llabs

from ..vectors cimport vectorised

cdef enum:
    # The spline's filter falls below the precision of a float within this many pixels.
    HORIZON = 16
    # The pixels whose places and weights are found at once.
    RUN = 64

cdef struct Taps:
    # Along one axis, for each pixel of a run: the first sample that it depends on, and their weights.
    int start[RUN]
    float weights[4][RUN]


def spline_coefficients(const float[:, :] plane):
    """The coefficients of the cubic B-spline through the pixels. Both sides must be longer than 1."""
    cdef Py_ssize_t height = plane.shape[0], width = plane.shape[1]
    result = np.empty((height, width), np.float32)
    cdef float[:, ::1] coefficients = result, turned = np.empty((width, height), np.float32)
    cdef Py_ssize_t row, column
    with nogil:
        for column in range(width):
            for row in range(height):
                turned[column, row] = plane[row, column]
        filter_columns(&turned[0, 0], width, height)
        for row in range(height):
            for column in range(width):
                coefficients[row, column] = turned[column, row]
        filter_columns(&coefficients[0, 0], height, width)
    return result


cdef vectorised filter_columns(float* values, Py_ssize_t height, Py_ssize_t width) noexcept nogil:
    """Unser's recursive filter, down and then up, on all columns at once."""
    cdef float pole = sqrt(3) - 2, power = 1
    cdef float* line
    cdef float* other
    cdef Py_ssize_t row, i
    # The first row starts from the mirror image above it. Where that comes back to it, the series repeats.
    for row in range(1, min(2 * height - 2, <Py_ssize_t>HORIZON)):
        power *= pole
        other = values + mirrored(row, height) * width
        for i in range(width):
            values[i] += power * other[i]
    for i in range(width):
        values[i] *= 6 / (1 - power * pole)
    for row in range(1, height):
        line = values + row * width
        for i in range(width):
            line[i] = 6 * line[i] + pole * line[i - width]
    line = values + (height - 1) * width
    for i in range(width):
        line[i] = pole / (pole * pole - 1) * (line[i] + pole * line[i - width])
    for row in range(height - 2, -1, -1):
        line = values + row * width
        for i in range(width):
            line[i] = pole * (line[i + width] - line[i])


cdef inline Py_ssize_t mirrored(Py_ssize_t index, Py_ssize_t length) noexcept nogil:
    index = llabs(index)
    if index >= 2 * length - 2:
        index %= 2 * length - 2
    return min(index, 2 * length - 2 - index)


def resample(
    const float[:, ::1] plane,
    const double[:, ::1] matrix,
    const double[::1] corner,
    bint is_cubic,
    float[:, ::1] result,
):
    """Fill each pixel p of `result` with the value at `matrix @ p + corner`.

    If `is_cubic`, the plane holds the spline's coefficients. Both of its sides must be longer than 1.
    """
    cdef Py_ssize_t height = plane.shape[0], width = plane.shape[1], row, run, first, n, axis
    cdef Taps[2] taps
    with nogil:
        for row in range(result.shape[0]):
            for run in range((result.shape[1] + RUN - 1) // RUN):
                first = run * RUN
                n = min(result.shape[1] - first, <Py_ssize_t>RUN)
                for axis in range(2):
                    place(
                        corner[axis] + matrix[axis, 0] * row + matrix[axis, 1] * first, matrix[axis, 1], n,
                        is_cubic, &taps[axis],
                    )
                if is_cubic:
                    interpolate(&plane[0, 0], height, width, &taps[0], 4, n, &result[row, first])
                else:
                    interpolate(&plane[0, 0], height, width, &taps[0], 2, n, &result[row, first])


cdef vectorised place(double origin, double step, int n, bint is_cubic, Taps* taps) noexcept nogil:
    """The taps of n positions along one axis."""
    cdef int i, whole
    cdef double position
    cdef float after, before
    for i in range(n):
        position = origin + step * i
        whole = <int>position - (position < 0)
        after = position - whole
        before = 1 - after
        taps.start[i] = whole - is_cubic
        taps.weights[0][i], taps.weights[1][i] = before, after
    for i in range(n if is_cubic else 0):
        before, after = taps.weights[0][i], taps.weights[1][i]
        taps.weights[0][i] = before * before * before * <float>(1 / 6.0)
        taps.weights[1][i] = after * after * (after * <float>0.5 - 1) + <float>(2 / 3.0)
        taps.weights[2][i] = before * before * (before * <float>0.5 - 1) + <float>(2 / 3.0)
        taps.weights[3][i] = after * after * after * <float>(1 / 6.0)


cdef inline void interpolate(
    const float* plane, Py_ssize_t height, Py_ssize_t width, const Taps* taps, Py_ssize_t n_taps,
    Py_ssize_t n, float* result,
) noexcept nogil:
    cdef Py_ssize_t i, a, top, left
    cdef Py_ssize_t[4] rows, columns
    for i in range(n):
        top, left = taps[0].start[i], taps[1].start[i]
        if 0 <= top <= height - n_taps and 0 <= left <= width - n_taps:
            for a in range(n_taps):
                rows[a], columns[a] = (top + a) * width, left + a
            result[i] = weigh(plane, &rows[0], &columns[0], taps, n_taps, i)
        else:
            for a in range(n_taps):
                rows[a], columns[a] = mirrored(top + a, height) * width, mirrored(left + a, width)
            result[i] = weigh(plane, &rows[0], &columns[0], taps, n_taps, i)


cdef inline float weigh(
    const float* plane, const Py_ssize_t* rows, const Py_ssize_t* columns, const Taps* taps,
    Py_ssize_t n_taps, Py_ssize_t i,
) noexcept nogil:
    cdef float[4] down
    cdef Py_ssize_t a, b
    for b in range(n_taps):
        down[b] = taps[0].weights[0][i] * plane[rows[0] + columns[b]]
    for a in range(1, n_taps):
        for b in range(n_taps):
            down[b] += taps[0].weights[a][i] * plane[rows[a] + columns[b]]
    for b in range(n_taps):
        down[b] *= taps[1].weights[b][i]
    return down[0] + down[1] + (down[2] + down[3]) if n_taps == 4 else down[0] + down[1]
