# cython: auto_pickle=False
"""A network's first layer, applied to columns where they are stored: at pixels, at nodes, or at cells.

Its results are *sums*, a row of the hidden units, whose number is a multiple of `CHUNK`. Those of nodes and
cells are computed when a pixel first needs them, and are kept only while its neighbours may.
"""

import numpy as np

from libc.string cimport memset

from ..common cimport choose, index_t, prefetch
from ..lanes cimport unshared
from ..vectors cimport vectorised
from .cells cimport Cells
from .maps cimport CHUNK, PITCH, TILE, Reader, aligned_empty, aligned_zeros, chain
from .softsign cimport softsign

cdef enum:
    # The sums of this many nodes are kept, in a ring.
    RING = 4096


cdef class Inputs:
    """Some of a tile's columns, the centres and reaches that squash them, and their weights."""

    def __init__(self, columns, centre, reach, weights):
        self.columns, self.centre, self.reach = columns, centre, reach
        self.squashed = aligned_zeros(len(columns) * PITCH)
        self.n_columns, self.n_hidden = weights.shape
        self.weights = aligned_zeros(weights.size)
        by_chunk = weights.reshape(self.n_columns, self.n_hidden // CHUNK, CHUNK)
        np.asarray(self.weights)[:weights.size] = by_chunk.swapaxes(0, 1).ravel()

    cdef void apply(self, const float* tile, Py_ssize_t n, float* hidden) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.n_columns):
            squash(tile + self.columns[k] * PITCH, self.centre[k], self.reach[k], &self.squashed[k * PITCH])
        multiply(&self.squashed[0], PITCH, n, self.n_columns, &self.weights[0], self.n_hidden, hidden)

    cdef void apply_to_four(self, const float** rows, float* hidden) noexcept nogil:
        """The same for four rows that hold just these columns."""
        squash_four(rows, self.n_columns, &self.centre[0], &self.reach[0], &self.squashed[0])
        multiply(&self.squashed[0], 4, 4, self.n_columns, &self.weights[0], self.n_hidden, hidden)


cdef class NodeSums(Reader):
    """Adds what each pixel's node gives to the hidden units. Near pixels share most of their nodes."""

    cdef Inputs inputs
    cdef const float[:, ::1] table
    # The nodes whose sums are to be computed, in order, and each pixel's place among them. A node that has
    # left the ring is listed again.
    cdef index_t[::1] listed, places
    cdef Py_ssize_t n_listed, n_done
    cdef float[::1] ring

    def __init__(self, table, const index_t[::1] nodes, const Py_ssize_t[::1] pixels, Inputs inputs):
        self.table, self.inputs = table, inputs
        self.ring = aligned_empty(RING * inputs.n_hidden)
        self.listed, self.places = np.empty((2, pixels.shape[0]), np.int32)
        cdef index_t[::1] place = np.full(len(table), -RING, np.int32)
        if pixels.shape[0]:
            with nogil:
                self.n_listed = list_nodes(&nodes[0], &pixels[0], pixels.shape[0], &place[0], &self.listed[0],
                                           &self.places[0])

    cdef void add(self, Py_ssize_t start, Py_ssize_t n, float* rows) noexcept nogil:
        cdef Py_ssize_t width = self.inputs.n_columns, n_hidden = self.inputs.n_hidden, i, k
        cdef const float* new[4]
        cdef const float* ahead
        cdef index_t last = 0
        for i in range(start, start + n):
            last = max(last, self.places[i])
        while self.n_done <= last:
            for i in range(4):
                new[i] = &self.table[self.listed[min(self.n_done + i, self.n_listed - 1)], 0]
                ahead = &self.table[self.listed[min(self.n_done + i + 16, self.n_listed - 1)], 0]
                for k in range(0, 4 * width, 64):
                    prefetch(ahead, k)
            self.inputs.apply_to_four(new, &self.ring[self.n_done % RING * n_hidden])
            self.n_done += 4
        add_rows(&self.ring[0], &self.places[start], n, n_hidden, rows)


cdef Py_ssize_t list_nodes(const index_t* nodes, const Py_ssize_t* pixels, Py_ssize_t n, index_t* place,
                           index_t* listed, index_t* places) noexcept nogil:
    # Sums are computed for a whole tile before any is added, so they must not replace one that it needs.
    cdef index_t count = 0, node
    cdef Py_ssize_t i
    cdef bint is_new
    for i in range(n):
        listed[count] = node = nodes[pixels[i]]
        is_new = place[node] < count + 2 * TILE - RING
        places[i] = place[node] = choose(is_new, count, place[node])
        count += is_new
    return count


cdef class CellSums(Cells):
    """Adds what some maps on one grid give to the hidden units, interpolated between the cells.

    The maps' `readers` and the `coarser` sums, if any, take this grid's cells for their pixels.
    """

    cdef Inputs inputs
    cdef Reader maps, coarser
    # The lines of sums that are kept, which are two slices of the grid, and which line each is.
    cdef float[::1] tile, kept
    cdef Py_ssize_t[::1] held

    def __init__(self, list readers, Inputs inputs, list coarser, shape, shifts, pixels):
        self.set_grid(shape, shifts, pixels, inputs.n_hidden)
        self.inputs, self.maps, self.coarser = inputs, chain(readers), chain(coarser)
        self.tile = aligned_zeros(inputs.n_columns * PITCH)
        cdef Py_ssize_t axis, n_lines = 2
        for axis in range(1, len(shape) - 1):
            n_lines *= ((self.shape[axis] - 1) >> self.shifts[axis]) + 1
        self.held = np.full(n_lines, -1, np.intp)
        self.kept = aligned_empty(n_lines * (self.line.n_cells + 1) * self.width)

    cdef const float* cell_line(self, Py_ssize_t index) noexcept nogil:
        cdef Py_ssize_t slot = index % self.held.shape[0], n_cells = self.line.n_cells, done = 0, n
        cdef float* sums = &self.kept[slot * (n_cells + 1) * self.width]
        while self.held[slot] != index and done < n_cells:
            n = min(<Py_ssize_t>TILE, n_cells - done)
            self.maps.read_all(index * n_cells + done, n, &self.tile[0])
            self.inputs.apply(&self.tile[0], n, sums + done * self.width)
            self.coarser.add_all(index * n_cells + done, n, sums + done * self.width)
            done += n
        self.held[slot] = index
        return sums


cdef vectorised squash(const float* column, float centre, float reach, unshared out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(TILE):
        out[i] = softsign(column[i], centre, reach)


cdef vectorised squash_four(const float** rows, Py_ssize_t width, const float* centre, const float* reach,
                            unshared out) noexcept nogil:
    cdef const float* a = rows[0]
    cdef const float* b = rows[1]
    cdef const float* c = rows[2]
    cdef const float* d = rows[3]
    cdef Py_ssize_t k
    for k in range(width):
        out[4 * k] = softsign(a[k], centre[k], reach[k])
        out[4 * k + 1] = softsign(b[k], centre[k], reach[k])
        out[4 * k + 2] = softsign(c[k], centre[k], reach[k])
        out[4 * k + 3] = softsign(d[k], centre[k], reach[k])


cdef vectorised multiply(const float* inputs, Py_ssize_t column_step, Py_ssize_t n, Py_ssize_t n_columns,
                         const float* weights, Py_ssize_t n_hidden, float* hidden) noexcept nogil:
    # Two pixels take four columns at a time, to save loads and stores. So one row more may be written.
    cdef Py_ssize_t chunk, pair, column, whole = n_columns // 4 * 4
    cdef float* sums
    memset(hidden, 0, (n + 1) // 2 * 2 * n_hidden * sizeof(float))
    for chunk in range(n_hidden // CHUNK):
        for column in range(0, whole, 4):
            for pair in range((n + 1) // 2):
                sums = hidden + 2 * pair * n_hidden + chunk * CHUNK
                add_columns(inputs + column * column_step + 2 * pair, column_step, 4,
                            weights + (chunk * n_columns + column) * CHUNK, sums, sums + n_hidden)
        for column in range(whole, n_columns):
            for pair in range((n + 1) // 2):
                sums = hidden + 2 * pair * n_hidden + chunk * CHUNK
                add_columns(inputs + column * column_step + 2 * pair, column_step, 1,
                            weights + (chunk * n_columns + column) * CHUNK, sums, sums + n_hidden)


cdef inline void add_columns(const float* inputs, Py_ssize_t column_step, const Py_ssize_t n_columns,
                             const float* weights, unshared first, unshared second) noexcept nogil:
    cdef Py_ssize_t column, k
    cdef float a, b
    for k in range(CHUNK):
        a, b = first[k], second[k]
        for column in range(n_columns):
            a += inputs[column * column_step] * weights[column * CHUNK + k]
            b += inputs[column * column_step + 1] * weights[column * CHUNK + k]
        first[k], second[k] = a, b


cdef vectorised add_rows(const float* ring, const index_t* places, Py_ssize_t n, Py_ssize_t width,
                         unshared rows) noexcept nogil:
    cdef Py_ssize_t chunk, i, k
    cdef const float* term
    for chunk in range(width // CHUNK):
        for i in range(n):
            term = ring + (places[i] & (RING - 1)) * width + chunk * CHUNK
            for k in range(CHUNK):
                rows[i * width + chunk * CHUNK + k] += term[k]
