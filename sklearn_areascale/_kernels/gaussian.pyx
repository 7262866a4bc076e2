"""A symmetric filter along one axis, in place. It sums doubles in SciPy's order, for the same bits."""

import numpy as np

from cython cimport floating
from libc.string cimport memcpy, memset

from .common cimport check_interrupt
from .vectors cimport vectorised

cdef enum:
    # The values that stay in the first cache while every weight is applied to them.
    BLOCK = 512
    # The lines that are filtered together.
    STRIP = 128


def filter_lines(floating[:, :, ::1] array, const double[::1] weights, const Py_ssize_t[::1] padding):
    """Filter along the middle axis. `weights` runs from the centre outwards.

    `padding` lists the indices of the values before a line and then of those after it; -1 stands for a zero.
    With weights [2, 1] and padding [0, -1], the line 1 2 3 becomes 5 8 8.
    """
    cdef Py_ssize_t radius = weights.shape[0] - 1, length = array.shape[1], width = array.shape[2]
    cdef Py_ssize_t a, strip, n, j, at, block, work = 0
    cdef floating[::1] memory = np.empty((length + 2 * radius) * min(width, STRIP), array.base.dtype)
    cdef floating* padded = &memory[0]
    cdef floating* lines
    with nogil:
        for a in range(array.shape[0]):
            for strip in range((width + STRIP - 1) // STRIP):
                lines, n = &array[a, 0, strip * STRIP], min(width - strip * STRIP, <Py_ssize_t>STRIP)
                for j in range(2 * radius):
                    at = j if j < radius else j + length
                    if padding[j] < 0:
                        memset(padded + at * n, 0, n * sizeof(floating))
                    else:
                        memcpy(padded + at * n, lines + padding[j] * width, n * sizeof(floating))
                if n == width:
                    memcpy(padded + radius * n, lines, length * n * sizeof(floating))
                    for block in range((length * n + BLOCK - 1) // BLOCK):
                        at = block * BLOCK
                        filter_block(padded + radius * n + at, min(length * n - at, <Py_ssize_t>BLOCK), n,
                                     &weights[0], radius, lines + at)
                else:
                    for j in range(length):
                        memcpy(padded + (radius + j) * n, lines + j * width, n * sizeof(floating))
                    for j in range(length):
                        filter_block(padded + (radius + j) * n, n, n, &weights[0], radius, lines + j * width)
                work += length * n * radius
                if work > 1 << 26:
                    work = check_interrupt()


cdef vectorised filter_block(const floating* centre, Py_ssize_t n, Py_ssize_t stride, const double* weights,
                             Py_ssize_t radius, floating* out) noexcept nogil:
    cdef double sums[BLOCK]
    cdef Py_ssize_t i, step
    for i in range(n):
        sums[i] = centre[i] * weights[0]
    for step in range(radius, 0, -1):
        for i in range(n):
            sums[i] += (<double>centre[i - step * stride] + <double>centre[i + step * stride]) * weights[step]
    for i in range(n):
        out[i] = <floating>sums[i]
