"""Move outlines, a pixel at a time, to the level between an object and the background beside it."""

import numpy as np

from ..common cimport index_t


def find_moves(const index_t[::1] labels, const float[::1] levels, const Py_ssize_t[::1] pixels,
               const Py_ssize_t[::1] neighbours, const Py_ssize_t[::1] window, const float[::1] signs,
               double share, double stiffness):
    """Those of the `pixels` that lie on the wrong side of an outline, and the labels that they should have.

    A pixel belongs to an object if it is more than `share` of the way from the mean of the background in its
    `window` to the mean of the object there. That is weighed against the side that most of the window is on,
    by `stiffness` times the variance about those means, so an outline is smooth where the edge is unclear.
    Where the step is against the object's sign, only the second counts. Labels are 0 on the background, and
    -1 on masked pixels and on a border as wide as the window reaches.
    """
    cdef Py_ssize_t[::1] moves = np.empty(pixels.shape[0], np.intp)
    cdef index_t[::1] targets = np.empty(pixels.shape[0], np.int32)
    cdef Py_ssize_t at, pixel, i, n_moves = 0
    cdef double inner, outer, n_inner, n_outer, squares, level, step, n, pull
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
            inner = outer = n_inner = n_outer = squares = n = 0
            for i in range(window.shape[0]):
                other = labels[pixel + window[i]]
                level = signs[label] * (levels[pixel + window[i]] - levels[pixel])
                if other == label:
                    inner += level
                    n_inner += 1
                elif other == 0:
                    outer += level
                    n_outer += 1
                else:
                    continue
                squares += level * level
            n, inner, outer = n_inner + n_outer, inner / n_inner, outer / n_outer
            squares -= n_inner * inner * inner + n_outer * outer * outer
            step = max(inner - outer, 0)
            # The pixel's own vote is left out.
            n_inner, n_outer = n_inner - (own > 0), n_outer - (own == 0)
            pull = stiffness * squares / n * (n_inner - n_outer) / n - step * (outer + share * step)
            if pull < 0 if own else pull > 0:
                moves[n_moves], targets[n_moves] = pixel, label - own
                n_moves += 1
    return moves.base[:n_moves].copy(), targets.base[:n_moves].copy()
