"""Measure slices from their components' sums, and add the measures up in bins of area.

The sums are whole numbers, so a flip or a quarter turn changes nothing but signs and the order of the axes.

Example: in the signal 0 2 5 0, the slice from level 0 to 2 has area 2 and so volume 4. Heights count from its
middle, level 1: its peak is 4 and its mean height 2.5. The drops across its outline, 2 and 5, average 3.5.
"""

import numpy as np

from libc.math cimport fabs, pow, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from ..vectors cimport vectorised


def bin_areas():
    """The typical area in each bin."""
    limits = np.ceil(np.outer(2.0 ** np.arange(N_BINS // 2 + 1), [1, 1.5]).ravel()[:N_BINS + 1])
    return np.sqrt(limits[:N_BINS] * np.maximum(limits[1:] - 1, 1))


cdef void bin_slices(
    double* batch, Py_ssize_t n_slices, Py_ssize_t ndim, double mean, double deviation, double* bins
) noexcept nogil:
    """Add each slice to its bin. Levels count from `mean`, and all heights are in units of `deviation`."""
    cdef Py_ssize_t i
    if ndim == 2:
        bin_plane_slices(batch, n_slices, mean, 1 / deviation, bins)
    else:
        for i in range(n_slices):
            measure(batch + i, ndim, mean, 1 / deviation)
            add_up(batch + i, ndim, bins)


cdef vectorised bin_plane_slices(
    double* batch, Py_ssize_t n_slices, double mean, double unit, double* bins
) noexcept nogil:
    # With a constant, the compiler unrolls the loops over axes and vectorises that over slices.
    cdef Py_ssize_t i
    for i in range(n_slices):
        measure(batch + i, 2, mean, unit)
    for i in range(n_slices):
        add_up(batch + i, 2, bins)


cdef inline void measure(double* piece, Py_ssize_t ndim, double mean, double unit) noexcept nogil:
    """Fill in what one slice adds to its bin."""
    cdef const double* sums = piece + SUMS * BATCH
    cdef const double* position = sums + POSITIONS * BATCH
    cdef const double* product = position + ndim * BATCH
    cdef const double* above = product + n_products(ndim) * BATCH
    cdef double* share = piece + (SUMS + sums_width(ndim)) * BATCH
    cdef double* lean = share + DIRECTIONS * BATCH
    cdef double* tensor = lean + ndim * BATCH
    cdef double area = sums[AREA * BATCH], perimeter = sums[PERIMETER * BATCH]
    cdef double thickness = piece[TOP * BATCH] - piece[BASE * BATCH], volume = area * thickness
    cdef double middle = piece[TOP * BATCH] - thickness / 2, level = (middle - mean) * unit
    cdef double volume_above = above[0] + volume / 2
    cdef double side = area if ndim == 1 else sqrt(area) if ndim == 2 else pow(area, 1.0 / ndim)
    cdef double spread = 0, lean_squared = 0, tensor_squared = 0, per_inertia, per_lean, entry, elongation
    cdef Py_ssize_t a, b, k = 0

    # Central moments are kept times the area, which leaves them whole numbers.
    for a in range(ndim):
        spread += product[k * BATCH] * area - position[a * BATCH] * position[a * BATCH]
        k += ndim - a
    if ndim == 1:
        # A run's moment follows from its length, whereas the sums round far into a long signal.
        spread = area * area * (area * area - 1) / 12
    # Each pixel has an inertia of its own. Only rounding, on very long axes, makes a spread negative.
    per_inertia = 1 / (fabs(spread) + area * area * (ndim / 12.0))
    per_lean = sqrt(per_inertia) / volume_above
    for a in range(ndim):
        entry = (above[(1 + a) * BATCH] * area - above[0] * position[a * BATCH]) * per_lean
        lean_squared += entry * entry
        lean[a * BATCH] = volume * entry
    k = 0
    for a in range(ndim):
        for b in range(ndim):
            if b >= a:
                entry = product[k * BATCH] * area - position[a * BATCH] * position[b * BATCH]
                entry = (entry - (spread / ndim if a == b else 0)) * per_inertia if ndim > 1 else 0
                tensor_squared += (1 if a == b else 2) * entry * entry
                tensor[k * BATCH] = volume * entry
                k += 1

    elongation = sqrt(tensor_squared * ndim / max(ndim - 1, 1))
    share[ROUNDNESS * BATCH] = volume * (area * area * side * side * (ndim / 12.0) * per_inertia)
    share[ELONGATION * BATCH] = volume * elongation
    share[PEAK * BATCH] = volume * sqrt((piece[SUMMIT * BATCH] - middle) * unit)
    share[MEAN_HEIGHT * BATCH] = thickness * sqrt(volume_above * area * unit)
    share[SHARPNESS * BATCH] = volume * sqrt(sums[DROP * BATCH] / perimeter * unit)
    share[RAGGEDNESS * BATCH] = thickness * fabs(perimeter) * side / (2 * ndim + side / 2)
    share[ASYMMETRY * BATCH] = volume * sqrt(lean_squared)
    share[LEVEL * BATCH], share[LEVEL_SQUARED * BATCH] = volume * level, volume * level * level
    share[VOLUME * BATCH], share[COVER * BATCH] = volume, area
    share[FORK_COVER * BATCH] = piece[IS_FORK * BATCH] * area
    for k in range(N_TRENDS):
        share[(TRENDS + k) * BATCH] = share[k * BATCH] * level
    share[CROSS_COSINE * BATCH] = share[CROSS_SINE * BATCH] = 0
    if ndim == 2:
        # The orientation's angle is doubled once more, so that perpendicular slices add up.
        entry = 4 / (volume * (elongation + 1e-9))
        share[CROSS_COSINE * BATCH] = entry * (tensor[0] * tensor[0] - tensor[BATCH] * tensor[BATCH])
        share[CROSS_SINE * BATCH] = entry * 2 * tensor[0] * tensor[BATCH]


cdef inline void add_up(const double* piece, Py_ssize_t ndim, double* bins) noexcept nogil:
    cdef const double* share = piece + (SUMS + sums_width(ndim)) * BATCH
    add_to(bins + area_bin(share[COVER * BATCH]) * bin_width(ndim), share, BATCH, bin_width(ndim))


cdef inline Py_ssize_t area_bin(double area) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &area, sizeof(bits))
    return <Py_ssize_t>(bits >> 51) - 2 * 1023
