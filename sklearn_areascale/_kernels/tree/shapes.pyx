"""Sums over the pixels and faces of each node, which `passes` would need whole images of temporaries for.

A node's *own* pixels are those at its level; its component also has those of its descendants. The *joint* of
a face is the smallest component that has the pixels on both its sides. The face is on the outline of every
node from either pixel's up to, but not including, the joint. In a max-tree the joint is one of the two.
"""

import numpy as np

from libc.math cimport fabs

from ..common cimport area_t, check_interrupt, index_t


def count_own(const index_t[::1] nodes, Py_ssize_t n_nodes):
    """The number of each node's own pixels."""
    # The first slot is for the masked pixels.
    cdef index_t[::1] counts = np.zeros(n_nodes + 1, np.int32)
    cdef Py_ssize_t i
    with nogil:
        for i in range(nodes.shape[0]):
            counts[<Py_ssize_t>nodes[i] + 1] += 1
    return counts.base[1:]


def find_joints(const index_t[::1] before, const index_t[::1] after, const index_t[::1] parent,
                const index_t[::1] head):
    """The lowest common ancestor of each pair of nodes in one tree, or -1 if either is.

    The tree is cut into paths, and `head` is the top of each node's. Of two different heads, the one with the
    lesser number is no ancestor of the other, so its whole path is passed.
    """
    cdef index_t[::1] joints = np.empty(before.shape[0], np.int32)
    cdef Py_ssize_t i
    cdef index_t a, b
    with nogil:
        for i in range(before.shape[0]):
            a, b = before[i], after[i]
            while min(a, b) >= 0 and head[a] != head[b]:
                if head[a] < head[b]:
                    a = parent[head[a]]
                else:
                    b = parent[head[b]]
            joints[i] = <index_t>max(<unsigned int>a, <unsigned int>b)
            if i % 1048576 == 0:
                check_interrupt()
    return joints.base


def add_inner_faces(const index_t[::1] joints, Py_ssize_t run, Py_ssize_t period, double face_size,
                    double[::1] sizes):
    """Add the size of each face along one axis at its joint.

    The faces are the first `run` of every `period` items. Those of masked pixels have the joint -1, for which
    `sizes` has a spare first slot.
    """
    cdef Py_ssize_t i, start = 0
    with nogil:
        while start < joints.shape[0]:
            for i in range(start, start + run):
                sizes[<Py_ssize_t>joints[i] + 1] += face_size
            start += period


def add_outlines(const index_t[::1] before, const index_t[::1] after, const index_t[::1] joints,
                 Py_ssize_t run, Py_ssize_t period, const double[::1] level, double low, double high,
                 double face_size, double[:, ::1] sums):
    """Add each face's size, and its size times its drop, at its pixels' nodes; take them away at its joint.

    Only drops from `low` to `high` count. Return the greatest that is lower.
    """
    cdef Py_ssize_t i, side, start = 0
    cdef index_t node, joint
    cdef double drop, next_high = 0
    with nogil:
        while start < before.shape[0]:
            for i in range(start, start + run):
                joint = joints[i]
                if joint < 0 or before[i] == after[i]:
                    continue
                drop = fabs(level[before[i]] - level[after[i]])
                if drop < low:
                    next_high = max(next_high, drop)
                elif drop <= high:
                    for side in range(2):
                        node = after[i] if side else before[i]
                        if node != joint:
                            sums[node, 0] += face_size
                            sums[joint, 0] -= face_size
                            sums[node, 1] += face_size * drop
                            sums[joint, 1] -= face_size * drop
            start += period
    return next_high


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
