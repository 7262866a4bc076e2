"""The 8-bit images whose trees the hat spectrum describes. Arrays are flat, and `valid` may be None."""

import numpy as np

from libc.math cimport INFINITY, fabsf, sqrt
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

cdef enum:
    # The high-pass image subtracts the mean of a box that reaches this far along each axis.
    RADIUS = 2
    # It is held in these fractions of a grey level, and then given this many levels for each deviation.
    FRACTIONS = 16
    LEVELS_PER_DEVIATION = 40


def value_range(const double[::1] values):
    """The least and the greatest value."""
    cdef double low = INFINITY, high = -INFINITY
    cdef Py_ssize_t i
    with nogil:
        for i in range(values.shape[0]):
            low = min(low, values[i])
            high = max(high, values[i])
    return low, high


def quantise(const double[::1] values, double low, double high):
    """Spread low to high over 0 to 255, clipping. Return the levels, their mean, deviation and bulk.

    The bulk is the distance between the first and the last percentile.
    """
    cdef Py_ssize_t i, n = values.shape[0], below = 0, bulk = 0
    result = np.empty(n, np.uint8)
    cdef uint8_t[::1] levels = result
    cdef const double* value = &values[0]
    cdef uint8_t* level = &levels[0]
    cdef double scale = 255 / (high - low), mean = 0, variance = 0, scaled
    cdef Py_ssize_t[256] count = [0] * 256
    with nogil:
        for i in range(n):
            # Just over a half: 8-bit values that would tie then round alike, whatever their dtype and unit.
            scaled = (value[i] - low) * scale + 0.501
            level[i] = <uint8_t><int>min(max(scaled, 0.0), 255.0)
        for i in range(n):
            count[level[i]] += 1
        for i in range(256):
            mean += <double>i * count[i]
            below += count[i]
            bulk += n // 100 < below < n - n // 100
        mean /= n
        for i in range(256):
            variance += (i - mean) * (i - mean) * count[i] / n
    return result, mean, sqrt(variance), bulk


def high_pass(const uint8_t[::1] levels, const uint8_t[::1] valid, const int64_t[::1] shape):
    """Return how far each pixel is from its local mean, whether it is below, and the RMS distance.

    Where two neighbours lie on opposite sides, the nearer is set to zero. Peaks and pits then never touch,
    so one max-tree holds both. Distances are in units of the RMS over `LEVELS_PER_DEVIATION`.
    """
    cdef Py_ssize_t i, n = levels.shape[0], n_valid = n
    result = np.empty((2, n), np.uint8)
    cdef uint8_t[:, ::1] output = result
    cdef uint8_t* distance = &output[0, 0]
    cdef uint8_t* below = &output[1, 0]
    cdef const uint8_t* level = &levels[0]
    # Sums of whole numbers, so exact in any order.
    cdef float[:, ::1] work = np.empty((3, n), np.float32)
    cdef float* total = &work[0, 0]
    cdef float* count = &work[1, 0]
    cdef int64_t energy = 0
    cdef float difference, gain
    cdef double deviation

    with nogil:
        for i in range(n):
            total[i] = level[i]
            count[i] = 1
        if valid is not None:
            for i in range(n):
                total[i] *= valid[i]
                count[i] = valid[i]
                n_valid -= 1 - valid[i]
        sum_boxes(total, &work[2, 0], n, shape)
        sum_boxes(count, &work[2, 0], n, shape)
        if valid is not None:
            for i in range(n):
                if not valid[i]:
                    total[i], count[i] = level[i], 1
        for i in range(n):
            difference = (level[i] - total[i] / count[i]) * <float>FRACTIONS
            below[i] = difference < 0
            total[i] = <int>(fabsf(difference) + <float>0.5)
        for i in range(n):
            energy += <int>total[i] * <int>total[i]
        deviation = sqrt(<double>energy / n_valid)
        gain = <float>(LEVELS_PER_DEVIATION / deviation) if energy else 0
        for i in range(n):
            distance[i] = <uint8_t>min(<int>(total[i] * gain + <float>0.5), 255)
        part_signs(distance, below, <uint8_t*>count, n, shape)
    return result[0], result[1], deviation / FRACTIONS


cdef void sum_boxes(float* values, float* scratch, Py_ssize_t n, const int64_t[::1] shape) noexcept nogil:
    cdef Py_ssize_t axis, block = n, stride, start, step, shift, i
    for axis in range(shape.shape[0]):
        stride = block // shape[axis]
        memcpy(scratch, values, n * sizeof(float))
        for start in range(n // block):
            for step in range(1, RADIUS + 1):
                shift = step * stride
                for i in range(start * block + shift, (start + 1) * block):
                    values[i] += scratch[i - shift]
                for i in range(start * block + shift, (start + 1) * block):
                    values[i - shift] += scratch[i]
        block = stride


cdef void part_signs(
    uint8_t* distance, const uint8_t* below, uint8_t* before, Py_ssize_t n, const int64_t[::1] shape
) noexcept nogil:
    cdef Py_ssize_t axis, block = n, stride, start, i, j
    memcpy(before, distance, n)
    for axis in range(shape.shape[0]):
        stride = block // shape[axis]
        for start in range(n // block):
            for i in range(start * block + stride, (start + 1) * block):
                j = i - stride
                distance[i] &= -<uint8_t>((below[i] == below[j]) | (before[i] > before[j]))
            for i in range(start * block + stride, (start + 1) * block):
                j = i - stride
                distance[j] &= -<uint8_t>((below[i] == below[j]) | (before[j] > before[i]))
        block = stride
