"""The 8-bit images whose hats the spectrum describes."""

import numpy as np

from libc.math cimport sqrt, sqrtf
from libc.stdint cimport int64_t, uint8_t, uint16_t
from libc.string cimport memset

from ..vectors cimport vectorised
from .relief cimport N_LEVELS, check_if_large, count_levels

ctypedef fused value_t:
    uint8_t
    uint16_t
    float
    double

cdef enum:
    # Energies are summed in these fractions of a level: exactly, so in any order.
    FRACTIONS = 16
    LANES = 32


def quantise(const value_t[::1] values, double least, double greatest):
    """Clip to these limits, and spread the range over 0 to 255.

    Return the levels, the range's two ends, and the levels' mean, deviation and bulk: the distance between
    the first and the last percentile. If the range is one value, only its ends mean anything.
    """
    cdef Py_ssize_t i, n = values.shape[0], below = 0, bulk = 0
    result = np.empty(n, np.uint8)
    cdef uint8_t[::1] levels = result
    cdef double mean = 0, variance = 0, low, high
    cdef Py_ssize_t[N_LEVELS] count
    with nogil:
        find_range(&values[0], n, &low, &high)
        low, high = max(low, least), min(high, greatest)
        stretch(&values[0], n, low, high - low if low < high else 1, &levels[0])
        count_levels(&levels[0], n, &count[0])
        for i in range(N_LEVELS):
            mean += <double>i * count[i]
            below += count[i]
            bulk += n // 100 < below < n - n // 100
        mean /= n
        for i in range(N_LEVELS):
            variance += (i - mean) * (i - mean) * count[i] / n
    return result, low, high, mean, sqrt(variance), bulk


cdef vectorised find_range(const value_t* value, Py_ssize_t n, double* low, double* high) noexcept nogil:
    # Compilers vectorise no reduction of floats, so each of several lanes has a range of its own.
    cdef value_t[LANES] lows, highs
    cdef Py_ssize_t first, k
    for k in range(LANES):
        lows[k] = highs[k] = value[max(n - 1 - k, 0)]
    for first in range(n // LANES):
        for k in range(LANES):
            lows[k] = min(lows[k], value[first * LANES + k])
            highs[k] = max(highs[k], value[first * LANES + k])
    for k in range(LANES):
        lows[0], highs[0] = min(lows[0], lows[k]), max(highs[0], highs[k])
    low[0], high[0] = lows[0], highs[0]


cdef vectorised stretch(
    const value_t* value, Py_ssize_t n, double low, double span, uint8_t* level
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double scaled
    for i in range(n):
        # Just over a half: 8-bit values that would tie then round alike, whatever their dtype and unit.
        scaled = (value[i] - low) / span * 255 + 0.501
        level[i] = <uint8_t><int>min(max(scaled, 0.0), 255.0)


cdef double high_pass(const Relief* relief, float deviation, uint8_t* scaled) except -1 nogil:
    """Subtract the mean over 5 pixels, and scale the result to `deviation` about 128. Return its own RMS.

    The image must be zero wherever it is not valid.
    """
    cdef Py_ssize_t i, n = relief.n_cells
    cdef const uint8_t* level = relief.levels
    cdef const uint8_t* ok = relief.valid
    cdef float* detail = local_mean(relief, 1, 1)
    cdef int64_t energy = 0
    cdef int size
    for i in range(n):
        detail[i] = (level[i] - detail[i]) * ok[i]
        size = <int>(detail[i] * <float>FRACTIONS)
        energy += <unsigned int>(size * size)
    cdef double rms = sqrt(<double>energy / relief.n_valid) / FRACTIONS
    scale_details(detail, n, <float>(deviation / rms) if energy else 0, scaled)
    return rms


cdef vectorised scale_details(const float* detail, Py_ssize_t n, float factor, uint8_t* level) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        # Clipped as a float, since the factor has no bound.
        level[i] = <uint8_t><int>min(max(detail[i] * factor + <float>128.5, <float>1), <float>255)


cdef double gradient(const Relief* relief, float unit, uint8_t* scaled) except -1 nogil:
    """Take the root of the slope after a blur by (1, 2, 1), with the RMS slope at `unit`. Return that RMS.

    The image is as for `high_pass`. A pixel stands in for any neighbour that it lacks.
    """
    cdef Py_ssize_t i, axis, n = relief.n_cells
    cdef float* blurred = local_mean(relief, 2, 0)
    cdef int* square = <int*>relief.work + (n if blurred == relief.work else 0)
    cdef int64_t energy = 0
    for i in range(n):
        blurred[i] = <int>(blurred[i] * <float>FRACTIONS)
    memset(square, 0, n * sizeof(int))
    for axis in range(relief.n_moving):
        add_squared_rises(blurred, relief.valid, n, relief.shifts[2 * axis], square)
        check_if_large(relief)
    for i in range(n):
        energy += square[i]
    scale_slopes(square, n, <float>(<double>relief.n_valid / energy) if energy else 0, unit, scaled)
    return sqrt(<double>energy / relief.n_valid) / (2 * FRACTIONS)


cdef vectorised add_squared_rises(
    const float* blurred, const uint8_t* ok, Py_ssize_t n, Py_ssize_t step, int* square
) noexcept nogil:
    cdef Py_ssize_t i
    cdef float rise
    for i in range(step, n - step):
        rise = (blurred[i + step] - blurred[i]) * ok[i + step]
        rise = (rise + (blurred[i] - blurred[i - step]) * ok[i - step]) * ok[i]
        square[i] += <int>(rise * rise)


cdef vectorised scale_slopes(
    const int* square, Py_ssize_t n, float factor, float unit, uint8_t* level
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        level[i] = <uint8_t><int>min(unit * sqrtf(sqrtf(square[i] * factor)) + <float>0.5, <float>255)


cdef float* local_mean(const Relief* relief, float centre, float outer) except NULL nogil:
    """The mean of the valid pixels under (outer, 1, centre, 1, outer) along each axis.

    It is in one of three rows of `work`. The sums are whole numbers, so exact in any order.
    """
    cdef Py_ssize_t i, axis, near, far, n = relief.n_cells
    cdef const uint8_t* level = relief.levels
    cdef const uint8_t* ok = relief.valid
    cdef float* total = <float*>relief.work
    cdef float* count = total + n
    cdef float* spare = count + n
    for i in range(n):
        total[i] = level[i]
        count[i] = ok[i]
    for axis in range(relief.n_moving):
        near, far = relief.shifts[2 * axis], relief.shifts[2 * axis + 1]
        sum_along(total, spare, n, near, far, centre, outer)
        sum_along(count, total, n, near, far, centre, outer)
        total, count, spare = spare, total, count
        check_if_large(relief)
    for i in range(n):
        total[i] /= count[i] + (1 - ok[i])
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
