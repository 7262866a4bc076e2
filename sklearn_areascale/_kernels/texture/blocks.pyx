"""The steps before and after the Fourier transform of a texture's blocks."""

import numpy as np

from libc.math cimport sqrt, sqrtf
from libc.stdint cimport int64_t, uint8_t

from ..vectors cimport vectorised


def taper_blocks(
    const uint8_t[::1] levels,
    const uint8_t[::1] valid,
    const int64_t[::1] corners,
    const int64_t[::1] rows,
    const float[:, ::1] taper,
    double deviation,
):
    """Return the tapered blocks of a flat image, each less its mean and over `deviation`, and their weights.

    Row r of a block starts at its corner plus `rows[r]`. Pixels that are not `valid`, which may be None, are
    tapered to zero. A weight is the sum of the squared taper. Blocks of no weight are left out.
    """
    cdef Py_ssize_t width = taper.shape[1], n_blocks = 0, block, row, start
    result, weights = np.empty((corners.shape[0], rows.shape[0], width), np.float32), np.empty(len(corners))
    cdef float[:, :, ::1] tapered = result
    cdef double[::1] weight = weights
    cdef double[:, ::1] sums = np.empty((3, width))
    cdef double total, mass, mean
    cdef bint is_masked = valid is not None
    cdef float* line
    cdef Py_ssize_t i
    with nogil:
        for block in range(corners.shape[0]):
            sums[:, :] = 0
            for row in range(rows.shape[0]):
                start, line = corners[block] + rows[row], &tapered[n_blocks, row, 0]
                for i in range(width):
                    line[i] = taper[row, i] * valid[start + i] if is_masked else taper[row, i]
                add_row(&levels[start], line, width, &sums[0, 0])
            total = mass = weight[n_blocks] = 0
            for i in range(width):
                total += sums[0, i]
                mass += sums[1, i]
                weight[n_blocks] += sums[2, i]
            if mass > 0:
                mean = total / mass
                for row in range(rows.shape[0]):
                    start, line = corners[block] + rows[row], &tapered[n_blocks, row, 0]
                    taper_row(&levels[start], mean, 1 / deviation, width, line)
                n_blocks += 1
    return result[:n_blocks], weights[:n_blocks]


cdef vectorised add_row(const uint8_t* level, const float* taper, Py_ssize_t n, double* sums) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        sums[i] += <double>taper[i] * level[i]
    for i in range(n):
        sums[n + i] += taper[i]
        sums[2 * n + i] += taper[i] * taper[i]


cdef vectorised taper_row(
    const uint8_t* level, double mean, float unit, Py_ssize_t n, float* line
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        line[i] *= <float>(level[i] - mean) * unit


def add_amplitudes(
    const float[:, ::1] spectra, const double[::1] weights, float floor, double[:, ::1] moments
):
    """Return the amplitudes, and add their weighted sum and sum of squares to the first rows of `moments`.

    A row of `spectra` has real and imaginary parts in turn. An amplitude is their modulus over the root of
    the row's weight, plus `floor`.
    """
    cdef Py_ssize_t n = moments.shape[1], block
    result = np.empty((spectra.shape[0], n), np.float32)
    cdef float[:, ::1] amplitudes = result
    with nogil:
        for block in range(spectra.shape[0]):
            add_spectrum(&spectra[block, 0], weights[block], floor, n, &amplitudes[block, 0], &moments[0, 0])
    return result


cdef vectorised add_spectrum(
    const float* parts, double weight, float floor, Py_ssize_t n, float* amplitude, double* moments
) noexcept nogil:
    cdef float unit = 1 / sqrt(weight)
    cdef Py_ssize_t i
    for i in range(n):
        amplitude[i] = sqrtf(parts[2 * i] * parts[2 * i] + parts[2 * i + 1] * parts[2 * i + 1]) * unit + floor
    for i in range(n):
        moments[i] += weight * amplitude[i]
        moments[n + i] += weight * amplitude[i] * amplitude[i]
