"""Sums over the pixels and over the outlines of nested regions, in one pass over the image.

Regions and owners are as in regions.pyx. A pixel or a face is added to its owner's row of a table alone, and
the rows are then carried up the tree. A face between two owners is on the outline of the inner one and of its
ancestors below the outer one, so it is added to the first and taken from the second. With owners 2 0 1 2 and
parents [1, 2, -1], the faces give region 0 a perimeter of 2, and region 1 has -1 + 1 of its own: 2 in all.
"""

from functools import cache
from itertools import product

import numpy as np

from libc.math cimport fabsf, sqrtf
from libc.stdint cimport uint8_t, uint16_t

from ..common cimport check_interrupt, index_t, prefetch
from ..flags cimport list_flagged
from ..lanes cimport lanes, load, plus, store, times
from ..vectors cimport vectorised
from .table cimport (
    ABSOLUTE_FINE_DROP, ALIGNMENTS, BAND, BORDER, COARSE, DROPS, FINE, FINE_SLOPE, FINE_SQUARED, LANES,
    MEDIUM, MOMENTS, N_MAPS, N_OUTLINE, ONE, OUTLINE, SLOPE, SLOPE_ROOT, SLOPE_SQUARED, first_maximum,
)

cdef enum:
    # Each stage runs over a batch of pixels or faces, so that none waits for what the last has just stored.
    BATCH = 256
    PIXELS_BETWEEN_INTERRUPTS = 1048576


cdef struct Table:
    double* rows
    Py_ssize_t width
    Py_ssize_t ndim
    index_t root
    # The bytes from a pixel's maps to those two rows on.
    Py_ssize_t ahead
    # The coordinates of the row's first pixel, and a pixel's side along the row.
    double* place
    double side
    # For each vector of moments, five: a, b, c, d and e of their terms (a + b x + c x^2)(d + e fine map).
    double* terms
    # What a face's outer region gets of each of its terms.
    float[N_OUTLINE] from_outside


@cache
def _list_moments(ndim):
    """A row (i, j, k) for each column u[i] u[j] f^k, where u is (1, the coordinates) and f the fine map."""
    axes = range(1, 1 + ndim)
    rows = [*product([0], axes, [0]), *product([0], axes, [1]), *zip(axes, axes, [1] * ndim)]
    rows += product(axes, axes, [0])
    return np.array(rows + [(0, 0, 0)] * (first_maximum(ndim) - MOMENTS - len(rows)), np.intp)


def sum_regions(const index_t[::1] owner, const index_t[::1] parent, const float[:, ::1] maps,
                const Py_ssize_t[::1] shape, const double[::1] sides, float least_slope, bint nested):
    """The table of a flat image's regions. Unless they are `nested`, they are all children of the root."""
    cdef const Py_ssize_t[:, ::1] moments = _list_moments(shape.shape[0])
    cdef Py_ssize_t ndim = shape.shape[0], width = shape[ndim - 1], row, axis, rest, x, n, at, j, step
    cdef double[:, ::1] rows = np.zeros((parent.shape[0], first_maximum(ndim) + 2 + 2 * ndim))
    cdef double[:, ::1] terms = np.empty((moments.shape[0], 5))
    # The u of a row's first pixel, and its change from one pixel to the next.
    cdef double[::1] first = np.ones(ndim + 1), change = np.zeros(ndim + 1)
    cdef Py_ssize_t[::1] place = np.zeros(ndim, np.intp)
    cdef float[::1] faces = np.float32(sides.base.prod() / sides.base)
    cdef Table table
    table.rows, table.width, table.ndim, table.root = &rows[0, 0], rows.shape[1], ndim, len(parent) - 1
    table.place, table.side, table.terms = &first[1], sides[ndim - 1], &terms[0, 0]
    table.ahead = 2 * width * N_MAPS * sizeof(float)
    for j in range(N_OUTLINE):
        table.from_outside[j] = -1 if nested or j > BORDER else 1
    rows.base[:, first_maximum(ndim):], first[ndim], change[ndim] = -np.inf, 0, table.side
    with nogil:
        for row in range(owner.shape[0] // width):
            rest = row
            for axis in range(ndim - 2, -1, -1):
                place[axis], rest = rest % shape[axis], rest // shape[axis]
                first[1 + axis] = place[axis] * sides[axis]
            expand(&moments[0, 0], moments.shape[0], &first[0], &change[0], table.terms)
            add_border(&table, &owner[row * width], 1, faces[ndim - 1])
            add_border(&table, &owner[row * width + width - 1], 1, faces[ndim - 1])
            x = 0
            while x < width:
                at, n, step = row * width + x, min(BATCH, width - x), width
                if at % PIXELS_BETWEEN_INTERRUPTS < n:
                    check_interrupt()
                add_pixels(&table, &owner[at], &maps[at, 0], x, n)
                add_faces(&table, &owner[at], &maps[at, 0], n - (x + n == width), 1, faces[ndim - 1],
                          <float>(1 / sides[ndim - 1]), least_slope)
                for axis in range(ndim - 2, -1, -1):
                    if place[axis] == 0:
                        add_border(&table, &owner[at], n, faces[axis])
                    if place[axis] == shape[axis] - 1:
                        add_border(&table, &owner[at], n, faces[axis])
                    else:
                        add_faces(&table, &owner[at], &maps[at, 0], n, step, faces[axis],
                                  <float>(1 / sides[axis]), least_slope)
                    step *= shape[axis]
                x += n
        carry_up(&table, &parent[0])
    return rows.base


cdef void expand(const Py_ssize_t* moments, Py_ssize_t n, const double* first, const double* change,
                 double* terms) noexcept nogil:
    cdef Py_ssize_t column, i, j
    cdef double* own
    for column in range(n):
        i, j, own = moments[3 * column], moments[3 * column + 1], terms + column + column // LANES * 4 * LANES
        own[0], own[2 * LANES] = first[i] * first[j], change[i] * change[j]
        own[LANES] = first[i] * change[j] + change[i] * first[j]
        own[3 * LANES], own[4 * LANES] = 1 - moments[3 * column + 2], moments[3 * column + 2]


cdef void add_border(Table* table, const index_t* owner, Py_ssize_t n, float face) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        if owner[i] >= 0:
            table.rows[owner[i] * table.width + OUTLINE + BORDER] += face


cdef vectorised add_pixels(Table* table, const index_t* owner, const float* maps, Py_ssize_t start,
                           Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, j, k, n_listed, width = table.width, ndim = table.ndim
    cdef Py_ssize_t n_vectors = (first_maximum(ndim) - MOMENTS) // LANES
    cdef index_t root = table.root
    cdef uint8_t[BATCH] flags
    cdef uint16_t[BATCH] listed
    cdef double[LANES] part
    cdef const double* terms
    cdef const float* pixel
    cdef double* row
    cdef double x, fine
    for i in range(n):
        flags[i] = (owner[i] >= 0) & (owner[i] != root)
    n_listed = list_flagged(flags, n, listed)
    for i in range(n_listed):
        pixel, row = maps + N_MAPS * listed[i], table.rows + owner[listed[i]] * width
        x, fine = <double>(start + listed[i]), pixel[FINE]
        # The processor cannot foresee which pixels are read.
        prefetch(pixel, table.ahead)
        for k in range(N_MAPS // LANES):
            for j in range(LANES):
                part[j] = pixel[LANES * k + j]
            add(row + LANES * k, part)
        row[FINE_SQUARED] += fine * fine
        row[SLOPE_SQUARED] += pixel[SLOPE] * pixel[SLOPE]
        row[BAND] += fabsf(pixel[MEDIUM] - pixel[COARSE])
        row[ONE] += 1
        for k in range(n_vectors):
            terms = table.terms + 5 * LANES * k
            for j in range(LANES):
                part[j] = terms[j] + x * (terms[LANES + j] + x * terms[2 * LANES + j])
                part[j] *= terms[3 * LANES + j] + fine * terms[4 * LANES + j]
            add(row + MOMENTS + LANES * k, part)
        row += MOMENTS + LANES * n_vectors
        widen(row, fine)
        widen(row + 2 * ndim, x * table.side)
        for k in range(1, ndim):
            widen(row + 2 * k, table.place[k - 1])


cdef vectorised add_faces(Table* table, const index_t* owner, const float* maps, Py_ssize_t n,
                          Py_ssize_t step, float face, float per_side, float least_slope) noexcept nogil:
    """The faces between n pixels and those a `step` further on."""
    cdef Py_ssize_t i, j, k, n_listed, width = table.width
    cdef uint8_t[BATCH] flags
    cdef uint16_t[BATCH] listed
    cdef float[BATCH][N_OUTLINE] terms
    cdef double[LANES] part
    cdef lanes here, there
    cdef double* inner
    cdef double* outer
    cdef index_t a, b, signs = 0
    for i in range(n):
        flags[i] = (owner[i] != owner[i + step]) & ((owner[i] | owner[i + step]) >= 0)
        signs |= owner[i] | owner[i + step]
    for i in range(n if signs < 0 else 0):
        if (owner[i] | owner[i + step]) < 0:
            add_border(table, owner + i + step * (owner[i] < 0), 1, face)
    n_listed = list_flagged(flags, n, listed)
    for i in range(n_listed):
        a, b = owner[listed[i]], owner[listed[i] + step]
        here, there = load(maps + N_MAPS * listed[i]), load(maps + N_MAPS * (listed[i] + step))
        store(terms[i], times(0.5, plus(here, there)))
        store(terms[i] + DROPS, times(per_side * (1 - 2 * (b < a)), plus(here, times(-1, there))))
        prefetch(maps + N_MAPS * listed[i], table.ahead)
    for i in range(n_listed):
        complete(terms[i], least_slope)
    for i in range(n_listed):
        a, b = owner[listed[i]], owner[listed[i] + step]
        inner, outer = table.rows + min(a, b) * width + OUTLINE, table.rows + max(a, b) * width + OUTLINE
        for k in range(N_OUTLINE // LANES):
            for j in range(LANES):
                part[j] = face * terms[i][LANES * k + j]
            add(inner + LANES * k, part)
            for j in range(LANES):
                part[j] *= table.from_outside[LANES * k + j]
            add(outer + LANES * k, part)


cdef inline void complete(float* terms, float least_slope) noexcept nogil:
    """A face's other terms, from the maps' means and drops."""
    cdef Py_ssize_t j
    cdef float[2] size = [fabsf(terms[DROPS]), fabsf(terms[DROPS + 1])]
    terms[FINE_SQUARED], terms[SLOPE_SQUARED] = terms[FINE] * terms[FINE], terms[SLOPE] * terms[SLOPE]
    terms[BAND], terms[ONE], terms[SLOPE_ROOT] = fabsf(terms[MEDIUM] - terms[COARSE]), 1, sqrtf(terms[SLOPE])
    terms[BORDER] = 0
    for j in range(2):
        terms[ABSOLUTE_FINE_DROP + j] = size[j]
        terms[ALIGNMENTS + j] = terms[DROPS + j] / (max(terms[FINE_SLOPE + j], size[j]) + least_slope)


cdef vectorised carry_up(Table* table, const index_t* parent) noexcept nogil:
    cdef Py_ssize_t region, k
    cdef double* own
    cdef double* above
    for region in range(table.root):
        own, above = table.rows + region * table.width, table.rows + parent[region] * table.width
        for k in range(first_maximum(table.ndim)):
            above[k] += own[k]
        for k in range(first_maximum(table.ndim), table.width):
            above[k] = max(above[k], own[k])


cdef inline void add(double* total, const double* part) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(LANES):
        total[j] += part[j]


cdef inline void widen(double* maxima, double value) noexcept nogil:
    maxima[0], maxima[1] = max(maxima[0], value), max(maxima[1], -value)
