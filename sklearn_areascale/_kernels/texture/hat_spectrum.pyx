"""Measure every slice of every hat of an 8-bit image, and pool the measures by the slice's area.

A slice is one node of the max-tree: a connected component, as thick as its step above its parent. The tree
is flooded depth first and never stored. Only one node is open at each level, so its sums live in a small
table by level, and it is measured as soon as it closes.
"""

import numpy as np

from libc.math cimport fabs, hypot, pow, sqrt
from libc.stdint cimport int16_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

cdef enum:
    N_LEVELS = 256
    # Areas are first binned by their two leading bits.
    N_BINS = 62
    # Up to this side, a plane's moments fit in 64 bits and its rows can be found without dividing.
    MAX_PLANE_SIDE = 32000
    RECIPROCAL_BITS = 45
    # Slices are measured this many at a time, so that their roots and divisions can overlap.
    BATCH = 64

# What is summed over an open node. Then come the first moments of its volume, those of its area, and the
# second moments of its area.
cdef enum:
    AREA, FACES, EDGE_CONTRAST, VOLUME_ABOVE, MOMENTS

# The rows of a batch of closed slices. The lean and the orientation tensor follow.
cdef enum:
    ROUNDNESS, ELONGATION, PEAK, MEAN_HEIGHT, SHARPNESS, RAGGEDNESS, ASYMMETRY, LEVEL, CROSS_COSINE,
    CROSS_SINE, SIZE, WEIGHT, FORKS, SIDE, SPREAD, BATCH_DIRECTIONS
cdef enum:
    N_TRENDS = RAGGEDNESS
    N_MEASURES = LEVEL
    N_AVERAGED = SIZE
    # How many of `ATTRIBUTES` come before the measures.
    N_TOTALS = 7

# What is summed over the slices in a bin: the first rows of the batch times the volume, and then these.
# Last come the lean and the orientation tensor.
cdef enum:
    PRODUCTS = N_AVERAGED
    LEVEL_SQUARED = PRODUCTS + N_TRENDS
    VOLUME
    COVER
    FORK_COVER
    DIRECTIONS

MEASURES = ("roundness", "elongation", "peak", "mean_height", "sharpness", "raggedness", "asymmetry")
# The columns of the result, before those of the mean lean and orientation tensor.
ATTRIBUTES = (
    "volume", "slices", "forks", "level", "lean_coherence", "alignment", "cross_alignment",
    *MEASURES, *[f"{measure}_trend" for measure in MEASURES[:N_TRENDS]],
)

# Integer sums serve 4-connected planes of ordinary size, whose loops are unrolled. Floats serve the rest.
ctypedef fused sum_t:
    int64_t
    double


cdef struct Grid:
    Py_ssize_t ndim
    Py_ssize_t n_cells
    const int64_t* strides
    Py_ssize_t n_neighbours
    const int64_t* neighbours
    int64_t row_reciprocal


cdef struct OpenNode:
    int n_children
    int peak


cdef struct Flood:
    # Set to zero once a pixel has been reached.
    uint8_t* level
    int16_t* faces
    int16_t* contrast
    # One stack of waiting pixels for each level.
    int64_t* bottom[N_LEVELS + 1]
    int64_t* top[N_LEVELS + 1]
    OpenNode nodes[N_LEVELS]
    double* batch
    Py_ssize_t n_batched
    double* bins
    double mean
    double unit


def bin_areas():
    """The typical area in each bin."""
    edges = np.ceil(np.outer(2.0 ** np.arange(N_BINS // 2 + 1), [1, 1.5]).ravel()[:N_BINS + 1])
    return np.sqrt(edges[:N_BINS] * np.maximum(edges[1:] - 1, 1))


def pool_slices(
    const uint8_t[::1] levels,
    const uint8_t[::1] valid,
    const int64_t[::1] strides,
    const int64_t[::1] faces,
    const int64_t[::1] neighbours,
    int floor_of_tops,
    int floor_of_bottoms,
    double mean,
    double deviation,
    const double[:, ::1] windows,
):
    """Return the attributes of the top and the bottom hats, of shape (2, n_windows, n_attributes).

    The image is flat, and padded with pixels that are not `valid`. `faces` has the strides of its axes that
    are longer than 1, and `neighbours` the step to each neighbour. Top hats stand on `floor_of_tops` and
    bottom hats hang from `floor_of_bottoms`. Heights count from `mean`, in units of `deviation`.
    `windows` holds weights for the bins of area.
    """
    cdef Py_ssize_t ndim = strides.shape[0], n_cells = valid.shape[0], polarity, window, i, n_valid = 0
    cdef Py_ssize_t n_directions = ndim + ndim * (ndim + 1) // 2, width = DIRECTIONS + n_directions
    cdef Py_ssize_t n_sums = N_LEVELS * (MOMENTS + ndim + n_directions)
    result = np.zeros((2, windows.shape[0], len(ATTRIBUTES) + n_directions))
    cdef double[:, :, ::1] attributes = result
    cdef Py_ssize_t batch_size = (BATCH_DIRECTIONS + n_directions) * BATCH
    cdef double[::1] reals = np.empty((N_BINS + 1) * width + n_sums + batch_size)
    cdef int64_t[::1] integers = np.empty(n_sums + n_cells + 1, np.int64)
    cdef int16_t[:, ::1] work = np.empty((3, n_cells), np.int16)
    cdef double* pooled = &reals[N_BINS * width]
    cdef Py_ssize_t[N_LEVELS] count
    cdef bint is_plane = (
        ndim == 2 and neighbours.shape[0] == 4 and max(strides[0], n_cells // strides[0]) <= MAX_PLANE_SIDE
    )
    cdef Grid grid = Grid(
        ndim, n_cells, &strides[0], neighbours.shape[0], &neighbours[0],
        (<int64_t>1 << RECIPROCAL_BITS) // strides[0] + 1,
    )
    cdef Flood flood
    cdef int floor, direction

    with nogil:
        flood.level, flood.faces, flood.contrast = <uint8_t*>&work[0, 0], &work[1, 0], &work[2, 0]
        flood.bins, flood.unit = &reals[0], 1 / deviation
        flood.batch, flood.n_batched = pooled + width + n_sums, 0
        memset(flood.faces, 0, 2 * n_cells * sizeof(int16_t))
        for i in range(faces.shape[0]):
            balance_faces(&flood, &levels[0], &valid[0], faces[i], n_cells, &work[0, 0])
        count_levels(&levels[0], n_cells, &count[0])
        for i in range(n_cells):
            n_valid += valid[i]

        for polarity in range(2):
            floor, direction = floor_of_bottoms if polarity else floor_of_tops, 1 - 2 * polarity
            flood.mean = direction * (mean - floor)
            rise_from(floor, polarity, &levels[0], &valid[0], n_cells, flood.level)
            # Level 0 takes the pushes that are not wanted. It never looks empty, so searches end there.
            flood.bottom[0], flood.bottom[1] = NULL, &integers[n_sums + 1]
            flood.top[0] = &integers[n_sums]
            for i in range(1, N_LEVELS):
                flood.top[i] = flood.bottom[i]
                flood.bottom[i + 1] = flood.bottom[i]
                if 0 <= floor + direction * i < N_LEVELS:
                    flood.bottom[i + 1] += count[floor + direction * i]
            memset(flood.bins, 0, N_BINS * width * sizeof(double))
            if is_plane:
                flood_all(&flood, grid, &integers[0])
            else:
                flood_all(&flood, grid, pooled + width)
            for window in range(windows.shape[0]):
                apply_window(flood.bins, &windows[window, 0], width, pooled)
                if pooled[VOLUME] > 0:
                    summarise(pooled, ndim, n_valid, deviation, &attributes[polarity, window, 0])
    return result


cdef void balance_faces(
    Flood* flood, const uint8_t* level, const uint8_t* valid, Py_ssize_t stride, Py_ssize_t n, int16_t* rise
) noexcept nogil:
    """Add each pixel's rises over its two neighbours along one axis, and their signs.

    Inside a component these cancel, which leaves the contrast across its outline and the outline's length.
    """
    cdef int16_t* faces = flood.faces
    cdef int16_t* contrast = flood.contrast
    cdef Py_ssize_t i
    for i in range(n - stride):
        rise[i] = (level[i] - level[i + stride]) * (valid[i] & valid[i + stride])
    for i in range(stride, n - stride):
        contrast[i] += rise[i] - rise[i - stride]
        faces[i] += sign(rise[i]) - sign(rise[i - stride])


cdef inline int16_t sign(int16_t value) noexcept nogil:
    return (value > 0) - (value < 0)


cdef void count_levels(const uint8_t* level, Py_ssize_t n, Py_ssize_t* count) noexcept nogil:
    cdef Py_ssize_t i
    memset(count, 0, N_LEVELS * sizeof(Py_ssize_t))
    for i in range(n):
        count[level[i]] += 1


cdef void rise_from(
    uint8_t floor, bint downwards, const uint8_t* level, const uint8_t* valid, Py_ssize_t n, uint8_t* height
) noexcept nogil:
    """How far each valid pixel is beyond `floor`; zero for all others."""
    cdef uint8_t flip = 255 * downwards, value
    cdef Py_ssize_t i
    floor ^= flip
    for i in range(n):
        value = level[i] ^ flip
        height[i] = (max(value, floor) - floor) & -valid[i]


cdef void flood_all(Flood* flood, Grid grid, sum_t* sums) noexcept nogil:
    """Flood each component of the pixels above level 0."""
    cdef Py_ssize_t ndim = 2 if sum_t is int64_t else grid.ndim
    cdef size_t n_steps = 4 if sum_t is int64_t else grid.n_neighbours, here, there, highest, k
    cdef Py_ssize_t width = MOMENTS + 2 * ndim + ndim * (ndim + 1) // 2, start = 0, pixel, neighbour
    cdef int64_t[4] plane_steps = [-grid.strides[0], grid.strides[0], -1, 1]
    cdef const int64_t* steps = grid.neighbours
    cdef uint8_t* level = flood.level
    cdef size_t group = 4 if sum_t is int64_t else 2, first
    cdef int64_t* slots[4]

    memset(sums, 0, N_LEVELS * width * sizeof(sum_t))
    memset(flood.nodes, 0, sizeof(flood.nodes))
    if sum_t is int64_t:
        steps = plane_steps
    while True:
        start = next_nonzero(level, start, grid.n_cells)
        if start == grid.n_cells:
            break
        pixel, here = start, level[start]
        level[pixel] = 0
        while True:
            highest = 0
            for k in range(n_steps):
                highest = max(highest, level[pixel + steps[k]] * n_steps + k)
            if highest // n_steps > here:
                # Climb at once, and come back to this pixel when all that stands on it is done.
                flood.top[here][0] = pixel
                flood.top[here] += 1
                pixel += steps[highest % n_steps]
                here = highest // n_steps
                level[pixel] = 0
                continue
            add_pixel(sums + here * width, pixel, flood.faces[pixel], flood.contrast[pixel], grid)
            # Slots are claimed for several neighbours before any is filled: a store to an address that is
            # still being loaded can hold up every load after it.
            for first in range(n_steps // group):
                for k in range(group):
                    neighbour = pixel + steps[first * group + k]
                    there = level[neighbour]
                    level[neighbour] = 0
                    slots[k] = flood.top[there]
                    # Level 0's cursor stays put: its update goes to a spare entry, which nothing waits on.
                    flood.top[<size_t><uint8_t>(there - 1) + 1] = slots[k] + 1
                for k in range(group):
                    slots[k][0] = pixel + steps[first * group + k]
            if flood.top[here] == flood.bottom[here]:
                there = here - 1
                while flood.top[there] == flood.bottom[there]:
                    there -= 1
                close_node(flood, ndim, sums, here, there)
                here = there
                if here == 0:
                    break
            flood.top[here] -= 1
            pixel = flood.top[here][0]
    bin_batch(flood, ndim)


cdef inline Py_ssize_t next_nonzero(const uint8_t* values, Py_ssize_t at, Py_ssize_t n) noexcept nogil:
    cdef uint64_t eight
    while at + 8 <= n:
        memcpy(&eight, values + at, 8)
        if eight:
            break
        at += 8
    while at < n and values[at] == 0:
        at += 1
    return at


cdef inline void add_pixel(sum_t* own, int64_t pixel, int faces, int contrast, Grid grid) noexcept nogil:
    cdef Py_ssize_t ndim = 2 if sum_t is int64_t else grid.ndim, a, b, k = MOMENTS + 2 * ndim
    cdef sum_t[64] position
    if sum_t is int64_t:
        position[0] = pixel * grid.row_reciprocal >> RECIPROCAL_BITS
        position[1] = pixel - position[0] * grid.strides[0]
    else:
        for a in range(ndim - 1):
            position[a] = pixel // grid.strides[a]
            pixel %= grid.strides[a]
        position[ndim - 1] = pixel
    own[AREA] += 1
    own[FACES] += faces
    own[EDGE_CONTRAST] += contrast
    for a in range(ndim):
        own[MOMENTS + ndim + a] += position[a]
        for b in range(a, ndim):
            own[k] += position[a] * position[b]
            k += 1


cdef inline void close_node(
    Flood* flood, Py_ssize_t ndim, sum_t* sums, Py_ssize_t level, Py_ssize_t below
) noexcept nogil:
    """Measure the node that is open at `level`, and merge it into the one `below`."""
    cdef Py_ssize_t width = MOMENTS + 2 * ndim + ndim * (ndim + 1) // 2, k, step = level - below
    cdef sum_t* own = sums + level * width
    cdef sum_t* parent = sums + below * width
    cdef OpenNode* nodes = flood.nodes
    cdef OpenNode* node = nodes + level
    node.peak = max(node.peak, <int>level)
    # A component without an outline is a whole region, and no part of a hat.
    if own[FACES] != 0:
        add_to_batch(flood, ndim, own, node, level, step)
    own[VOLUME_ABOVE] += step * own[AREA]
    for k in range(ndim):
        own[MOMENTS + k] += step * own[MOMENTS + ndim + k]
    nodes[below].peak = max(nodes[below].peak, node.peak)
    nodes[below].n_children = min(nodes[below].n_children + 1, 2)
    node.peak = node.n_children = 0
    for k in range(width):
        parent[k] += own[k]
        own[k] = 0


cdef inline Py_ssize_t area_bin(double area) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &area, sizeof(bits))
    return <Py_ssize_t>(bits >> 51) - 2 * 1023


cdef inline void add_to_batch(
    Flood* flood, Py_ssize_t ndim, const sum_t* own, const OpenNode* node, Py_ssize_t level, double step
) noexcept nogil:
    """Note what each measure is made from. These are whole numbers, so flips change nothing but signs."""
    cdef const sum_t* first = own + MOMENTS + ndim
    cdef double* column = flood.batch + flood.n_batched
    cdef double area = own[AREA], volume = own[VOLUME_ABOVE]
    cdef Py_ssize_t a, b, k = ndim
    column[SIZE * BATCH] = area
    column[WEIGHT * BATCH] = step
    column[LEVEL * BATCH] = level
    column[PEAK * BATCH] = node.peak
    column[FORKS * BATCH] = node.n_children > 1
    column[MEAN_HEIGHT * BATCH] = volume
    column[RAGGEDNESS * BATCH] = own[FACES]
    column[SHARPNESS * BATCH] = own[EDGE_CONTRAST]
    for a in range(ndim):
        column[(BATCH_DIRECTIONS + a) * BATCH] = own[MOMENTS + a] * area - volume * first[a]
        for b in range(a, ndim):
            column[(BATCH_DIRECTIONS + k) * BATCH] = first[k] * area - <double>first[a] * first[b]
            k += 1
    flood.n_batched += 1
    if flood.n_batched == BATCH:
        bin_batch(flood, ndim)


cdef void measure_batch(
    double* batch, Py_ssize_t n, Py_ssize_t ndim, double mean, double unit
) noexcept nogil:
    """Turn what `add_to_batch` noted into measures, in place."""
    cdef double* area = batch + SIZE * BATCH
    cdef double* side = batch + SIDE * BATCH
    cdef double* spread = batch + SPREAD * BATCH
    cdef double* elongation = batch + ELONGATION * BATCH
    cdef double* asymmetry = batch + ASYMMETRY * BATCH
    # These two rows are free until the end.
    cdef double* scale = batch + CROSS_SINE * BATCH
    cdef double* per_height = batch + CROSS_COSINE * BATCH
    cdef double* row = batch + (BATCH_DIRECTIONS + ndim) * BATCH
    cdef double step, middle, per_area, height, faces, value, share, repeats
    cdef double stretch = ndim / (ndim - 1.0) if ndim > 1 else 0, own_inertia = ndim / 12.0
    cdef Py_ssize_t i, a, b

    if ndim == 1:
        for i in range(n):
            side[i] = area[i]
            # A run's moment follows from its length, whereas the sums round far into a long signal.
            row[i] = area[i] * area[i] * (area[i] * area[i] - 1) / 12
    elif ndim == 2:
        for i in range(n):
            side[i] = sqrt(area[i])
    else:
        for i in range(n):
            side[i] = pow(area[i], 1.0 / ndim)
    for i in range(n):
        spread[i] = elongation[i] = asymmetry[i] = 0
    for a in range(ndim):
        for i in range(n):
            spread[i] += row[i]
        row += (ndim - a) * BATCH

    for i in range(n):
        step, per_area, faces = batch[WEIGHT * BATCH + i], 1 / area[i], batch[RAGGEDNESS * BATCH + i]
        # Heights count from the middle of the slice.
        middle = batch[LEVEL * BATCH + i] - step / 2
        height = batch[MEAN_HEIGHT * BATCH + i] + step / 2 * area[i]
        # One over the moment of inertia times the area. Only rounding, on very long axes, makes a spread
        # negative.
        scale[i] = 1 / (fabs(spread[i]) + area[i] * area[i] * own_inertia)
        per_height[i] = sqrt(scale[i]) / height
        batch[WEIGHT * BATCH + i] = step * area[i]
        batch[LEVEL * BATCH + i] = (middle - mean) * unit
        batch[ROUNDNESS * BATCH + i] = area[i] * area[i] * (side[i] * side[i]) * own_inertia * scale[i]
        batch[PEAK * BATCH + i] = sqrt((batch[PEAK * BATCH + i] - middle) * unit)
        batch[MEAN_HEIGHT * BATCH + i] = sqrt(height * per_area * unit)
        batch[SHARPNESS * BATCH + i] = sqrt(batch[SHARPNESS * BATCH + i] / faces * unit)
        batch[RAGGEDNESS * BATCH + i] = fabs(faces) * side[i] * per_area / (2 * ndim + side[i] / 2)

    row = batch + BATCH_DIRECTIONS * BATCH
    for _ in range(ndim):
        for i in range(n):
            row[i] *= per_height[i]
            asymmetry[i] += row[i] * row[i]
        row += BATCH
    for a in range(ndim):
        for b in range(a, ndim):
            share, repeats = (a == b) / <double>ndim, 1 + (a != b)
            for i in range(n):
                row[i] = (row[i] - share * spread[i]) * scale[i]
                elongation[i] += repeats * row[i] * row[i]
            row += BATCH
    row = batch + (BATCH_DIRECTIONS + ndim) * BATCH
    for i in range(n):
        asymmetry[i] = sqrt(asymmetry[i])
        elongation[i] = sqrt(elongation[i] * stretch)
    if ndim == 2:
        # The orientation's angle is doubled once more, so that perpendicular slices add up.
        for i in range(n):
            value = 4 / (elongation[i] + 1e-9)
            batch[CROSS_COSINE * BATCH + i] = value * (row[i] * row[i] - row[BATCH + i] * row[BATCH + i])
            batch[CROSS_SINE * BATCH + i] = value * 2 * row[i] * row[BATCH + i]


cdef void bin_batch(Flood* flood, Py_ssize_t ndim) noexcept nogil:
    """Measure the batched slices, and add each to its bin with its volume as its weight."""
    cdef Py_ssize_t n_directions = ndim + ndim * (ndim + 1) // 2, i, k
    cdef const double* column
    cdef double* total
    cdef double[N_AVERAGED] weighted
    cdef double area, weight, level, forks
    measure_batch(flood.batch, flood.n_batched, ndim, flood.mean, flood.unit)
    for i in range(flood.n_batched):
        column = flood.batch + i
        area, weight = column[SIZE * BATCH], column[WEIGHT * BATCH]
        level, forks = column[LEVEL * BATCH], column[FORKS * BATCH]
        total = flood.bins + area_bin(area) * (DIRECTIONS + n_directions)
        for k in range(N_AVERAGED):
            weighted[k] = weight * column[k * BATCH]
        for k in range(N_AVERAGED):
            total[k] += weighted[k]
        for k in range(N_TRENDS):
            total[PRODUCTS + k] += weighted[k] * level
        total[LEVEL_SQUARED] += weighted[LEVEL] * level
        total[VOLUME] += weight
        total[COVER] += area
        total[FORK_COVER] += forks * area
        for k in range(n_directions):
            total[DIRECTIONS + k] += weight * column[(BATCH_DIRECTIONS + k) * BATCH]
    flood.n_batched = 0


cdef void apply_window(
    const double* bins, const double* window, Py_ssize_t width, double* pooled
) noexcept nogil:
    cdef Py_ssize_t b, k
    memset(pooled, 0, width * sizeof(double))
    for b in range(N_BINS):
        if bins[b * width + COVER] > 0:
            for k in range(width):
                pooled[k] += window[b] * bins[b * width + k]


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
        covariance = total[PRODUCTS + k] / volume - out[N_TOTALS + k] * level
        out[N_TOTALS + N_MEASURES + k] = covariance / level_deviation
