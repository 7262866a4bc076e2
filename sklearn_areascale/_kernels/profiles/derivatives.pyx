# cython: auto_pickle=False
"""Scale-normalised derivatives by central differences, a line at a time, and statistics of their moments.

Past the border, an image repeats its edge. A symmetric matrix whose trace is known is given by its *entries*:
the diagonal but for its last, and then those above it. Its *anisotropy* is the Frobenius norm of its
traceless part over sqrt(2), which in 2-D is that part's larger eigenvalue.
"""

import numpy as np

from libc.math cimport fabsf, sqrtf
from libc.string cimport memcpy, memset

from ..vectors cimport vectorised
from .maps cimport PITCH, Reader, take


cdef class Derivatives(Reader):
    """The columns of a `smooth` image of `shape` at ascending pixels. Images come as lines.

    They are its level, the `finer` image minus that, the gradient's length, the mean curvature plus and minus
    the Hessian's anisotropy, and the entries of the traceless Hessian. A signal has only the first four.
    """

    cdef const float[:, ::1] smooth, finer
    cdef const float[::1] sigmas
    cdef const Py_ssize_t[::1] shape, pixels
    # The current line's first pixel, and the steps from it to the lines on either side along each axis.
    cdef Py_ssize_t start, length
    cdef Py_ssize_t[:, ::1] steps
    # That line's columns; its first and second derivatives along each axis; and its moments.
    cdef float[:, ::1] values, slopes, seconds, moments, padded

    def __init__(self, smooth, finer, shape, sigmas, pixels, columns):
        self.smooth, self.finer, self.shape, self.sigmas = smooth, finer, shape, sigmas
        ndim, self.length = len(shape), self.smooth.shape[1]
        self.pixels, self.columns, self.start = pixels, columns, -self.length
        self.width, self.steps = 4 + ndim * (ndim + 1) // 2 * (ndim > 1), np.zeros((ndim, 2), np.intp)
        self.values = np.empty((4 + ndim * (ndim + 1) // 2, self.length), np.float32)
        self.moments = np.empty((self.values.shape[0] - 2, self.length), np.float32)
        self.slopes, self.seconds = np.empty((2, ndim, self.length), np.float32)
        self.padded = np.empty((2, self.length + 2), np.float32)

    cdef void read(self, Py_ssize_t start, Py_ssize_t n, float* tile) noexcept nogil:
        cdef const Py_ssize_t* pixels = &self.pixels[start]
        cdef Py_ssize_t count, k, column
        while n:
            if not self.start <= pixels[0] < self.start + self.length:
                self.compute(pixels[0] // self.length)
            count = n
            while pixels[count - 1] >= self.start + self.length:
                count -= 1
            for k in range(self.columns.shape[0]):
                column = self.columns[k]
                take(&self.values[column, 0], self.start, pixels, count, tile + column * PITCH)
            pixels, tile, n = pixels + count, tile + count, n - count

    def add_moments(self, const Py_ssize_t[::1] shifts, float[:, :, ::1] means):
        """Add the means of the moments over cells of `2 ** shift` pixels, which come as lines too.

        They are the squared gradient, the absolute mean curvature, the Hessian's anisotropy, and the entries
        of the structure tensor. A signal has only the first two.
        """
        cdef Py_ssize_t last = self.shape.shape[0] - 1, n = self.length
        cdef Py_ssize_t line, rest, cell, cell_line, stride, n_lines, a, b, entry
        with nogil:
            for line in range(self.smooth.shape[0]):
                self.compute(line)
                rest, cell_line, stride, n_lines, entry = line, 0, 1, 1, 3 + last
                for a in range(last - 1, -1, -1):
                    cell, rest = rest % self.shape[a] >> shifts[a], rest // self.shape[a]
                    cell_line += cell * stride
                    n_lines *= cell_length(cell, shifts[a], self.shape[a])
                    stride *= ((self.shape[a] - 1) >> shifts[a]) + 1
                for a in range(last):
                    multiply(&self.slopes[a, 0], &self.slopes[a, 0], n, &self.moments[3 + a, 0])
                    for b in range(a + 1, last + 1):
                        multiply(&self.slopes[a, 0], &self.slopes[b, 0], n, &self.moments[entry, 0])
                        entry += 1
                pool(&self.moments[0, 0], means.shape[2], n, shifts[last], n_lines, &means[cell_line, 0, 0])

    cdef void compute(self, Py_ssize_t line) noexcept nogil:
        cdef Py_ssize_t last = self.shape.shape[0] - 1, n = self.length, rest = line, stride = n, a, b, at
        cdef const float* centre = &self.smooth[line, 0]
        cdef const float* before = pad(centre, n, &self.padded[0, 0])
        cdef const float* after
        cdef float* mixed = &self.values[4 + last, 0]
        cdef float factor
        self.start = line * n
        memcpy(&self.values[0, 0], centre, n * sizeof(float))
        subtract(&self.finer[line, 0], centre, n, &self.values[1, 0])
        along(before - 1, centre, before + 1, n, self.sigmas[last], &self.slopes[last, 0],
              &self.seconds[last, 0])
        for a in range(last - 1, -1, -1):
            at, rest = rest % self.shape[a], rest // self.shape[a]
            self.steps[a, 0], self.steps[a, 1] = -stride * (at > 0), stride * (at < self.shape[a] - 1)
            along(centre + self.steps[a, 0], centre, centre + self.steps[a, 1], n, self.sigmas[a],
                  &self.slopes[a, 0], &self.seconds[a, 0])
            stride *= self.shape[a]
        for a in range(last):
            before, after = centre + self.steps[a, 0], centre + self.steps[a, 1]
            for b in range(a + 1, last + 1):
                mixed, factor = mixed + n, self.sigmas[a] * self.sigmas[b] / 4
                if b < last:
                    across(before, after, self.steps[b, 0], self.steps[b, 1], n, factor, mixed)
                else:
                    across(pad(before, n, &self.padded[0, 0]), pad(after, n, &self.padded[1, 0]), -1, 1, n,
                           factor, mixed)
        invariants(&self.slopes[0, 0], &self.seconds[0, 0], last + 1, n, &self.values[2, 0],
                   &self.moments[0, 0])


cdef inline Py_ssize_t cell_length(Py_ssize_t cell, Py_ssize_t shift, Py_ssize_t length) noexcept nogil:
    return min(<Py_ssize_t>1 << shift, length - (cell << shift))


cdef const float* pad(const float* line, Py_ssize_t n, float* padded) noexcept nogil:
    memcpy(padded + 1, line, n * sizeof(float))
    padded[0], padded[n + 1] = line[0], line[n - 1]
    return padded + 1


cdef vectorised along(const float* before, const float* centre, const float* after, Py_ssize_t n, float sigma,
                      float* slopes, float* seconds) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        slopes[i] = (after[i] - before[i]) * (<float>0.5 * sigma)
    for i in range(n):
        seconds[i] = (after[i] + before[i] - (centre[i] + centre[i])) * (sigma * sigma)


cdef vectorised across(const float* before, const float* after, Py_ssize_t back, Py_ssize_t on, Py_ssize_t n,
                       float factor, float* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = (after[i + on] + before[i + back] - after[i + back] - before[i + on]) * factor


cdef vectorised subtract(const float* a, const float* b, Py_ssize_t n, float* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = a[i] - b[i]


cdef vectorised multiply(const float* a, const float* b, Py_ssize_t n, float* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = a[i] * b[i]


cdef vectorised invariants(const float* slopes, float* seconds, Py_ssize_t ndim, Py_ssize_t n, float* planes,
                           float* moments) noexcept nogil:
    """From a line's derivatives along and across the axes, its other planes and its first three moments."""
    cdef float* energy = moments
    cdef float* curvature = moments + n
    cdef float* anisotropy = moments + 2 * n
    cdef float* entry
    cdef Py_ssize_t a, i
    memset(moments, 0, 3 * n * sizeof(float))
    for a in range(ndim):
        for i in range(n):
            energy[i] += slopes[a * n + i] * slopes[a * n + i]
        for i in range(n):
            curvature[i] += seconds[a * n + i]
    for i in range(n):
        planes[i], curvature[i] = sqrtf(energy[i]), curvature[i] / <float>ndim
    for a in range(ndim):
        entry = seconds + a * n if a == ndim - 1 else planes + (3 + a) * n
        for i in range(n):
            entry[i] = seconds[a * n + i] - curvature[i]
        for i in range(n):
            anisotropy[i] += <float>0.5 * entry[i] * entry[i]
    for a in range(ndim - 1, ndim * (ndim + 1) // 2 - 1):
        entry = planes + (3 + a) * n
        for i in range(n):
            anisotropy[i] += entry[i] * entry[i]
    for i in range(n):
        anisotropy[i] = sqrtf(anisotropy[i])
    for a in range(min(ndim, 2)):
        for i in range(n):
            planes[(1 + a) * n + i] = curvature[i] + <float>(1 - 2 * a) * anisotropy[i]
    for i in range(n):
        curvature[i] = fabsf(curvature[i])


cdef vectorised pool(float* moments, Py_ssize_t n_moments, Py_ssize_t n, Py_ssize_t shift, Py_ssize_t n_lines,
                     float* means) noexcept nogil:
    """Add a line's share to the means of its cells, which hold `n_lines`. It is halved in place."""
    cdef Py_ssize_t k, i, _, count, last = (n - 1) >> shift
    cdef float share = <float>1 / (n_lines << shift)
    cdef float* sums
    for k in range(n_moments):
        sums, count = moments + k * n, n
        for _ in range(shift):
            for i in range(count // 2):
                sums[i] = sums[2 * i] + sums[2 * i + 1]
            if count % 2:
                sums[count // 2] = sums[count - 1]
            count = (count + 1) // 2
        for i in range(last):
            means[i * n_moments + k] += share * sums[i]
        means[last * n_moments + k] += sums[last] / (n_lines * cell_length(last, shift, n))


def summarise(const float[:, ::1] means, int ndim, float epsilon, float[:, :] columns):
    """From each row of mean moments: the gradient, Laplacian, ridgeness, coherence and direction.

    The direction is the entries of the structure tensor's traceless part, over its trace.
    """
    cdef Py_ssize_t cell, k
    cdef float energy, mean, entry, trace, squares
    with nogil:
        for cell in range(means.shape[0]):
            energy = means[cell, 0]
            columns[cell, 0], columns[cell, 1] = sqrtf(energy), means[cell, 1]
            if ndim == 1:
                continue
            columns[cell, 2] = means[cell, 2] / (means[cell, 2] + means[cell, 1] + epsilon)
            mean, energy, trace, squares = energy / <float>ndim, energy + epsilon * epsilon, 0, 0
            for k in range(ndim - 1):
                columns[cell, 4 + k] = entry = (means[cell, 3 + k] - mean) / energy
                trace, squares = trace + entry, squares + entry * entry
            squares = <float>0.5 * (trace * trace + squares)
            for k in range(ndim - 1, means.shape[1] - 3):
                columns[cell, 4 + k] = entry = means[cell, 3 + k] / energy
                squares += entry * entry
            columns[cell, 3] = <float>2 * sqrtf(squares)
