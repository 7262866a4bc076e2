"""The 8-bit images whose hats the spectrum describes."""

import numpy as np

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int64_t, uint8_t

cdef enum:
    # The high-pass image's energy is summed in these fractions of a level: exactly, so in any order.
    FRACTIONS = 16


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
    cdef double span = high - low, mean = 0, variance = 0, scaled
    cdef Py_ssize_t[256] count = [0] * 256
    with nogil:
        for i in range(n):
            # Just over a half: 8-bit values that would tie then round alike, whatever their dtype and unit.
            scaled = (value[i] - low) / span * 255 + 0.501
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


def high_pass(
    const uint8_t[::1] levels, const uint8_t[::1] valid, const int64_t[:, ::1] shifts, float deviation
):
    """Subtract the local mean. Return the result, scaled to `deviation` about 128, and its unscaled RMS.

    The image is flat, padded with pixels that are not `valid`, and zero wherever it is not. Each row of
    `shifts` holds one axis' distances to the next pixel and the one after; 0 if that is too far for it.
    """
    cdef Py_ssize_t i, axis, n = levels.shape[0], n_valid = 0
    result = np.empty(n, np.uint8)
    cdef uint8_t[::1] output = result
    cdef uint8_t* detail = &output[0]
    cdef const uint8_t* level = &levels[0]
    cdef const uint8_t* ok = &valid[0]
    # Sums of whole numbers, so exact in any order.
    cdef float[:, ::1] work = np.empty((3, n), np.float32)
    cdef float* total = &work[0, 0]
    cdef float* count = &work[1, 0]
    cdef float* spare = &work[2, 0]
    cdef int64_t energy = 0
    cdef int size
    cdef float gain
    cdef double rms

    with nogil:
        for i in range(n):
            total[i] = level[i]
            count[i] = ok[i]
            n_valid += ok[i]
        for axis in range(shifts.shape[0]):
            sum_along(total, spare, n, shifts[axis, 0], shifts[axis, 1])
            sum_along(count, total, n, shifts[axis, 0], shifts[axis, 1])
            total, count, spare = spare, total, count
        for i in range(n):
            total[i] = (level[i] - total[i] / (count[i] + (1 - ok[i]))) * ok[i]
            size = <int>(total[i] * <float>FRACTIONS)
            energy += <unsigned int>(size * size)
        rms = sqrt(<double>energy / n_valid) / FRACTIONS
        gain = <float>(deviation / rms) if energy else 0
        for i in range(n):
            # Clipped as a float, since the gain has no bound.
            detail[i] = <uint8_t><int>min(max(total[i] * gain + <float>128.5, <float>1), <float>255)
    return result, rms


cdef void sum_along(
    const float* values, float* sums, Py_ssize_t n, Py_ssize_t near, Py_ssize_t far
) noexcept nogil:
    cdef Py_ssize_t i, margin = max(near, far)
    cdef float has_far = far > 0
    for i in range(margin):
        sums[i] = sums[n - 1 - i] = 0
    for i in range(margin, n - margin):
        sums[i] = (
            values[i] + (values[i - near] + values[i + near]) + has_far * (values[i - far] + values[i + far])
        )
