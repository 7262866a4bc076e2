"""Weighted sums along an axis, which blur a grid and take it to a coarser one.

Four neighbouring sums need nearly the same lines. So they are taken together over all the lines that any of
them needs, which are their *band*, and each gives weights of zero to those that it does not.
"""

import numpy as np

from ..common cimport prefetch
from ..lanes cimport all_lanes, lanes, load, plus, store, times
from ..vectors cimport vectorised


cdef struct Bands:
    # For each four sums: their band's first line, its number of lines, and four weights for each line.
    const Py_ssize_t* first
    const Py_ssize_t* length
    const float* weights
    Py_ssize_t longest, n_sums, width


def combine_lines(const float[:, :, ::1] source, Py_ssize_t factor, const double[::1] taps):
    """The weighted mean of the finite lines round every `factor` of them, along the middle axis.

    The taps are centred on those lines, and only the taps that meet a line count. With a factor of 2 and the
    taps 1 3 3 1, the line 7 0 0 gives (3 * 7) / 7 and 0.
    """
    cdef Py_ssize_t n_slabs = source.shape[0], n_lines = source.shape[1], width = source.shape[2]
    cdef Py_ssize_t n_sums = (n_lines + factor - 1) // factor, n_bands = (n_sums + 3) // 4
    cdef Py_ssize_t before = (taps.shape[0] - factor) // 2, longest = min(taps.shape[0] + 3 * factor, n_lines)
    cdef Py_ssize_t[::1] first = np.empty(n_bands, np.intp), length = np.empty(n_bands, np.intp)
    cdef float[:, :, ::1] weights = np.zeros((n_bands, longest, 4), np.float32)
    cdef float[:, :, ::1] result = np.empty((n_slabs, n_sums, width), np.float32)
    cdef Bands bands = Bands(&first[0], &length[0], &weights[0, 0, 0], longest, n_sums, width)
    # Lanes reach past a narrow line into those that are written later, so the last slabs do without them.
    cdef Py_ssize_t n_quick = n_slabs if width >= 8 else max(n_slabs - 1 - 7 // (n_sums * width), 0)
    cdef Py_ssize_t a, b, j, line, start, stop
    cdef double total
    cdef float mean
    with nogil:
        for j in range(n_sums):
            start, stop, total = max(j * factor - before, 0), min((j + 1) * factor + before, n_lines), 0
            if j % 4 == 0:
                first[j // 4] = start
            length[j // 4] = stop - first[j // 4]
            for line in range(start, stop):
                total += taps[line + before - j * factor]
            total = 1 / total
            for line in range(start, stop):
                weights[j // 4, line - first[j // 4], j % 4] = total * taps[line + before - j * factor]
        for a in range(n_quick):
            combine(bands, &source[a, 0, 0], &result[a, 0, 0])
        for a in range(n_quick, n_slabs):
            for j in range(n_sums):
                for b in range(width):
                    mean = 0
                    for line in range(length[j // 4]):
                        mean += weights[j // 4, line, j % 4] * source[a, first[j // 4] + line, b]
                    result[a, j, b] = mean
    return result.base


cdef vectorised combine(Bands bands, const float* lines, float* out) noexcept nogil:
    cdef Py_ssize_t band, part, width = bands.width
    for band in range((bands.n_sums + 3) // 4):
        # The last lanes overlap those before, and come out the same.
        for part in range(width // 16):
            sum_band(&bands, band, lines + 16 * part, out + 16 * part, 8, 2)
        if width % 16 > 8:
            sum_band(&bands, band, lines + width // 16 * 16, out + width // 16 * 16, width % 16 - 8, 2)
        elif width % 16:
            sum_band(&bands, band, lines + max(width - 8, 0), out + max(width - 8, 0), 0, 1)


cdef inline void sum_band(const Bands* bands, Py_ssize_t band, const float* lines, float* out,
                          Py_ssize_t apart, const Py_ssize_t n_vectors) noexcept nogil:
    cdef lanes sums[4][2]
    cdef const float* weights = bands.weights + 4 * band * bands.longest
    cdef Py_ssize_t width = bands.width, t, j, k
    lines += bands.first[band] * width
    for j in range(4):
        for k in range(n_vectors):
            sums[j][k] = all_lanes(0)
    for t in range(bands.length[band]):
        if n_vectors > 1:
            prefetch(lines + t * width, 192)
        for j in range(4):
            for k in range(n_vectors):
                sums[j][k] = plus(sums[j][k], times(weights[4 * t + j], load(lines + t * width + k * apart)))
    for j in range(4):
        if 4 * band + j < bands.n_sums:
            for k in range(n_vectors):
                store(out + (4 * band + j) * width + k * apart, sums[j][k])


def divide_rows(float[:, ::1] rows, const float[::1] divisors):
    """Divide each row by its own number, in place."""
    cdef Py_ssize_t i, k
    cdef float divisor
    cdef float* row
    with nogil:
        for i in range(rows.shape[0]):
            row, divisor = &rows[i, 0], divisors[i]
            for k in range(rows.shape[1]):
                row[k] /= divisor
