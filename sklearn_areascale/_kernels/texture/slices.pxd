"""The rows that flooding and merging hand to the measuring, and the measuring to the windows."""

from .fours cimport add_doubles

# A component's sums over its pixels. From POSITIONS on come, for d axes: d sums of the coordinates;
# d (d + 1) / 2 of their products; the volume above the component's level; and that volume's d first moments.
cdef enum:
    AREA, PERIMETER, DROP, POSITIONS

# Slices are measured a BATCH at a time, so that the processor can take several at once. Each is a column of
# the batch, with its upper and lower level, that of the highest pixel above it, 1 if two or more peaks stand
# on it, and then its component's sums. Below those comes what it adds to its bin.
cdef enum:
    TOP, BASE, SUMMIT, IS_FORK, SUMS

# A bin: sums over the slices of about one area. All but the two covers, which sum areas, are weighted by the
# slices' volumes. TRENDS has the first N_TRENDS measures times the level; DIRECTIONS the lean, and then the
# upper half of the orientation tensor.
cdef enum:
    ROUNDNESS, ELONGATION, PEAK, MEAN_HEIGHT, SHARPNESS, RAGGEDNESS, ASYMMETRY, LEVEL, CROSS_COSINE,
    CROSS_SINE, LEVEL_SQUARED, VOLUME, COVER, FORK_COVER, TRENDS
cdef enum:
    N_TRENDS = SHARPNESS + 1
    N_MEASURES = ASYMMETRY + 1
    DIRECTIONS = TRENDS + N_TRENDS
    # Areas are binned by their two leading bits.
    N_BINS = 62
    # NumPy's limit.
    MAX_AXES = 64
    BATCH = 64


cdef inline Py_ssize_t n_products(Py_ssize_t ndim) noexcept nogil:
    return ndim * (ndim + 1) // 2


cdef inline Py_ssize_t sums_width(Py_ssize_t ndim) noexcept nogil:
    return POSITIONS + ndim + n_products(ndim) + 1 + ndim


cdef inline Py_ssize_t bin_width(Py_ssize_t ndim) noexcept nogil:
    return DIRECTIONS + ndim + n_products(ndim)


cdef inline void add_to(double* total, const double* values, Py_ssize_t step, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t k
    cdef const double* four
    for k in range(n // 4):
        four = values + 4 * k * step
        add_doubles(total + 4 * k, four[0], four[step], four[2 * step], four[3 * step])
    for k in range(n - n % 4, n):
        total[k] += values[k * step]


cdef void bin_slices(
    double* batch, Py_ssize_t n_slices, Py_ssize_t ndim, double mean, double deviation, double* bins
) noexcept nogil
