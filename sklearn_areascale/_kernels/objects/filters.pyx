"""Blurs and derivatives of float32 maps, in loops that the compiler vectorises."""

import numpy as np

from libc.math cimport sqrtf
from libc.string cimport memcpy

from ..vectors cimport vectorised

cdef enum:
    # Outputs that stay in the first cache while every term is added to them.
    BLOCK = 1024


def correlate(const float[:, :, ::1] values, const float[::1] weights):
    """A symmetric filter along the middle axis, which is mirrored at its ends and no shorter than the radius.

    `weights` runs from the centre outwards. With [2, 1], the line 1 2 3 gives 5 8 11.
    """
    cdef Py_ssize_t stride = values.shape[2], size = values.shape[1] * stride, radius = weights.shape[0] - 1
    cdef float[:, :, ::1] out = np.empty((values.shape[0], values.shape[1], stride), np.float32)
    cdef float[::1] padded = np.empty(size + 2 * radius * stride, np.float32)
    cdef float* inner = &padded[radius * stride]
    cdef Py_ssize_t slab, step, block
    with nogil:
        for slab in range(values.shape[0]):
            memcpy(inner, &values[slab, 0, 0], size * sizeof(float))
            for step in range(radius):
                memcpy(inner - (step + 1) * stride, inner + step * stride, stride * sizeof(float))
                memcpy(inner + size + step * stride, inner + size - (step + 1) * stride,
                       stride * sizeof(float))
            for block in range((size + BLOCK - 1) // BLOCK):
                filter_block(inner + block * BLOCK, min(BLOCK, size - block * BLOCK), &weights[0], radius,
                             stride, &out[slab, 0, 0] + block * BLOCK)
    return out.base


cdef vectorised filter_block(const float* centre, Py_ssize_t n, const float* weights, Py_ssize_t radius,
                             Py_ssize_t stride, float* out) noexcept nogil:
    cdef Py_ssize_t i, step
    cdef float weight = weights[0]
    for i in range(n):
        out[i] = weight * centre[i]
    for step in range(1, radius + 1):
        weight = weights[step]
        for i in range(n):
            out[i] += weight * (centre[i - step * stride] + centre[i + step * stride])


def differentiate(const float[::1] values, const Py_ssize_t[::1] shape, const float[::1] per_side,
                  bint twice):
    """Rows of central differences of a flat image, whose border pixels stand in for those beyond them.

    Once, the one row is the gradient's length. Twice, the rows are the mean of the Hessian's eigenvalues, and
    the most that one can differ from it: in 2-D, exactly.
    """
    cdef Py_ssize_t ndim = shape.shape[0], width = shape[ndim - 1], row, axis, rest, stride, x, n
    cdef float[:, ::1] out = np.zeros((1 + twice, values.shape[0]), np.float32)
    # The offsets of a pixel's two neighbours along each axis.
    cdef Py_ssize_t[::1] before = np.empty(ndim, np.intp), after = np.empty(ndim, np.intp)
    with nogil:
        for row in range(values.shape[0] // width):
            rest, stride = row, width
            for axis in range(ndim - 2, -1, -1):
                before[axis] = -stride * (rest % shape[axis] > 0)
                after[axis] = stride * (rest % shape[axis] < shape[axis] - 1)
                rest, stride = rest // shape[axis], stride * shape[axis]
            x = 0
            while x < width:
                # The first and the last pixel are runs of their own.
                n = max(min(BLOCK, width - 1 - x), 1) if x else 1
                before[ndim - 1], after[ndim - 1] = -<Py_ssize_t>(x > 0), x < width - 1
                if twice:
                    add_hessian(&values[row * width + x], n, &before[0], &after[0], &per_side[0], ndim,
                                &out[0, row * width + x], &out[1, row * width + x])
                else:
                    add_slope(&values[row * width + x], n, &before[0], &after[0], &per_side[0], ndim,
                              &out[0, row * width + x])
                x += n
    return out.base


cdef vectorised add_slope(const float* at, Py_ssize_t n, const Py_ssize_t* before, const Py_ssize_t* after,
                          const float* per_side, Py_ssize_t ndim, float* slope) noexcept nogil:
    cdef Py_ssize_t i, axis, back, on
    cdef float scale, step
    for axis in range(ndim):
        back, on, scale = before[axis], after[axis], per_side[axis] / 2
        for i in range(n):
            step = scale * (at[i + on] - at[i + back])
            slope[i] += step * step
    for i in range(n):
        slope[i] = sqrtf(slope[i])


cdef vectorised add_hessian(const float* at, Py_ssize_t n, const Py_ssize_t* before, const Py_ssize_t* after,
                            const float* per_side, Py_ssize_t ndim, float* mean,
                            float* spread) noexcept nogil:
    cdef Py_ssize_t i, axis, other, back, on, left, right
    cdef float scale, term, share = <float>1 / ndim, zero = 0
    for axis in range(ndim):
        back, on, scale = before[axis], after[axis], per_side[axis] * per_side[axis]
        for i in range(n):
            term = scale * ((at[i + on] - at[i]) + (at[i + back] - at[i]))
            mean[i] += term
            spread[i] += term * term
        for other in range(axis):
            left, right, scale = before[other], after[other], per_side[axis] * per_side[other] / 4
            for i in range(n):
                term = (at[i + on + right] - at[i + on + left]) - (at[i + back + right] - at[i + back + left])
                spread[i] += 2 * scale * scale * term * term
    for i in range(n):
        term = (spread[i] - share * mean[i] * mean[i]) * (1 - share)
        mean[i], spread[i] = share * mean[i], sqrtf(max(term, zero))


def interleave(const float[::1] a, const float[::1] b, const float[::1] c, const float[::1] d,
               float[:, :] out):
    """Write four maps to four neighbouring columns, in one pass over the table."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(a.shape[0]):
            out[i, 0], out[i, 1], out[i, 2], out[i, 3] = a[i], b[i], c[i], d[i]
