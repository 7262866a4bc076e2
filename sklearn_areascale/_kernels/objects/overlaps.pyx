"""How candidates from different trees and octaves overlap, found by painting them on one canvas.

A candidate is a row (start, stop, first, last) of `spans`. Its pixels, in its own octave, are blocks of the
canvas: `corners[start:stop]` are their first cells, and `offsets[first:last]` lead from there to all cells.
Means over a candidate are estimated from `n_samples` of its cells.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t

from ..common cimport check_interrupt, index_t

ctypedef fused paint_t:
    index_t
    uint8_t

cdef enum:
    CELLS_BETWEEN_INTERRUPTS = 1048576


def choose_apart(const index_t[::1] corners, const index_t[::1] offsets, const int64_t[:, ::1] spans,
                 Py_ssize_t n_samples, double most_overlap, index_t[::1] canvas):
    """Take the candidates in turn, unless earlier ones hold more than that share of them.

    Those that are taken write their numbers, from 1, on the cells that are free. Return which they are.
    """
    taken = np.zeros(spans.shape[0], np.bool_)
    cdef unsigned char[::1] is_taken = taken.view(np.uint8)
    cdef index_t[::1] cells = np.empty(n_samples, np.int32)
    cdef Py_ssize_t row, i, n, n_held
    cdef int64_t work = 0
    cdef index_t n_taken = 0
    with nogil:
        for row in range(spans.shape[0]):
            n, n_held = sample(&corners[0], &offsets[0], &spans[row, 0], n_samples, &cells[0]), 0
            count_work(&work, n)
            for i in range(n):
                n_held += canvas[cells[i]] > 0
            if n_held > most_overlap * n:
                continue
            is_taken[row], n_taken = True, n_taken + 1
            count_work(&work, count_cells(&spans[row, 0]))
            paint(&corners[0], &offsets[0], &spans[row, 0], n_taken, &canvas[0])
    return taken


def read_rivals(const index_t[::1] corners, const index_t[::1] offsets, const int64_t[:, ::1] spans,
                Py_ssize_t n_samples, const uint8_t[::1] scores, const int64_t[::1] n_rivals,
                float least_gain, uint8_t[::1] canvas):
    """For each candidate, the mean and the greatest over its cells of the best score of its rivals there.

    Its rivals are the first `n_rivals` candidates, a number that never falls from one to the next. One that
    would raise the mean over its own cells by no more than `least_gain` is not painted.
    """
    cdef float[:, ::1] found = np.zeros((spans.shape[0], 2), np.float32)
    cdef index_t[::1] cells = np.empty(n_samples, np.int32)
    cdef Py_ssize_t row, i, n, rival = 0
    cdef int64_t work = 0
    cdef Py_ssize_t total
    cdef uint8_t score, greatest
    with nogil:
        for row in range(spans.shape[0]):
            while rival < n_rivals[row]:
                score, total, n = scores[rival], 0, 0
                if score > 0:
                    n = sample(&corners[0], &offsets[0], &spans[rival, 0], n_samples, &cells[0])
                for i in range(n):
                    total += score - min(canvas[cells[i]], score)
                if total > least_gain * n:
                    count_work(&work, count_cells(&spans[rival, 0]))
                    paint(&corners[0], &offsets[0], &spans[rival, 0], score, &canvas[0])
                rival += 1
            n, total, greatest = sample(&corners[0], &offsets[0], &spans[row, 0], n_samples, &cells[0]), 0, 0
            count_work(&work, n)
            for i in range(n):
                total, greatest = total + canvas[cells[i]], max(greatest, canvas[cells[i]])
            found[row, 0], found[row, 1] = <float>total / n, greatest
    return found.base


def commonest_label(const index_t[::1] corners, const index_t[::1] offsets, const int64_t[:, ::1] spans,
                    Py_ssize_t n_samples, const index_t[::1] canvas, const double[::1] areas):
    """For each candidate: the label above 0 that holds most of it, and three shares.

    They are the share that this label holds, the share that any label holds, and the IoU with all the labels
    that lie mostly within the candidate. `areas` has each label's number of cells.
    """
    cdef index_t[::1] labels = np.zeros(spans.shape[0], np.int32), counts = np.zeros(len(areas), np.int32)
    cdef float[:, ::1] shares = np.zeros((spans.shape[0], 3), np.float32)
    cdef index_t[::1] cells = np.empty(n_samples, np.int32), seen = np.empty(n_samples, np.int32)
    cdef Py_ssize_t row, i, n, n_seen
    cdef index_t label
    cdef double share, area, common, union
    with nogil:
        for row in range(spans.shape[0]):
            n, n_seen = sample(&corners[0], &offsets[0], &spans[row, 0], n_samples, &cells[0]), 0
            area = union = <double>count_cells(&spans[row, 0])
            common = 0
            for i in range(n):
                cells[i] = canvas[cells[i]]
            for i in range(n):
                label = seen[n_seen] = cells[i]
                n_seen += (counts[label] == 0) & (label > 0)
                counts[label] += label > 0
            for i in range(n_seen):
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
               Py_ssize_t n_samples, const float[::1] canvas):
    """For each candidate, the mean of the canvas over its cells."""
    cdef float[::1] means = np.zeros(spans.shape[0], np.float32)
    cdef index_t[::1] cells = np.empty(n_samples, np.int32)
    cdef Py_ssize_t row, i, n
    with nogil:
        for row in range(spans.shape[0]):
            n = sample(&corners[0], &offsets[0], &spans[row, 0], n_samples, &cells[0])
            for i in range(n):
                means[row] += canvas[cells[i]]
            means[row] /= n
    return means.base


cdef inline void paint(const index_t* corners, const index_t* offsets, const int64_t* span, paint_t value,
                       paint_t* canvas) noexcept nogil:
    """A label goes on the free cells, and a score on those of a lower one."""
    cdef Py_ssize_t n = span[3] - span[2]
    corners, offsets = corners + span[0], offsets + span[2]
    # A block's rows are a power of two long, and runs of a fixed length become vector instructions.
    if n >= 4 and offsets[3] == 3:
        paint_runs(corners, span[1] - span[0], offsets, n, 4, value, canvas)
    elif n == 1:
        paint_runs(corners, span[1] - span[0], offsets, 1, 1, value, canvas)
    elif offsets[1] == 1:
        paint_runs(corners, span[1] - span[0], offsets, n, 2, value, canvas)
    else:
        paint_runs(corners, span[1] - span[0], offsets, n, 1, value, canvas)


cdef inline void paint_runs(const index_t* corners, Py_ssize_t n_corners, const index_t* offsets,
                            Py_ssize_t n_offsets, Py_ssize_t run, paint_t value,
                            paint_t* canvas) noexcept nogil:
    cdef Py_ssize_t i, j, k
    cdef paint_t* cells
    cdef paint_t[4] old
    for i in range(n_corners):
        for j in range(n_offsets // run):
            cells = canvas + corners[i] + offsets[j * run]
            for k in range(run):
                old[k] = cells[k]
            for k in range(run):
                if paint_t is uint8_t:
                    cells[k] = old[k] if old[k] > value else value
                else:
                    cells[k] = old[k] | value & -<index_t>(old[k] == 0)


cdef inline int64_t count_cells(const int64_t* span) noexcept nogil:
    return (span[1] - span[0]) * (span[3] - span[2])


cdef inline int count_work(int64_t* work, int64_t n_cells) except -1 nogil:
    work[0] += n_cells
    if work[0] >= CELLS_BETWEEN_INTERRUPTS:
        work[0] = 0
        check_interrupt()
    return 0


cdef inline Py_ssize_t sample(const index_t* corners, const index_t* offsets, const int64_t* span,
                              Py_ssize_t n_samples, index_t* cells) noexcept nogil:
    """List cells that are evenly spaced over the blocks and take turns at a block's places; say how many."""
    cdef Py_ssize_t i, n = min(count_cells(span), n_samples)
    # In units of 2^-30 blocks, rounded up so that no block is missed where all cells are read.
    cdef int64_t step = (((span[1] - span[0]) << 30) + n - 1) // n, last = span[3] - span[2] - 1
    corners, offsets = corners + span[0], offsets + span[2]
    for i in range(n):
        # A block's size is a power of two, so an odd step visits all of its cells.
        cells[i] = corners[(i * step + step // 2) >> 30] + offsets[(37 * i) & last]
    return n
