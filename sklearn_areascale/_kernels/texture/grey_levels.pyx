"""The 8-bit images whose hats the spectrum describes."""

import numpy as np

from libc.math cimport sqrt, sqrtf
from libc.stdint cimport int64_t, uint8_t

from ..common cimport check_interrupt
from ..vectors cimport vectorised
from .relief cimport N_LEVELS, PIXELS_BETWEEN_INTERRUPTS, count_levels

cdef enum:
    # Energies are summed in these fractions of a level: exactly, so in any order.
    FRACTIONS = 16


def quantise(const double[::1] values, double low, double high):
    """Spread low to high over 0 to 255, clipping. Return the levels, their mean, deviation and bulk.

    The bulk is the distance between the first and the last percentile.
    """
    cdef Py_ssize_t i, n = values.shape[0], below = 0, bulk = 0
    result = np.empty(n, np.uint8)
    cdef uint8_t[::1] levels = result
    cdef double mean = 0, variance = 0
    cdef Py_ssize_t[N_LEVELS] count
    with nogil:
        stretch(&values[0], n, low, high - low, &levels[0])
        count_levels(&levels[0], n, &count[0])
        for i in range(N_LEVELS):
            mean += <double>i * count[i]
            below += count[i]
            bulk += n // 100 < below < n - n // 100
        mean /= n
        for i in range(N_LEVELS):
            variance += (i - mean) * (i - mean) * count[i] / n
    return result, mean, sqrt(variance), bulk


cdef vectorised stretch(
    const double* value, Py_ssize_t n, double low, double span, uint8_t* level
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double scaled
    for i in range(n):
        # Just over a half: 8-bit values that would tie then round alike, whatever their dtype and unit.
        scaled = (value[i] - low) / span * 255 + 0.501
        level[i] = <uint8_t><int>min(max(scaled, 0.0), 255.0)


def high_pass(
    const uint8_t[::1] levels, const uint8_t[::1] valid, const int64_t[:, ::1] shifts, float deviation
):
    """Subtract the mean over 5 pixels. Return the result, scaled to `deviation` about 128, and its own RMS.

    The image is flat, padded with pixels that are not `valid`, and zero wherever it is not. Each row of
    `shifts` holds one axis' distances to the next pixel and the one after; 0 if that is too far for it.
    """
    cdef Py_ssize_t i, n = levels.shape[0], n_valid = count_valid(valid)
    result = np.empty(n, np.uint8)
    cdef uint8_t[::1] output = result
    cdef uint8_t* scaled = &output[0]
    cdef const uint8_t* level = &levels[0]
    cdef const uint8_t* ok = &valid[0]
    cdef float[:, ::1] work = np.empty((3, n), np.float32)
    cdef const float* mean
    cdef float* detail
    cdef int64_t energy = 0
    cdef int size
    cdef float factor
    cdef double rms

    with nogil:
        mean = local_mean(level, ok, shifts, 1, 1, work, &detail)
        for i in range(n):
            detail[i] = (level[i] - mean[i]) * ok[i]
            size = <int>(detail[i] * <float>FRACTIONS)
            energy += <unsigned int>(size * size)
        rms = sqrt(<double>energy / n_valid) / FRACTIONS
        factor = <float>(deviation / rms) if energy else 0
        for i in range(n):
            # Clipped as a float, since the factor has no bound.
            scaled[i] = <uint8_t><int>min(max(detail[i] * factor + <float>128.5, <float>1), <float>255)
    return result, rms


def gradient(const uint8_t[::1] levels, const uint8_t[::1] valid, const int64_t[:, ::1] shifts, float unit):
    """The root of the slope after a blur by (1, 2, 1), with the RMS slope at `unit`; and that RMS.

    The arguments are as for `high_pass`. A pixel stands in for any neighbour that it lacks.
    """
    cdef Py_ssize_t i, axis, step, n = levels.shape[0], n_valid = count_valid(valid)
    result = np.empty(n, np.uint8)
    cdef uint8_t[::1] output = result
    cdef uint8_t* scaled = &output[0]
    cdef const uint8_t* ok = &valid[0]
    cdef float[:, ::1] work = np.empty((3, n), np.float32)
    cdef int[::1] squares = np.zeros(n, np.intc)
    cdef int* square = &squares[0]
    cdef const float* mean
    cdef float* blurred
    cdef int64_t energy = 0
    cdef float rise, factor

    with nogil:
        mean = local_mean(&levels[0], ok, shifts, 2, 0, work, &blurred)
        for i in range(n):
            blurred[i] = <int>(mean[i] * <float>FRACTIONS)
        for axis in range(shifts.shape[0]):
            step = shifts[axis, 0]
            for i in range(step, n - step):
                rise = (blurred[i + step] - blurred[i]) * ok[i + step]
                rise = (rise + (blurred[i] - blurred[i - step]) * ok[i - step]) * ok[i]
                square[i] += <int>(rise * rise)
            if n > PIXELS_BETWEEN_INTERRUPTS:
                check_interrupt()
        for i in range(n):
            energy += square[i]
        factor = <float>(<double>n_valid / energy) if energy else 0
        for i in range(n):
            scaled[i] = <uint8_t><int>min(unit * sqrtf(sqrtf(square[i] * factor)) + <float>0.5, <float>255)
    return result, sqrt(<double>energy / n_valid) / (2 * FRACTIONS)


cdef Py_ssize_t count_valid(const uint8_t[::1] valid) noexcept nogil:
    cdef Py_ssize_t i, count = 0
    for i in range(valid.shape[0]):
        count += valid[i]
    return count


cdef float* local_mean(
    const uint8_t* level, const uint8_t* ok, const int64_t[:, ::1] shifts, float centre, float outer,
    float[:, ::1] work, float** unused,
) except NULL nogil:
    """The mean of the valid pixels under (outer, 1, centre, 1, outer) along each axis.

    It is in one of the three rows of `work`, and `unused` is set to another. The sums are whole numbers, so
    exact in any order.
    """
    cdef Py_ssize_t i, axis, n = work.shape[1]
    cdef float* total = &work[0, 0]
    cdef float* count = &work[1, 0]
    cdef float* spare = &work[2, 0]
    for i in range(n):
        total[i] = level[i]
        count[i] = ok[i]
    for axis in range(shifts.shape[0]):
        sum_along(total, spare, n, shifts[axis, 0], shifts[axis, 1], centre, outer)
        sum_along(count, total, n, shifts[axis, 0], shifts[axis, 1], centre, outer)
        total, count, spare = spare, total, count
        if n > PIXELS_BETWEEN_INTERRUPTS:
            check_interrupt()
    for i in range(n):
        total[i] /= count[i] + (1 - ok[i])
    unused[0] = spare
    return total


cdef vectorised sum_along(
    const float* values, float* sums, Py_ssize_t n, Py_ssize_t near, Py_ssize_t far, float centre, float outer
) noexcept nogil:
    cdef Py_ssize_t i, margin = max(near, far)
    outer *= far > 0
    for i in range(margin):
        sums[i] = sums[n - 1 - i] = 0
    for i in range(margin, n - margin):
        sums[i] = (
            centre * values[i]
            + (values[i - near] + values[i + near])
            + outer * (values[i - far] + values[i + far])
        )
