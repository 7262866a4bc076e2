"""Maps on coarse grids: weighted sums along an axis, and reading them at pixels into columns of a table."""

import numpy as np

from libc.string cimport memcpy

from ..common cimport index_t, prefetch


cdef inline void combine(const float* lines, Py_ssize_t width, const float* weights, Py_ssize_t n_taps,
                         float* out, const Py_ssize_t lanes) noexcept nogil:
    # `lanes` sums stay in registers. The last of them overlap those before, and come out the same.
    cdef float sums[8]
    cdef Py_ssize_t start = 0, t, k
    while start < width:
        start = min(start, width - lanes)
        for k in range(lanes):
            sums[k] = 0
        for t in range(n_taps):
            for k in range(lanes):
                sums[k] += weights[t] * lines[t * width + start + k]
        memcpy(out + start, sums, lanes * sizeof(float))
        start += lanes


def combine_lines(const float[:, :, ::1] source, const Py_ssize_t[::1] first, const float[:, ::1] weights):
    """Return `result[a, j, b]`, the sum over t of `weights[j, t] * source[a, first[j] + t, b]`."""
    cdef Py_ssize_t n_taps = weights.shape[1], width = source.shape[2], a, j
    combined = np.empty((source.shape[0], first.shape[0], width), np.float32)
    cdef float[:, :, ::1] result = combined
    with nogil:
        for a in range(source.shape[0]):
            for j in range(first.shape[0]):
                if width >= 8:
                    combine(&source[a, first[j], 0], width, &weights[j, 0], n_taps, &result[a, j, 0], 8)
                elif width >= 4:
                    combine(&source[a, first[j], 0], width, &weights[j, 0], n_taps, &result[a, j, 0], 4)
                else:
                    combine(&source[a, first[j], 0], width, &weights[j, 0], n_taps, &result[a, j, 0], 1)
    return combined


def read_nodes(const float[:, ::1] table, const index_t[::1] node, const Py_ssize_t[::1] pixels,
               float[:, ::1] rows, Py_ssize_t column):
    """Copy the row of each pixel's node into `rows`, from `column` on."""
    cdef Py_ssize_t i, k, ahead, n_pixels = pixels.shape[0], n_bytes = table.shape[1] * sizeof(float)
    with nogil:
        for i in range(n_pixels):
            ahead = node[pixels[min(i + 12, n_pixels - 1)]] * n_bytes
            for k in range(0, n_bytes + 63, 64):
                prefetch(&table[0, 0], ahead + k)
            memcpy(&rows[i, column], &table[node[pixels[i]], 0], n_bytes)


def read_planes(const float[:, ::1] planes, const Py_ssize_t[::1] pixels, float[:, ::1] rows,
                Py_ssize_t column):
    """Copy each pixel's value in each plane into `rows`, from `column` on."""
    cdef Py_ssize_t i, k
    with nogil:
        for i in range(pixels.shape[0]):
            for k in range(planes.shape[0]):
                rows[i, column + k] = planes[k, pixels[i]]


def subtract_columns(float[:, ::1] rows, Py_ssize_t first, const Py_ssize_t[::1] others, Py_ssize_t column):
    """Write column `first` minus each of the `others` into `rows`, from `column` on."""
    cdef Py_ssize_t i, k
    with nogil:
        for i in range(rows.shape[0]):
            for k in range(others.shape[0]):
                rows[i, column + k] = rows[i, first] - rows[i, others[k]]


cdef inline Py_ssize_t locate(Py_ssize_t at, Py_ssize_t shift, Py_ssize_t n_cells,
                              float* fraction) noexcept nogil:
    """The last cell whose centre is not past a pixel, and how far that is on to the next cell's centre."""
    cdef Py_ssize_t step = 1 << shift
    cdef Py_ssize_t halves = min(max(2 * at + 1 - step, 0), (n_cells - 1) << (shift + 1))
    fraction[0] = <float>(halves & (2 * step - 1)) / <float>(2 * step)
    return halves >> (shift + 1)


cdef inline void blend(const float* cells, Py_ssize_t width, const Py_ssize_t* corners, const float* weights,
                       Py_ssize_t n_corners, float* out) noexcept nogil:
    cdef Py_ssize_t corner, k
    cdef const float* cell = cells + corners[0] * width
    cdef float weight = weights[0]
    for k in range(width):
        out[k] = weight * cell[k]
    for corner in range(1, n_corners):
        cell, weight = cells + corners[corner] * width, weights[corner]
        for k in range(width):
            out[k] += weight * cell[k]


def read_cells(const float[:, ::1] cells, const Py_ssize_t[::1] shape, const Py_ssize_t[::1] shifts,
               const Py_ssize_t[::1] pixels, float[:, ::1] rows, Py_ssize_t column):
    """Interpolate a grid linearly at ascending pixels of an image of `shape`, into `rows` from `column` on.

    A cell is `2 ** shift` pixels long, and its value is that at its centre; past the outer centres the grid
    is constant. With cells (0, 8) of two pixels, the four pixels read (0, 2, 6, 8).

    The other axes are blended once for the two cells on either side of a pixel, and kept for the next pixel.
    """
    cdef Py_ssize_t last = shape.shape[0] - 1, width = cells.shape[1], length = shape[last]
    cdef Py_ssize_t n_along = ((length - 1) >> shifts[last]) + 1
    cdef Py_ssize_t[::1] corners = np.empty(1 << last, np.intp)
    cdef float[::1] weights = np.empty(1 << last, np.float32)
    cdef float[:, ::1] ends = np.empty((2, width), np.float32)
    cdef float* before = &ends[0, 0]
    cdef float* after = &ends[1, 0]
    cdef float* row
    cdef Py_ssize_t i, k, axis, line, stride, n_cells, cell, held = -2, n_corners = 1, line_start = -length
    cdef float fraction

    with nogil:
        for i in range(pixels.shape[0]):
            if not line_start <= pixels[i] < line_start + length:
                line = pixels[i] // length
                line_start, held, stride = line * length, -2, n_along
                corners[0], weights[0], n_corners = 0, 1, 1
                for axis in range(last - 1, -1, -1):
                    n_cells = ((shape[axis] - 1) >> shifts[axis]) + 1
                    cell = locate(line % shape[axis], shifts[axis], n_cells, &fraction)
                    for k in range(n_corners):
                        corners[k] += cell * stride
                    if fraction > 0:
                        for k in range(n_corners):
                            corners[n_corners + k] = corners[k] + stride
                            weights[n_corners + k] = weights[k] * fraction
                            weights[k] *= 1 - fraction
                        n_corners *= 2
                    line //= shape[axis]
                    stride *= n_cells

            cell = locate(pixels[i] - line_start, shifts[last], n_along, &fraction)
            if cell != held:
                if cell == held + 1:
                    before, after = after, before
                else:
                    blend(&cells[cell, 0], width, &corners[0], &weights[0], n_corners, before)
                held, cell = cell, min(cell + 1, n_along - 1)
                blend(&cells[cell, 0], width, &corners[0], &weights[0], n_corners, after)
            row = &rows[i, column]
            for k in range(width):
                row[k] = before[k] + fraction * (after[k] - before[k])
