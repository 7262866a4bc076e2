"""One sweep of iterated conditional modes."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

import numpy as np


def sweep(
    int32_t[::1] labels,
    const Py_ssize_t[::1] steps,
    const double[:, ::1] rows,
    const double[:, ::1] means,
    double penalty,
    double[:, ::1] totals,
):
    """Give each pixel in turn the label of least energy, and return how many changed. Ties keep the label.

    The energy is the squared distance to the label's mean, plus `penalty` for each neighbour with another
    label. `labels` is a flattened image with -1 on masked pixels and on a border all round; the other pixels
    have the `rows`, in order. A pixel's neighbours are `steps` away. To each label's row of `totals` are
    added its pixels' differences from the mean, then their squared distances, then their number.
    """
    cdef Py_ssize_t n_labels = means.shape[0], n_channels = means.shape[1]
    cdef Py_ssize_t row = 0, n_changed = 0, n_agree, pixel, step, label, best, channel
    cdef double energy, least, gap
    # Neighbours with each label, one place up: place 0 takes the border and the masked ones.
    cdef Py_ssize_t[::1] votes = np.zeros(n_labels + 1, dtype=np.intp)
    cdef double[::1] distance = np.empty(n_labels)
    with nogil:
        for pixel in range(labels.shape[0]):
            best = labels[pixel]
            if best < 0:
                continue
            least = INFINITY
            for label in range(n_labels):
                energy = 0
                for channel in range(n_channels):
                    gap = rows[row, channel] - means[label, channel]
                    energy += gap * gap
                distance[label] = energy
                least = energy if energy < least else least
            n_agree = 0
            for step in range(steps.shape[0]):
                n_agree += labels[pixel + steps[step]] == best
            # Rewarding agreement differs from penalising disagreement by the same amount for every label.
            # Most pixels would stay even if all their other neighbours had the nearest mean's label.
            if least - penalty * (steps.shape[0] - n_agree) < distance[best] - penalty * n_agree:
                for label in range(n_labels + 1):
                    votes[label] = 0
                for step in range(steps.shape[0]):
                    votes[labels[pixel + steps[step]] + 1] += 1
                least = distance[best] - penalty * n_agree
                for label in range(n_labels):
                    energy = distance[label] - penalty * votes[label + 1]
                    if energy < least:
                        least, best = energy, label
            n_changed += best != labels[pixel]
            labels[pixel] = <int32_t>best
            for channel in range(n_channels):
                totals[best, channel] += rows[row, channel] - means[best, channel]
            totals[best, n_channels] += distance[best]
            totals[best, n_channels + 1] += 1
            row += 1
    return n_changed
