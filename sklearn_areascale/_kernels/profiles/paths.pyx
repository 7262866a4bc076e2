"""Sums over the path from each node of a component tree to its root.

A node's *slice* is its component between its parent's level and its own. Each slice has a *place* on the
scale of the chosen areas: at 1.25, it gives 3/4 of its thickness to area 1 and 1/4 to area 2. What falls
past the last area is dropped. Areas are paired from the largest down, and each pair is a *range*.

Invariant: a node's row is its parent's row with one slice added, so one pass from the root fills them all.
With two areas, and slices of thickness 2 at place 1 and then 4 at place 0.25, the heights are (0, 2) and
then (3, 3).
"""

import numpy as np

from libc.string cimport memcpy, memset

from ..common cimport index_t, prefetch
from ..lanes cimport load, plus, store
from ..vectors cimport vectorised

# The columns of `shapes`, of a range's object, and of an area's share of a cell.
cdef enum:
    ROUNDNESS, SHARPNESS, PEAK, COMPACTNESS, N_SHAPES
cdef enum:
    OBJECT_ROUNDNESS, OBJECT_SHARPNESS, OBJECT_SIZE, OBJECT_DEPTH, N_OBJECT
cdef enum:
    N_DROPPED = 3


def trace_paths(const index_t[::1] parent, const float[::1] thickness, const float[::1] place,
                const float[:, ::1] shapes, int n_areas, float prior_weight):
    """One row for each node: the height at each area, each range's mean shape, and each range's object.

    Means are weighted by thickness, and start from `prior_weight` at zero. The object is the sharpest
    component whose nearest area is in the range; of equals, the outer.
    """
    cdef int n_ranges = n_areas // 2, unpaired = n_areas % 2, area, lower, pair, k
    cdef Py_ssize_t width = n_areas + n_ranges * (N_SHAPES + N_OBJECT), node
    rows = np.empty((parent.shape[0], width), np.float32)
    cdef float[:, ::1] table = rows
    cdef float* row
    cdef float* part
    cdef float* objects
    cdef const float* shape
    cdef float share, weight

    with nogil:
        for node in range(parent.shape[0] - 1, -1, -1):
            row, shape = &table[node, 0], &shapes[node, 0]
            for k in range(0, width, 16):
                prefetch(&table[0, k], parent[max(node - 8, 0)] * width * sizeof(float))
            if parent[node] < 0:
                memset(row, 0, width * sizeof(float))
                continue
            memcpy(row, &table[parent[node], 0], width * sizeof(float))

            lower = <int>place[node]
            share = 1 - (place[node] - lower)
            for area in range(lower, min(lower + 2, n_areas)):
                weight = share * thickness[node]
                share = 1 - share
                row[area] += weight
                if area >= unpaired:
                    pair = (area - unpaired) >> 1
                    weight /= prior_weight + row[unpaired + 2 * pair] + row[unpaired + 2 * pair + 1]
                    part = row + n_areas + N_SHAPES * pair
                    for k in range(N_SHAPES):
                        part[k] += weight * (shape[k] - part[k])

            objects = row + n_areas + N_SHAPES * n_ranges
            area = <int>(place[node] + <float>0.5)
            if unpaired <= area < n_areas:
                pair = (area - unpaired) >> 1
                part = objects + N_OBJECT * pair
                if shape[SHARPNESS] > part[OBJECT_SHARPNESS]:
                    part[OBJECT_ROUNDNESS], part[OBJECT_SHARPNESS] = shape[ROUNDNESS], shape[SHARPNESS]
                    part[OBJECT_SIZE], part[OBJECT_DEPTH] = place[node] + 1 - unpaired - 2 * pair, 0
            for pair in range(n_ranges):
                part = objects + N_OBJECT * pair
                part[OBJECT_DEPTH] += thickness[node] * (part[OBJECT_SHARPNESS] > 0)
    return rows


def drop_slices(const index_t[::1] cell, const float[::1] mass, const float[::1] place,
                const float[:, ::1] shapes, float[:, ::1] sums):
    """Add each slice's mass to its cell's row, shared between areas: alone, by roundness, by sharpness."""
    cdef int n_areas = sums.shape[1] // N_DROPPED, area, lower
    cdef Py_ssize_t node
    cdef float* row
    cdef float share, weight
    with nogil:
        for node in range(cell.shape[0]):
            row = &sums[cell[node], 0]
            lower = <int>place[node]
            share = 1 - (place[node] - lower)
            for area in range(lower, min(lower + 2, n_areas)):
                weight = share * mass[node]
                share = 1 - share
                row[area] += weight
                row[n_areas + area] += weight * shapes[node, ROUNDNESS]
                row[2 * n_areas + area] += weight * shapes[node, SHARPNESS]


def sum_rows(const index_t[::1] cell, const index_t[::1] node, const float[:, ::1] table, float[:, :] sums):
    """Add the first columns of each pixel's node to its cell's row. Node -1 is a masked pixel."""
    assert sums.strides[1] == sizeof(float) or sums.shape[1] == 1
    if table.shape[0]:
        with nogil:
            add_to_cells(&cell[0], &node[0], node.shape[0], &table[0, 0], table.shape[1], sums.shape[1],
                         &sums[0, 0], sums.strides[0] // sizeof(float))


cdef vectorised add_to_cells(const index_t* cell, const index_t* node, Py_ssize_t n_pixels,
                             const float* table, Py_ssize_t stride, Py_ssize_t width, float* sums,
                             Py_ssize_t sums_stride) noexcept nogil:
    cdef Py_ssize_t pixel, k = 0
    cdef float* total
    while k < width:
        for pixel in range(n_pixels):
            if node[pixel] >= 0:
                prefetch(table + k, node[min(pixel + 32, n_pixels - 1)] * stride * 4)
                total = sums + cell[pixel] * sums_stride + k
                if k + 8 <= width:
                    store(total, plus(load(total), load(table + node[pixel] * stride + k)))
                else:
                    total[0] += table[node[pixel] * stride + k]
        k += 8 if k + 8 <= width else 1
