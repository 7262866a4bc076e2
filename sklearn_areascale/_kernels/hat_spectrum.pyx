"""Measure every slice of every hat, and pool the measures by the slice's area.

A slice is one node of a component tree: a connected component, as thick as its step above its parent.
"""

import numpy as np

from libc.math cimport fabs, pow, sqrt
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    # Areas are first binned by their two leading bits.
    N_BINS = 62
    # NumPy's limit.
    MAX_DIMS = 64

# What is summed over a component's pixels. The moments of position follow: first, then second.
cdef enum:
    FACES, EDGE_CONTRAST, MOMENTS

# What is summed over the slices in a bin. The lean and the orientation tensor follow.
cdef enum:
    VOLUME, COVER, FORK_COVER, FORKS, LEVEL, LEVEL_SQUARED, CROSS_COSINE, CROSS_SINE, MEANS
cdef enum:
    RAGGEDNESS, ASYMMETRY, ROUNDNESS, ELONGATION, GROWTH, PEAK, MEAN_HEIGHT, SHARPNESS, N_MEASURES
cdef enum:
    SQUARES = MEANS + N_MEASURES
    PRODUCTS = SQUARES + N_MEASURES
    DIRECTIONS = PRODUCTS + N_MEASURES

MEASURES = (
    "raggedness", "asymmetry", "roundness", "elongation", "growth", "peak", "mean_height", "sharpness"
)
# The columns of the result, before those of the mean lean and orientation tensor.
ATTRIBUTES = (
    "volume", "slices", "branches", "branching", "level", "lean_coherence", "alignment", "cross_alignment",
    *MEASURES, *[f"{measure}_trend" for measure in MEASURES],
)

# Stands for the number of dimensions, so that the loops over axes are unrolled in the commonest case.
ctypedef fused dims_t:
    int16_t
    int32_t
ctypedef int16_t two_dims
ctypedef int32_t any_dims


cdef struct Tree:
    Py_ssize_t n_nodes
    const int32_t* parent
    const int32_t* area
    # Rising towards the leaves.
    int16_t* level
    int16_t* peak
    uint8_t* n_children
    uint8_t* side
    double* sums


def bin_areas():
    """The typical area in each bin."""
    edges = np.ceil(np.outer(2.0 ** np.arange(N_BINS // 2 + 1), [1, 1.5]).ravel()[:N_BINS + 1])
    return np.sqrt(edges[:N_BINS] * (edges[1:] - 1))


def pool_slices(
    const int32_t[::1] node,
    const int32_t[::1] parent,
    const int32_t[::1] pixel,
    const int32_t[::1] area,
    const uint8_t[::1] levels,
    const uint8_t[::1] valid,
    const uint8_t[::1] side,
    const int64_t[::1] shape,
    int sign,
    double mean,
    double deviation,
    const double[:, ::1] windows,
):
    """Return the attributes, of shape (n_sides, n_windows, n_attributes), of the tree of `levels`.

    `sign` is -1 for a min-tree. `side`, unless None, sorts slices into two sets by one of their pixels.
    Heights count from `mean`, in units of `deviation`. `windows` holds weights for the bins of area.
    """
    cdef Py_ssize_t ndim = shape.shape[0], n_nodes = parent.shape[0], n_pixels = node.shape[0]
    cdef Py_ssize_t n_directions = ndim + ndim * (ndim + 1) // 2, width = DIRECTIONS + n_directions
    cdef Py_ssize_t n_sides = 1 if side is None else 2, n, s, window, b, k, n_valid = 0
    result = np.zeros((n_sides, windows.shape[0], len(ATTRIBUTES) + n_directions))
    cdef double[:, :, ::1] attributes = result
    cdef double[:, :, ::1] bins = np.zeros((n_sides, N_BINS + 1, width))
    cdef double[::1] sums = np.zeros(n_nodes * (MOMENTS + n_directions + 1 + ndim))
    cdef int16_t[::1] work = np.zeros(3 * n_nodes + 2 * n_pixels, np.int16)
    cdef int16_t* faces = &work[3 * n_nodes]
    cdef int16_t* contrast = faces + n_pixels
    cdef uint8_t* flags = <uint8_t*>&work[2 * n_nodes]
    cdef Tree tree = Tree(
        n_nodes, &parent[0], &area[0], &work[0], &work[n_nodes], flags, flags + n_nodes, &sums[0]
    )
    cdef const uint8_t* mask = NULL
    cdef double* pooled
    if valid is not None:
        mask = &valid[0]

    with nogil:
        for n in range(n_nodes):
            tree.level[n] = tree.peak[n] = sign * levels[pixel[n]]
            if side is not None:
                tree.side[n] = side[pixel[n]]
            if parent[n] < 0:
                n_valid += area[n]
            else:
                tree.n_children[parent[n]] += tree.n_children[parent[n]] < 2
        balance_faces(&levels[0], mask, shape, n_pixels, faces, contrast)
        if ndim == 2:
            sum_pixels(<two_dims>2, &node[0], &shape[0], n_pixels, faces, contrast, tree.sums)
            bin_slices(<two_dims>2, tree, sign * mean, 1 / deviation, &bins[0, 0, 0])
        else:
            sum_pixels(<any_dims>ndim, &node[0], &shape[0], n_pixels, faces, contrast, tree.sums)
            bin_slices(<any_dims>ndim, tree, sign * mean, 1 / deviation, &bins[0, 0, 0])

        for s in range(n_sides):
            pooled = &bins[s, N_BINS, 0]
            for window in range(windows.shape[0]):
                for k in range(width):
                    pooled[k] = 0
                for b in range(N_BINS):
                    if bins[s, b, COVER] > 0:
                        for k in range(width):
                            pooled[k] += windows[window, b] * bins[s, b, k]
                if pooled[VOLUME] > 0:
                    summarise(pooled, ndim, n_valid, deviation, &attributes[s, window, 0])
    return result


cdef void balance_faces(
    const uint8_t* level, const uint8_t* valid, const int64_t[::1] shape, Py_ssize_t n, int16_t* faces,
    int16_t* contrast,
) noexcept nogil:
    """Sum each pixel's rises over its neighbours, and their signs.

    Inside a component these cancel, so its sums are the contrast across its outline, and that's length.
    """
    cdef Py_ssize_t axis, block = n, stride, start, i, j, turn, shift
    cdef int16_t rise
    for axis in range(shape.shape[0]):
        stride = block // shape[axis]
        for start in range(n // block):
            for turn in range(2):
                shift = stride if turn else -stride
                j = start * block + (0 if turn else stride)
                if valid == NULL:
                    for i in range(j, j + block - stride):
                        rise = level[i] - level[i + shift]
                        contrast[i] += rise
                        faces[i] += (rise > 0) - (rise < 0)
                else:
                    for i in range(j, j + block - stride):
                        rise = (level[i] - level[i + shift]) * valid[i + shift]
                        contrast[i] += rise
                        faces[i] += (rise > 0) - (rise < 0)
        block = stride


cdef void sum_pixels(
    dims_t dims, const int32_t* node, const int64_t* shape, Py_ssize_t n_pixels, const int16_t* faces,
    const int16_t* contrast, double* sums,
) noexcept nogil:
    """Add each pixel to its own node."""
    cdef Py_ssize_t ndim = 2 if dims_t is int16_t else dims, last = ndim - 1
    cdef Py_ssize_t width = MOMENTS + 2 * ndim + ndim * (ndim + 1) // 2 + 1, row, p, a, b, k
    cdef double[MAX_DIMS] position
    cdef double* own
    for a in range(ndim):
        position[a] = 0
    for row in range(n_pixels // shape[last]):
        position[last] = 0
        for p in range(row * shape[last], (row + 1) * shape[last]):
            if node[p] >= 0:
                own = sums + node[p] * width
                own[FACES] += faces[p]
                own[EDGE_CONTRAST] += contrast[p]
                k = MOMENTS + ndim
                for a in range(ndim):
                    own[MOMENTS + a] += position[a]
                    for b in range(a, ndim):
                        own[k] += position[a] * position[b]
                        k += 1
            position[last] += 1
        for a in range(last - 1, -1, -1):
            position[a] += 1
            if position[a] < shape[a]:
                break
            position[a] = 0


cdef inline Py_ssize_t area_bin(double area) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &area, sizeof(bits))
    return <Py_ssize_t>(bits >> 51) - 2 * 1023


cdef void bin_slices(dims_t dims, Tree tree, double mean, double unit, double* bins) noexcept nogil:
    """Measure each node, add it to its bin, and pass its sums on to its parent.

    The sums are whole numbers, so a flipped image gives each slice the very same measures.
    """
    cdef Py_ssize_t ndim = 2 if dims_t is int16_t else dims, n_pairs = ndim * (ndim + 1) // 2
    # After the moments come the volume above the node's level, and its first moments.
    cdef Py_ssize_t above = MOMENTS + ndim + n_pairs, width = above + 1 + ndim, n, up, a, b, k
    cdef double area, step, weight, level, height, spread, radius, side, scale, value, square
    cdef double cosine = 0, sine = 0, evenly = 1.0 / ndim, stretch = ndim / (ndim - 1.0) if ndim > 1 else 0
    cdef double[N_MEASURES] measure
    cdef double* own
    cdef double* total
    cdef bint forks

    for n in range(tree.n_nodes):
        up = tree.parent[n]
        if up < 0:
            continue
        own, area, step = tree.sums + n * width, tree.area[n], tree.level[n] - tree.level[up]
        total = bins + (tree.side[n] * (N_BINS + 1) + area_bin(area)) * (DIRECTIONS + ndim + n_pairs)
        weight = step * area
        # Heights count from the middle of the slice.
        level = (tree.level[n] - step / 2 - mean) * unit
        height = own[above] + weight / 2
        side = area if ndim == 1 else sqrt(area) if ndim == 2 else pow(area, evenly)

        # The moment of inertia, times the area. Rounding may only spoil it on very long axes.
        spread = 0
        k = MOMENTS + ndim
        for a in range(ndim):
            spread += area * own[k] - own[MOMENTS + a] * own[MOMENTS + a]
            k += ndim - a
        spread = max(spread + area * area * (ndim / 12.0), area * area * side * side * (ndim / 24.0))
        scale = 1 / spread
        radius = sqrt(spread)
        measure[ROUNDNESS] = area * area * side * side * (ndim / 12.0) * scale

        square = 0
        k = 0
        for a in range(ndim):
            for b in range(a, ndim):
                value = area * own[MOMENTS + ndim + k] - own[MOMENTS + a] * own[MOMENTS + b]
                if a == b:
                    value = (value + area * area * (1 / 12.0) - spread * evenly) * scale
                    square += value * value
                    cosine = value
                else:
                    value *= scale
                    square += 2 * value * value
                    sine = value
                total[DIRECTIONS + ndim + k] += weight * value
                k += 1
        measure[ELONGATION] = sqrt(square * stretch)
        if ndim == 2:
            value = 4 * weight / (measure[ELONGATION] + 1e-9)
            total[CROSS_COSINE] += value * (cosine * cosine - sine * sine)
            total[CROSS_SINE] += value * 2 * cosine * sine

        square = 0
        scale = 1 / (height * radius)
        for a in range(ndim):
            value = (own[above + 1 + a] * area - own[above] * own[MOMENTS + a]) * scale
            square += value * value
            total[DIRECTIONS + a] += weight * value
        measure[ASYMMETRY] = sqrt(square)

        measure[RAGGEDNESS] = fabs(own[FACES]) * side / (area * (2 * ndim + side / 2))
        measure[GROWTH] = 1 - area / tree.area[up]
        measure[PEAK] = sqrt((tree.peak[n] - tree.level[n] + step / 2) * unit)
        measure[MEAN_HEIGHT] = sqrt(height / area * unit)
        measure[SHARPNESS] = sqrt(own[EDGE_CONTRAST] / own[FACES] * unit) if own[FACES] else 0

        forks = tree.n_children[up] > 1
        total[VOLUME] += weight
        total[COVER] += area
        total[FORK_COVER] += forks * area
        total[FORKS] += forks * weight
        total[LEVEL] += weight * level
        total[LEVEL_SQUARED] += weight * level * level
        for k in range(N_MEASURES):
            value = weight * measure[k]
            total[MEANS + k] += value
            total[SQUARES + k] += value * measure[k]
            total[PRODUCTS + k] += value * level

        own[above] += weight
        for a in range(ndim):
            own[above + 1 + a] += step * own[MOMENTS + a]
        total = tree.sums + up * width
        for k in range(width):
            total[k] += own[k]
        tree.peak[up] = max(tree.peak[up], tree.peak[n])


cdef void summarise(
    const double* total, Py_ssize_t ndim, double n_pixels, double deviation, double* out
) noexcept nogil:
    """Turn the sums in one window into `ATTRIBUTES`."""
    cdef double volume = total[VOLUME], level = total[LEVEL] / volume, lean = 0, alignment = 0, mean, value
    cdef double level_deviation = sqrt(max(total[LEVEL_SQUARED] / volume - level * level, 0.0) + 1e-3)
    cdef double* direction = out + 8 + 2 * N_MEASURES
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
    out[3] = total[FORKS] / volume
    out[4] = level
    out[5] = sqrt(lean)
    out[6] = sqrt(alignment * ndim / (ndim - 1.0)) if ndim > 1 else 0
    out[7] = sqrt(total[CROSS_COSINE] * total[CROSS_COSINE] + total[CROSS_SINE] * total[CROSS_SINE]) / volume
    for k in range(N_MEASURES):
        mean = total[MEANS + k] / volume
        value = sqrt(max(total[SQUARES + k] / volume - mean * mean, 0.0) + 1e-3)
        out[8 + k] = mean
        out[8 + N_MEASURES + k] = (total[PRODUCTS + k] / volume - mean * level) / (value * level_deviation)
