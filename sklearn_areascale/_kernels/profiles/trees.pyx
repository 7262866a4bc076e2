# cython: auto_pickle=False
"""Add up the scores that complete binary trees give to the pixels of a tile.

A tree's nodes are numbered level by level, so the children of node n are 2n + 1 and 2n + 2, and every pixel
takes as many steps. In a tree of depth 2, a pixel that goes right and then left passes nodes 0, 2 and 5, and
ends in leaf 5 - 3 = 2. In the first four levels every node is asked, since vector instructions make all 15
comparisons in less time than a pixel takes to follow four.
"""

import numpy as np

from libc.string cimport memset

from ..vectors cimport vectorised
from .maps cimport PITCH, TILE, Reader, aligned_zeros, chain

cdef enum:
    # Leaves and scores are padded to a multiple of this many classes.
    CLASSES = 4
    # The leaves of this many trees are found first, so that each sum is written once for them all.
    TOGETHER = 8


cdef class Forest:
    """Trees that send a pixel right where its value in a column exceeds the threshold."""

    def __init__(self, columns, thresholds, leaves):
        n_trees, n_leaves, n_classes = leaves.shape
        self.width = (n_classes + CLASSES - 1) // CLASSES * CLASSES
        # A tree of zeros fills up the last group.
        padded = np.zeros((n_trees + 1, n_leaves, self.width), np.float32)
        padded[:n_trees, :, :n_classes] = leaves
        self.columns, self.thresholds, self.leaves = columns, thresholds, padded

    def add_scores(self, list readers, const Py_ssize_t[::1] places, float[:, ::1] scores):
        """Add the leaves of the readers' pixels to the rows of `scores` that are their `places`."""
        cdef Reader maps = chain(readers)
        cdef float[::1] tile = aligned_zeros(sum([each.width for each in readers]) * PITCH)
        cdef float[::1] sums = aligned_zeros(TILE * self.width)
        cdef Py_ssize_t start = 0, n, i, k
        with nogil:
            while start < places.shape[0]:
                n = min(<Py_ssize_t>TILE, places.shape[0] - start)
                maps.read_all(start, n, &tile[0])
                self.score(&tile[0], &sums[0])
                for k in range(scores.shape[1]):
                    for i in range(n):
                        scores[places[start + i], k] += sums[i * self.width + k]
                start += n

    cdef void score(self, const float* tile, float* scores) noexcept nogil:
        cdef int offsets[TOGETHER * TILE]
        cdef Py_ssize_t n_trees = self.columns.shape[0], group, tree, at, i
        memset(scores, 0, TILE * self.width * sizeof(float))
        for group in range((n_trees + TOGETHER - 1) // TOGETHER):
            for at in range(TOGETHER):
                tree = group * TOGETHER + at
                if tree < n_trees:
                    find_leaves(tile, &self.columns[tree, 0], &self.thresholds[tree, 0],
                                self.columns.shape[1], at * self.leaves.shape[1], self.width,
                                offsets + at * TILE)
                else:
                    for i in range(TILE):
                        offsets[at * TILE + i] = n_trees % TOGETHER * self.leaves.shape[1] * self.width
            add_leaves(&self.leaves[group * TOGETHER, 0, 0], offsets, self.width, scores)


cdef vectorised find_leaves(const float* tile, const int* columns, const float* thresholds, int n_inner,
                            int first_leaf, int width, int* offsets) noexcept nogil:
    cdef int nodes[TILE]
    cdef Py_ssize_t i
    cdef int level_start = 15 if n_inner >= 15 else 0
    if level_start:
        # One half at a time, so that its thresholds stay in registers.
        for i in range(TILE):
            nodes[i] = three_levels(tile + i, columns, thresholds, 1)
        for i in range(TILE):
            nodes[i] = 15 + pick(goes_right(tile + i, columns, thresholds, 0), nodes[i],
                                 8 + three_levels(tile + i, columns, thresholds, 2))
    else:
        memset(nodes, 0, sizeof(nodes))
    while level_start < n_inner:
        for i in range(TILE):
            nodes[i] = 2 * nodes[i] + 1 + goes_right(tile + i, columns, thresholds, nodes[i])
        level_start = 2 * level_start + 1
    for i in range(TILE):
        offsets[i] = (nodes[i] + first_leaf - n_inner) * width


cdef inline int goes_right(const float* pixel, const int* columns, const float* thresholds,
                           int node) noexcept nogil:
    return pixel[<Py_ssize_t>columns[node] * PITCH] > thresholds[node]


cdef inline int pick(int is_right, int left, int right) noexcept nogil:
    # No branch is needed, since nodes on the right have the greater numbers.
    return max(left, right & -is_right)


cdef inline int two_levels(const float* pixel, const int* columns, const float* thresholds,
                           int node) noexcept nogil:
    """Which of a node's four grandchildren a pixel reaches."""
    return pick(goes_right(pixel, columns, thresholds, node),
                goes_right(pixel, columns, thresholds, 2 * node + 1),
                2 + goes_right(pixel, columns, thresholds, 2 * node + 2))


cdef inline int three_levels(const float* pixel, const int* columns, const float* thresholds,
                             int node) noexcept nogil:
    return pick(goes_right(pixel, columns, thresholds, node),
                two_levels(pixel, columns, thresholds, 2 * node + 1),
                4 + two_levels(pixel, columns, thresholds, 2 * node + 2))


cdef vectorised add_leaves(const float* leaves, const int* offsets, Py_ssize_t width,
                           float* scores) noexcept nogil:
    cdef float sums[CLASSES]
    cdef Py_ssize_t part, i, tree, k
    cdef float* row
    for part in range(width // CLASSES):
        for i in range(TILE):
            row = scores + i * width + part * CLASSES
            for k in range(CLASSES):
                sums[k] = row[k]
            for tree in range(TOGETHER):
                for k in range(CLASSES):
                    sums[k] += (leaves + part * CLASSES + offsets[tree * TILE + i])[k]
            for k in range(CLASSES):
                row[k] = sums[k]
