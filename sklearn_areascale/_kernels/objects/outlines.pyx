"""Move outlines, a pixel at a time, to the level between an object and the background beside it."""

import numpy as np

from ..common cimport index_t
from ..lanes cimport all_lanes, lanes, load, plus, product, store
from ..vectors cimport vectorised

cdef enum:
    # The pixels of a window's row that are read at once.
    LANES = 8

SPARE = LANES


cdef struct Window:
    const Py_ssize_t* rows
    Py_ssize_t n_rows
    # -1 for the lanes that lie in the window, and 0 for the rest.
    index_t[LANES] is_within


def find_moves(const index_t[::1] labels, const float[::1] levels, const Py_ssize_t[::1] pixels,
               const Py_ssize_t[::1] neighbours, const Py_ssize_t[::1] rows, Py_ssize_t width,
               const float[::1] signs, double share, double stiffness):
    """Those of the `pixels` that lie on the wrong side of an outline, and the labels that they should have.

    A pixel belongs to an object if it is more than `share` of the way from the mean of the background in its
    window to the mean of the object there. That is weighed against the side that most of the window is on,
    by `stiffness` times the variance about those means, so an outline is smooth where the edge is unclear.
    Where the step is against the object's sign, only the second counts; an object of sign 0 stays as it is.
    Labels are 0 on the background, and -1 on masked pixels and on a border as wide as the window reaches.

    The window's `rows` start at those offsets, and have that `width`, 5 at most. Both maps end in
    `SPARE` more pixels.
    """
    cdef Py_ssize_t[::1] moves = np.empty(pixels.shape[0], np.intp)
    cdef index_t[::1] targets = np.empty(pixels.shape[0], np.int32)
    cdef Py_ssize_t at, pixel, i, n_moves = 0
    cdef index_t own, label, other
    cdef bint on_outline
    cdef double pull
    cdef double[5] sums
    cdef Window window
    window.rows, window.n_rows = &rows[0], rows.shape[0]
    for i in range(LANES):
        window.is_within[i] = -(i < width)
    with nogil:
        for at in range(pixels.shape[0]):
            pixel = pixels[at]
            own = label = labels[pixel]
            on_outline = False
            for i in range(neighbours.shape[0] if own >= 0 else 0):
                other = labels[pixel + neighbours[i]]
                on_outline |= (other >= 0) & ((other > 0) != (own > 0))
                label = max(label, other)
            label = own if own else label
            if not on_outline or signs[label] == 0:
                continue
            sum_sides(&labels[pixel], &levels[pixel], &window, label, sums)
            pull = weigh(sums, own > 0, signs[label], share, stiffness)
            moves[n_moves], targets[n_moves] = pixel, label - own
            n_moves += pull < 0 if own else pull > 0
    return moves.base[:n_moves].copy(), targets.base[:n_moves].copy()


cdef vectorised sum_sides(const index_t* labels, const float* levels, const Window* window, index_t label,
                          double* sums) noexcept nogil:
    """The counts of the object's pixels and the background's, their sums, and the sum of both's squares.

    The levels are measured from the pixel's own.
    """
    cdef float[LANES] is_inner, is_outer, parts
    cdef lanes[5] totals
    cdef lanes inner, outer, level, own = all_lanes(-levels[0])
    cdef Py_ssize_t row, k, at
    for k in range(5):
        totals[k] = all_lanes(0)
    for row in range(window.n_rows):
        at = window.rows[row]
        for k in range(LANES):
            is_inner[k] = <float>((labels[at + k] == label) & window.is_within[k])
            is_outer[k] = <float>((labels[at + k] == 0) & window.is_within[k])
        inner, outer, level = load(is_inner), load(is_outer), plus(load(levels + at), own)
        totals[0], totals[1] = plus(totals[0], inner), plus(totals[1], outer)
        totals[4] = plus(totals[4], product(plus(inner, outer), product(level, level)))
        totals[2], totals[3] = plus(totals[2], product(inner, level)), plus(totals[3], product(outer, level))
    for k in range(5):
        store(parts, totals[k])
        sums[k] = (parts[0] + parts[1]) + (parts[2] + parts[3]) + parts[4]


cdef inline double weigh(const double* sums, bint is_inside, double sign, double share,
                         double stiffness) noexcept nogil:
    """Positive if the pixel belongs to the object, and negative if to the background."""
    cdef double n_inner = sums[0], n_outer = sums[1], n = n_inner + n_outer
    cdef double inner = sums[2] / n_inner, outer = sums[3] / n_outer, step = max(sign * (inner - outer), 0)
    # Rounding alone must not pass for variance.
    cdef double squares = max(0.99999 * sums[4] - (inner * sums[2] + outer * sums[3]), 0)
    # The pixel's own vote is left out.
    cdef double votes = n_inner - n_outer + 1 - 2 * is_inside
    return stiffness * squares * votes / (n * n) - step * (sign * outer + share * step)
