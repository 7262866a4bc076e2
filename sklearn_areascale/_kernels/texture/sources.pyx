"""The pattern spectra of all of an image's sources in one call, so that threads seldom wait for the GIL."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memset

from .flooding cimport flood_hats
from .grey_levels cimport gradient, high_pass
from .merging cimport MAX_SIDE, merge_hats
from .relief cimport N_LEVELS, WORK_PER_CELL, Relief
from .slices cimport BATCH, N_BINS, SUMS, bin_width, sums_width
from .windows cimport count_attributes, pool_bins

cdef enum:
    IMAGE, HIGH_PASS, GRADIENT, N_KINDS

cdef struct Source:
    int kind
    float scale
    int floors[2]
    double mean
    double deviation
    double rms


def pool_sources(
    const uint8_t[::1] pixels,
    const uint8_t[::1] unmasked,
    grid,
    const int64_t[:, ::1] shifts,
    const double[:, ::1] windows,
    sources,
    bint may_merge=True,
):
    """Return the sources' attributes and their RMS before scaling; and a mean level and padded levels.

    The last two are those of the last source that is made from the image. The mean counts the padding's
    levels too, which are zero for a gradient.

    The image is flat, and zero where it is masked; `unmasked` may be None. `grid` is its `PaddedGrid` and
    `shifts` is as in relief.pxd. Each row of `windows` has a weight for each bin of area. A source is a
    `Source` of _textures/spectrum.py. The attributes have shape (n_sources, 2, n_windows, n_attributes).
    Small planes are merged if they may be, and all other images are flooded.
    """
    cdef const int64_t[::1] strides = grid.strides, neighbours = grid.neighbours
    cdef const int64_t[::1] shape = np.array(grid.shape, np.int64)
    cdef Py_ssize_t ndim = shape.shape[0], margin = grid.margin, n_sources = len(sources), i
    cdef int64_t total
    cdef Py_ssize_t n_cells = grid.padded_shape[0] * strides[0] + 2 * margin, n_pixels = pixels.shape[0]
    cdef Py_ssize_t n_sums = 2 * N_BINS * bin_width(ndim), n_open = N_LEVELS * sums_width(ndim)
    cdef Py_ssize_t n_batched = BATCH * (SUMS + sums_width(ndim) + bin_width(ndim))
    cdef bint is_small = ndim == 2 and neighbours.shape[0] == 4 and max(shape[0], shape[1]) <= MAX_SIDE
    cdef Source[N_KINDS] chosen
    for i in range(n_sources):
        kind, scale, (top, bottom), mean, deviation = sources[i]
        chosen[i].kind, chosen[i].scale, chosen[i].floors = kind, scale, [top, bottom]
        chosen[i].mean, chosen[i].deviation, chosen[i].rms = mean, deviation, deviation

    result = np.zeros((n_sources, 2, windows.shape[0], count_attributes(ndim)))
    padded = np.zeros((3, n_cells), np.uint8)
    cdef double[:, :, :, ::1] attributes = result
    cdef uint8_t[:, ::1] images = padded
    cdef double[::1] work = np.empty(n_sums + n_open + n_batched + n_cells * WORK_PER_CELL // 8 + 2)
    cdef Relief relief
    relief.n_cells, relief.valid, relief.ndim, relief.strides = n_cells, &images[0, 0], ndim, &strides[0]
    relief.n_moving, relief.shifts = shifts.shape[0], &shifts[0, 0]
    relief.n_neighbours, relief.neighbours = neighbours.shape[0], &neighbours[0]
    relief.bins, relief.sums, relief.batch = &work[0], &work[n_sums], &work[n_sums + n_open]
    relief.work = &work[n_sums + n_open + n_batched]
    cdef const uint8_t* mask = NULL
    if unmasked is not None:
        mask = &unmasked[0]

    with nogil:
        pad(mask, n_pixels, &shape[0], &relief, &images[0, margin])
        pad(&pixels[0], n_pixels, &shape[0], &relief, &images[1, margin])
        relief.n_valid = add_bytes(relief.valid, n_cells)
        for i in range(n_sources):
            relief.levels = &images[1, 0]
            if chosen[i].kind == HIGH_PASS:
                chosen[i].rms = high_pass(&relief, chosen[i].scale, &images[2, 0])
            elif chosen[i].kind == GRADIENT:
                chosen[i].rms = gradient(&relief, chosen[i].scale, &images[2, 0])
            relief.levels = &images[1 + (chosen[i].kind != IMAGE), 0]
            relief.floors = chosen[i].floors
            relief.mean, relief.deviation = chosen[i].mean, chosen[i].deviation
            memset(relief.bins, 0, n_sums * sizeof(double))
            if is_small and may_merge:
                merge_hats(&relief)
            else:
                flood_hats(&relief)
            if windows.shape[0]:
                pool_bins(&relief, &windows[0, 0], windows.shape[0], &attributes[i, 0, 0, 0])
        total = add_bytes(&images[2, 0], n_cells)
    return result, [chosen[i].rms for i in range(n_sources)], <double>total / relief.n_valid, padded[2]


cdef void pad(
    const uint8_t* pixels, Py_ssize_t n, const int64_t* shape, const Relief* relief, uint8_t* padded
) noexcept nogil:
    """Copy each row to its place. Without `pixels`, write ones."""
    cdef Py_ssize_t width = shape[relief.ndim - 1], row, rest, start, axis
    for row in range(n // width):
        rest, start = row, 0
        for axis in range(relief.ndim - 2, -1, -1):
            start += rest % shape[axis] * relief.strides[axis]
            rest //= shape[axis]
        if pixels == NULL:
            memset(padded + start, 1, width)
        else:
            memcpy(padded + start, pixels + row * width, width)


cdef int64_t add_bytes(const uint8_t* values, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    cdef int64_t total = 0
    for i in range(n):
        total += values[i]
    return total
