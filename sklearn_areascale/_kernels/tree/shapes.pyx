"""Sums over the pixels and faces of each node, which `passes` would need whole images of temporaries for.

A node's *own* pixels are those at its level; its component also has those of its descendants. The nodes of
two pixels that share a face lie on one path to the root, so the face is on the outline of every node from
the inner of the two up to, but not including, the outer.
"""

import numpy as np

from libc.math cimport fabs

from ..common cimport area_t, index_t


def count_own(const index_t[::1] nodes, Py_ssize_t n_nodes):
    """The number of each node's own pixels."""
    # The first slot is for the masked pixels.
    cdef index_t[::1] counts = np.zeros(n_nodes + 1, np.int32)
    cdef Py_ssize_t i
    with nogil:
        for i in range(nodes.shape[0]):
            counts[<Py_ssize_t>nodes[i] + 1] += 1
    return counts.base[1:]


def add_inner_faces(const index_t[::1] before, const index_t[::1] after, Py_ssize_t run, Py_ssize_t period,
                    double face_size, double[::1] sizes):
    """Add the size of each face along one axis at the first node that has the pixels on both its sides.

    `before[i]` and `after[i]` are their nodes, for the first `run` of every `period` values of i. Masked
    pixels are node -1, and `sizes` has a spare last slot for their faces.
    """
    cdef Py_ssize_t i, start = 0
    cdef unsigned int spare = <unsigned int>sizes.shape[0] - 1
    with nogil:
        while start < before.shape[0]:
            for i in range(start, start + run):
                sizes[min(max(<unsigned int>before[i], <unsigned int>after[i]), spare)] += face_size
            start += period


def add_outlines(const index_t[::1] before, const index_t[::1] after, Py_ssize_t run, Py_ssize_t period,
                 const double[::1] level, double face_size, double[::1] sizes, double[::1] drops):
    """Add each face's size, and its size times its drop, at its inner node; take them away at its outer."""
    cdef Py_ssize_t i, start = 0
    cdef index_t inner, outer
    cdef double drop
    with nogil:
        while start < before.shape[0]:
            for i in range(start, start + run):
                inner, outer = min(before[i], after[i]), max(before[i], after[i])
                if inner >= 0 and inner != outer:
                    drop = face_size * fabs(level[inner] - level[outer])
                    sizes[inner] += face_size
                    sizes[outer] -= face_size
                    drops[inner] += drop
                    drops[outer] -= drop
            start += period


def own_moments(const index_t[:, ::1] node_map, const double[::1] row_start, double step, Py_ssize_t n_nodes):
    """The moments of the coordinate `row_start[row] + step * column` over each node's own pixels.

    Each row of the result is (origin, sum of offsets from it, sum of their squares). The origin is at one of
    those pixels, which keeps the sums of a small shape exact however far away it lies.
    """
    # Row 0 is for the masked pixels.
    moments = np.zeros((n_nodes + 1, 3))
    cdef double[:, ::1] table = moments
    cdef double* first = &table[0, 0] + 3
    cdef double* sums
    cdef Py_ssize_t row, column
    cdef double start, offset
    with nogil:
        for row in range(node_map.shape[0]):
            start = row_start[row]
            for column in range(node_map.shape[1]):
                first[3 * <Py_ssize_t>node_map[row, column]] = start + step * column
        for row in range(node_map.shape[0]):
            start = row_start[row]
            for column in range(node_map.shape[1]):
                sums = first + 3 * <Py_ssize_t>node_map[row, column]
                offset = start + step * column - sums[0]
                sums[1] += offset
                sums[2] += offset * offset
    return moments[1:]


def merge_moments(const index_t[::1] parent, const area_t[::1] count, double[:, ::1] moments):
    """From the `own_moments`, which it overwrites, the (mean, variance) over each whole component."""
    cdef Py_ssize_t node
    cdef index_t up
    cdef double shift, first, second, n
    with nogil:
        for node in range(parent.shape[0]):
            up, n, first, second = parent[node], count[node], moments[node, 1], moments[node, 2]
            if up >= 0:
                shift = moments[node, 0] - moments[up, 0]
                moments[up, 1] += first + shift * n
                moments[up, 2] += second + shift * (2 * first + shift * n)
            moments[node, 1] = moments[node, 0] + first / n
            moments[node, 2] = max(second * n - first * first, 0) / (n * n)
    return moments.base[:, 1], moments.base[:, 2]
