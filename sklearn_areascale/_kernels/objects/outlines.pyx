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
    cdef index_t own, label, other
    cdef bint on_outline
    cdef double pull
    with nogil:
        for at in range(pixels.shape[0]):
            pixel = pixels[at]
            own = label = labels[pixel]
            on_outline = False
            for i in range(neighbours.shape[0] if own >= 0 else 0):
                other = labels[pixel + neighbours[i]]
                on_outline |= (other >= 0) & ((other > 0) != (own > 0))
                label = max(label, other)
            if not on_outline:
                continue
            label = own if own else label
            pull = weigh(&labels[pixel], &levels[pixel], &window[0], window.shape[0], label, signs[label],
                         share, stiffness)
            moves[n_moves], targets[n_moves] = pixel, label - own
            n_moves += pull < 0 if own else pull > 0
    return moves.base[:n_moves].copy(), targets.base[:n_moves].copy()


cdef double weigh(const index_t* labels, const float* levels, const Py_ssize_t* window, Py_ssize_t size,
                  index_t label, double sign, double share, double stiffness) noexcept nogil:
    """Positive if the pixel belongs to the object with that label, and negative if to the background."""
    # For the other pixels, the background and the object. No branch depends on which a pixel is.
    cdef double[3] is_inner = [0, 0, 1], is_outer = [0, 1, 0]
    cdef double inner = 0, outer = 0, n_inner = 0, n_outer = 0, squares = 0, level
    cdef Py_ssize_t i, kind
    for i in range(size):
        kind = (labels[window[i]] == 0) + 2 * (labels[window[i]] == label)
        level = levels[window[i]] - levels[0]
        inner, outer = inner + is_inner[kind] * level, outer + is_outer[kind] * level
        n_inner, n_outer = n_inner + is_inner[kind], n_outer + is_outer[kind]
        squares += (is_inner[kind] + is_outer[kind]) * level * level
    inner, outer = sign * inner / n_inner, sign * outer / n_outer
    squares = sign * sign * squares - (n_inner * inner * inner + n_outer * outer * outer)
    cdef double step = max(inner - outer, 0), n = n_inner + n_outer
    # The pixel's own vote is left out.
    cdef double votes = n_inner - n_outer + (-1 if labels[0] else 1)
    return stiffness * squares / n * votes / n - step * (outer + share * step)
