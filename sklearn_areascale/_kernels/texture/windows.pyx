"""From the sums in each bin of area to the spectrum's attributes in each window."""

import numpy as np

from libc.math cimport hypot, sqrt

from .slices cimport (
    COVER, CROSS_COSINE, CROSS_SINE, DIRECTIONS, FORK_COVER, LEVEL, LEVEL_SQUARED, N_BINS, N_MEASURES,
    N_TRENDS, TRENDS, VOLUME,
)

cdef enum:
    # How many of `ATTRIBUTES` come before the measures.
    N_TOTALS = 7

MEASURES = ("roundness", "elongation", "peak", "mean_height", "sharpness", "raggedness", "asymmetry")
# The columns of the result, before those of the mean lean and orientation tensor.
ATTRIBUTES = (
    "volume", "slices", "forks", "level", "lean_coherence", "alignment", "cross_alignment",
    *MEASURES, *[f"{measure}_trend" for measure in MEASURES[:N_TRENDS]],
)


def pool_bins(
    const double[:, :, ::1] bins,
    const double[:, ::1] windows,
    Py_ssize_t ndim,
    double n_pixels,
    double deviation,
):
    """Return the attributes, of shape (n_polarities, n_windows, n_attributes); zeros for an empty window.

    `bins` comes from `flood_hats`, and each row of `windows` has a weight for each bin.
    """
    cdef Py_ssize_t width = bins.shape[2], polarity, window, b, k
    result = np.zeros((bins.shape[0], windows.shape[0], len(ATTRIBUTES) + width - DIRECTIONS))
    cdef double[:, :, ::1] attributes = result
    cdef double[::1] total = np.empty(width)
    with nogil:
        for polarity in range(bins.shape[0]):
            for window in range(windows.shape[0]):
                total[:] = 0
                for b in range(N_BINS):
                    if bins[polarity, b, COVER] > 0:
                        for k in range(width):
                            total[k] += windows[window, b] * bins[polarity, b, k]
                if total[VOLUME] > 0:
                    summarise(&total[0], ndim, n_pixels, deviation, &attributes[polarity, window, 0])
    return result


cdef void summarise(
    const double* total, Py_ssize_t ndim, double n_pixels, double deviation, double* out
) noexcept nogil:
    """Turn the sums in one window into `ATTRIBUTES`."""
    cdef double volume = total[VOLUME], level = total[LEVEL] / volume, lean = 0, alignment = 0, covariance
    cdef double level_deviation = sqrt(max(total[LEVEL_SQUARED] / volume - level * level, 0.0) + 1e-3)
    cdef double* direction = out + N_TOTALS + N_MEASURES + N_TRENDS
    cdef Py_ssize_t a, b, k = ndim
    for a in range(ndim):
        direction[a] = total[DIRECTIONS + a] / volume
        lean += direction[a] * direction[a]
        for b in range(a, ndim):
            direction[k] = total[DIRECTIONS + k] / volume
            alignment += (1 if a == b else 2) * direction[k] * direction[k]
            k += 1
    out[0] = sqrt(volume / (deviation * n_pixels))
    out[1] = sqrt(total[COVER] / n_pixels)
    out[2] = sqrt(total[FORK_COVER] / n_pixels)
    out[3] = level
    out[4] = sqrt(lean)
    out[5] = sqrt(alignment * ndim / (ndim - 1.0)) if ndim > 1 else 0
    out[6] = hypot(total[CROSS_COSINE], total[CROSS_SINE]) / volume if ndim == 2 else 0
    for k in range(N_MEASURES):
        out[N_TOTALS + k] = total[k] / volume
    for k in range(N_TRENDS):
        covariance = total[TRENDS + k] / volume - out[N_TOTALS + k] * level
        out[N_TOTALS + N_MEASURES + k] = covariance / level_deviation
