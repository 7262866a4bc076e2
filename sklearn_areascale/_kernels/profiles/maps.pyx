# cython: auto_pickle=False
"""Read feature maps at a list of pixels, a *tile* of pixels at a time.

A tile lies column by column and stays in the cache, so that what follows can work on many pixels in one
instruction. Each map has a reader, which is told the pixels and serves one thread. It either *reads* some of
its columns into a tile, or *adds* all of them to a row for each pixel.
"""

import numpy as np

from libc.string cimport memcpy, memset

from ..common cimport index_t, prefetch

cdef const Py_ssize_t[::1] NO_COLUMNS = np.arange(0)


cdef class Reader:
    """By itself, it stands for a map of which nothing is read."""

    def __init__(self, width):
        self.width, self.columns = width, NO_COLUMNS

    cdef void read(self, Py_ssize_t start, Py_ssize_t n, float* tile) noexcept nogil:
        pass

    cdef void add(self, Py_ssize_t start, Py_ssize_t n, float* rows) noexcept nogil:
        pass

    cdef void read_all(self, Py_ssize_t start, Py_ssize_t n, float* tile) noexcept nogil:
        if self.columns.shape[0]:
            self.read(start, n, tile)
        if self.following is not None:
            self.following.read_all(start, n, tile + self.width * PITCH)

    cdef void add_all(self, Py_ssize_t start, Py_ssize_t n, float* rows) noexcept nogil:
        self.add(start, n, rows)
        if self.following is not None:
            self.following.add_all(start, n, rows)


cdef Reader chain(list readers):
    """Link the readers behind an empty one, whose `read_all` and `add_all` then need no GIL."""
    cdef Reader first = Reader(0), last = first
    for reader in readers:
        last.following = reader
        last = reader
    return first


cdef float[::1] aligned_empty(Py_ssize_t size):
    """At least so many floats. They start at a line of the cache, so that no vector straddles two."""
    cdef float[::1] memory = np.empty(size + 16, np.float32)
    return memory[-<Py_ssize_t>&memory[0] // 4 & 15:]


cdef float[::1] aligned_zeros(Py_ssize_t size):
    cdef float[::1] memory = aligned_empty(size)
    memset(&memory[0], 0, size * sizeof(float))
    return memory


cdef class Table(Reader):
    """A row for each pixel, in order."""

    cdef const float[:, ::1] table

    def __init__(self, table, columns):
        self.table, self.columns, self.width = table, columns, table.shape[1]

    cdef void read(self, Py_ssize_t start, Py_ssize_t n, float* tile) noexcept nogil:
        cdef const float* rows[TILE]
        cdef Py_ssize_t i
        for i in range(n):
            rows[i] = &self.table[start + i, 0]
        transpose(rows, n, &self.columns[0], self.columns.shape[0], tile)


def read_rows(list readers, float[:, ::1] rows):
    """Fill a table with the readers' columns, side by side."""
    cdef Py_ssize_t width = rows.shape[1], start = 0, n, i, k
    cdef Reader maps = chain(readers)
    cdef float[::1] memory = aligned_zeros(width * PITCH)
    cdef float* tile = &memory[0]
    cdef float* row
    with nogil:
        while start < rows.shape[0]:
            n = min(<Py_ssize_t>TILE, rows.shape[0] - start)
            maps.read_all(start, n, tile)
            for i in range(n):
                row = &rows[start + i, 0]
                for k in range(width):
                    row[k] = tile[k * PITCH + i]
            start += n


cdef class Nodes(Reader):
    """A table with a row for each node of a tree, each pixel's node, and the pixels' indices."""

    cdef const float[:, ::1] table
    cdef const index_t[::1] nodes
    cdef const Py_ssize_t[::1] pixels

    def __init__(self, table, nodes, pixels, columns):
        self.table, self.nodes, self.pixels = table, nodes, pixels
        self.columns, self.width = columns, table.shape[1]

    cdef void read(self, Py_ssize_t start, Py_ssize_t n, float* tile) noexcept nogil:
        cdef const float* rows[TILE]
        cdef Py_ssize_t i, k
        for i in range(n):
            rows[i] = &self.table[self.nodes[self.pixels[start + i]], 0]
            for k in range((self.width + 15) // 16):
                prefetch(rows[i], 64 * k)
        transpose(rows, n, &self.columns[0], self.columns.shape[0], tile)


cdef void transpose(const float** rows, Py_ssize_t n, const Py_ssize_t* columns, Py_ssize_t n_columns,
                    float* tile) noexcept nogil:
    """Copy some columns of the rows into a tile."""
    cdef const float* some[4]
    cdef float values[4]
    cdef Py_ssize_t part, k, i
    for part in range((n + 3) // 4):
        for i in range(4):
            some[i] = rows[min(4 * part + i, n - 1)]
        for k in range(n_columns):
            for i in range(4):
                values[i] = some[i][columns[k]]
            memcpy(tile + columns[k] * PITCH + 4 * part, values, sizeof(values))


cdef class Planes(Reader):
    """A flat image for each column, and the pixels' ascending indices."""

    cdef const float[:, ::1] planes
    cdef const Py_ssize_t[::1] pixels

    def __init__(self, planes, pixels, columns):
        self.planes, self.pixels, self.columns, self.width = planes, pixels, columns, len(planes)

    cdef void read(self, Py_ssize_t start, Py_ssize_t n, float* tile) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.columns.shape[0]):
            take(&self.planes[self.columns[k], 0], 0, &self.pixels[start], n, tile + self.columns[k] * PITCH)


cdef void take(const float* values, Py_ssize_t first, const Py_ssize_t* pixels, Py_ssize_t n,
               float* column) noexcept nogil:
    """Copy the values of ascending pixels, from those that start at the pixel `first`."""
    cdef Py_ssize_t i
    if pixels[n - 1] - pixels[0] == n - 1:
        memcpy(column, values + (pixels[0] - first), n * sizeof(float))
    else:
        for i in range(n):
            column[i] = values[pixels[i] - first]


cdef class Differences(Reader):
    """The column `first` of a tile minus each of the `others`. They count back from this map's own."""

    cdef Py_ssize_t first
    cdef const Py_ssize_t[::1] others

    def __init__(self, first, others, columns):
        self.first, self.others, self.columns, self.width = first, others, columns, len(others)

    cdef void read(self, Py_ssize_t start, Py_ssize_t n, float* tile) noexcept nogil:
        cdef Py_ssize_t i, k, column
        cdef const float* first = tile + self.first * PITCH
        cdef const float* other
        for k in range(self.columns.shape[0]):
            column = self.columns[k]
            other = tile + self.others[column] * PITCH
            for i in range(TILE):
                tile[column * PITCH + i] = first[i] - other[i]
