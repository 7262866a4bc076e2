"""Move outlines, a pixel at a time, to the level between an object and the background beside it."""

import numpy as np

from ..common cimport index_t


def find_moves(const index_t[::1] labels, const float[::1] levels, const Py_ssize_t[::1] pixels,
               const Py_ssize_t[::1] neighbours, const Py_ssize_t[::1] window, const float[::1] signs,
               double share):
    """Those of the `pixels` that lie on the wrong side of an outline, and the labels that they should have.

    A pixel belongs to an object if it is more than `share` of the way from the mean of the background in its
    `window` to the mean of the object there. Where the step between those is against the object's sign,
    nothing moves. Labels are 0 on the background, and -1 on masked pixels and on a border as wide as the
    window reaches.
    """
    cdef Py_ssize_t[::1] moves = np.empty(pixels.shape[0], np.intp)
    cdef index_t[::1] targets = np.empty(pixels.shape[0], np.int32)
    cdef Py_ssize_t at, pixel, i, n_moves = 0
    cdef double inner, outer, n_inner, n_outer
    cdef index_t own, label, other
    cdef bint on_outline
    with nogil:
        for at in range(pixels.shape[0]):
            pixel = pixels[at]
            own = label = labels[pixel]
            on_outline = False
            for i in range(neighbours.shape[0] if own >= 0 else 0):
                other = labels[pixel + neighbours[i]]
                if other >= 0 and (other > 0) != (own > 0):
                    on_outline, label = True, max(label, other)
            if not on_outline:
                continue
            inner = outer = n_inner = n_outer = 0
            for i in range(window.shape[0]):
                other = labels[pixel + window[i]]
                if other == label:
                    inner += levels[pixel + window[i]]
                    n_inner += 1
                elif other == 0:
                    outer += levels[pixel + window[i]]
                    n_outer += 1
            inner, outer = signs[label] * inner / n_inner, signs[label] * outer / n_outer
            if inner > outer and (own > 0) != (signs[label] * levels[pixel] > outer + share * (inner - outer)):
                moves[n_moves], targets[n_moves] = pixel, label - own
                n_moves += 1
    return moves.base[:n_moves].copy(), targets.base[:n_moves].copy()
