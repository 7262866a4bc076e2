"""The two loops of `label_objects`: choosing nodes of a tree, and moving their outlines."""

import numpy as np

from libc.stdint cimport uint8_t

from ..common cimport index_t


def best_nodes(const index_t[::1] parent, const double[::1] score):
    """Mark each node whose score is above the greatest total of any descendants, none inside another.

    The outermost marked nodes then have the greatest total of all. With parents [2, 2, 3, -1] and scores
    [2, 3, 4, 1], the two leaves are marked: together they beat both of the nodes around them.
    """
    marks = np.empty(parent.shape[0], np.bool_)
    cdef uint8_t[::1] marked = marks.view(np.uint8)
    # When the loop reaches a node, this is the best total strictly inside it.
    cdef double[::1] inside = np.zeros(parent.shape[0])
    cdef Py_ssize_t node
    with nogil:
        for node in range(parent.shape[0]):
            marked[node] = score[node] > inside[node]
            if parent[node] >= 0:
                inside[parent[node]] += max(score[node], inside[node])
    return marks


def find_moves(const index_t[::1] labels, const float[::1] levels, const Py_ssize_t[::1] pixels,
               const Py_ssize_t[::1] neighbours, const Py_ssize_t[::1] window, double share):
    """Those of the `pixels` that lie beside an outline, on the wrong side of it for their level.

    A pixel belongs inside if it is more than `share` of the way from the mean of the background in its
    `window` to the mean of the objects there. Labels are 0 on the background, and -1 on masked pixels and on
    a border as wide as the window reaches.
    """
    found = np.empty(pixels.shape[0], np.intp)
    cdef Py_ssize_t[::1] moves = found
    cdef Py_ssize_t at, pixel, other, i, n_moves = 0
    cdef double[2] total, count
    cdef bint is_inside, on_outline
    with nogil:
        for at in range(pixels.shape[0]):
            pixel = pixels[at]
            if labels[pixel] < 0:
                continue
            is_inside, on_outline = labels[pixel] > 0, False
            for i in range(neighbours.shape[0]):
                other = pixel + neighbours[i]
                on_outline |= (labels[other] >= 0) & ((labels[other] > 0) != is_inside)
            if not on_outline:
                continue
            total[0] = total[1] = count[0] = count[1] = 0
            for i in range(window.shape[0]):
                other = pixel + window[i]
                if labels[other] >= 0:
                    total[labels[other] > 0] += levels[other]
                    count[labels[other] > 0] += 1
            if is_inside != (levels[pixel] > (1 - share) * total[0] / count[0] + share * total[1] / count[1]):
                moves[n_moves] = pixel
                n_moves += 1
    return found[:n_moves].copy()


def make_moves(index_t[::1] labels, const Py_ssize_t[::1] moves, const Py_ssize_t[::1] neighbours):
    """Take those pixels out of their object, or into the one beside them, unless two objects would touch."""
    cdef Py_ssize_t move, pixel, i
    cdef index_t label, other
    with nogil:
        for move in range(moves.shape[0]):
            pixel, label = moves[move], 0
            for i in range(neighbours.shape[0] if labels[pixel] == 0 else 0):
                other = labels[pixel + neighbours[i]]
                if other > 0 and other != label:
                    if label:
                        label = 0
                        break
                    label = other
            labels[pixel] = label
