"""One sweep of iterated conditional modes.

Invariant: a pixel that is nearer to its mean than half-way to another is further from that other, by the
triangle inequality. So that label can win only with more neighbours, and otherwise needs no distance.
With means 0, 10 and 20, a pixel of 6 and label 0 whose neighbours all agree is compared with 10, but not 20.
"""

from libc.stdint cimport int32_t, int64_t

from ..common cimport check_interrupt

import numpy as np

cdef enum:
    LANES = 8


cdef inline double squared_distance(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    # In separate parts, because a compiler may not reorder one sum, and each term would wait for the last.
    cdef double part[LANES]
    cdef double total = 0
    cdef Py_ssize_t group, lane, i
    if n >= LANES:
        for lane in range(LANES):
            part[lane] = 0
        for group in range(n // LANES):
            for lane in range(LANES):
                i = group * LANES + lane
                part[lane] += (a[i] - b[i]) * (a[i] - b[i])
        for lane in range(LANES):
            total += part[lane]
    for i in range(n - n % LANES, n):
        total += (a[i] - b[i]) * (a[i] - b[i])
    return total


def sweep(
    int32_t[::1] labels,
    const int64_t[::1] offsets,
    const double[:, ::1] rows,
    const double[:, ::1] means,
    const double[:, ::1] halfway,
    double penalty,
    double[:, ::1] totals,
):
    """Give each pixel in turn the label of least energy, and return how many changed. Ties keep the label.

    The energy is the squared distance to the label's mean, plus `penalty` for each neighbour with another
    label. `labels` is a padded grid with -1 outside the image and on masked pixels; the other pixels have the
    `rows`, in order. `halfway` is at most a quarter of the squared distance between two means, and infinite
    on the diagonal. To each label's row of `totals` are added its pixels' differences from the mean, then
    their squared distances, then their number.
    """
    cdef Py_ssize_t n_labels = means.shape[0], n_channels = means.shape[1], n_offsets = offsets.shape[0]
    cdef Py_ssize_t row = 0, n_changed = 0, n_steps = 0, n_agree, pixel, step, label, own, best, channel
    cdef double energy, least, distance, own_distance, best_distance
    cdef const double* values
    cdef const double[::1] nearest_halfway = np.min(halfway, axis=1)
    # Neighbours with each label, one place up: place 0 takes those outside.
    cdef Py_ssize_t[::1] votes = np.zeros(n_labels + 1, dtype=np.intp)
    with nogil:
        for pixel in range(labels.shape[0]):
            best = own = labels[pixel]
            if own < 0:
                continue
            n_steps += n_labels * n_channels + n_offsets
            if n_steps > 1 << 26:
                n_steps = 0
                check_interrupt()
            values = &rows[row, 0]
            best_distance = own_distance = squared_distance(values, &means[own, 0], n_channels)
            n_agree = 0
            for step in range(n_offsets):
                n_agree += labels[pixel + offsets[step]] == own
            if 2 * n_agree < n_offsets or own_distance >= nearest_halfway[own]:
                for label in range(n_labels + 1):
                    votes[label] = 0
                for step in range(n_offsets):
                    votes[labels[pixel + offsets[step]] + 1] += 1
                # Rewarding agreement differs from penalising disagreement by the same amount for every label.
                least = own_distance - penalty * n_agree
                for label in range(n_labels):
                    if votes[label + 1] > n_agree or own_distance >= halfway[own, label]:
                        distance = squared_distance(values, &means[label, 0], n_channels)
                        energy = distance - penalty * votes[label + 1]
                        if energy < least:
                            least, best, best_distance = energy, label, distance
            n_changed += best != own
            labels[pixel] = <int32_t>best
            for channel in range(n_channels):
                totals[best, channel] += values[channel] - means[best, channel]
            totals[best, n_channels] += best_distance
            totals[best, n_channels + 1] += 1
            row += 1
    return n_changed
