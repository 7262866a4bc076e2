"""How candidates from different trees and octaves overlap, found by painting them on one canvas.

A candidate is a row (start, stop, first, last) of `spans`. Its pixels, in its own octave, are blocks of the
canvas: `corners[start:stop]` are their first cells, and `offsets[first:last]` lead from there to all cells.
"""

import numpy as np

from libc.stdint cimport int64_t

from ..common cimport check_interrupt, index_t

cdef enum:
    # The cells of a candidate that are read, at most, to estimate a mean over it.
    N_SAMPLES = 128
    CANDIDATES_BETWEEN_INTERRUPTS = 256


def choose_apart(const index_t[::1] corners, const index_t[::1] offsets, const int64_t[:, ::1] spans,
                 double most_overlap, index_t[::1] canvas):
    """Take the candidates in turn, unless earlier ones hold more than that share of them.

    Each writes its row number plus one on the cells that are free. Return whether each was taken.
    """
    taken = np.zeros(spans.shape[0], np.bool_)
    cdef unsigned char[::1] is_taken = taken.view(np.uint8)
    cdef Py_ssize_t row, i, j, n, n_held
    with nogil:
        for row in range(spans.shape[0]):
            if row % CANDIDATES_BETWEEN_INTERRUPTS == 0:
                check_interrupt()
            n, n_held = count_samples(&spans[row, 0]), 0
            for i in range(n):
                n_held += canvas[sample(&corners[0], &offsets[0], &spans[row, 0], i, n)] > 0
            if n_held > most_overlap * n:
                continue
            is_taken[row] = True
            for i in range(spans[row, 0], spans[row, 1]):
                for j in range(spans[row, 2], spans[row, 3]):
                    if canvas[corners[i] + offsets[j]] == 0:
                        canvas[corners[i] + offsets[j]] = <index_t>row + 1
    return taken


def read_rivals(const index_t[::1] corners, const index_t[::1] offsets, const int64_t[:, ::1] spans,
                const float[::1] scores, const int64_t[::1] n_rivals, float[::1] canvas):
    """For each candidate, the mean and the greatest over its cells of the best score of its rivals there.

    Its rivals are the first `n_rivals` candidates, a number that never falls from one to the next.
    """
    cdef float[:, ::1] found = np.zeros((spans.shape[0], 2), np.float32)
    cdef Py_ssize_t row, i, j, n, rival = 0
    cdef float score
    cdef float* corner
    with nogil:
        for row in range(spans.shape[0]):
            while rival < n_rivals[row]:
                if rival % CANDIDATES_BETWEEN_INTERRUPTS == 0:
                    check_interrupt()
                score = scores[rival]
                for i in range(spans[rival, 0], spans[rival, 1] if score > 0 else 0):
                    corner = &canvas[corners[i]]
                    for j in range(spans[rival, 2], spans[rival, 3]):
                        corner[offsets[j]] = max(corner[offsets[j]], score)
                rival += 1
            n = count_samples(&spans[row, 0])
            for i in range(n):
                score = canvas[sample(&corners[0], &offsets[0], &spans[row, 0], i, n)]
                found[row, 0] += score / n
                found[row, 1] = max(found[row, 1], score)
    return found.base


def commonest_label(const index_t[::1] corners, const index_t[::1] offsets, const int64_t[:, ::1] spans,
                    const index_t[::1] canvas, const double[::1] areas):
    """For each candidate: the label above 0 that holds most of it, and three shares.

    They are the share that this label holds, the share that any label holds, and the IoU with all the labels
    that lie mostly within the candidate. `areas` has each label's number of cells.
    """
    cdef index_t[::1] labels = np.zeros(spans.shape[0], np.int32), counts = np.zeros(len(areas), np.int32)
    cdef float[:, ::1] shares = np.zeros((spans.shape[0], 3), np.float32)
    cdef index_t[N_SAMPLES] seen
    cdef Py_ssize_t row, i, n
    cdef double share, area, common, union
    with nogil:
        for row in range(spans.shape[0]):
            n = count_samples(&spans[row, 0])
            area = union = <double>count_cells(&spans[row, 0])
            common = 0
            for i in range(n):
                seen[i] = canvas[sample(&corners[0], &offsets[0], &spans[row, 0], i, n)]
                counts[seen[i]] += 1
            counts[0] = 0
            for i in range(n):
                share, counts[seen[i]] = <double>counts[seen[i]] / n, 0
                if share > shares[row, 0]:
                    labels[row], shares[row, 0] = seen[i], <float>share
                shares[row, 1] += <float>share
                if 2 * share * area > areas[seen[i]]:
                    common += share * area
                    union += max(areas[seen[i]] - share * area, 0)
            shares[row, 2] = <float>(common / union)
    return labels.base, shares.base


def read_means(const index_t[::1] corners, const index_t[::1] offsets, const int64_t[:, ::1] spans,
               const float[::1] canvas):
    """For each candidate, the mean of the canvas over its cells."""
    cdef float[::1] means = np.zeros(spans.shape[0], np.float32)
    cdef Py_ssize_t row, i, n
    with nogil:
        for row in range(spans.shape[0]):
            n = count_samples(&spans[row, 0])
            for i in range(n):
                means[row] += canvas[sample(&corners[0], &offsets[0], &spans[row, 0], i, n)]
            means[row] /= n
    return means.base


cdef inline int64_t count_cells(const int64_t* span) noexcept nogil:
    return (span[1] - span[0]) * (span[3] - span[2])


cdef inline Py_ssize_t count_samples(const int64_t* span) noexcept nogil:
    return min(count_cells(span), N_SAMPLES)


cdef inline index_t sample(const index_t* corners, const index_t* offsets, const int64_t* span, Py_ssize_t i,
                           Py_ssize_t n) noexcept nogil:
    """The i-th of n cells, which are evenly spaced over the blocks and take turns at a block's places."""
    # A block's size is a power of two, so an odd step visits all of its cells.
    cdef int64_t within = (37 * i) & (span[3] - span[2] - 1)
    return corners[span[0] + <int64_t>((i + 0.5) * (span[1] - span[0]) / n)] + offsets[span[2] + within]
