"""Measure slices from their components' sums, and add the measures up in bins of area.

The sums are whole numbers, so a flip or a quarter turn changes nothing but signs and the order of the axes.

Example: in the signal 0 2 5 0, the slice from level 0 to 2 has area 2 and so volume 4. Heights count from its
middle, level 1: its peak is 4 and its mean height 2.5. The drops across its outline, 2 and 5, average 3.5.
"""

import numpy as np

from libc.math cimport fabs, pow, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy


def bin_areas():
    """The typical area in each bin."""
    edges = np.ceil(np.outer(2.0 ** np.arange(N_BINS // 2 + 1), [1, 1.5]).ravel()[:N_BINS + 1])
    return np.sqrt(edges[:N_BINS] * np.maximum(edges[1:] - 1, 1))


cdef void bin_slices(
    const double* slices, Py_ssize_t n_slices, Py_ssize_t ndim, double mean, double deviation, double* bins
) noexcept nogil:
    """Add each slice to its bin. Levels count from `mean`, and all heights are in units of `deviation`."""
    cdef Py_ssize_t i
    if ndim == 2:
        # A constant lets the compiler unroll the loops over axes.
        for i in range(n_slices):
            bin_slice(slices + i * (SUMS + sums_width(2)), 2, mean, 1 / deviation, bins)
    else:
        for i in range(n_slices):
            bin_slice(slices + i * (SUMS + sums_width(ndim)), ndim, mean, 1 / deviation, bins)


cdef inline Py_ssize_t area_bin(double area) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &area, sizeof(bits))
    return <Py_ssize_t>(bits >> 51) - 2 * 1023


cdef inline void bin_slice(
    const double* piece, Py_ssize_t ndim, double mean, double unit, double* bins
) noexcept nogil:
    cdef const double* sums = piece + SUMS
    cdef const double* position = sums + POSITIONS
    cdef const double* product = position + ndim
    cdef const double* above = product + n_products(ndim)
    cdef double area = sums[AREA], thickness = piece[TOP] - piece[BASE], volume = area * thickness
    cdef double middle = piece[TOP] - thickness / 2, level = (middle - mean) * unit
    cdef double volume_above = above[0] + volume / 2
    cdef double side = area if ndim == 1 else sqrt(area) if ndim == 2 else pow(area, 1.0 / ndim)
    cdef double* total = bins + area_bin(area) * bin_width(ndim)
    cdef double[N_MEASURES] measure
    cdef double[2] plane_tensor
    cdef double spread = 0, lean_squared = 0, tensor_squared = 0, per_inertia, per_lean, entry, doubling
    cdef Py_ssize_t a, b, k = 0

    # Central moments are kept times the area, which leaves them whole numbers.
    for a in range(ndim):
        spread += product[k] * area - position[a] * position[a]
        k += ndim - a
    if ndim == 1:
        # A run's moment follows from its length, whereas the sums round far into a long signal.
        spread = area * area * (area * area - 1) / 12
    # Each pixel has an inertia of its own. Only rounding, on very long axes, makes a spread negative.
    per_inertia = 1 / (fabs(spread) + area * area * (ndim / 12.0))

    per_lean = sqrt(per_inertia) / volume_above
    for a in range(ndim):
        entry = (above[1 + a] * area - above[0] * position[a]) * per_lean
        lean_squared += entry * entry
        total[DIRECTIONS + a] += volume * entry
    k = 0
    for a in range(ndim if ndim > 1 else 0):
        for b in range(a, ndim):
            entry = (product[k] * area - position[a] * position[b] - (a == b) * spread / ndim) * per_inertia
            tensor_squared += (1 if a == b else 2) * entry * entry
            total[DIRECTIONS + ndim + k] += volume * entry
            if k < 2:
                plane_tensor[k] = entry
            k += 1

    measure[ROUNDNESS] = area * area * (side * side) * (ndim / 12.0) * per_inertia
    measure[ELONGATION] = sqrt(tensor_squared * (ndim / (ndim - 1.0))) if ndim > 1 else 0
    measure[PEAK] = sqrt((piece[SUMMIT] - middle) * unit)
    measure[MEAN_HEIGHT] = sqrt(volume_above / area * unit)
    measure[SHARPNESS] = sqrt(sums[DROP] / sums[PERIMETER] * unit)
    measure[RAGGEDNESS] = fabs(sums[PERIMETER]) * side / (area * (2 * ndim + side / 2))
    measure[ASYMMETRY] = sqrt(lean_squared)
    for k in range(N_MEASURES):
        total[k] += volume * measure[k]
    for k in range(N_TRENDS):
        total[TRENDS + k] += volume * measure[k] * level
    total[LEVEL] += volume * level
    total[LEVEL_SQUARED] += volume * level * level
    total[VOLUME] += volume
    total[COVER] += area
    total[FORK_COVER] += piece[IS_FORK] * area
    if ndim == 2:
        # The orientation's angle is doubled once more, so that perpendicular slices add up.
        doubling = 4 * volume / (measure[ELONGATION] + 1e-9)
        total[CROSS_COSINE] += doubling * (plane_tensor[0] - plane_tensor[1]) * (plane_tensor[0] + plane_tensor[1])
        total[CROSS_SINE] += doubling * 2 * plane_tensor[0] * plane_tensor[1]
