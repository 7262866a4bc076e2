"""Sums over the pixels and over the outlines of nested regions.

Regions form a tree in which children come before their parents. The last region is the root, and is no
candidate. A pixel's *owner* is the smallest region that holds it, or -1 if it is masked. Each loop adds a
pixel or a face to its owner alone, and `accumulate` then carries the sums up the tree.

A face between two owners is on the outline of the inner one and of its ancestors below the outer one, so it
is added to the first and taken from the second. With owners 2 0 1 2 and parents [1, 2, -1], the faces give
region 0 a perimeter of 2, and region 1 has -1 + 1 of its own: 2 in all.
"""

import numpy as np

from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int64_t, uint8_t

from ..common cimport check_interrupt, index_t

cdef enum:
    # The maps at each pixel, as in morphology/_objects/nodes/octaves.py.
    FINE, MEDIUM, COARSE, WIDE, FINE_SLOPE, SLOPE, ROUGHNESS, LIGHTNESS, RIDGE, N_MAPS

cdef enum:
    # The sums, as in morphology/_objects/nodes/sums.py.
    N_INSIDE = 14
    N_OUTLINE = 28
    BORDER = 17

cdef enum:
    BATCH = 128
    PIXELS_BETWEEN_INTERRUPTS = 1048576


def thin_tree(const index_t[::1] parent, const int64_t[::1] area, const uint8_t[::1] eligible, double growth):
    """Keep the eligible nodes that have grown by that factor, or whose parents are larger by its square.

    Return the kept nodes, and for each node the place among them of itself or its nearest kept ancestor.
    """
    cdef Py_ssize_t n_nodes = parent.shape[0], node, n_kept = 0
    # The greatest area kept so far at or under each node.
    cdef int64_t[::1] last = np.zeros(n_nodes, np.int64)
    cdef index_t[::1] kept = np.empty(n_nodes, np.int32), place = np.full(n_nodes, -1, np.int32)
    with nogil:
        for node in range(n_nodes):
            if parent[node] < 0:
                continue
            if eligible[node] and (
                area[node] >= growth * last[node] or area[parent[node]] >= growth * growth * area[node]
            ):
                last[node], place[node], kept[n_kept] = area[node], <index_t>n_kept, <index_t>node
                n_kept += 1
            last[parent[node]] = max(last[parent[node]], last[node])
        for node in range(n_nodes - 1, -1, -1):
            if place[node] < 0:
                place[node] = <index_t>n_kept if parent[node] < 0 else place[parent[node]]
    return kept.base[:n_kept], place.base


def sum_inside(const index_t[:, ::1] owner, const float[:, :, ::1] maps, const double[:, ::1] row_places,
               Py_ssize_t n_regions):
    """Return the sums of the maps and of the coordinates, and the maxima, over each region's own pixels.

    Each row of the image has its coordinates in `row_places`. The moments are those of (1, coordinates),
    times each coordinate; then those of the fine map, times each coordinate and times its square. The maxima
    are those of (fine map, coordinates) and of their negatives.
    """
    cdef Py_ssize_t ndim = row_places.shape[1] + 1, width = owner.shape[1], row, start, stop, i, j
    cdef double[:, ::1] sums = np.zeros((n_regions, N_INSIDE))
    cdef double[:, :, ::1] moments = np.zeros((n_regions, ndim + 3, ndim))
    cdef float[:, :, ::1] maxima = np.full((n_regions, ndim + 1, 2), -np.inf, np.float32)
    cdef double[::1] centre = np.empty(ndim)
    cdef double n, level, first, second, x
    cdef float high, low
    cdef const float* pixel
    cdef double* total
    cdef index_t region
    with nogil:
        for row in range(owner.shape[0]):
            if (row * width) % PIXELS_BETWEEN_INTERRUPTS < width:
                check_interrupt()
            for i in range(ndim - 1):
                centre[i] = row_places[row, i]
            stop = 0
            while stop < width:
                # One run of pixels with the same owner.
                start, region = stop, owner[row, stop]
                while stop < width and owner[row, stop] == region:
                    stop += 1
                if region < 0 or region == n_regions - 1:
                    continue
                total, level, first, second = &sums[region, 0], 0, 0, 0
                high = low = maps[row, start, FINE]
                for i in range(start, stop):
                    pixel, x = &maps[row, i, 0], <double>i
                    for j in range(N_MAPS):
                        total[j] += pixel[j]
                    total[N_MAPS] += <double>pixel[FINE] * pixel[FINE]
                    total[N_MAPS + 1] += pixel[SLOPE] * pixel[SLOPE]
                    total[N_MAPS + 2] += <double>pixel[LIGHTNESS] * pixel[LIGHTNESS]
                    total[N_MAPS + 3] += fabsf(pixel[MEDIUM] - pixel[COARSE])
                    level += pixel[FINE]
                    first += pixel[FINE] * x
                    second += pixel[FINE] * x * x
                    high, low = max(high, pixel[FINE]), min(low, pixel[FINE])
                n, centre[ndim - 1] = <double>(stop - start), (start + stop - 1) / 2.0
                total[N_MAPS + 4] += n
                for i in range(ndim):
                    moments[region, 0, i] += n * centre[i]
                    for j in range(ndim):
                        moments[region, 1 + j, i] += n * centre[i] * centre[j]
                moments[region, ndim, ndim - 1] += n * (n * n - 1) / 12
                moments[region, ndim + 1, ndim - 1] += first
                moments[region, ndim + 2, ndim - 1] += second
                widen(&maxima[region, 0, 0], low, high)
                widen(&maxima[region, ndim, 0], <float>start, <float>(stop - 1))
                for i in range(ndim - 1):
                    moments[region, ndim + 1, i] += level * centre[i]
                    moments[region, ndim + 2, i] += level * centre[i] * centre[i]
                    widen(&maxima[region, 1 + i, 0], <float>centre[i], <float>centre[i])
    return sums.base, moments.base, maxima.base


cdef inline void widen(float* maxima, float low, float high) noexcept nogil:
    maxima[0], maxima[1] = max(maxima[0], high), max(maxima[1], -low)


def sum_outlines(const index_t[:, :, ::1] owner, const float[:, :, :, ::1] maps, float face, float side,
                 float least_slope, bint nested, double[:, ::1] sums):
    """Add the faces across the middle axis, whose area is `face` and whose pixels lie `side` apart.

    Unless they are `nested`, the regions are all children of the root, and a face belongs to both of its own.
    """
    cdef Py_ssize_t n = owner.shape[1] * owner.shape[2], step = owner.shape[2], block, i, start, n_faces
    cdef const index_t* owners
    cdef const float* pixels
    cdef index_t a, b
    # Each stage runs over a batch of faces, so that none waits for what the last has just stored.
    cdef Py_ssize_t[BATCH] faces
    cdef float[BATCH][N_OUTLINE] terms
    with nogil:
        for block in range(owner.shape[0]):
            owners, pixels = &owner[block, 0, 0], &maps[block, 0, 0, 0]
            for i in range(step):
                add_border(&sums[0, 0], owners[i], face)
                add_border(&sums[0, 0], owners[n - step + i], face)
            start = 0
            while start < n - step:
                if (block * n + start) % PIXELS_BETWEEN_INTERRUPTS < BATCH:
                    check_interrupt()
                n_faces = 0
                for i in range(start, min(start + BATCH, n - step)):
                    a, b, faces[n_faces] = owners[i], owners[i + step], i
                    n_faces += (a != b) & ((a | b) >= 0)
                    if (a | b) < 0:
                        add_border(&sums[0, 0], max(a, b), face)
                for i in range(n_faces):
                    a, b = owners[faces[i]], owners[faces[i] + step]
                    describe(pixels + N_MAPS * (faces[i] + step * (b < a)),
                             pixels + N_MAPS * (faces[i] + step * (a < b)), 1 / side, least_slope, terms[i])
                for i in range(n_faces):
                    a, b = owners[faces[i]], owners[faces[i] + step]
                    add_face(&sums[min(a, b), 0], &sums[max(a, b), 0], terms[i], face, nested)
                start += BATCH


cdef inline void add_border(double* sums, index_t region, float face) noexcept nogil:
    if region >= 0:
        sums[<Py_ssize_t>region * N_OUTLINE + BORDER] += face


cdef inline void describe(const float* inner, const float* outer, float per_side, float least_slope,
                          float* terms) noexcept nogil:
    """The terms of one face. Those after the border change their sign when it is seen from the other side."""
    cdef Py_ssize_t j
    cdef float half = 0.5
    cdef float[N_MAPS] mean, drop
    for j in range(N_MAPS):
        mean[j], drop[j] = half * (inner[j] + outer[j]), per_side * (inner[j] - outer[j])
    for j in range(N_MAPS):
        terms[j] = mean[j]
    terms[9], terms[10] = mean[FINE] * mean[FINE], mean[SLOPE] * mean[SLOPE]
    terms[11], terms[12] = mean[LIGHTNESS] * mean[LIGHTNESS], sqrtf(mean[SLOPE])
    terms[13], terms[14] = fabsf(drop[FINE]), fabsf(drop[MEDIUM])
    terms[15] = fabsf(mean[MEDIUM] - mean[COARSE])
    terms[16], terms[BORDER] = 1, 0
    for j in range(8):
        terms[18 + j] = drop[j]
    for j in range(2):
        terms[26 + j] = drop[j] / (max(mean[FINE_SLOPE + j], fabsf(drop[j])) + least_slope)


cdef inline void add_face(double* inner, double* outer, const float* terms, double face,
                          bint nested) noexcept nogil:
    cdef Py_ssize_t j
    cdef double[N_OUTLINE] sized
    for j in range(N_OUTLINE):
        sized[j] = face * terms[j]
    for j in range(N_OUTLINE):
        inner[j] += sized[j]
    for j in range(N_OUTLINE):
        outer[j] -= sized[j]
    for j in range(0 if nested else BORDER):
        outer[j] += 2 * sized[j]


def accumulate(const index_t[::1] parent, double[:, ::1] sums):
    """Add each region's row to its parent's, in place."""
    cdef Py_ssize_t region, j
    with nogil:
        for region in range(parent.shape[0] - 1):
            for j in range(sums.shape[1]):
                sums[parent[region], j] += sums[region, j]


def accumulate_maxima(const index_t[::1] parent, float[:, ::1] maxima):
    """Raise each parent's row to its children's, in place."""
    cdef Py_ssize_t region, j
    with nogil:
        for region in range(parent.shape[0] - 1):
            for j in range(maxima.shape[1]):
                maxima[parent[region], j] = max(maxima[parent[region], j], maxima[region, j])


def group_pixels(const index_t[::1] owner, const index_t[::1] names, index_t[::1] next_place,
                 const index_t[::1] group, Py_ssize_t n_pixels):
    """List the `names` of the pixels by the `group` of their owners, each group from its `next_place` on.

    A group of -1 is left out.
    """
    cdef index_t[::1] listed = np.empty(n_pixels, np.int32)
    cdef Py_ssize_t i
    with nogil:
        for i in range(owner.shape[0]):
            if owner[i] >= 0 and group[owner[i]] >= 0:
                listed[next_place[group[owner[i]]]] = names[i]
                next_place[group[owner[i]]] += 1
    return listed.base
