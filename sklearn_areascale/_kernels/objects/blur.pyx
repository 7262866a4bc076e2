"""A symmetric filter along one axis of a flat array, in loops that the compiler vectorises."""

import numpy as np

from ..vectors cimport vectorised

cdef enum:
    # Outputs that stay in the first cache while every weight is applied to them.
    BLOCK = 1024


def correlate(const float[:, ::1] padded, const float[::1] weights, Py_ssize_t stride):
    """Filter each row, in which neighbours lie `stride` apart, and drop the padding at both of its ends.

    `weights` runs from the centre outwards. With [2, 1] and a stride of 1, the row 1 2 3 5 gives 8 13.
    """
    cdef Py_ssize_t margin = (weights.shape[0] - 1) * stride, width = padded.shape[1] - 2 * margin
    result = np.empty((padded.shape[0], width), np.float32)
    cdef float[:, ::1] out = result
    cdef Py_ssize_t row, block, start
    with nogil:
        for row in range(padded.shape[0]):
            for block in range((width + BLOCK - 1) // BLOCK):
                start = block * BLOCK
                filter_block(&padded[row, margin + start], min(BLOCK, width - start), &weights[0],
                             weights.shape[0], stride, &out[row, start])
    return result


cdef vectorised filter_block(const float* centre, Py_ssize_t n, const float* weights, Py_ssize_t n_weights,
                             Py_ssize_t stride, float* out) noexcept nogil:
    cdef Py_ssize_t i, step
    cdef float weight = weights[0]
    for i in range(n):
        out[i] = weight * centre[i]
    for step in range(1, n_weights):
        weight = weights[step]
        for i in range(n):
            out[i] += weight * (centre[i - step * stride] + centre[i + step * stride])
