# cython: auto_pickle=False
"""Read a map on a coarse grid at pixels, by linear interpolation.

A cell is `2 ** shift` pixels long, and its value is that at its centre; past the outer centres the grid is
constant. With cells (0, 8) of two pixels, the four pixels read (0, 2, 6, 8). All axes but the last are
blended once for each line of pixels.
"""

import numpy as np

from ..lanes cimport all_lanes, lanes, load, plus, store, times, unshared
from ..vectors cimport vectorised
from .maps cimport CHUNK, PITCH, Reader, aligned_empty


cdef struct Span:
    # The cells on either side of some pixels, which are one cell at the ends of a line; and their fractions.
    const float* before
    const float* after
    const float* fractions


cdef class Cells(Reader):
    """A row for each cell of a grid over an image of `shape`, and the pixels' ascending indices."""

    def __init__(self, cells, shape, shifts, pixels, columns):
        self.cells, self.columns = cells, columns
        self.set_grid(shape, shifts, pixels, self.cells.shape[1])

    cdef set_grid(self, shape, shifts, pixels, Py_ssize_t width):
        self.shape, self.shifts, self.pixels, self.width = shape, shifts, pixels, width
        cdef Py_ssize_t last = self.shape.shape[0] - 1, length = self.shape[last], shift = self.shifts[last]
        cdef Py_ssize_t at
        self.fractions = aligned_empty((1 << shift) + 8)
        for at in range((1 << shift) + 8):
            self.fractions[at] = (at + 0.5) / (1 << shift) if shift else 0
        self.line = Line(NULL, ((length - 1) >> shift) + 1, width, shift, -length, length, &self.fractions[0])
        self.corners, self.weights = np.empty(1 << last, np.intp), np.empty(1 << last, np.float32)
        self.blended = aligned_empty(self.line.n_cells * width if last else 0)

    cdef const float* cell_line(self, Py_ssize_t index) noexcept nogil:
        return &self.cells[index * self.line.n_cells, 0]

    cdef void read(self, Py_ssize_t start, Py_ssize_t n, float* tile) noexcept nogil:
        cdef Py_ssize_t done = 0, count
        while done < n:
            count = self.go_to_line(&self.pixels[start + done], n - done)
            spread(&self.line, &self.pixels[start + done], count, &self.columns[0], self.columns.shape[0],
                   tile + done)
            done += count

    cdef void add(self, Py_ssize_t start, Py_ssize_t n, float* rows) noexcept nogil:
        cdef Py_ssize_t done = 0, count
        while done < n:
            count = self.go_to_line(&self.pixels[start + done], n - done)
            add_line(&self.line, &self.pixels[start + done], count, rows + done * self.width)
            done += count

    cdef Py_ssize_t go_to_line(self, const Py_ssize_t* pixels, Py_ssize_t n) noexcept nogil:
        """Make the first pixel's line the current one, and count the pixels on it."""
        if not self.line.start <= pixels[0] < self.line.start + self.line.length:
            self.blend_line(pixels[0] // self.line.length)
        while pixels[n - 1] >= self.line.start + self.line.length:
            n -= 1
        return n

    cdef void blend_line(self, Py_ssize_t line) noexcept nogil:
        cdef Py_ssize_t size = self.line.n_cells * self.width, stride = 1, n = 1
        cdef Py_ssize_t axis, k, shift, n_cells, halves
        cdef float fraction
        self.line.start, self.corners[0], self.weights[0] = line * self.line.length, 0, 1
        for axis in range(self.shape.shape[0] - 2, -1, -1):
            shift = self.shifts[axis]
            n_cells = ((self.shape[axis] - 1) >> shift) + 1
            # The half pixels from the first cell's centre, and at most those to the last one's.
            halves = 2 * (line % self.shape[axis]) + 1 - (1 << shift)
            halves = min(max(halves, 0), (n_cells - 1) << (shift + 1))
            fraction = <float>(halves & ((2 << shift) - 1)) / <float>(2 << shift)
            for k in range(n):
                self.corners[k] += (halves >> (shift + 1)) * stride
            if fraction > 0:
                for k in range(n):
                    self.corners[n + k] = self.corners[k] + stride
                    self.weights[n + k] = self.weights[k] * fraction
                    self.weights[k] *= 1 - fraction
                n *= 2
            line //= self.shape[axis]
            stride *= n_cells
        self.line.cells = self.cell_line(self.corners[0])
        for k in range(1, n):
            blend(self.line.cells, self.weights[0] if k == 1 else 1, self.cell_line(self.corners[k]),
                  self.weights[k], size, &self.blended[0])
            self.line.cells = &self.blended[0]


cdef vectorised blend(const float* first, float weight, const float* second, float second_weight,
                      Py_ssize_t size, float* out) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        out[k] = weight * first[k] + second_weight * second[k]


cdef inline Py_ssize_t find_span(const Line* line, const Py_ssize_t* pixels, Py_ssize_t n,
                                 Span* span) noexcept nogil:
    """Count the first pixels, eight at most, that follow each other between the same two cells."""
    cdef Py_ssize_t step = 1 << line.shift, at = pixels[0] - line.start - (step >> 1)
    cdef Py_ssize_t cell = max(at, 0) >> line.shift, phase = at & (step - 1)
    span.before, span.fractions = line.cells + cell * line.width, line.fractions + phase
    span.after = span.before + line.width * (at >= 0 and cell < line.n_cells - 1)
    n = min(n, step - phase, <Py_ssize_t>8)
    while pixels[n - 1] - pixels[0] != n - 1:
        n -= 1
    return n


cdef vectorised spread(const Line* line, const Py_ssize_t* pixels, Py_ssize_t n, const Py_ssize_t* columns,
                       Py_ssize_t n_columns, float* tile) noexcept nogil:
    # Eight pixels are written for each span. Those that are not in it are then written again.
    cdef Line own = line[0]
    cdef Py_ssize_t start = 0, count, k, column
    cdef Span span
    cdef lanes fractions
    cdef float before, after
    while start < n:
        count = find_span(&own, pixels + start, n - start, &span)
        fractions = load(span.fractions)
        for k in range(n_columns):
            column = columns[k]
            before, after = span.before[column], span.after[column]
            store(tile + column * PITCH + start, plus(all_lanes(before), times(after - before, fractions)))
        start += count


cdef vectorised add_line(const Line* line, const Py_ssize_t* pixels, Py_ssize_t n,
                         unshared rows) noexcept nogil:
    cdef Line own = line[0]
    cdef Py_ssize_t start = 0, count, chunk, at, i, k
    cdef Span span
    cdef const float* before
    cdef const float* after
    cdef float fraction
    while start < n:
        count = find_span(&own, pixels + start, n - start, &span)
        for chunk in range(own.width // CHUNK):
            before, after = span.before + chunk * CHUNK, span.after + chunk * CHUNK
            for i in range(count):
                at, fraction = (start + i) * own.width + chunk * CHUNK, span.fractions[i]
                for k in range(CHUNK):
                    rows[at + k] += before[k] + fraction * (after[k] - before[k])
        start += count
