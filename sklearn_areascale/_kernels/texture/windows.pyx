"""From the sums in each bin of area to the spectrum's attributes in each window."""

from libc.math cimport hypot, sqrt
from libc.string cimport memset

from .slices cimport (
    COVER, CROSS_COSINE, CROSS_SINE, DIRECTIONS, FORK_COVER, LEVEL, LEVEL_SQUARED, N_BINS, N_MEASURES,
    N_TRENDS, TRENDS, VOLUME, bin_width,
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


cdef Py_ssize_t count_attributes(Py_ssize_t ndim) noexcept nogil:
    return N_TOTALS + N_MEASURES + N_TRENDS + bin_width(ndim) - DIRECTIONS


cdef void pool_bins(
    const Relief* relief, const double* windows, Py_ssize_t n_windows, double* attributes
) noexcept nogil:
    """Fill in the attributes of each polarity and window, unless it is empty. A window weighs each bin."""
    cdef Py_ssize_t ndim = relief.ndim, width = bin_width(ndim), polarity, window, b, k
    cdef double* total = relief.batch
    cdef const double* sums
    for polarity in range(2):
        for window in range(n_windows):
            memset(total, 0, width * sizeof(double))
            for b in range(N_BINS):
                sums = relief.bins + (polarity * N_BINS + b) * width
                if sums[COVER] > 0:
                    for k in range(width):
                        total[k] += windows[window * N_BINS + b] * sums[k]
            if total[VOLUME] > 0:
                summarise(total, ndim, relief.n_valid, relief.deviation, attributes)
            attributes += count_attributes(ndim)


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
