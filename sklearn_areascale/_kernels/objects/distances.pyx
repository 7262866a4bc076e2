"""The Euclidean distance to a mask's background, and a watershed by a bucket queue."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint16_t

from ..common cimport check_interrupt, index_t

cdef enum:
    PIXELS_BETWEEN_INTERRUPTS = 1048576


def square_first_axis(const uint8_t[:, ::1] inside, float side):
    """The squared distance along the first axis to a pixel that is not inside, or infinity."""
    cdef Py_ssize_t n = inside.shape[0], width = inside.shape[1], row, i
    cdef float[:, ::1] out = np.empty((n, width), np.float32)
    # The steps from the nearest such pixel in the rows that have been read.
    cdef float[::1] since = np.full(width, np.inf, np.float32), until = since.base.copy()
    with nogil:
        for row in range(n):
            for i in range(width):
                out[row, i] = since[i] = count_on(since[i], inside[row, i])
        for row in range(n - 1, -1, -1):
            for i in range(width):
                until[i] = count_on(until[i], inside[row, i])
                out[row, i] = side * min(out[row, i], until[i])
                out[row, i] *= out[row, i]
    return out.base


cdef inline float count_on(float steps, uint8_t is_inside) noexcept nogil:
    return steps + 1 if is_inside else 0


def spread_squares(float[:, :, ::1] squares, double side):
    """Replace each value by the least, along the middle axis, of a value plus the squared distance to it.

    Once for each axis after the first, that completes the squared distances to the background. The
    least is the lower envelope of parabolas, after Felzenszwalb and Huttenlocher; no parabola matters beyond
    a 0, so each run between two is taken alone.
    """
    cdef Py_ssize_t n = squares.shape[1], stride = squares.shape[2], slab, column, start, stop
    cdef double[:, ::1] envelope = np.empty((3, n + 1))
    cdef float* line
    with nogil:
        for slab in range(squares.shape[0]):
            for column in range(stride):
                if (slab * stride + column) * n % PIXELS_BETWEEN_INTERRUPTS < n:
                    check_interrupt()
                line, stop = &squares[slab, 0, column], 0
                while stop < n:
                    start = stop
                    while stop < n and line[stop * stride] > 0:
                        stop += 1
                    if stop > start:
                        start = max(start - 1, 0)
                        lower_run(line + start * stride, min(stop + 1, n) - start, stride, side * side,
                                  &envelope[0, 0], &envelope[1, 0], &envelope[2, 0])
                    stop += 1


cdef void lower_run(float* run, Py_ssize_t n, Py_ssize_t stride, double scale, double* centre, double* height,
                    double* since) noexcept nogil:
    """Each parabola of the envelope has a centre and a height there, and is the lowest `since` some place."""
    cdef Py_ssize_t i, k = -1
    cdef double own, crossing
    for i in range(n):
        own, crossing = run[i * stride] / scale, -INFINITY
        if own == INFINITY:
            continue
        while k >= 0:
            crossing = ((own - height[k]) / (i - centre[k]) + i + centre[k]) / 2
            if crossing > since[k]:
                break
            k -= 1
        k += 1
        centre[k], height[k], since[k] = <double>i, own, crossing
    for i in range(n - 1 if k >= 0 else -1, -1, -1):
        while since[k] > i:
            k -= 1
        run[i * stride] = <float>(scale * (height[k] + (i - centre[k]) * (i - centre[k])))


def flood(index_t[::1] labels, const uint16_t[::1] levels, const Py_ssize_t[::1] neighbours):
    """Spread the labels above 0 over the pixels labelled 0, from the highest level down, in place.

    The arrays are padded, with labels of -1. A pixel takes the label that first comes next to it, and passes
    it on at its own level, or at once if that is higher. Pixels of one level go in the order they came.
    """
    cdef Py_ssize_t top = np.max(levels), level, own, i, j, n_done = 0
    # A queue for each level, as a list through `following`. Its last slots are the queues' heads.
    cdef index_t[::1] following = np.empty(labels.shape[0] + top + 1, np.int32)
    cdef Py_ssize_t[::1] last = np.arange(labels.shape[0], following.shape[0])
    cdef Py_ssize_t pixel
    with nogil:
        for i in range(labels.shape[0]):
            if labels[i] > 0:
                following[last[levels[i]]], last[levels[i]] = <index_t>i, i
        for level in range(top, -1, -1):
            pixel = labels.shape[0] + level
            while pixel != last[level]:
                pixel, n_done = following[pixel], n_done + 1
                if n_done % PIXELS_BETWEEN_INTERRUPTS == 0:
                    check_interrupt()
                for j in range(neighbours.shape[0]):
                    i = pixel + neighbours[j]
                    if labels[i] == 0:
                        labels[i], own = labels[pixel], min(levels[i], level)
                        following[last[own]], last[own] = <index_t>i, i
