"""From each region's sums to features without units, which are alike for a bright object and a dark one."""

import numpy as np

from libc.math cimport copysignf, log, logf, pi, sqrt
from libc.stdint cimport int8_t, int32_t
from libc.string cimport memcpy

from ..common cimport index_t
from ..vectors cimport vectorised
from .table cimport (
    ABSOLUTE_FINE_DROP, ALIGNMENTS, BAND, BORDER, COARSE, CURVATURE, DROPS, FINE, FINE_SLOPE, FINE_SQUARED,
    MEDIUM, MOMENTS, N_OUTLINE, ONE, OUTLINE, RIDGE, ROUGHNESS, SLOPE, SLOPE_ROOT, SLOPE_SQUARED,
    first_maximum,
)

cdef enum:
    # The *traits*, which mean the same in every octave of every image.
    TRUE_SIZE, TRUE_THICKNESS, CONTRAST, LEVEL, ELONGATION, FIT, UNEVENNESS
    # The shape in this octave. The spans are the greatest and the least share of the image's sides.
    SIZE, THICKNESS, CONVEXITY, RAGGEDNESS, FILL, ON_BORDER, MOST_SPAN, LEAST_SPAN
    FINE_ALIGNMENT, ALIGNMENT, EVENNESS
    # Slopes and roughness against the octave's usual ones.
    EDGE
    INNER_SLOPE = EDGE + 6
    INNER_ROUGHNESS = INNER_SLOPE + 2
    RIM_ROUGHNESS
    # How the branch forks.
    ASIDE
    # Those that are squashed: levels over the slope on the outline, and changes along the branch.
    LEVELS = ASIDE + 3
    CHANGES = LEVELS + 35
    ORIGIN = CHANGES + 28
    N_SKETCHED = 9


cdef struct Scales:
    Py_ssize_t ndim
    const double* sides
    const double* lengths
    # The logarithms of the octave's six usual slopes.
    const float* usual
    double zoom, least_slope, median, spread, noise, first_median, first_edge
    # The logarithm of a ball's volume ** (1 / ndim) over the deviation of a coordinate in it.
    double ball


def describe_regions(const double[:, ::1] table, const index_t[::1] parent, int sign, const double[::1] sides,
                     const double[::1] lengths, double zoom, const float[::1] slopes,
                     const float[::1] quartiles, const float[::1] first_slopes, float first_median,
                     double least_slope, const float[::1] origin):
    """Return the regions' features, signs, areas and kin: the parent and the largest child, or else itself.

    The image has those `lengths`, and the octave's pixel is e ** `zoom` of the first octave's. With a `sign`
    of 0, each outline decides. The features end with `origin`.
    """
    cdef Py_ssize_t n = parent.shape[0] - 1, ndim = sides.shape[0], region
    cdef float[:, ::1] features = np.empty((n, ORIGIN + origin.shape[0]), np.float32)
    cdef int8_t[::1] signs = np.empty(n, np.int8)
    areas = table.base[:n, ONE].astype(np.int32)
    cdef index_t[:, ::1] kin = find_kin(parent, areas.astype(np.float32))
    cdef float[::1] usual = np.log(slopes)
    cdef double[::1] aside = np.zeros(n), matrix = np.empty(ndim * ndim)
    # What is compared along a branch; the last is the scale of the one before it.
    cdef float[:, ::1] looks = np.empty((n, 8), np.float32)
    cdef Scales scales = Scales(
        ndim, &sides[0], &lengths[0], &usual[0], zoom, least_slope, quartiles[1],
        quartiles[2] - quartiles[0] + slopes[0], log(first_slopes[0]), first_median, first_slopes[3],
        (log(12) / 2, log(4 * pi) / 2, log(4 * pi / 3) / 3 + log(5) / 2)[min(ndim, 3) - 1],
    )
    cdef index_t up, down
    with nogil:
        for region in range(n):
            signs[region] = sign if sign else -1 if table[region, OUTLINE + DROPS + MEDIUM] < 0 else 1
            describe_shape(&table[region, 0], &scales, &matrix[0], &features[region, 0])
            describe_levels(&table[region, 0], &scales, signs[region], &features[region, 0],
                            &looks[region, 0])
            memcpy(&features[region, ORIGIN], &origin[0], origin.shape[0] * sizeof(float))
            # `aside` is the area of the children but the largest.
            up = kin[0, region]
            aside[up] += table[region, ONE] if region not in (up, kin[1, up]) else 0
        for region in range(n):
            up, down = kin[0, region], kin[1, region]
            features[region, ASIDE] = <float>sqrt(aside[region] / table[region, ONE])
            features[region, ASIDE + 1] = <float>sqrt(
                (aside[region] + aside[down] + aside[kin[1, down]]) / table[region, ONE]
            )
            features[region, ASIDE + 2] = <float>sqrt(aside[up] / table[up, ONE])
            compare(&looks[region, 0], &looks[up, 0], &features[region, CHANGES])
            compare(&looks[region, 0], &looks[kin[0, kin[0, up]], 0], &features[region, CHANGES + 7])
            compare(&looks[region, 0], &looks[down, 0], &features[region, CHANGES + 14])
            compare(&looks[region, 0], &looks[kin[1, kin[1, down]], 0], &features[region, CHANGES + 21])
            squash_all(&features[region, LEVELS], ORIGIN - LEVELS)
    return features.base, signs.base, areas, kin.base


cdef void describe_shape(const double* sums, const Scales* scales, double* matrix, float* out) noexcept nogil:
    cdef Py_ssize_t ndim = scales.ndim, i, j, k
    cdef const double* moments = sums + MOMENTS
    cdef const double* corners = sums + first_maximum(ndim) + 2
    cdef double share = 1 / sums[ONE], area = sums[ONE], box = 1, box_faces = 0, side
    cdef double perimeter = sums[OUTLINE + ONE] + sums[OUTLINE + BORDER], trace = 0, determinant = 1
    out[MOST_SPAN], out[LEAST_SPAN] = 0, 1
    for i in range(ndim):
        side = corners[2 * i] + corners[2 * i + 1] + scales.sides[i]
        area, box, box_faces = area * scales.sides[i], box * side, box_faces * side + 2 * box
        out[MOST_SPAN] = max(out[MOST_SPAN], <float>(side / scales.lengths[i]))
        out[LEAST_SPAN] = min(out[LEAST_SPAN], <float>(side / scales.lengths[i]))
        # The covariance of the coordinates, each pixel being a box.
        for j in range(ndim):
            matrix[i * ndim + j] = share * (moments[(3 + i) * ndim + j] - share * moments[i] * moments[j])
        matrix[i * ndim + i] += scales.sides[i] * scales.sides[i] / 12
        trace += matrix[i * ndim + i]
    for k in range(ndim):
        determinant *= max(matrix[k * ndim + k], 1e-12)
        for i in range(k + 1, ndim):
            for j in range(k + 1, ndim):
                matrix[i * ndim + j] -= matrix[i * ndim + k] * matrix[k * ndim + j] / matrix[k * ndim + k]
    # In logarithms: the root mean square of the semi-axes of inertia, and their geometric mean.
    cdef double radius = logf(<float>(trace / ndim)) / 2, mean_axis = log(determinant) / (2 * ndim)
    cdef double size = logf(<float>area) / ndim, log_perimeter = logf(<float>perimeter)
    out[SIZE], out[THICKNESS] = <float>size, logf(<float>(2 * ndim * area / perimeter))
    out[TRUE_SIZE], out[TRUE_THICKNESS] = <float>(size + scales.zoom), <float>(out[THICKNESS] + scales.zoom)
    out[ELONGATION] = <float>sqrt(max(radius - mean_axis, 0))
    out[FIT] = <float>sqrt(max(mean_axis - size + scales.ball, 0))
    # The faces of a convex region cover its bounding box at most once.
    out[CONVEXITY], out[FILL] = logf(<float>(perimeter / box_faces)), logf(<float>(area / box)) / ndim
    out[RAGGEDNESS] = <float>(log_perimeter - (ndim - 2) * size - radius)
    out[ON_BORDER] = <float>sqrt(sums[OUTLINE + BORDER] / perimeter)


cdef void describe_levels(const double* sums, const Scales* scales, double sign, float* out,
                          float* looks) noexcept nogil:
    cdef double[OUTLINE] inside
    cdef double[N_OUTLINE] outline
    cdef Py_ssize_t i
    take_means(sums, 1 / sums[ONE], OUTLINE, inside)
    take_means(sums + OUTLINE, 1 / max(sums[OUTLINE + ONE], 1e-3), N_OUTLINE, outline)
    cdef double edge = max(outline[SLOPE], 0) + scales.least_slope, level = inside[FINE], rim = outline[FINE]
    cdef double contrast = edge + abs(level - rim) / 4
    cdef float log_edge = logf(<float>edge), log_slope = log_of(inside[SLOPE], scales)
    out[CONTRAST] = <float>(logf(<float>contrast) - scales.noise)
    out[LEVEL] = squashed(<float>(sign * (level - scales.first_median) / scales.first_edge))
    out[UNEVENNESS] = logf(<float>((inside[FINE_SQUARED] + edge / 8) / contrast))
    out[EVENNESS] = <float>(outline[SLOPE_ROOT] * outline[SLOPE_ROOT] / edge)
    for i in range(6):
        out[EDGE + i] = log_edge - scales.usual[i]
    for i in range(2):
        out[FINE_ALIGNMENT + i] = <float>(sign * outline[ALIGNMENTS + i])
        out[INNER_SLOPE + i] = log_slope - scales.usual[i]
    out[INNER_ROUGHNESS] = log_of(inside[ROUGHNESS], scales) - scales.usual[5]
    out[RIM_ROUGHNESS] = log_of(outline[ROUGHNESS], scales) - scales.usual[5]
    looks[0], looks[1], looks[2], looks[3] = scales.ndim * out[SIZE], log_edge, log_slope, out[ALIGNMENT]
    looks[4], looks[5], looks[6], looks[7] = out[FIT], out[CONVEXITY], <float>rim, <float>(sign / edge)

    cdef const double* extremes = sums + first_maximum(scales.ndim)
    cdef double[CHANGES - LEVELS] levels
    for i in range(3):
        levels[i], levels[3 + i] = sign * outline[DROPS + i], 4 * outline[DROPS + 3 + i]
    for i in range(2):
        levels[6 + i] = outline[ABSOLUTE_FINE_DROP + i]
    list_means(inside, sign, scales.median, &levels[8])
    list_means(outline, sign, scales.median, &levels[18])
    levels[28], levels[29] = inside[SLOPE], sign * (level - rim)
    levels[30], levels[31] = (extremes[sign < 0] - sign * level) / 4, (extremes[sign > 0] + sign * rim) / 4
    fit_relief(sums, scales, sign, &levels[32])
    for i in range(34):
        out[LEVELS + i] = <float>(4 / edge * levels[i])
    out[LEVELS + 34] = <float>(sign * (level - scales.median) / scales.spread)


cdef inline void take_means(const double* sums, double share, Py_ssize_t n, double* means) noexcept nogil:
    """The two squares give way to deviations."""
    cdef Py_ssize_t i
    for i in range(n):
        means[i] = share * sums[i]
    means[FINE_SQUARED] = sqrt(max(means[FINE_SQUARED] - means[FINE] * means[FINE], 0))
    means[SLOPE_SQUARED] = sqrt(max(means[SLOPE_SQUARED] - means[SLOPE] * means[SLOPE], 0))


cdef inline void list_means(const double* means, double sign, double median, double* out) noexcept nogil:
    out[0], out[1] = sign * (means[FINE] - means[MEDIUM]), sign * (means[MEDIUM] - means[COARSE])
    out[2], out[3] = sign * (means[FINE] - median) / 8, sign * means[CURVATURE]
    out[4], out[5], out[6] = means[FINE_SLOPE], means[ROUGHNESS], means[RIDGE]
    out[7], out[8], out[9] = means[BAND], means[FINE_SQUARED], means[SLOPE_SQUARED]


cdef void fit_relief(const double* sums, const Scales* scales, double sign, double* out) noexcept nogil:
    """The fine map's tilt, and its bowl: how it varies with the squared distance from the centroid."""
    cdef Py_ssize_t ndim = scales.ndim, i
    cdef const double* moments = sums + MOMENTS
    cdef double share = 1 / sums[ONE], level = share * sums[FINE], variance = 0, tilts = 0, bowl = 0
    cdef double centre, square, tilt
    for i in range(ndim):
        centre, square = share * moments[i], share * moments[(3 + i) * ndim + i]
        tilt = share * moments[ndim + i] - level * centre
        tilts += tilt * tilt
        bowl += share * moments[2 * ndim + i] - level * square - 2 * centre * tilt
        variance += square - centre * centre + scales.sides[i] * scales.sides[i] / 12
    out[0], out[1] = sqrt(tilts / variance), sign * bowl / variance


cdef inline float log_of(double slope, const Scales* scales) noexcept nogil:
    return logf(<float>(max(slope, 0) + scales.least_slope))


cdef inline void compare(const float* own, const float* other, float* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(7):
        out[i] = 2 * (other[i] - own[i])
    out[6] *= own[7]


def sketch_regions(const index_t[::1] parent, const float[:, ::1] measures, float median,
                   const float[::1] origin):
    """The features that need no pass over the pixels, from the measures of `thin_tree`; and then `origin`."""
    cdef Py_ssize_t n = parent.shape[0] - 1, region, up, down, far
    cdef float[:, ::1] features = np.empty((n, N_SKETCHED + origin.shape[0]), np.float32)
    cdef index_t[:, ::1] kin = find_kin(parent, measures[0])
    cdef float area, level
    cdef float* out
    with nogil:
        for region in range(n):
            up, down, far = kin[0, region], kin[1, region], kin[0, kin[0, kin[0, region]]]
            area, level, out = measures[0, region], measures[1, region], &features[region, 0]
            out[0], out[1], out[2] = area, measures[2, region] - level, measures[3, region] - level
            out[3], out[4] = level - measures[1, up], level - measures[1, far]
            out[5], out[6] = measures[1, down] - level, (level - median) / 4
            out[7], out[8] = 4 * (measures[0, up] / area - 1), 4 * (area / measures[0, down] - 1)
            squash_all(out, N_SKETCHED)
            memcpy(out + N_SKETCHED, &origin[0], origin.shape[0] * sizeof(float))
    return features.base


cdef find_kin(const index_t[::1] parent, const float[::1] area):
    cdef Py_ssize_t n = parent.shape[0] - 1
    cdef index_t[:, ::1] kin = np.empty((2, n), np.int32)
    cdef index_t region, up
    for region in range(n):
        kin[0, region] = kin[1, region] = region
    for region in range(n):
        if (up := parent[region]) < n:
            kin[0, region] = up
            if kin[1, up] == up or area[region] > area[kin[1, up]]:
                kin[1, up] = region
    return kin.base


def squash(float[::1] values):
    """Replace x by log2(1 + |x|), interpolated linearly between powers of two, with the sign of x."""
    if values.shape[0]:
        with nogil:
            squash_all(&values[0], values.shape[0])


cdef vectorised squash_all(float* values, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        values[i] = squashed(values[i])


cdef inline float squashed(float value) noexcept nogil:
    # A float's bits are its exponent, and then its share of the way to the next power of two.
    cdef float one = 1, size = one + copysignf(value, one), per_bit = 1.0 / (1 << 23)
    cdef int32_t bits
    memcpy(&bits, &size, sizeof(bits))
    return copysignf(<float>(bits - (127 << 23)) * per_bit, value)
